// Outlines that the user has marked as one nodule in two planes.
import { button, byId, save, tableRow } from "./dom.js";
import { postJson } from "./server.js";

// A mark is a place and not a row, so that it follows its outline through corrections.
let pairs = [];
let first = null;
let table = "";
let savedTable = "";
let requests = 0;

export function mark(scan, row) {
  const place = { scan, frame: row.frame, x: row.centre_x_px, y: row.centre_y_px };
  if (first && !isMarked(scan, row)) pairs.push([first, place]);
  first = first ? null : place;
  document.dispatchEvent(new Event("marked"));
}

export function isMarked(scan, row) {
  return first?.scan === scan && rowAt(first) === row;
}

export function hasUnsavedVolumes(scan) {
  return table !== savedTable && pairs.flat().some((place) => place.scan === scan);
}

export async function showVolumes(scans) {
  pairs = pairs.filter((pair) => pair.every((place) => scans.includes(place.scan)));
  if (first && !(scans.includes(first.scan) && rowAt(first))) first = null;
  byId("marking").hidden = !first;
  const shown = pairs.map((pair) => ({ pair, rows: pair.map(rowAt) }));
  const whole = shown.filter(({ rows }) => rows.every(Boolean));
  const request = (requests += 1);
  const answer = await measured(whole.map(({ rows }) => rows));
  if (request !== requests) return;
  table = answer.csv;
  const lines = shown.map((each) =>
    line(each.pair, answer.volumes[whole.indexOf(each)] ?? { detail: "an outline was deleted" }));
  byId("volumes").querySelector("tbody").replaceChildren(...lines);
  byId("volumes").hidden = pairs.length === 0;
}

async function measured(rowPairs) {
  if (rowPairs.length === 0) return { volumes: [], csv: "" };
  return postJson("page/volumes", { pairs: rowPairs }).catch(({ message }) => ({
    volumes: rowPairs.map(() => ({ detail: message })),
    csv: "",
  }));
}

// Of the outlines whose boxes hold the place, the one whose centre is nearest.
function rowAt({ scan, frame, x, y }) {
  const boxes = scan.frames[frame - 1].state.nodules.map((nodule) => nodule.box);
  const holds = ([left, top, right, bottom]) => left <= x && x < right && top <= y && y < bottom;
  const distance = (row) => Math.hypot(row.centre_x_px - x, row.centre_y_px - y);
  const rows = scan.rowsOf(frame).filter((row) => row.nodule > 0 && holds(boxes[row.nodule - 1]));
  return rows.toSorted((a, b) => distance(a) - distance(b))[0];
}

function line(pair, volume) {
  const places = pair.map((place) => {
    const { scan, frame } = place;
    const parts = [scan.name, scan.frames.length > 1 && `frame ${frame}`, rowAt(place) && `nodule ${rowAt(place).lesion}`];
    return parts.filter(Boolean).join(", ");
  });
  const figures = volume.detail
    ? ["", "", "", `None: ${volume.detail}.`]
    : [...[volume.width_mm, volume.depth_mm, volume.length_mm].map((mm) => `${mm.toFixed(2)} mm`), `${volume.volume_ml} ml`];
  const unpair = button("Unpair", () => {
    pairs = pairs.filter((other) => other !== pair);
    document.dispatchEvent(new Event("marked"));
  });
  return tableRow(byId("volumes").querySelector("table"), [...places, ...figures], [unpair]);
}

byId("volumes").querySelector(":scope > button").addEventListener("click", () => {
  save(table, "volumes.csv");
  savedTable = table;
});
