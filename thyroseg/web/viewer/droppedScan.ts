// A file that was dropped on the page. It lives in this tab alone, and the server keeps nothing.
import { Scan } from "./scan";
import { decodeDataUrl, postFile, postJson, readLines } from "./server";
import type { Edit, View } from "./types";

interface Line {
  picture?: string;
  progress?: number;
  view?: View;
  error?: string;
}

// Files take turns in this many lanes, which leaves the browser connections for edits.
const lanes = [Promise.resolve(), Promise.resolve()];
let opened = 0;

export class DroppedScan extends Scan {
  #pictures: Blob[] = [];
  #stop = new AbortController();
  #downloaded = 0;

  constructor(
    readonly file: File,
    names: { name: string; stem: string },
    private readonly getSpacing: () => string,
  ) {
    super(`dropped/${names.stem}`, names.name, names.stem);
    this.retry();
  }

  get hasUnsavedWork(): boolean {
    return (this.view.value?.review.revision ?? 0) !== this.#downloaded;
  }

  noteDownload() {
    this.#downloaded = this.view.value?.review.revision ?? 0;
  }

  async load() {}

  async fetchPicture(frame: number) {
    return this.#pictures[frame - 1] ?? Promise.reject(new Error(`it has no frame ${frame}`));
  }

  async fetchExport(format: string) {
    const fields = { format, sheet: JSON.stringify(this.sheet) };
    return (await postFile("export", this.file, fields)).blob();
  }

  cancel() {
    this.#stop.abort();
  }

  retry() {
    this.#stop = new AbortController();
    this.error.value = "";
    this.status.value = "waiting";
    const lane = opened++ % lanes.length;
    const opening = Promise.resolve(lanes[lane]).then(() => this.#open());
    lanes[lane] = this.inTurn(() => opening);
  }

  protected async send(edit: Edit) {
    const change = { ...this.sheet, edit };
    if (edit.tool !== "box" && edit.tool !== "area") return postJson<View>("change", change);
    const fields = { sheet: JSON.stringify(change) };
    return (await postFile("change-with-scan", this.file, fields)).json() as Promise<View>;
  }

  async #open() {
    const fields = { name: this.name, spacing: this.getSpacing() };
    this.#pictures = [];
    this.status.value = "working";
    try {
      const response = await postFile("open", this.file, fields, this.#stop.signal);
      for await (const line of readLines<Line>(response)) {
        if (line.error) throw new Error(line.error);
        if (line.picture) this.#pictures.push(decodeDataUrl(line.picture));
        if (line.progress) this.progress.value = line.progress;
        if (line.view) this.show(line.view);
      }
      if (!this.view.value) throw new Error("the answer was cut off");
    } catch (error) {
      this.error.value = this.#stop.signal.aborted ? "it was cancelled" : (error as Error).message;
      this.status.value = "failed";
    }
  }
}
