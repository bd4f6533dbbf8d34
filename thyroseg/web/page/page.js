// The page: takes files, keeps their cards, and warns before work is lost.
import { Card } from "./card.js";
import { byId } from "./dom.js";
import { saveForTraining, saveTable } from "./downloads.js";
import { nameFor } from "./names.js";
import { Scan } from "./scan.js";
import { hasUnsavedVolumes, showVolumes } from "./volumes.js";

// In the order that they were added, which is that of the tables.
let cards = [];
// One upload at a time, so the first scan shows while the rest wait.
let queue = Promise.resolve();

const scans = () => cards.map((card) => card.scan).filter(Boolean);
const hasUnsavedWork = (scan) => scan.isUnsaved || scan.pending > 0 || hasUnsavedVolumes(scan);

function add(files) {
  const spacing = byId("spacing").value;
  const added = [...files].map((file) => {
    const card = new Card(file.name, refresh, () => remove(card));
    queue = queue.then(() => predict(file, spacing, card)).finally(refresh);
    return card;
  });
  cards.push(...added);
  byId("scans").prepend(...added.map((card) => card.root));
  refresh();
}

async function predict(file, spacing, card) {
  if (!cards.includes(card)) return;
  try {
    const names = await nameFor(file).catch(() => Promise.reject(new Error("drop files, not folders")));
    const scan = await Scan.predict(file, names, spacing);
    const earlier = cards.find((other) => other.scan?.name === scan.name);
    if (!cards.includes(card)) return;
    if (earlier && !mayLose(earlier, "Replace")) throw new Error("its corrected result was kept");
    card.open(scan);
    // A scan that is added again takes the place of its own rows.
    if (earlier) cards = cards.filter((other) => other !== card).map((other) => (other === earlier ? card : other));
    earlier?.root.remove();
  } catch (error) {
    card.fail(error.message);
  }
}

function mayLose({ scan }, verb) {
  return !scan || !hasUnsavedWork(scan) || confirm(`${verb} ${scan.name}? Your work on it has not been downloaded.`);
}

function remove(card) {
  if (!mayLose(card, "Remove")) return;
  cards = cards.filter((other) => other !== card);
  card.root.remove();
  refresh();
}

function refresh() {
  const [done, working] = [scans().length, cards.filter((card) => card.isWorking).length];
  const failed = cards.length - done - working;
  const count = `${done} of ${cards.length} ${cards.length > 1 ? "files" : "file"} done`;
  byId("progress").textContent = cards.length ? `${count}${failed ? `, ${failed} failed` : ""}` : "";
  // The tables are only offered whole.
  for (const id of ["csv", "lesions", "training"]) byId(id).disabled = working > 0 || done === 0;
  showVolumes(scans());
}

// After any change that is on its way, such as a spacing that was typed a moment ago.
function onDownload(id, download) {
  byId(id).addEventListener("click", async () => {
    await Promise.all(scans().map((scan) => scan.settled()));
    const message = await Promise.resolve(download()).catch((error) => `Not done: ${error.message}.`);
    byId("message").textContent = message ?? "";
  });
}

function undoTheLastChange(event) {
  const isUndo = (event.ctrlKey || event.metaKey) && event.key === "z";
  if (!isUndo || event.target.matches("input[type=text]")) return;
  const changed = cards.filter((card) => card.scan?.canUndo);
  changed.toSorted((a, b) => b.lastChanged - a.lastChanged)[0]?.undo();
}

onDownload("csv", () => saveTable(scans(), "csv", "nodules.csv"));
onDownload("lesions", () => saveTable(scans(), "lesions_csv", "lesions.csv"));
onDownload("training", () => saveForTraining(scans()));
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
document.addEventListener("keydown", undoTheLastChange);
document.addEventListener("marked", () => {
  refresh();
  for (const card of cards) if (card.scan) card.show();
});
window.addEventListener("beforeunload", (event) => {
  if (scans().some(hasUnsavedWork)) event.preventDefault();
});
// With a finger, dragging must still scroll until a tool is chosen.
if (matchMedia("(pointer: fine)").matches) byId("tools").elements.tool.value = "box";
