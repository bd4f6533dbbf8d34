// What the page saves of all its scans together.
import { bytesOf, save } from "./dom.js";
import { extensionOf } from "./names.js";
import { zipOf } from "./zip.js";

export function saveTable(scans, key, name) {
  const tables = scans.map((scan) => scan.tables[key]);
  save(tables.map((csv, index) => (index ? csv.slice(csv.indexOf("\n") + 1) : csv)).join(""), name);
}

// The scans as they were dropped, so that training sees their own pixels, spacing and patients.
export async function saveForTraining(scans) {
  const chosen = scans.map((scan) => [scan, framesToLearnFrom(scan)]).filter(([, frames]) => frames.length);
  if (chosen.length === 0) return "Nothing to save: no still has a mask, and no clip has a corrected frame.";
  const files = chosen.flatMap(([scan, frames]) => [
    [`images/${scan.stem}${extensionOf(scan.file.name)}`, scan.file],
    ...frames.map(({ frame, mask }) => {
      const suffix = scan.frames.length > 1 ? `_frame${String(frame).padStart(4, "0")}` : "";
      return [`masks/${scan.stem}${suffix}.png`, new Blob([bytesOf(mask)])];
    }),
  ]);
  save(await zipOf(files), "scans-and-masks.zip");
  for (const [scan, frames] of chosen) scan.markSaved(frames);
  const leftOut = scans.length - chosen.length;
  const more = leftOut ? ` Left out, as clips without a correction or pictures without a mask: ${leftOut}.` : "";
  return `Files saved: ${chosen.length}, each as you dropped it, with any patient's details in it.${more}`;
}

// Nobody has looked at each of a clip's frames, so only corrected ones count.
function framesToLearnFrom(scan) {
  const frames = scan.frames.length > 1 ? scan.correctedFrames : scan.frames;
  return frames.filter(({ mask, state }) => mask && state.panes.length > 0);
}
