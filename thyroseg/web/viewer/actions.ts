// What the buttons and the keys do. Each acts on the scan that is on the screen, and on no other.
import { listDropped } from "./files";
import { findNeighbour, goToFrame, open } from "./navigation";
import { postJson } from "./server";
import * as state from "./state";
import type { Edit, Sides } from "./types";

export function edit(change: Edit): Promise<boolean> {
  const scan = state.current.value;
  if (!scan?.view.value || state.shown.value?.scan !== scan) return Promise.resolve(false);
  state.message.value = null;
  return state.report(scan.change(change, state.frame.value), `${scan.name} was not changed`);
}

export function decide(decision: "accepted" | "skipped") {
  const scan = state.current.value;
  if (!scan || (state.shown.value?.scan !== scan && !scan.error.value)) return;
  const next = findNeighbour(1);
  edit({ tool: "decide", decision });
  if (next) open(next);
  else state.tell("That was the last scan in the list.");
}

export async function addBox(box: Sides) {
  const [scan, frame] = [state.current.value, state.frame.value];
  const boxed = () => scan?.view.value?.review.frames[frame - 1]?.nodules ?? [];
  const earlier = boxed().map((outline) => String(outline.drawn));
  if (!(await edit({ tool: "box", frame, box, lesion: state.selected.value }))) return;
  const outline = boxed().find(({ drawn }) => drawn && !earlier.includes(String(drawn)));
  if (outline && scan === state.current.value) state.selected.value = outline.lesion;
}

export function deleteLesion(lesion: number | null, frame?: number) {
  // The others are numbered anew, so a second press must not take whichever has the number then.
  if (lesion === null || state.current.value?.busy.value) return;
  state.selected.value = null;
  edit({ tool: "delete", lesion, frame });
}

export async function travel(way: "undo" | "redo") {
  const scan = state.current.value;
  if (!scan?.view.value) return;
  const going = scan.travel(way).then((frame) => {
    if (!frame || scan !== state.current.value) return;
    state.selected.value = null;
    goToFrame(frame);
  });
  await state.report(going, `${scan.name} was not changed`);
}

/** Gives this scan's spacing to every file that has no calibration and no spacing of its own. */
export async function shareSpacing(text: string) {
  const shared: Edit = { tool: "spacing", text, for_all: true };
  if (!(await edit(shared))) return;
  state.commonSpacing.value = text;
  state.tell("Setting the spacing of all files…");
  const inFolder = state.folder.value ? postJson<string[]>("spacing", { text }) : [];
  const sharing = Promise.resolve(inFolder).then(async ([failure]) => {
    for (const scan of listDropped()) {
      await scan.settled;
      if (scan.view.value && !scan.view.value.review.has_own_spacing) await scan.change(shared);
    }
    if (failure) throw new Error(failure);
    state.tell("Every file without a spacing of its own now has this one.");
  });
  await state.report(sharing, "The spacing was not set everywhere");
}
