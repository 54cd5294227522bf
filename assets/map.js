// The live map. It draws the layers of gwlcore/figures/deck.py with the deck.gl that pydeck ships,
// and adds what st.pydeck_chart lacks offline: a scale, place names and zoom buttons.

const CROWD = 10000; // wells
const ON_TOP = { depthCompare: "always" };

const figure = new Intl.NumberFormat("en", { maximumFractionDigits: 2, useGrouping: "min2" });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const known = (value) => (typeof value !== "number" || Number.isFinite(value) ? value : null);

function written(name, value) {
  if (typeof value !== "number") return value;
  if (name.startsWith("Chance ") && value >= 0 && value <= 1)
    return value < 0.01 ? "under 1%" : value > 0.99 ? "over 99%" : `${Math.round(100 * value)}%`;
  return (Math.abs(value) < 0.1 ? small : figure).format(value).replace("-", "−");
}

function loadLibrary(src) {
  window.gwlDeckLibrary ??= new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror })),
  ).then(plainLayers);
  return window.gwlDeckLibrary;
}

// What WebGL draws. A click changes none of it, and so leaves the browser free for the hydrograph.
const pictured = ({ layers, relief, tiles, small, height, wells: { places, codes, palette } }) =>
  JSON.stringify([layers, relief, tiles, small, height, places, codes, palette]);

class LiveMap {
  files = new Map();
  updates = 0;

  constructor(root) {
    this.root = root;
    for (const part of ["stage", "names", "legend", "scale", "credit", "tip", "trouble"])
      this[part] = root.querySelector(`.${part}`);
    root.querySelector("[name=in]").onclick = () => this.move({ ...this.view, zoom: this.view.zoom + 1 });
    root.querySelector("[name=out]").onclick = () => this.move({ ...this.view, zoom: this.view.zoom - 1 });
    root.querySelector("[name=fit]").onclick = () => this.fit();
    root.onpointerleave = () => this.hover({});
  }

  // A URL names its content, so a file that is still in use is never fetched twice.
  file(url, read = readJson) {
    const content = (reply) => (reply.ok ? reply.arrayBuffer() : Promise.reject(new Error(reply.statusText)));
    const file = this.files.get(url) ?? fetch(url).then(content).then(read);
    this.files.delete(url);
    this.files.set(url, file);
    if (this.files.size > 40) this.files.delete(this.files.keys().next().value);
    return file.catch((error) => (this.files.delete(url), Promise.reject(error)));
  }

  // A picture is decoded here, or deck.gl would draw once without it and once more with it.
  async contents({ data, image }) {
    if (!image) return { data: await this.file(data) };
    return { image: await createImageBitmap(new Blob([bytes(image.split(",")[1])]), { premultiplyAlpha: "none" }) };
  }

  async update(data, report) {
    const update = ++this.updates;
    this.root.style.height = data.height;
    this.root.ariaLabel = data.title;
    let places, labels, layers, classes;
    try {
      [places, labels, layers, classes] = await Promise.all([
        this.file(data.wells.places, (buffer) => {
          const table = readTable(buffer);
          return { ...table, offsets: fanOut(table) };
        }),
        Promise.all(data.labels.map(async (set) => ({ ...set, ...(await this.file(set.url, readTable)) }))),
        Promise.all(data.layers.map((layer) => this.contents(layer))),
        loadLibrary(data.library),
      ]);
    } catch {
      // The server drops a view's files once a newer view is on its way, so wait for that one first.
      return setTimeout(() => update === this.updates && this.fail("The map did not load. Reload the page."), 5000);
    }
    if (update !== this.updates || !this.root.isConnected) return;

    const reframed = `${data.bounds} ${!data.relief}` !== `${this.data?.bounds} ${!this.data?.relief}`;
    const reselected = this.data && data.selected !== this.selected;
    if (data.wells.details !== this.data?.wells.details) this.hover({});
    const repaint = pictured(data) !== (this.data && pictured(this.data));
    Object.assign(this, { data, places, labels, layers, classes, report, selected: data.selected });
    this.legend.innerHTML = data.legend; // escaped by gwlcore.figures.scales
    this.credit.textContent = data.credit;
    this.trouble.hidden ||= Boolean(this.deck?.device);
    this.deck ??= this.start();
    const arrived = !this.root.dataset.drawn;
    this.drawn = this.updates;
    if (repaint) this.recolour(data);
    if (reframed || (arrived && !this.moved)) this.fit();
    else if (reselected) this.reveal();
    if (repaint || arrived) this.draw();
    else annotate(this);
  }

  recolour(data) {
    this.relief = data.relief && reliefMesh(data.relief);
    this.codes = bytes(data.wells.codes);
    // Wells without a value are drawn first, beneath the others.
    const wells = [...this.codes.keys()];
    this.order = [...wells.filter((well) => !this.codes[well]), ...wells.filter((well) => this.codes[well])];
  }

  start() {
    return new window.deck.Deck({
      parent: this.stage,
      controller: { doubleClickZoom: false, scrollZoom: { speed: 0.005 } },
      pickingRadius: 6,
      // Dots and lines smooth their own edges, and smoothing the whole canvas doubles a frame's cost.
      deviceProps: { webgl: { antialias: false } },
      // No double click is waited for, and a slow press (or a slow machine) still makes a click.
      eventRecognizerOptions: { dblclick: { enable: false }, click: { time: 10000 } },
      getCursor: ({ isHovering }) => (this.data.placing ? "crosshair" : isHovering ? "pointer" : "grab"),
      // It also reports a change of size, which is no choice of the user's.
      onViewStateChange: ({ viewState, interactionState }) =>
        this.move(viewState, this.moved || Object.values(interactionState).some(Boolean)),
      onResize: () => (this.moved || this.fit(), this.draw()),
      onHover: (info) => this.hover(info),
      onClick: (info) => this.pick(info),
      onAfterRender: () => annotate(this),
      onError: (error) => {
        if (!this.deck.device)
          this.fail("This browser cannot draw the map. Switch on its graphics acceleration (WebGL 2).");
        console.error(error);
      },
    });
  }

  fail(textContent) {
    Object.assign(this.trouble, { textContent, hidden: false });
  }

  fit() {
    const [width, height] = [Math.max(this.stage.clientWidth, 120), Math.max(this.stage.clientHeight, 120)];
    const [west, south, east, north] = this.data.bounds;
    const corners = [[west, south], [east, north]];
    // The legend must hide no well: the wells go beside it or above it, whichever shows them larger.
    const { offsetWidth, offsetHeight } = this.legend;
    const edge = { top: 26, right: 26, bottom: 26, left: 26 };
    const [{ longitude, latitude, zoom }] = [
      { ...edge, left: Math.min(offsetWidth + 20, width / 2) },
      { ...edge, bottom: Math.min(offsetHeight + 20, height / 2) },
    ]
      .map((padding) => new window.deck.WebMercatorViewport({ width, height }).fitBounds(corners, { padding }))
      .sort((one, other) => other.zoom - one.zoom);
    const tilt = this.relief
      ? { pitch: 52, maxPitch: 85, bearing: -20, zoom: zoom - 0.15, position: [0, 0, this.relief.top / 2] }
      : { pitch: 0, maxPitch: 0, bearing: 0 };
    this.move({ longitude, latitude, zoom, minZoom: zoom - 2, maxZoom: 19, ...tilt }, false);
  }

  move(view, moved = true) {
    this.view = { ...view, zoom: Math.min(Math.max(view.zoom, view.minZoom), view.maxZoom) };
    this.moved = moved;
    this.deck.setProps({ viewState: this.view });
  }

  // Bring a well that was found by name into view.
  reveal() {
    const [x, y] = this.pixelOf(this.selected) ?? [0, 0];
    if (x >= 0 && y >= 0 && x <= this.deck.width && y <= this.deck.height) return;
    const [longitude, latitude] = this.position(this.places.id.indexOf(this.selected));
    this.move({ ...this.view, longitude, latitude });
  }

  position(well) {
    const [lon, lat] = [this.places.lon[well], this.places.lat[well]];
    return [lon, lat, this.relief ? this.relief.heightAt(lon, lat) : 0];
  }

  // Dots shrink as they get more, and when a surface needs to show between them.
  radius(count) {
    const room = Math.sqrt((this.stage.clientWidth * this.stage.clientHeight) / count);
    return Math.min(Math.max(room / 8.5, 1.4), this.data.small ? 5 : 7);
  }

  pixelOf(id, well = this.places.id.indexOf(id)) {
    const viewport = this.deck.isInitialized && this.deck.getViewports()[0];
    if (well < 0 || !viewport) return null;
    const [[x, y], [right, up]] = [viewport.project(this.position(well)), this.places.offsets[well]];
    return [x + right * this.dot, y - up * this.dot];
  }

  draw() {
    const { SimpleMeshLayer, TileLayer, BitmapLayer, COORDINATE_SYSTEM } = window.deck;
    const { wells, relief, tiles } = this.data;
    const codes = this.codes;
    const radius = (this.dot = this.radius(codes.filter(Boolean).length));
    const greyRadius = Math.max(0.65 * this.radius(codes.length), 1.1);
    const outline = codes.length > CROWD ? 0 : radius > 3 ? 0.8 : 0.4;
    const dots = new this.classes.Dots({
      id: "wells",
      data: this.order,
      pickable: true,
      parameters: ON_TOP,
      getPosition: (well) => this.position(well),
      getFill: (well) => wells.palette[codes[well]],
      getStyle: (well) => {
        const [right, up] = this.places.offsets[well];
        return [right * radius, up * radius, codes[well] ? radius : greyRadius, outline];
      },
    });
    const online =
      tiles &&
      new TileLayer({
        id: "tiles",
        data: tiles,
        maxZoom: 19,
        tileSize: 256,
        renderSubLayers: ({ id, data, tile }) =>
          new BitmapLayer({ id, image: data, bounds: tile.boundingBox.flat(), desaturate: 0.6, opacity: 0.5 }),
      });
    const raised =
      relief &&
      new SimpleMeshLayer({
        id: "relief",
        data: [0],
        mesh: this.relief.mesh,
        texture: relief.image,
        coordinateSystem: COORDINATE_SYSTEM.METER_OFFSETS,
        coordinateOrigin: [relief.lon[0], relief.lat[0], 0],
        getPosition: [0, 0, 0],
        getColor: [255, 255, 255],
        material: { ambient: 0.78, diffuse: 0.35, specularColor: [0, 0, 0] },
      });
    const specs = this.data.layers.map(({ data, image, ...spec }) => spec);
    const lines = { type: this.classes.Lines };
    const flat = {
      parameters: { ...ON_TOP, depthWriteEnabled: false },
      _subLayerProps: { linestrings: lines, "polygons-stroke": lines, "points-circle": { type: this.classes.Points } },
    };
    window.updateDeck({ layers: specs }, this.deck, ({ layers }) => {
      const filled = layers.map((layer, at) => layer.clone({ ...flat, ...this.layers[at] }));
      // Dots are on top, unless they are so many that they would bury the outlines.
      const outlines = codes.length > CROWD ? filled.filter(({ props }) => props.stroked && !props.filled) : [];
      return { layers: [online, ...filled.filter((layer) => !outlines.includes(layer)), raised, dots, ...outlines] };
    });
  }

  pick({ layer, object: well, coordinate }) {
    if (this.data.placing) return coordinate && this.report("placed", coordinate.slice(0, 2));
    if (layer?.id !== "wells") return;
    this.selected = this.places.id[well];
    annotate(this);
    this.report("picked", this.selected);
  }

  async hover({ layer, object: well, x, y }) {
    const hovered = (this.hovered = layer?.id === "wells" ? well : null);
    const details = hovered === null ? null : await this.file(this.data.wells.details, readColumns).catch(() => []);
    if (hovered !== this.hovered) return;
    this.tip.hidden = !details;
    if (!details) return;
    const lines = details
      .map(([name, values], at) => [name, known(values[well]) ?? (at ? null : this.data.wells.missing)])
      .filter(([, value]) => value !== null && value !== "")
      .map(([name, value]) => `${name}: ${written(name, value)}`);
    const line = (textContent) => Object.assign(document.createElement("div"), { textContent });
    this.tip.replaceChildren(...[this.places.id[well], ...lines].map(line));
    const beside = (at, size, room) => `${Math.max(at + 14 + size > room ? at - 14 - size : at + 14, 0)}px`;
    this.tip.style.left = beside(x, this.tip.offsetWidth, this.deck.width);
    this.tip.style.top = beside(y, this.tip.offsetHeight, this.deck.height);
  }
}

// A map that has left the page is handed on to the next one, with its shaders, its files and its view.
function liveMap(blank) {
  const maps = (window.gwlMaps ??= new Set());
  const [spare, ...others] = [...maps].filter((map) => !map.root.isConnected);
  for (const other of others) maps.delete(other) && other.deck?.finalize();
  if (spare) {
    spare.drawn = undefined;
    delete spare.root.dataset.drawn;
    blank.replaceWith(spare.root);
  }
  const map = spare ?? new LiveMap(blank);
  maps.add(map);
  return (map.root.liveMap = map);
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".map");
  (root.liveMap ?? liveMap(root)).update(data, setTriggerValue);
}
