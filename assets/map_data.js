// Turns what the server sends into what the live map draws. It is joined to map.js as one module.

const GOLDEN_ANGLE = 2.39996;
const METRES_PER_DEGREE = 111320;
const RELIEF_HEIGHT = 0.22; // of the surface's width

const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
const readJson = (buffer) => JSON.parse(new TextDecoder().decode(buffer));

// Pairs of a column's name and its values, from `table_file` in gwlcore/figures/deck.py.
function readColumns(buffer) {
  const end = new Uint8Array(buffer).indexOf(0);
  const [header, numbers] = [readJson(buffer.slice(0, end)), new Float64Array(buffer.slice(end + 1))];
  const rows = numbers.length / header.length;
  return header.map(([name, texts], at) => {
    const values = numbers.subarray(at * rows, (at + 1) * rows);
    return [name, texts ? Array.from(values, (code) => texts[code]) : values];
  });
}

const readTable = (buffer) => Object.fromEntries(readColumns(buffer));

// Screens that share a position fan out around it, in units of a dot's radius, so each can be picked.
function fanOut({ lon, lat }) {
  const nests = new Map();
  lon.forEach((x, well) => {
    const place = Math.round(x * 1e5) * 2e7 + Math.round(lat[well] * 1e5);
    nests.get(place)?.push(well) ?? nests.set(place, [well]);
  });
  const offsets = new Array(lon.length).fill([0, 0]);
  for (const nest of nests.values()) {
    if (nest.length === 1) continue;
    nest.forEach((well, turn) => {
      const ring = nest.length <= 6;
      const angle = ring ? (2 * Math.PI * turn) / nest.length : turn * GOLDEN_ANGLE;
      const reach = ring ? 0.9 / Math.sin(Math.PI / nest.length) : 1.15 * Math.sqrt(turn + 0.5);
      offsets[well] = [reach * Math.cos(angle), reach * Math.sin(angle)];
    });
  }
  return offsets;
}

// A mesh in metres from the surface's south-west corner, without the cells that have no value.
function reliefMesh({ heights, lon, lat }) {
  const shares = new Float32Array(bytes(heights).buffer);
  const [columns, rows] = [lon.length, lat.length];
  const dx = (lon[1] - lon[0]) * METRES_PER_DEGREE * Math.cos((lat[0] * Math.PI) / 180);
  const dy = (lat[1] - lat[0]) * METRES_PER_DEGREE;
  const top = RELIEF_HEIGHT * Math.max(dx * columns, dy * rows);
  const [positions, texCoords, indices] = [[], [], []];
  shares.forEach((share, node) => {
    const [column, row] = [node % columns, Math.floor(node / columns)];
    positions.push(column * dx, row * dy, (share || 0) * top);
    texCoords.push((column + 0.5) / columns, 1 - (row + 0.5) / rows);
    const cell = [node, node + 1, node + columns + 1, node + columns];
    if (column < columns - 1 && cell.every((corner) => Number.isFinite(shares[corner])))
      indices.push(cell[0], cell[1], cell[2], cell[0], cell[2], cell[3]);
  });
  const nearest = (axis, value) => Math.round((value - axis[0]) / (axis[1] - axis[0]));
  return {
    top,
    heightAt: (x, y) => (shares[nearest(lat, y) * columns + nearest(lon, x)] || 0) * top,
    mesh: {
      attributes: {
        positions: { size: 3, value: new Float32Array(positions) },
        texCoords: { size: 2, value: new Float32Array(texCoords) },
      },
      indices: { size: 1, value: new Uint32Array(indices) },
    },
  };
}
