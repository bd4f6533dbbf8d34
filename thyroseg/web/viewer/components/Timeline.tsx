import { goToFrame, stepFrame } from "../navigation";
import * as state from "../state";
import type { View } from "../types";
import { Button } from "./Button";

export function Timeline() {
  const [view, frame, frames] = [state.view.value, state.frame.value, state.frameCount.value];
  if (!view || frames === 1) return null;
  const isPlaying = state.isPlaying.value;
  return (
    <div class="timeline">
      <div class="group">
        <Button label="Previous frame" disabled={frame === 1} onPress={() => stepFrame(-1)}>
          ‹
        </Button>
        <Button
          class="play"
          title="Space"
          onPress={() => {
            state.isPlaying.value = !isPlaying;
          }}
        >
          {isPlaying ? "Pause" : "Play"}
        </Button>
        <Button label="Next frame" disabled={frame === frames} onPress={() => stepFrame(1)}>
          ›
        </Button>
      </div>
      <div class="track">
        <Marks view={view} />
        <span class="playhead" style={{ left: `${(100 * (frame - 0.5)) / frames}%` }} />
        <input
          type="range"
          aria-label="Frame"
          min={1}
          max={frames}
          value={frame}
          onInput={(event) => {
            state.isPlaying.value = false;
            goToFrame(event.currentTarget.valueAsNumber);
          }}
        />
      </div>
      <output>
        Frame {frame} of {frames}
      </output>
    </div>
  );
}

/** A lane for each lesion, and a tick on each frame that the user has drawn in. */
function Marks({ view }: { view: View }) {
  const lanes = Math.max(view.lesions.length, 3);
  const traceLane = (lesion: number) =>
    view.frames
      .map(({ rows }, at) => {
        const isThere = rows.some((row) => row.lesion === lesion);
        return isThere ? `M${at} ${lesion - 0.85}h1v.7h-1z` : "";
      })
      .join("");
  const ticks = view.frames.map((each, at) => (each.is_corrected ? `M${at + 0.5} 0v${lanes}` : ""));
  return (
    <svg viewBox={`0 0 ${view.frames.length} ${lanes}`} preserveAspectRatio="none" aria-hidden>
      <title>The frames of each lesion</title>
      {view.lesions.map(({ lesion, corrected }) => (
        <path
          key={lesion}
          d={traceLane(lesion)}
          class={`lane ${corrected ? "corrected" : ""}`}
          opacity={lesion === state.selected.value ? 1 : 0.5}
        />
      ))}
      <path class="ticks" d={ticks.join("")} />
    </svg>
  );
}
