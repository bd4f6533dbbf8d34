// Moving between files and frames, and having the next ones ready.
import { batch, effect, untracked } from "@preact/signals";
import { FolderScan } from "./folderScan";
import { getPicture } from "./pictures";
import type { Scan } from "./scan";
import { postJson } from "./server";
import * as state from "./state";
import type { Lesion, View } from "./types";

const FRAMES_A_SECOND = 12;
const FRAMES_AHEAD = 3;
let nearby: Scan[] = [];

export function open(scan: Scan | null) {
  batch(() => {
    state.current.value = scan;
    state.isPlaying.value = false;
    state.isListOpen.value = false;
    state.scaleLine.value = null;
    showMainLesion();
  });
  if (!scan) return;
  if (scan instanceof FolderScan) postJson(`${scan.key}/show`).catch(() => {});
  scan.load().then(() => prepareNeighbours(scan));
}

export function findNeighbour(step: number): Scan | undefined {
  const list = state.listed.value;
  return list[list.indexOf(state.current.value as Scan) + step];
}

export function stepFile(step: number) {
  const next = findNeighbour(step);
  if (next) open(next);
}

export function goToFrame(number: number) {
  state.frame.value = Math.min(Math.max(number, 1), state.frameCount.value);
}

export function stepFrame(step: number) {
  state.isPlaying.value = false;
  goToFrame(state.frame.value + step);
}

export function showLesion(lesion: Lesion) {
  batch(() => {
    state.isPlaying.value = false;
    state.selected.value = lesion.lesion;
    goToFrame(lesion.measured_frame);
  });
}

function findMainLesion(view: View | null): Lesion | undefined {
  const weigh = (lesion: Lesion) => lesion.area_px * lesion.frames_seen;
  return view?.lesions.toSorted((a, b) => weigh(b) - weigh(a))[0];
}

function showMainLesion() {
  const lesion = findMainLesion(state.view.value);
  state.frame.value = lesion?.measured_frame ?? 1;
  state.selected.value = lesion?.lesion ?? null;
}

async function prepareNeighbours(scan: Scan) {
  if (state.current.value !== scan) return;
  const wanted = [1, 2, -1].map(findNeighbour).filter((each) => each !== undefined);
  for (const old of nearby) {
    if (old instanceof FolderScan && old !== scan && !wanted.includes(old)) old.unload();
  }
  nearby = [scan, ...wanted];
  for (const each of wanted) {
    await each.load();
    const view = each.view.value;
    if (view) await getPicture(each, findMainLesion(view)?.measured_frame ?? 1).catch(() => {});
    if (state.current.value !== scan) return;
  }
}

export function watchNavigation() {
  let viewed: Scan | null = null;
  // A scan that was opened before it had outlines goes to its main lesion once they come.
  effect(() => {
    const scan = state.view.value && state.current.value;
    if (scan && scan !== viewed) untracked(showMainLesion);
    viewed = scan;
  });
  effect(() => {
    const shown = state.shown.value;
    if (!shown || !state.isPlaying.value) return;
    const after = (ahead: number) => ((shown.frame + ahead - 1) % state.frameCount.peek()) + 1;
    for (let ahead = 1; ahead <= FRAMES_AHEAD; ahead += 1) {
      getPicture(shown.scan, after(ahead)).catch(() => {});
    }
    const timer = setTimeout(() => goToFrame(after(1)), 1000 / FRAMES_A_SECOND);
    return () => clearTimeout(timer);
  });
}
