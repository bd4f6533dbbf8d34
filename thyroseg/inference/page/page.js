import { nameFor } from "./names.js";

const byId = (id) => document.getElementById(id);
// By the name that its rows carry: each scan's card and CSV. A scan added again replaces its own.
const results = new Map();
// One upload at a time, so the first scan shows while the rest wait.
let queue = Promise.resolve();
let waiting = 0;

function add(files) {
  const spacing = byId("spacing").value;
  const cards = [...files].map((file) => {
    const card = byId("card").content.firstElementChild.cloneNode(true);
    card.querySelector("h2").textContent = file.name;
    count(1);
    queue = queue.then(() => predict(file, spacing, card)).finally(() => count(-1));
    return card;
  });
  byId("scans").prepend(...cards);
}

// The CSV is only offered whole.
function count(change) {
  waiting += change;
  byId("csv").disabled = waiting > 0 || results.size === 0;
}

async function ask(file, spacing) {
  try {
    const { name, stem } = await nameFor(file);
    const body = new FormData();
    body.append("file", file, name);
    body.append("spacing", spacing);
    body.append("mask_stem", stem);
    return await (await fetch("api/predict", { method: "POST", body })).json();
  } catch {
    return { detail: "no answer. Drop files, not folders, and check that thyroseg serve is running" };
  }
}

async function predict(file, spacing, card) {
  const answer = await ask(file, spacing);
  if (answer.detail) {
    card.classList.add("failed");
    card.querySelector(".status").textContent = `Not done: ${answer.detail}.`;
    return;
  }
  results.get(answer.file)?.card.remove();
  results.set(answer.file, { card, csv: answer.csv });
  card.querySelector("h2").textContent = answer.file;
  const slider = card.querySelector(".cine input");
  slider.max = answer.frames.length;
  slider.addEventListener("input", () => show(card, answer, slider.valueAsNumber));
  card.querySelector(".cine").hidden = answer.frames.length === 1;
  card.querySelector(".status").hidden = true;
  card.querySelector(".result").hidden = false;
  show(card, answer, 1);
}

function show(card, answer, number) {
  const frame = answer.frames[number - 1];
  const rows = answer.nodules.filter((row) => row.frame === number);
  const nodules = rows.filter((row) => row.nodule > 0);
  const isDual = rows.some((row) => row.pane > 1);
  draw(card.querySelector("svg"), frame);
  card.querySelector("output").textContent = `Frame ${number} of ${answer.frames.length}`;
  const notes = rows.filter((row) => row.note).map((row) => noteLine(row, isDual));
  card.querySelector(".notes").replaceChildren(...notes);
  card.querySelector("table").hidden = nodules.length === 0;
  card.querySelector("tbody").replaceChildren(...nodules.map((row) => tableRow(row, isDual)));
  card.querySelector(".basis").textContent = basis(rows);
  const link = card.querySelector(".mask");
  link.hidden = frame.mask === null;
  link.href = frame.mask ?? "";
  link.download = rows[0].mask ?? "";
}

function noteLine({ note, pane }, isDual) {
  const line = document.createElement("p");
  line.textContent = isDual ? `Pane ${pane}: ${note}.` : `${note[0].toUpperCase()}${note.slice(1)}.`;
  return line;
}

function basis(rows) {
  const spacings = rows
    .filter((row) => row.spacing_source)
    .map(({ spacing_x_mm: x, spacing_y_mm: y, spacing_source: source }) =>
      `${x} × ${y} mm a pixel, ${source === "given" ? "as typed" : "from the file"}.`);
  return [...new Set(spacings), `Model ${rows[0].model}.`].join(" ");
}

function draw(svg, { box, scan, outlines }) {
  const [width, height] = [box.right - box.left, box.bottom - box.top];
  const element = (name, attributes) =>
    withAttributes(document.createElementNS(svg.namespaceURI, name), attributes);
  // Outline points are pixel centres.
  const [x, y] = [box.left - 0.5, box.top - 0.5];
  svg.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
  withAttributes(svg.querySelector("image"), { href: scan, x, y, width, height });
  const size = Math.max(width, height) / 26;
  const shapes = outlines.flatMap((points, index) => {
    const [topX, topY] = points.reduce((top, point) => (point[1] < top[1] ? point : top));
    const label = element("text", { x: topX, y: Math.max(topY - size / 3, y + size), "font-size": size });
    label.textContent = index + 1;
    return [element("polygon", { points: points.join(" ") }), label];
  });
  svg.querySelector(".outlines").replaceChildren(...shapes);
}

function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// The CSV's own figures: rounding them again could show another last digit.
function tableRow(row, isDual) {
  const calibrated = row.max_diameter_mm !== null;
  const length = (name) =>
    calibrated ? `${row[`${name}_mm`].toFixed(2)} mm` : `${row[`${name}_px`]} px`;
  const area = calibrated ? `${row.area_mm2.toFixed(2)} mm²` : `${row.area_px} px²`;
  const cells = [
    isDual ? `${row.nodule} (pane ${row.pane})` : row.nodule,
    length("max_diameter"), length("height"), length("width"),
    row.height_to_width.toFixed(3), area, row.confidence.toFixed(3),
  ];
  const line = document.createElement("tr");
  for (const text of cells) line.insertCell().textContent = text;
  return line;
}

function downloadCsv() {
  const tables = [...results.values()].map(({ csv }) => csv);
  const parts = tables.map((csv, index) => (index ? csv.slice(csv.indexOf("\n") + 1) : csv));
  const href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
  withAttributes(document.createElement("a"), { href, download: "nodules.csv" }).click();
  URL.revokeObjectURL(href);
}

byId("csv").addEventListener("click", downloadCsv);
byId("files").addEventListener("change", ({ target }) => {
  add(target.files);
  target.value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") add(event.dataTransfer.files);
  });
}
