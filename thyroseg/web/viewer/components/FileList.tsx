import { useComputed, useSignal, useSignalEffect } from "@preact/signals";
import { useRef } from "preact/hooks";
import { open } from "../navigation";
import type { Scan } from "../scan";
import * as state from "../state";
import { capitalise, count } from "../words";

const ROW_PX = 48;
const STATUSES = ["unchecked", "accepted", "corrected", "skipped", "failed"] as const;
const CHECKED = new Set(["accepted", "corrected", "skipped"]);

export function FileList() {
  return (
    <nav aria-label="Scans" class={state.isListOpen.value ? "open" : ""}>
      <Tally />
      <div class="filters">
        <input
          type="search"
          placeholder="Find a file"
          aria-label="Find a file"
          onInput={(event) => {
            state.search.value = event.currentTarget.value;
          }}
        />
        <select aria-label="Show" onChange={(event) => choose(event, state.statusFilter)}>
          <option value="all">All scans</option>
          {STATUSES.map((status) => (
            <option key={status} value={status}>
              {capitalise(status)}
            </option>
          ))}
        </select>
        <select aria-label="Order" onChange={(event) => choose(event, state.order)}>
          <option value="name">In order</option>
          <option value="certainty">Least certain</option>
        </select>
      </div>
      <Rows />
    </nav>
  );
}

function choose(event: { currentTarget: HTMLSelectElement }, choice: { value: string }) {
  choice.value = event.currentTarget.value;
  event.currentTarget.blur();
}

function Tally() {
  const checked = useComputed(
    () => state.scans.value.filter((scan) => CHECKED.has(scan.status.value)).length,
  );
  const total = state.scans.value.length;
  return (
    <div class="tally">
      <h2>{state.folder.value ?? "Dropped files"}</h2>
      <span id="tally">
        {checked.value} of {total} checked
      </span>
      <progress value={checked.value} max={total || 1} />
    </div>
  );
}

/** Only the rows in sight are in the page, so that thousands of files cost no more than twenty. */
function Rows() {
  const scroller = useRef<HTMLDivElement>(null);
  const first = useSignal(0);
  const place = useComputed(() => state.listed.value.indexOf(state.current.value as Scan));
  useSignalEffect(() => {
    const [list, top] = [scroller.current, place.value * ROW_PX];
    if (!list) return;
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + 2 * ROW_PX - list.clientHeight));
  });
  const listed = state.listed.value;
  const inSight = listed.slice(first.value, first.value + Math.ceil(innerHeight / ROW_PX) + 2);
  return (
    <div
      class="rows"
      ref={scroller}
      onScroll={(event) => {
        first.value = Math.floor(event.currentTarget.scrollTop / ROW_PX);
      }}
    >
      <ul
        style={{ height: `${listed.length * ROW_PX}px`, paddingTop: `${first.value * ROW_PX}px` }}
      >
        {inSight.map((scan) => (
          <Row key={scan.key} scan={scan} />
        ))}
      </ul>
    </div>
  );
}

function Row({ scan }: { scan: Scan }) {
  const [status, summary] = [scan.status.value, scan.summary.value];
  const details = [
    capitalise(status),
    summary && (summary.lesions ? count(summary.lesions, "lesion") : "no lesion"),
    summary && summary.frames > 1 && count(summary.frames, "frame"),
  ];
  return (
    <li>
      <button
        type="button"
        class={status}
        title={scan.name}
        aria-current={scan === state.current.value}
        onClick={() => open(scan)}
      >
        <span class="name">{scan.name}</span>
        <span class="details">{details.filter(Boolean).join(" · ")}</span>
      </button>
    </li>
  );
}
