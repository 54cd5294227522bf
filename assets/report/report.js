// Draws the report's charts, and gives folium's maps their names, tooltips and hydrograph pop-ups.
// The user's text arrives as data, and is only ever written with textContent.

const report = JSON.parse(document.getElementById("data").textContent);
const series = new Map(report.popups.series);
const CHART = { displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]] };
const GOLDEN_ANGLE = 2.39996;
const MOST_NAMES = 26;
const NUDGES = [0, -10, 10, -20, 20, -30, 30, -40, 40].flatMap((y) => [0, -15, 15, -30, 30].map((x) => [x, y]));

const boxOf = (part) => part.getBoundingClientRect();
const within = (box, frame) => box.left > frame.left && box.right < frame.right && box.top > frame.top && box.bottom < frame.bottom;
const clear = (box, others, gap) =>
  others.every(({ left, right, top, bottom }) => Math.max(left - box.right, box.left - right, top - box.bottom, box.top - bottom) > gap);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function describe(map, row) {
  const { wells, details } = report.maps[map];
  const lines = details.filter(([, texts]) => texts[row]).map(([name, texts]) => `${name}: ${texts[row]}`);
  return element("div", "about", element("b", "", wells[row]), ...lines.map((line) => element("div", "", line)));
}

function hydrograph(box, { steps, levels, stride, outlook, thresholds, statistical, axis = "Level (m)", depth }) {
  const { dates, colours } = report.popups;
  const [ahead, level, low, high] = outlook;
  const days = (places) => places.map((place) => dates[place]);
  const line = (x, y, name, color, more) => ({ x, y, name, mode: "lines", line: { color, width: 1.4 }, ...more });
  const span = days([steps[0], ahead.at(-1) ?? steps.at(-1)]);
  const limits = ["Warning", "Critical"].flatMap((name, at) => {
    const style = { line: { color: colours.limits[at], width: 1, dash: "dash" } };
    const label = statistical[at] ? `${name} (statistical)` : name;
    return thresholds[at] === null ? [] : [line(span, [thresholds[at], thresholds[at]], label, "", style)];
  });
  // A line that breaks at long gaps, with dots for the readings that this leaves alone.
  const gaps = steps.map((step, at) => (at ? step - steps[at - 1] : 0));
  const longest = 4 * gaps.toSorted((one, other) => one - other)[gaps.length >> 1];
  const broken = (values) => values.flatMap((value, at) => (gaps[at] > longest ? [null, value] : [value]));
  const dots = { mode: "lines+markers", marker: { size: 2 } };
  const band = { fill: "toself", fillcolor: `${colours.ahead}33`, line: { width: 0 }, hoverinfo: "skip" };
  const traces = [
    line(broken(days(steps)), broken(levels), stride > 1 ? `1 reading in ${stride}` : "Readings", colours.read, dots),
    line(days([...ahead, ...ahead.toReversed()]), [...low, ...high.toReversed()], "80% band", "", band),
    line(days(ahead), level, "Outlook", colours.ahead),
    ...limits,
  ];
  const layout = {
    width: 400,
    height: 200,
    margin: { l: 48, r: 4, t: 4, b: 20 },
    font: { size: 11, family: getComputedStyle(box).fontFamily },
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: { showgrid: false, hoverformat: "%-d %B %Y" },
    yaxis: { title: { text: axis }, autorange: depth ? "reversed" : true, zeroline: false, hoverformat: ".2f" },
  };
  Plotly.newPlot(box, traces, layout, { displayModeBar: false });
}

function addWell(map, row, dot) {
  const well = series.get(report.maps[map].wells[row]);
  const content = () => element("div", "", describe(map, row), ...(well?.steps.length ? [element("div", "small")] : []));
  const place = `${dot.getLatLng()}`;
  const nests = (report.maps[map].nests ??= new Map());
  nests.get(place)?.dots.push(dot) ?? nests.set(place, { home: dot.getLatLng(), dots: [dot] });
  dot.bindTooltip(() => describe(map, row));
  dot.bindPopup(content, { minWidth: 400, maxWidth: 400, autoPanPaddingBottomRight: [52, 5] });
  dot.on("popupopen", ({ popup }) => {
    dot.closeTooltip();
    const box = popup.getElement().querySelector(".small");
    if (box) hydrograph(box, well);
  });
}

// Screens that share a position go in a spiral around it, so that each can be picked.
function fanOut(map, nests) {
  for (const { home, dots } of nests.values()) {
    if (dots.length === 1) continue;
    dots.forEach((dot, turn) => {
      const reach = 1.15 * dot.getRadius() * Math.sqrt(turn + 0.5);
      const offset = [reach * Math.cos(turn * GOLDEN_ANGLE), reach * Math.sin(turn * GOLDEN_ANGLE)];
      dot.setLatLng(map.unproject(map.project(home).add(offset)));
    });
  }
}

function finishMap(name, { bounds, labels, nests }) {
  const map = window[name];
  const legend = map.getContainer().parentElement.querySelector(".legend");
  // The legend must hide no well: they go beside it or above it, whichever shows them larger.
  const [beside, above] = [L.point(legend.offsetWidth + 40, 40), L.point(40, legend.offsetHeight + 40)];
  const wide = map.getBoundsZoom(bounds, false, beside) > map.getBoundsZoom(bounds, false, above);
  const padding = { paddingTopLeft: [wide ? beside.x - 20 : 20, 20], paddingBottomRight: [20, wide ? 20 : above.y - 20] };
  map.fitBounds(bounds, { ...padding, animate: false });
  map.on("zoomend", () => fanOut(map, nests));
  fanOut(map, nests);
  L.control.scale({ imperial: report.feet, metric: !report.feet, position: "bottomright" }).addTo(map);

  const names = labels.map(([text, lat, lon, kind]) => {
    const icon = L.divIcon({ html: element("span", kind, text), className: "name", iconSize: [0, 0] });
    return L.marker([lat, lon], { icon, interactive: false, keyboard: false }).addTo(map).getElement().firstChild;
  });
  // Each name takes the nearest spot that is clear of the others and, if it can, of the wells.
  const thin = () => {
    const frame = boxOf(map.getContainer());
    const taken = [legend, ...map.getContainer().querySelectorAll(".leaflet-control")].map(boxOf);
    const wells = [...map.getContainer().querySelectorAll(".well")].map(boxOf);
    names.forEach((label) => (label.style.translate = ""));
    names.map(boxOf).forEach((box, at) => {
      const free = (labels[at][3] === "zone" ? NUDGES : NUDGES.slice(0, 1))
        .map(([x, y]) => new DOMRect(box.x + x, box.y + y, box.width, box.height))
        .filter((spot) => taken.length < MOST_NAMES && within(spot, frame) && clear(spot, taken, 6));
      const spot = free.find((spot) => clear(spot, wells, 0)) ?? (labels[at][3] !== "town" && free[0]);
      names[at].style.visibility = spot ? "visible" : "hidden";
      if (!spot) return;
      names[at].style.translate = `${spot.x - box.x}px ${spot.y - box.y}px`;
      taken.push(spot);
    });
  };
  map.on("moveend", thin);
  map.on("popupopen popupclose", ({ type }) => (legend.hidden = type === "popupopen"));
  thin();
}

async function finishReport() {
  Object.entries(report.maps).forEach(([name, map]) => finishMap(name, map));
  for (const [name, { data, layout }] of Object.entries(report.charts)) {
    const box = document.getElementById(name);
    const fitted = { width: box.clientWidth, height: box.clientHeight, font: { ...layout.font, size: 11.5 } };
    await Plotly.newPlot(box, data, { ...layout, ...fitted }, CHART);
  }
  document.body.dataset.drawn = "";
}
