const byId = (id) => document.getElementById(id);
const tables = [];
// One upload at a time, so the first scan shows while the rest wait.
let queue = Promise.resolve();

function add(files) {
  const spacing = byId("spacing").value;
  const cards = [...files].map((file) => {
    const card = byId("card").content.firstElementChild.cloneNode(true);
    card.querySelector("h2").textContent = file.name;
    queue = queue.then(() => predict(file, spacing, card));
    return card;
  });
  byId("scans").prepend(...cards);
}

async function predict(file, spacing, card) {
  const body = new FormData();
  body.append("file", file);
  body.append("spacing", spacing);
  let answer;
  try {
    answer = await (await fetch("api/predict", { method: "POST", body })).json();
  } catch {
    answer = { detail: "no answer. Drop files, not folders, and check that thyroseg serve is running" };
  }
  if (answer.detail) {
    card.classList.add("failed");
    card.querySelector(".status").textContent = `Not done: ${answer.detail}.`;
    return;
  }
  tables.push(answer.csv);
  byId("csv").disabled = false;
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
  draw(card.querySelector("svg"), frame);
  card.querySelector("output").textContent = `Frame ${number} of ${answer.frames.length}`;
  card.querySelector(".none").hidden = nodules.length > 0;
  card.querySelector("table").hidden = nodules.length === 0;
  card.querySelector("tbody").replaceChildren(...nodules.map(tableRow));
  const link = card.querySelector(".mask");
  link.href = frame.mask;
  // Not the scan's own name, which a save beside the scan could replace.
  link.download = rows[0].mask.replace(/^masks\//, "").replace(/\.png$/, "_mask.png");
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

function tableRow(row) {
  const calibrated = row.max_diameter_mm !== null;
  const length = (name) =>
    calibrated ? `${row[`${name}_mm`].toFixed(1)} mm` : `${Math.round(row[`${name}_px`])} px`;
  const area = calibrated ? `${row.area_mm2.toFixed(1)} mm²` : `${row.area_px} px²`;
  const cells = [
    row.nodule, length("max_diameter"), length("height"), length("width"),
    row.height_to_width.toFixed(2), area, row.confidence.toFixed(2),
  ];
  const line = document.createElement("tr");
  for (const text of cells) line.insertCell().textContent = text;
  return line;
}

function downloadCsv() {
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
