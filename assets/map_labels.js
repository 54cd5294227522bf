// What is written over the live map after every frame: names, the selected well's ring, and the scale.
// It is joined to map.js as one module.

// Pixels by which a name may move to find room, the nearest first.
const NUDGES = [0, -12, 12, -22, 22, -32, 32, -42, 42]
  .flatMap((dy) => [0, -18, 18, -36, 36].map((dx) => [dx, dy]))
  .sort((one, other) => Math.hypot(...one) - Math.hypot(...other));

function annotate(map) {
  const viewport = map.deck.getViewports()[0];
  if (!viewport || !map.drawn) return;
  const { width, height } = viewport;
  Object.assign(map.names, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = map.names.getContext("2d");
  const { color: ink, backgroundColor: paper, fontFamily } = getComputedStyle(map.root);
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });

  const taken = [];
  const write = (text, x, y, font, fill, opacity = 1, halo = paper, avoid = []) => {
    pen.font = `${font} ${fontFamily}`;
    const half = pen.measureText(text).width / 2 + 6;
    const clear = (box) => Math.abs(box.x - x) > box.half + half || Math.abs(box.y - y) > box.tall + 7;
    if (x < half || y < 10 || x > width - half || y > height - 10) return false;
    if (!taken.every(clear) || !avoid.every(clear)) return false;
    Object.assign(pen, { strokeStyle: halo, fillStyle: fill, lineWidth: 4 });
    // The halo is solid, so that a name reads as well over a dark surface or a crowd of dots.
    pen.strokeText(text, x, y);
    pen.globalAlpha = opacity;
    pen.fillText(text, x, y);
    pen.globalAlpha = 1;
    return taken.push({ x, y, half, tall: 9 });
  };
  const circle = (x, y, radius, strokeStyle, lineWidth) => {
    Object.assign(pen, { strokeStyle, lineWidth }).beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.stroke();
  };

  const selected = map.pixelOf(map.selected);
  if (selected) {
    circle(...selected, map.dot + 4, paper, 5);
    circle(...selected, map.dot + 4, ink, 2.2);
    write(map.selected, selected[0], selected[1] - map.dot - 15, "600 13px", ink);
  }
  for (const { name, lon, lat, badge } of map.labels.filter((set) => set.badge)) {
    name.forEach((text, at) => {
      const [x, y] = viewport.project([lon[at], lat[at]]);
      circle(x, y - 9, 5, badge, 10);
      write(text, x, y - 9, "600 12px", "#fff", 1, badge);
    });
  }
  const frame = map.root.getBoundingClientRect();
  for (const cover of map.root.querySelectorAll(".legend, .buttons, .foot")) {
    const box = cover.getBoundingClientRect();
    const [half, tall] = [box.width / 2, box.height / 2];
    taken.push({ x: box.x - frame.x + half, y: box.y - frame.y + tall, half, tall });
  }
  // Where wells are few enough to be told apart, names keep off them if they can.
  const dots = (map.codes.length <= 400 ? map.order : [])
    .map((well) => map.pixelOf(null, well))
    .map(([x, y]) => ({ x, y, half: map.dot - 4, tall: map.dot - 2 }));
  for (const { name, lon, lat, towns } of map.labels.filter((set) => !set.badge)) {
    let room = towns ? (width * height) / 22000 : Infinity;
    const font = towns ? "italic 12px" : "600 12px";
    for (let at = 0; at < name.length && room > 0; at++) {
      const [x, y] = viewport.project([lon[at], lat[at], map.relief?.heightAt(lon[at], lat[at]) ?? 0]);
      if (x < 0 || y < 0 || x > width || y > height) continue;
      const place = ([dx, dy], avoid) => write(name[at], x + dx, y + dy, font, ink, 0.82, paper, avoid);
      if (NUDGES.slice(0, towns ? 3 : undefined).some((by) => place(by, dots)) || (!towns && place([0, 0]))) room--;
    }
  }

  const most = viewport.metersPerPixel * 110;
  const [large, little] = map.data.feet ? [["mi", 1609.344], ["ft", 0.3048]] : [["km", 1000], ["m", 1]];
  const [unit, metres] = most >= large[1] ? large : little;
  const power = 10 ** Math.floor(Math.log10(most / metres));
  const length = [5, 2, 1].map((step) => step * power).find((length) => length * metres <= most);
  map.scale.style.width = `${(length * metres) / viewport.metersPerPixel}px`;
  map.scale.textContent = `${length} ${unit}`;
  Object.assign(map.root.dataset, { drawn: map.drawn, wells: map.codes.length });
}
