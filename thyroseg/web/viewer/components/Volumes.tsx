// Nodules that the user has marked in two planes. Each mark is kept with its scan.
import { computed, useSignal, useSignalEffect } from "@preact/signals";
import { edit } from "../actions";
import { save } from "../downloads";
import type { Scan } from "../scan";
import { postJson } from "../server";
import * as state from "../state";
import type { Row, Summary } from "../types";
import { Button } from "./Button";

type Mark = Summary["marks"][number] & { scan: Scan };
type Volume = Record<"width_mm" | "depth_mm" | "length_mm" | "volume_ml", number>;
interface Answer {
  volumes: (Volume | { detail: string })[];
  csv: string;
}

const pairs = computed(() => {
  const marks = state.scans.value.flatMap(
    (scan) => scan.summary.value?.marks.map((mark) => ({ ...mark, scan })) ?? [],
  );
  const ordered = marks.toSorted((a, b) => b.plane.localeCompare(a.plane));
  return [...Map.groupBy(ordered, (mark) => mark.pair).values()];
});
const whole = computed(() =>
  pairs.value.filter((marks) => marks.length === 2 && marks.every((mark) => mark.row)),
);
// As text, so that a change to another scan asks for nothing.
const rows = computed(() => JSON.stringify(whole.value.map((own) => own.map(({ row }) => row))));

export function PairButton({ lesion, frame }: { lesion: number; frame: number }) {
  const [first] = pairs.value.find((marks) => marks.length === 1) ?? [];
  const isItself = first?.scan === state.current.value && first.row?.lesion === lesion;
  const plane = first?.plane === "transverse" ? "longitudinal" : "transverse";
  return (
    <Button
      once
      title="Mark a nodule in both planes to get its volume"
      disabled={isItself && first.row?.frame === frame}
      onPress={() => {
        const pair = first?.pair ?? Math.random().toString(36).slice(2);
        edit({ tool: "pair", pair, plane, frame, lesion });
      }}
    >
      Pair as {plane}
    </Button>
  );
}

export function Volumes() {
  const answer = useSignal<(Answer & { of: string }) | null>(null);
  useSignalEffect(() => {
    const of = rows.value;
    if (of === "[]") return;
    const asking = postJson<Answer>("volumes", { pairs: JSON.parse(of) }).then((own) => {
      if (of === rows.peek()) answer.value = { ...own, of };
    });
    state.report(asking, "No volumes");
  });
  const current = answer.value?.of === rows.value ? answer.value : null;
  const inSight = (marks: Mark[]) =>
    marks.length === 1 || marks.some(({ scan }) => scan === state.current.value);
  const shown = pairs.value.filter(inSight);
  if (shown.length === 0) return null;
  return (
    <section id="volumes">
      <h3>Volume</h3>
      {shown.map((marks) => (
        <div key={marks[0]?.pair} class="pair">
          <strong>{wordVolume(marks, current?.volumes[whole.value.indexOf(marks)])}</strong>
          {marks.map(({ plane, scan, row }) => (
            <p key={plane} class="note">
              {plane === "transverse" ? "Transverse" : "Longitudinal"}: {wordPlace(scan, row)}
            </p>
          ))}
          <Button once onPress={() => state.report(unpair(marks), "It was not unpaired")}>
            Unpair
          </Button>
        </div>
      ))}
      {current && <Button onPress={() => save(current.csv, "volumes.csv")}>volumes.csv</Button>}
    </section>
  );
}

async function unpair(marks: Mark[]) {
  for (const { scan, pair } of marks) {
    await scan.load();
    await scan.change({ tool: "unpair", pair });
  }
}

function wordPlace(scan: Scan, row: Row | null): string {
  const isClip = (scan.summary.value?.frames ?? 1) > 1;
  const parts = row ? [isClip && `frame ${row.frame}`, `lesion ${row.lesion}`] : ["deleted"];
  return [scan.name, ...parts].filter(Boolean).join(", ");
}

function wordVolume(marks: Mark[], volume?: Answer["volumes"][number]): string {
  if (marks.length === 1) return "Now pair the same nodule in the other plane.";
  if (marks.some((mark) => !mark.row)) return "None: an outline was deleted.";
  if (!volume) return "…";
  if ("detail" in volume) return `None: ${volume.detail}.`;
  const sides = [volume.width_mm, volume.depth_mm, volume.length_mm];
  return `${volume.volume_ml} ml (${sides.map((mm) => mm.toFixed(2)).join(" × ")} mm)`;
}
