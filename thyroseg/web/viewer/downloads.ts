// What the page saves. Each download waits for the edits before it, so it holds what is shown.
import { downloadZip } from "client-zip";
import { DroppedScan } from "./droppedScan";
import { listDropped } from "./files";
import { getExtension } from "./names";
import type { Scan } from "./scan";
import { decodeDataUrl, postJson } from "./server";
import * as state from "./state";
import { count } from "./words";

export function save(content: Blob | string, name: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function settle() {
  return Promise.all(state.scans.value.map((scan) => scan.settled));
}

export async function saveTable(table: "nodules" | "lesions") {
  await settle();
  const files = listDropped().map((scan) =>
    scan.view.value ? scan.sheet : { name: scan.name, error: scan.error.value },
  );
  save((await postJson<Record<typeof table, string>>("tables", { files }))[table], `${table}.csv`);
}

async function fetchMasks(scan: Scan, frame?: number) {
  const masks = await postJson<Record<string, string>>("masks", { ...scan.sheet, frame });
  return Object.entries(masks).map(([stem, url]) => ({ stem, input: decodeDataUrl(url) }));
}

export async function saveMask(scan: Scan, frame: number) {
  await scan.settled;
  for (const { stem, input } of await fetchMasks(scan, frame)) save(input, `${stem}_mask.png`);
  if (scan instanceof DroppedScan && scan.summary.value?.frames === 1) scan.noteDownload();
}

export async function saveFormat(scan: Scan, format: string) {
  await scan.settled;
  save(await scan.fetchExport(format), `${scan.stem}-${format}.zip`);
}

/** The scans go as they were dropped, so that training sees their pixels, spacing and patients. */
export async function saveForTraining() {
  await settle();
  const entries = [];
  const kept = [];
  for (const scan of listDropped().filter((each) => each.view.value)) {
    const masks = await fetchMasks(scan);
    if (masks.length === 0) continue;
    entries.push({ name: `images/${scan.stem}${getExtension(scan.file.name)}`, input: scan.file });
    entries.push(...masks.map(({ stem, input }) => ({ name: `masks/${stem}.png`, input })));
    kept.push(scan);
  }
  if (kept.length === 0) throw new Error("no dropped scan is accepted or corrected yet");
  save(await downloadZip(entries).blob(), "scans-and-masks.zip");
  for (const scan of kept) scan.noteDownload();
  const rest = listDropped().length - kept.length;
  const leftOut = rest ? ` Left out, as they have no checked outline: ${rest}.` : "";
  state.tell(`Saved ${count(kept.length, "file")}, with any patient's details in them.${leftOut}`);
}
