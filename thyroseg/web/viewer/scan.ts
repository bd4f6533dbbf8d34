// One file in the list, with its edits and their history. A subclass says where it is kept.
import { batch, signal } from "@preact/signals";
import type { Edit, Review, Status, Summary, View } from "./types";

interface Step {
  review: Review;
  /** The frame that was on the screen, to which an undo goes back. */
  frame: number;
}

const MOST_STEPS = 50;
// Millimetres and pairs are left out, so that no undo changes a measurement's scale unseen.
const UNDONE = new Set(["box", "brush", "eraser", "delete", "area", "decide"]);
export const pendingEdits = signal(0);

export abstract class Scan {
  readonly status = signal<Status>("waiting");
  readonly summary = signal<Summary | null>(null);
  readonly view = signal<View | null>(null);
  readonly progress = signal(0);
  readonly error = signal("");
  readonly busy = signal(0);
  readonly undos = signal<Step[]>([]);
  readonly redos = signal<Step[]>([]);
  /** The model's own, which stays as it was so that a correction does not move it in the list. */
  readonly certainty = signal<number | null>(null);
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly key: string,
    readonly name: string,
    readonly stem: string,
  ) {}

  /** Gets its view, where that is kept elsewhere. */
  abstract load(): Promise<void>;
  abstract fetchPicture(frame: number): Promise<Blob>;
  abstract fetchExport(format: string): Promise<Blob>;
  abstract cancel(): void;
  abstract retry(): void;
  protected abstract send(edit: Edit, view: View): Promise<View>;

  get sheet() {
    return { name: this.name, stem: this.stem, review: this.view.value?.review };
  }

  /** Resolves once every edit so far has been answered. */
  get settled(): Promise<unknown> {
    return this.#queue;
  }

  change(edit: Edit, frame = 1): Promise<void> {
    return this.enqueue(async (before) => {
      const after = await this.#apply(edit, before);
      const isAStep = UNDONE.has(edit.tool) && after.review.revision !== before.review.revision;
      if (!isAStep || after.was_stale) return;
      this.undos.value = [...this.undos.value, { review: before.review, frame }].slice(-MOST_STEPS);
      this.redos.value = [];
    });
  }

  /** Takes one step back or forward, and gives the frame that it concerns. */
  async travel(way: "undo" | "redo"): Promise<number | undefined> {
    const [from, to] = way === "undo" ? [this.undos, this.redos] : [this.redos, this.undos];
    let step: Step | undefined;
    await this.enqueue(async (before) => {
      step = from.value.at(-1);
      if (!step) return;
      await this.#apply({ tool: "restore", review: step.review }, before);
      from.value = from.value.slice(0, -1);
      to.value = [...to.value, { review: before.review, frame: step.frame }];
    });
    return step?.frame;
  }

  protected show(view: View) {
    batch(() => {
      this.view.value = view;
      this.describe(view.status, view.summary);
    });
  }

  protected describe(status: Status, summary: Summary | null) {
    this.status.value = status;
    this.summary.value = summary;
    this.certainty.value ??= summary?.certainty ?? null;
  }

  /** Another tab has changed it, and an undo from here would take that work away. */
  protected forgetHistory() {
    this.undos.value = [];
    this.redos.value = [];
  }

  /** Runs work after all that came before it, so that edits keep their order. */
  protected inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  private enqueue(work: (before: View) => Promise<void>): Promise<void> {
    const count = (step: number) => {
      this.busy.value += step;
      pendingEdits.value += step;
    };
    count(1);
    return this.inTurn(async () => {
      if (!this.view.value) throw new Error("it has no outlines yet");
      await work(this.view.value);
    }).finally(() => count(-1));
  }

  async #apply(edit: Edit, before: View): Promise<View> {
    const after = await this.send(edit, before);
    if (after.was_stale) this.forgetHistory();
    this.show(after);
    return after;
  }
}
