import { useLayoutEffect, useRef } from "preact/hooks";
import { edit } from "../actions";
import { placement, stageSize } from "../camera";
import { startDrawing } from "../drawing";
import { watchGestures } from "../gestures";
import { TOOLS } from "../keys";
import * as state from "../state";
import { capitalise } from "../words";
import { Button } from "./Button";

const BAR_LENGTHS_MM = [50, 20, 10, 5, 2, 1, 0.5, 0.2, 0.1];

export function Stage() {
  const canvas = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    startDrawing(canvas.current as HTMLDivElement);
    watchGestures(canvas.current as HTMLDivElement);
  }, []);
  const shown = state.shown.value;
  return (
    <div class="stage">
      <div
        id="picture"
        ref={canvas}
        role="img"
        aria-label="The scan with its outlines"
        aria-busy={Boolean(state.current.value?.busy.value)}
        data-tool={state.tool.value}
        data-shown={shown ? `${shown.scan.name} ${shown.frame}` : ""}
      />
      <Placeholder />
      <ScaleBar />
      <Hint />
    </div>
  );
}

function Placeholder() {
  const scan = state.current.value;
  if (state.view.value) return null;
  if (!scan) {
    return (
      <label class="placeholder drop" for="files">
        <strong>Drop thyroid ultrasound scans here, or click to choose</strong>
        PNG, JPEG, BMP, TIFF, DICOM or video. The server keeps nothing of them.
      </label>
    );
  }
  if (scan.error.value) {
    return (
      <div class="placeholder">
        <p class="failure">{capitalise(scan.error.value)}.</p>
        <Button onPress={() => scan.retry()}>Try again</Button>
      </div>
    );
  }
  return (
    <div class="placeholder">
      Outlining…
      <progress value={scan.progress.value} />
      <Button onPress={() => scan.cancel()}>Cancel</Button>
    </div>
  );
}

function ScaleBar() {
  const frame = state.frameView.value;
  if (!frame?.spacing || !frame.has_one_scale) return null;
  const pixelsPerMm = placement.value.scaleX / frame.spacing[0];
  const length = BAR_LENGTHS_MM.find((mm) => mm * pixelsPerMm < stageSize.value[0] / 4) ?? 0.1;
  return (
    <div id="scale" style={{ width: `${length * pixelsPerMm}px` }}>
      {length} mm
    </div>
  );
}

function Hint() {
  const [message, view, tool] = [state.message.value, state.view.value, state.tool.value];
  return (
    <div class="hint">
      <p id="message" role="status" class={message?.isError ? "failure" : ""}>
        {message?.text ?? (view && wordHint())}
      </p>
      {tool === "area" && Boolean(view?.review.layout[0].length) && (
        <Button onPress={() => edit({ tool: "area", boxes: [] })}>Find the area again</Button>
      )}
    </div>
  );
}

function wordHint(): string | undefined {
  const [tool, selected] = [state.tool.value, state.selected.value];
  if (tool !== "box" || state.frameCount.value === 1) {
    return tool === "move" ? undefined : TOOLS.find((each) => each.tool === tool)?.hint;
  }
  const outlines = state.view.value?.review.frames.flatMap((frame) => frame.nodules);
  return outlines?.some(({ lesion, drawn }) => drawn && lesion === selected)
    ? `Boxes add to lesion ${selected}. Box its first and last frames to set its extent, or press N for another lesion.`
    : "Box the nodule where it is largest, and it is followed through the clip.";
}
