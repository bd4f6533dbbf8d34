import { decide, deleteLesion, edit } from "../actions";
import { DroppedScan } from "../droppedScan";
import { remove } from "../files";
import { showLesion } from "../navigation";
import * as state from "../state";
import type { Lesion } from "../types";
import { capitalise, wordArea, wordLength } from "../words";
import { Button } from "./Button";
import { Spacing } from "./Spacing";
import { PairButton, Volumes } from "./Volumes";

export function Panel() {
  const [scan, view] = [state.current.value, state.view.value];
  if (!scan) return <aside />;
  const status = scan.status.value;
  return (
    <aside aria-label="This scan">
      <div class="findings">
        <div class="title">
          <h2 id="name">{scan.name}</h2>
          <span id="status" class={`badge ${status}`}>
            {capitalise(status)}
          </span>
        </div>
        {state.frameView.value?.notes.map((note) => (
          <p key={note} class="note">
            {capitalise(note)}.
          </p>
        ))}
        {view?.lesions.map((lesion) => (
          <LesionCard key={lesion.lesion} lesion={lesion} />
        ))}
        {view && <Spacing key={scan.key} />}
        <Volumes />
        <div class="buttons">
          {(status === "accepted" || status === "skipped") && (
            <Button onPress={() => edit({ tool: "decide", decision: "unchecked" })}>
              {status === "accepted" ? "Mark as unchecked" : "Do not skip"}
            </Button>
          )}
          {scan instanceof DroppedScan && (
            <Button once onPress={() => remove(scan)}>
              Remove this file
            </Button>
          )}
        </div>
      </div>
      <div class="verdict">
        <Button once label="Skip" disabled={!view} onPress={() => decide("skipped")}>
          Skip <kbd>S</kbd>
        </Button>
        <Button
          once
          class="primary"
          label="Accept and next"
          disabled={!view}
          onPress={() => decide("accepted")}
        >
          Accept and next <kbd>Enter</kbd>
        </Button>
      </div>
    </aside>
  );
}

/** In a clip, the sizes are those of the frame that lesions.csv reports. */
function LesionCard({ lesion }: { lesion: Lesion }) {
  const [number, frame] = [lesion.lesion, state.frame.value];
  const isClip = state.frameCount.value > 1;
  const isInFrame = state.frameView.value?.rows.some((row) => row.lesion === number);
  const { confidence, corrected, height_to_width: ratio } = lesion;
  const sizes = {
    Width: wordLength(lesion, "width"),
    "Height (AP)": wordLength(lesion, "height"),
    "Height / width": ratio.toFixed(2),
    Area: wordArea(lesion),
    Confidence: confidence === null ? null : `${Math.round(100 * confidence)}%`,
  };
  return (
    <section class={`lesion ${number === state.selected.value ? "selected" : ""}`}>
      <Button class={`heading ${corrected ? "corrected" : ""}`} onPress={() => showLesion(lesion)}>
        <span>
          Lesion {number}
          {corrected && <small> corrected</small>}
        </span>
        <strong title="Maximum diameter">{wordLength(lesion, "max_diameter")}</strong>
      </Button>
      {isClip && (
        <p class="note">
          {lesion.frames_seen === 1
            ? `Frame ${lesion.first_frame} alone`
            : `Frames ${lesion.first_frame} to ${lesion.last_frame}, measured in ${lesion.measured_frame}`}
        </p>
      )}
      {lesion.review && <p class="failure">{capitalise(lesion.review)}.</p>}
      <dl>
        {Object.entries(sizes)
          .filter(([, size]) => size)
          .map(([name, size]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{size}</dd>
            </div>
          ))}
      </dl>
      <div class="buttons">
        <Button once onPress={() => deleteLesion(number)}>
          Delete
        </Button>
        {isClip && isInFrame && (
          <Button once onPress={() => deleteLesion(number, frame)}>
            Not in this frame
          </Button>
        )}
        <PairButton lesion={number} frame={isInFrame ? frame : lesion.measured_frame} />
      </div>
    </section>
  );
}
