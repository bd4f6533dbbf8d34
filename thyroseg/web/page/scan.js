// One file's outlines, tables and history. The server keeps nothing, so they live here.
import { postFile, postJson } from "./server.js";

export class Scan {
  #history = [];
  #saved;
  // Changes take turns, since each starts from the outlines that the last one left.
  #turn = Promise.resolve();
  pending = 0;

  static async predict(file, { name, stem }, spacing) {
    const answer = await postFile("api/predict", file, name, { spacing, mask_stem: stem });
    return new Scan(file, stem, spacing, await answer.json());
  }

  constructor(file, stem, spacing, { file: name, frames, ...tables }) {
    Object.assign(this, { file, name, stem, spacing, frames, tables });
    this.predicted = [...frames];
    this.#saved = [...frames];
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  get correctedFrames() {
    return this.frames.filter((frame, index) => frame !== this.predicted[index]);
  }

  get isUnsaved() {
    return this.correctedFrames.some((frame) => frame !== this.#saved[frame.frame - 1]);
  }

  markSaved(frames) {
    for (const frame of frames) this.#saved[frame.frame - 1] = frame;
  }

  rowsOf(number) {
    return this.tables.nodules.filter((row) => row.frame === number);
  }

  // `onOutlines` comes first, as a long clip's tables take a moment more.
  change(number, edit, onOutlines) {
    const clicked = this.frames[number - 1];
    return this.#inTurn(async () => {
      const before = this.frames[number - 1];
      // After a double click, that number is another nodule's.
      if (edit.tool === "delete" && before !== clicked) return;
      const scan = edit.tool === "box" ? { scan: before.scan } : {};
      const answer = await postJson("page/change", { state: before.state, edit: { ...edit, ...scan } });
      if (JSON.stringify(answer.state) === JSON.stringify(before.state)) return;
      const after = { ...before, ...answer };
      onOutlines(after);
      await this.#take(this.frames.with(number - 1, after), this.spacing);
      this.#history.push(before);
    });
  }

  // Gives the number of the frame that it changed.
  undo() {
    return this.#inTurn(async () => {
      const before = this.#history.at(-1);
      if (!before) return undefined;
      await this.#take(this.frames.with(before.frame - 1, before), this.spacing);
      return this.#history.pop().frame;
    });
  }

  setSpacing(spacing) {
    return this.#inTurn(() => this.#take(this.frames, spacing));
  }

  inFormat(format) {
    return this.#inTurn(async () => {
      const sheet = JSON.stringify(this.#sheet(this.frames, this.spacing));
      return (await postFile("api/export", this.file, this.name, { format, sheet, mask_stem: this.stem })).blob();
    });
  }

  settled() {
    return this.#turn;
  }

  // Outlines, spacing and tables change together or not at all.
  async #take(frames, spacing) {
    const tables = await postJson("page/tables", this.#sheet(frames, spacing));
    Object.assign(this, { frames, spacing, tables });
  }

  #sheet(frames, spacing) {
    return { file: this.name, mask_stem: this.stem, spacing, states: frames.map((frame) => frame.state) };
  }

  #inTurn(work) {
    this.pending += 1;
    const done = this.#turn.then(work).finally(() => (this.pending -= 1));
    this.#turn = done.catch(() => {});
    return done;
  }
}
