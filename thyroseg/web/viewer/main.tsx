import { render } from "preact";
import { App } from "./components/App";
import { addFiles, hasUnsavedWork, watchFolder } from "./files";
import { handleKey } from "./keys";
import { watchNavigation } from "./navigation";

watchNavigation();
watchFolder();
render(<App />, document.body);

document.addEventListener("keydown", handleKey);
// A control that the mouse has used lets go of the keys, so that Enter accepts the scan.
document.addEventListener("click", (event) => {
  const control = (event.target as HTMLElement).closest("button, summary, input[type=range]");
  if (event.detail > 0) (control as HTMLElement | null)?.blur();
});
document.addEventListener("pointerdown", (event) => {
  for (const menu of document.querySelectorAll("details[open]")) {
    if (!menu.contains(event.target as Node)) menu.removeAttribute("open");
  }
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  addFiles([...(event.dataTransfer?.files ?? [])]);
});
window.addEventListener("beforeunload", (event) => {
  if (hasUnsavedWork()) event.preventDefault();
});
