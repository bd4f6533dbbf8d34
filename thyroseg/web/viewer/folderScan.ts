// A file of the folder that the server has opened. The server saves each change as it is made.
import { batch } from "@preact/signals";
import { Scan } from "./scan";
import { getJson, postJson, request } from "./server";
import type { Edit, Status, Summary, View } from "./types";

export interface Line {
  name: string;
  stem: string;
  is_a_scan: boolean;
  status: Status;
  progress: number;
  error: string;
  summary: Summary | null;
}

export class FolderScan extends Scan {
  #isCurrent = false;

  constructor(number: number, line: Line) {
    super(`files/${number}`, line.name, line.stem);
    this.update(line);
  }

  /** Takes in its line of the server's list. */
  update(line: Line) {
    const known = this.summary.value?.revision ?? -1;
    if (line.summary ? line.summary.revision < known : known >= 0) return; // Older than our own.
    this.#isCurrent = false;
    batch(() => {
      this.describe(line.status, line.summary);
      this.progress.value = line.progress;
      this.error.value = line.error;
    });
  }

  load() {
    return this.inTurn(() => this.#refresh());
  }

  /** Frees the memory of a scan that is far from the screen. One with a history keeps it. */
  unload() {
    if (this.busy.value || this.undos.value.length || this.redos.value.length) return;
    this.view.value = null;
    this.#isCurrent = false;
  }

  async fetchPicture(frame: number) {
    return (await request(`${this.key}/frames/${frame}`)).blob();
  }

  async fetchExport(format: string) {
    return (await request(`${this.key}/export/${format}`)).blob();
  }

  cancel() {
    postJson(`${this.key}/cancel`);
  }

  retry() {
    postJson(`${this.key}/retry`);
  }

  protected async send(edit: Edit, { review }: View) {
    try {
      return await postJson<View>(`${this.key}/change`, { revision: review.revision, edit });
    } catch (error) {
      this.#isCurrent = false;
      await this.#refresh();
      throw error;
    }
  }

  async #refresh() {
    if (this.#isCurrent) return;
    this.#isCurrent = true;
    try {
      const view = await getJson<View | null>(this.key);
      this.#isCurrent &&= Boolean(view);
      if (!view || JSON.stringify(view.review) === JSON.stringify(this.view.value?.review)) return;
      if (view.review.revision !== this.view.value?.review.revision) this.forgetHistory();
      this.show(view);
    } catch (error) {
      this.error.value = (error as Error).message;
    }
  }
}
