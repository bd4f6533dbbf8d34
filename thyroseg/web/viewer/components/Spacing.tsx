import { useSignal } from "@preact/signals";
import { edit, shareSpacing } from "../actions";
import * as state from "../state";
import { wordSpacing } from "../words";
import { Button } from "./Button";

/** The field shows the spacing in force, unless the user is typing another. */
export function Spacing() {
  const typed = useSignal<string | null>(null);
  const frame = state.frameView.value;
  const inForce = wordSpacing(state.view.value?.review.spacing ?? null);
  if (frame?.spacing && frame.spacing_source !== "given") {
    const size = frame.has_one_scale ? `: ${wordSpacing(frame.spacing)} mm a pixel` : "";
    return <p class="note">Calibrated by the file{size}.</p>;
  }

  async function apply() {
    const text = typed.value;
    if (text !== null && text !== inForce) await edit({ tool: "spacing", text });
    if (typed.value === text) typed.value = null;
  }

  async function share() {
    const scan = state.current.value;
    await scan?.settled;
    const spacing = scan?.view.value?.review.spacing;
    if (spacing && !state.message.value?.isError) shareSpacing(wordSpacing(spacing));
  }

  return (
    <section>
      <h3>Calibration</h3>
      <div class="buttons">
        <label class="field">
          <input
            type="text"
            inputMode="decimal"
            size={8}
            placeholder="0.08"
            autocomplete="off"
            value={typed.value ?? inForce}
            onInput={(event) => {
              typed.value = event.currentTarget.value;
            }}
            onBlur={apply}
            onKeyDown={(event) => event.key === "Enter" && event.currentTarget.blur()}
          />
          mm a pixel
        </label>
        <Button disabled={!inForce && !typed.value} onPress={share}>
          Use for all
        </Button>
      </div>
    </section>
  );
}
