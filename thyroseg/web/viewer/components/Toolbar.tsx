import type { Signal } from "@preact/signals";
import { travel } from "../actions";
import { fit } from "../camera";
import { TOOLS } from "../keys";
import * as state from "../state";
import { Button } from "./Button";

export function Toolbar() {
  const scan = state.current.value;
  const isPainting = state.tool.value === "brush" || state.tool.value === "eraser";
  return (
    <div class="toolbar" role="toolbar" aria-label="Tools">
      <div class="group">
        {TOOLS.map(({ tool, key, label, hint }) => (
          <Button
            key={tool}
            label={label}
            title={hint}
            pressed={state.tool.value === tool}
            onPress={() => {
              state.tool.value = tool;
            }}
          >
            {label} <kbd>{key}</kbd>
          </Button>
        ))}
      </div>
      <div class="group">
        <Button title="Ctrl+Z" disabled={!scan?.undos.value.length} onPress={() => travel("undo")}>
          Undo
        </Button>
        <Button title="Ctrl+Y" disabled={!scan?.redos.value.length} onPress={() => travel("redo")}>
          Redo
        </Button>
      </div>
      <details class="menu">
        <summary>Display</summary>
        <div>
          <Slider label="Brightness" choice={state.brightness} min={0.4} max={2.5} step={0.05} />
          <Slider label="Contrast" choice={state.contrast} min={0.4} max={2.5} step={0.05} />
          <Switch label="Show outlines" choice={state.showsOutlines} />
          <Switch label="Fill outlines" choice={state.isFilled} />
          <Button onPress={resetDisplay}>Reset zoom and grey levels</Button>
        </div>
      </details>
      {isPainting && <Slider label="Size" choice={state.brushSize} min={2} max={60} step={1} />}
    </div>
  );
}

function resetDisplay() {
  state.brightness.value = 1;
  state.contrast.value = 1;
  fit();
}

interface SliderProps {
  label: string;
  choice: Signal<number>;
  min: number;
  max: number;
  step: number;
}

function Slider({ label, choice, ...range }: SliderProps) {
  return (
    <label class="field">
      {label}
      <input
        type="range"
        {...range}
        value={choice.value}
        onInput={(event) => {
          choice.value = event.currentTarget.valueAsNumber;
        }}
      />
    </label>
  );
}

function Switch({ label, choice }: { label: string; choice: Signal<boolean> }) {
  return (
    <label class="field">
      {label}
      <input
        type="checkbox"
        checked={choice.value}
        onChange={(event) => {
          choice.value = event.currentTarget.checked;
        }}
      />
    </label>
  );
}
