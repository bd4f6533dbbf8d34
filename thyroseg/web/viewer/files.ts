// Fills the list: from the server's folder, and with the files that are dropped.
import { batch } from "@preact/signals";
import { DroppedScan } from "./droppedScan";
import { FolderScan, type Line } from "./folderScan";
import { chooseNames, identify, reserveNames } from "./names";
import { findNeighbour, open } from "./navigation";
import { pendingEdits, type Scan } from "./scan";
import { getJson } from "./server";
import * as state from "./state";
import type { Point } from "./types";
import { wordSpacing } from "./words";

interface News {
  folder: string;
  current: number;
  spacing: Point | null;
  clock: number;
  files: Record<number, Line>;
}

const POLL_MS = 500;
const MOST_BYTES = 200e6;
const inFolder = new Map<number, FolderScan>();
const dropped = new Map<string, DroppedScan>();

/** Keeps the list in step with the server, which predicts ahead and which other tabs may use. */
export async function watchFolder(since = -1) {
  let clock = since;
  try {
    const news = await getJson<News | null>(`files?since=${since}`);
    if (!news) return;
    takeIn(news);
    if (since < 0) open(inFolder.get(news.current) ?? state.scans.value[0] ?? null);
    state.current.value?.load();
    state.outage.value = "";
    clock = news.clock;
  } catch (error) {
    state.outage.value = (error as Error).message;
  }
  setTimeout(() => watchFolder(clock), POLL_MS);
}

function takeIn(news: News) {
  const added: Scan[] = [];
  batch(() => {
    state.folder.value = news.folder;
    state.commonSpacing.value = wordSpacing(news.spacing);
    for (const [key, line] of Object.entries(news.files)) {
      const known = inFolder.get(Number(key));
      known?.update(line);
      if (known && !line.is_a_scan) takeOut(known);
      if (known || !line.is_a_scan) continue;
      const scan = new FolderScan(Number(key), line);
      inFolder.set(Number(key), scan);
      reserveNames(line.name, line.stem);
      added.push(scan);
    }
    if (added.length) state.scans.value = [...added, ...state.scans.value];
  });
}

/** A file that is in the list already keeps its corrections and its spacing, and is only shown. */
export async function addFiles(files: File[]) {
  let isFirst = true;
  for (const given of files) {
    const adding = copyIn(given).then((scan) => {
      if (isFirst) open(scan);
      isFirst = false;
    });
    await state.report(adding, given.name);
  }
}

async function copyIn(given: File): Promise<Scan> {
  // A copy, so that it does not matter if the file is moved. The server refuses a larger one.
  const bytes = await given.slice(0, MOST_BYTES + 1).bytes();
  const identity = identify(given.name, bytes);
  const known = dropped.get(identity);
  if (known) return known;
  const file = new File([bytes], given.name);
  const scan = new DroppedScan(file, chooseNames(given.name), () => state.commonSpacing.value);
  dropped.set(identity, scan);
  state.scans.value = [...state.scans.value, scan];
  return scan;
}

export function listDropped(): DroppedScan[] {
  return [...dropped.values()];
}

export function remove(scan: DroppedScan) {
  const question = `Remove ${scan.name}? Its review has not been downloaded.`;
  if (scan.hasUnsavedWork && !confirm(question)) return;
  scan.cancel();
  for (const [identity, each] of dropped) if (each === scan) dropped.delete(identity);
  takeOut(scan);
}

function takeOut(scan: Scan) {
  if (scan === state.current.value) open(findNeighbour(1) ?? findNeighbour(-1) ?? null);
  state.scans.value = state.scans.value.filter((each) => each !== scan);
}

export function hasUnsavedWork(): boolean {
  return pendingEdits.value > 0 || listDropped().some((scan) => scan.hasUnsavedWork);
}
