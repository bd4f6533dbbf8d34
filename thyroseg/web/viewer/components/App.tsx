import { addFiles } from "../files";
import { pendingEdits } from "../scan";
import * as state from "../state";
import { Button } from "./Button";
import { Help, ScaleQuestion } from "./Dialogs";
import { Downloads } from "./Downloads";
import { FileList } from "./FileList";
import { Panel } from "./Panel";
import { Stage } from "./Stage";
import { Timeline } from "./Timeline";
import { Toolbar } from "./Toolbar";

export function App() {
  return (
    <>
      <Header />
      <FileList />
      <main>
        <Toolbar />
        <Stage />
        <Timeline />
      </main>
      <Panel />
      <Help />
      <ScaleQuestion />
    </>
  );
}

function Header() {
  return (
    <header>
      <Button
        class="narrow"
        pressed={state.isListOpen.value}
        onPress={() => {
          state.isListOpen.value = !state.isListOpen.value;
        }}
      >
        Scans
      </Button>
      <h1>thyroseg</h1>
      <p class="notice">For research only. Not for diagnosis.</p>
      <Saving />
      <label class="button">
        Add files
        <input
          id="files"
          type="file"
          multiple
          onChange={({ currentTarget: input }) => {
            addFiles([...(input.files ?? [])]);
            input.value = "";
          }}
        />
      </label>
      <Downloads />
      <Button
        class="wide"
        onPress={() => {
          state.isHelpOpen.value = true;
        }}
      >
        Keys
      </Button>
    </header>
  );
}

function Saving() {
  if (state.outage.value) {
    return (
      <p id="saving" class="failure" role="alert">
        Nothing can be saved: {state.outage.value}.
      </p>
    );
  }
  const isInFolder = state.current.value?.key.startsWith("files/");
  const kept = isInFolder ? "All changes saved" : "Dropped files stay in this tab";
  return (
    <p id="saving" class="wide">
      {state.current.value && (pendingEdits.value ? "Working…" : kept)}
    </p>
  );
}
