// What the user is looking at, and how.
import { computed, signal } from "@preact/signals";
import type { Scan } from "./scan";
import type { Point, Status } from "./types";

export type Tool = "move" | "box" | "brush" | "eraser" | "area" | "scale";

export const folder = signal<string | null>(null);
export const scans = signal<Scan[]>([]);
export const current = signal<Scan | null>(null);
export const frame = signal(1);
/** The number of the lesion that Delete and further boxes apply to. */
export const selected = signal<number | null>(null);
export const isPlaying = signal(false);
/** Which picture the stage has drawn. Nothing is decided or drawn on one that is not yet there. */
export const shown = signal<{ scan: Scan; frame: number } | null>(null);

export const tool = signal<Tool>("move");
export const brushSize = signal(10);
export const brightness = signal(1);
export const contrast = signal(1);
export const isFilled = signal(false);
export const showsOutlines = signal(true);
/** The line that was dragged along the depth scale, until the user has said how long it is. */
export const scaleLine = signal<[Point, Point] | null>(null);
export const commonSpacing = signal("");

export const search = signal("");
export const statusFilter = signal<Status | "all">("all");
export const order = signal<"name" | "certainty">("name");
export const isListOpen = signal(false);
export const isHelpOpen = signal(false);
export const message = signal<{ text: string; isError: boolean } | null>(null);
export const outage = signal("");

export const view = computed(() => current.value?.view.value ?? null);
export const frameState = computed(() => view.value?.review.frames[frame.value - 1] ?? null);
export const frameView = computed(() => view.value?.frames[frame.value - 1] ?? null);
export const frameCount = computed(() => view.value?.frames.length ?? 1);

/** The scan on the screen stays in the list, even once it no longer fits the filter. */
export const listed = computed(() => {
  const text = search.value.toLowerCase();
  const fits = (scan: Scan) =>
    scan.name.toLowerCase().includes(text) &&
    (statusFilter.value === "all" ||
      scan.status.value === statusFilter.value ||
      (statusFilter.value === "unchecked" && ["waiting", "working"].includes(scan.status.value)));
  const kept = scans.value.filter((scan) => fits(scan) || scan === current.value);
  if (order.value === "name") return kept;
  return kept.toSorted((a, b) => (a.certainty.value ?? 2) - (b.certainty.value ?? 2));
});

export function tell(text: string) {
  message.value = { text, isError: false };
}

/** Shows why some work failed, and tells whether it succeeded. */
export function report(work: Promise<unknown>, subject: string): Promise<boolean> {
  return work.then(
    () => true,
    (error: Error) => {
      message.value = { text: `${subject}: ${error.message}.`, isError: true };
      return false;
    },
  );
}
