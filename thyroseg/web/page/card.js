// One file on the page: its picture, its table and its controls.
import { button, byId, bytesOf, element, save, tableRow } from "./dom.js";
import { drawFrame, listenForGestures } from "./picture.js";
import { isMarked, mark } from "./volumes.js";

const TYPING_PAUSE_MS = 300;
const MOST_LESIONS_LISTED = 12;

export class Card {
  scan = null;
  isWorking = true;
  #number = 1;

  // `onChange` is called whenever what the page could download has changed.
  constructor(name, onChange, onRemove) {
    this.onChange = onChange;
    this.root = byId("card").content.firstElementChild.cloneNode(true);
    this.#part("h2").textContent = name;
    this.#part(".remove").onclick = onRemove;
  }

  fail(reason) {
    this.isWorking = false;
    this.#say(`Not done: ${reason}.`);
  }

  open(scan) {
    Object.assign(this, { scan, isWorking: false });
    this.#part("h2").textContent = scan.name;
    this.#part(".result").hidden = false;
    this.#part(".cine").hidden = scan.frames.length === 1;
    this.#part(".cine input").max = scan.frames.length;
    this.#part(".spacing").value = scan.spacing;
    this.#say("");
    this.#listen();
    this.show();
  }

  undo() {
    return this.#attempt(async () => (this.#number = (await this.scan.undo()) ?? this.#number));
  }

  show(number = this.#number) {
    const { scan } = this;
    const [frame, rows] = [scan.frames[number - 1], scan.rowsOf(number)];
    const nodules = rows.filter((row) => row.nodule > 0);
    const isDual = frame.state.panes.length > 1;
    this.#number = number;
    drawFrame(this.#part("svg"), frame, nodules.map((row) => row.lesion));
    this.#part(".cine input").value = number;
    this.#part(".previous").disabled = number === 1;
    this.#part(".next").disabled = number === scan.frames.length;
    this.#part("output").textContent = `Frame ${number} of ${scan.frames.length}`;
    this.#part(".lesions").replaceChildren(...this.#lesionButtons());
    this.#part(".notes").replaceChildren(...notes(rows, isDual));
    this.#part("table").hidden = nodules.length === 0;
    this.#part("tbody").replaceChildren(...nodules.map((row) => this.#tableRow(row, isDual)));
    this.#part(".basis").textContent = basis(rows);
    this.#part(".mask").hidden = frame.mask === null;
    this.#part(".undo").disabled = !scan.canUndo;
  }

  #part(selector) {
    return this.root.querySelector(selector);
  }

  #listen() {
    listenForGestures(this.#part("svg"), (edit) => this.#change(edit));
    this.#part(".cine input").oninput = ({ target }) => this.show(target.valueAsNumber);
    this.#part(".previous").onclick = () => this.show(this.#number - 1);
    this.#part(".next").onclick = () => this.show(this.#number + 1);
    this.#part(".undo").onclick = () => this.undo();
    this.#part(".mask").onclick = () => this.#saveMask();
    this.#part(".format").onchange = ({ target }) => {
      this.#saveFormat(target.value);
      target.value = "";
    };
    let pause;
    const spacing = this.#part(".spacing");
    const apply = () => {
      clearTimeout(pause);
      this.#attempt(() => this.scan.setSpacing(spacing.value));
    };
    spacing.onchange = apply;
    spacing.oninput = () => {
      clearTimeout(pause);
      pause = setTimeout(apply, TYPING_PAUSE_MS);
    };
  }

  #change(edit) {
    const number = this.#number;
    const showOutlines = (frame) => number === this.#number && drawFrame(this.#part("svg"), frame, []);
    this.lastChanged = Date.now();
    return this.#attempt(() => this.scan.change(number, edit, showOutlines));
  }

  #saveMask() {
    const frame = this.scan.frames[this.#number - 1];
    save(bytesOf(frame.mask), this.scan.rowsOf(this.#number)[0].mask);
    this.scan.markSaved([frame]);
  }

  #saveFormat(format) {
    return this.#attempt(async () => {
      save(await this.scan.inFormat(format), `${this.scan.stem}_${format}.zip`);
      // A report holds only each lesion's measured outline.
      if (format !== "dicom-sr") this.scan.markSaved(this.scan.frames);
    });
  }

  async #attempt(work) {
    const done = work();
    this.root.ariaBusy = "true";
    try {
      await done;
      this.#say("");
    } catch (error) {
      this.#say(`Not done: ${error.message}.`);
    }
    this.root.ariaBusy = String(this.scan.pending > 0);
    this.onChange();
    this.show();
  }

  #say(problem) {
    this.root.classList.toggle("failed", problem !== "");
    this.#part(".status").textContent = problem;
  }

  // The longest-lived first, since a long clip may have many that last a few frames.
  #lesionButtons() {
    if (this.scan.frames.length === 1) return [];
    const lesions = this.scan.tables.lesions.toSorted((a, b) => b.frames_seen - a.frames_seen);
    const listed = lesions.slice(0, MOST_LESIONS_LISTED).map((lesion) => {
      const text = `Nodule ${lesion.lesion}: frames ${lesion.first_frame} to ${lesion.last_frame}, ${length(lesion, "max_diameter")} in frame ${lesion.measured_frame}`;
      return button(text, () => this.show(lesion.measured_frame));
    });
    const more = lesions.length - listed.length;
    return more ? [...listed, `and ${more} more, in lesions.csv`] : listed;
  }

  // The CSV's own figures: rounding them again could show another last digit.
  #tableRow(row, isDual) {
    const remarks = [isDual && `pane ${row.pane}`, row.corrected && "corrected"].filter(Boolean);
    const texts = [
      remarks.length ? `${row.lesion} (${remarks.join(", ")})` : row.lesion,
      ...["max_diameter", "height", "width"].map((name) => length(row, name)),
      row.height_to_width.toFixed(3),
      row.area_mm2 === null ? `${row.area_px} px²` : `${row.area_mm2.toFixed(2)} mm²`,
      row.confidence?.toFixed(3) ?? "none",
    ];
    const pair = button("Pair", () => mark(this.scan, row));
    pair.title = "Mark this nodule in two planes, for its volume";
    pair.ariaPressed = isMarked(this.scan, row);
    const remove = button("Delete", () => this.#change({ tool: "delete", nodule: row.nodule }));
    const line = tableRow(this.#part("table"), texts, [pair, remove]);
    line.classList.toggle("corrected", row.corrected !== null);
    return line;
  }
}

function length(row, name) {
  const millimetres = row[`${name}_mm`];
  return millimetres === null ? `${row[`${name}_px`]} px` : `${millimetres.toFixed(2)} mm`;
}

function notes(rows, isDual) {
  const lines = rows.flatMap(({ note, review, corrected, pane }) =>
    [corrected === "deleted" ? "its outlines were deleted" : note, review]
      .filter(Boolean)
      .map((text) => (isDual ? `Pane ${pane}: ${text}.` : `${text[0].toUpperCase()}${text.slice(1)}.`)));
  return [...new Set(lines)].map((textContent) => element("p", { textContent }));
}

function basis(rows) {
  const spacings = rows
    .filter((row) => row.spacing_source)
    .map(({ spacing_x_mm: x, spacing_y_mm: y, spacing_source: source }) =>
      `${x} × ${y} mm a pixel, ${source === "given" ? "as typed" : "from the file"}.`);
  return [...new Set([...spacings, ...rows.map((row) => `Model ${row.model}.`)])].join(" ");
}
