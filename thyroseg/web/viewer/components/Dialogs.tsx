import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { edit } from "../actions";
import { SHORTCUTS } from "../keys";
import * as state from "../state";
import { wordSpacing } from "../words";

function Dialog({ children, onClose }: { children: ComponentChildren; onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} onClose={onClose}>
      {children}
    </dialog>
  );
}

export function Help() {
  if (!state.isHelpOpen.value) return null;
  return (
    <Dialog
      onClose={() => {
        state.isHelpOpen.value = false;
      }}
    >
      <form method="dialog">
        <h2>Keys</h2>
        <dl class="keys">
          {SHORTCUTS.map(({ keys, does }) => (
            <div key={does}>
              <dt>{does}</dt>
              <dd>{keys.join("  ")}</dd>
            </div>
          ))}
        </dl>
        <p class="note">The wheel steps through a clip, and zooms with Ctrl or in a still.</p>
        <button type="submit">Close</button>
      </form>
    </Dialog>
  );
}

export function ScaleQuestion() {
  const line = state.scaleLine.value;
  if (!line) return null;
  const [[x1, y1], [x2, y2]] = line;

  function calibrate(form: HTMLFormElement) {
    const typed = String(new FormData(form).get("length")).toLowerCase();
    const length = Number.parseFloat(typed.replace(",", ".")) * (typed.includes("cm") ? 10 : 1);
    const aspect = state.frameState.value?.aspect ?? 1;
    const across = length / Math.hypot(x2 - x1, (y2 - y1) * aspect);
    edit({ tool: "spacing", text: wordSpacing([across, across * aspect]) });
    state.tool.value = "move";
  }

  const source = state.frameView.value?.spacing_source;
  return (
    <Dialog
      onClose={() => {
        state.scaleLine.value = null;
      }}
    >
      {source && source !== "given" ? (
        <form method="dialog">
          <p>This file has a calibration of its own, which always goes first.</p>
          <button type="submit">Close</button>
        </form>
      ) : (
        <form method="dialog" onSubmit={(event) => calibrate(event.currentTarget)}>
          <label class="field">
            That line's length
            <input
              type="text"
              name="length"
              size={8}
              required
              autocomplete="off"
              placeholder="10 mm"
              pattern="\s*\d+([.,]\d+)?\s*([mMcC][mM])\s*"
              title="A length with its unit, such as 10 mm or 2 cm"
            />
          </label>
          <button type="submit" class="primary">
            Calibrate
          </button>
        </form>
      )}
    </Dialog>
  );
}
