// The keys, with the words that the toolbar and the help show for them.
import { decide, deleteLesion, travel } from "./actions";
import { fit, zoomBy } from "./camera";
import { stepFile, stepFrame } from "./navigation";
import * as state from "./state";

export const TOOLS: { tool: state.Tool; key: string; label: string; hint: string }[] = [
  { tool: "move", key: "V", label: "Move", hint: "Drag to pan. Click a lesion to select it." },
  { tool: "box", key: "B", label: "Box", hint: "Drag a box that just holds the nodule." },
  { tool: "brush", key: "P", label: "Brush", hint: "Paint to add to an outline. A ring fills." },
  { tool: "eraser", key: "E", label: "Eraser", hint: "Paint to take away from an outline." },
  {
    tool: "area",
    key: "R",
    label: "Scan area",
    hint: "Drag around the ultrasound picture to outline it anew. Shift adds a second pane.",
  },
  {
    tool: "scale",
    key: "M",
    label: "Calibrate",
    hint: "Drag between two marks of the depth scale.",
  },
];

interface Shortcut {
  keys: string[];
  does: string;
  act: (place: number) => void;
  repeats?: boolean;
}

function toggle(flag: { value: boolean }) {
  return () => {
    flag.value = !flag.value;
  };
}

export const SHORTCUTS: Shortcut[] = [
  { keys: ["Enter", "A"], does: "Accept, and go to the next scan", act: () => decide("accepted") },
  { keys: ["S"], does: "Skip, and go to the next scan", act: () => decide("skipped") },
  {
    keys: ["↑", "↓"],
    does: "Previous or next scan",
    act: (place) => stepFile(place ? 1 : -1),
    repeats: true,
  },
  {
    keys: ["←", "→"],
    does: "Previous or next frame",
    act: (place) => stepFrame(place ? 1 : -1),
    repeats: true,
  },
  { keys: ["Space"], does: "Play or pause a clip", act: toggle(state.isPlaying) },
  ...TOOLS.map(({ tool, key, label }) => ({
    keys: [key],
    does: label,
    act: () => {
      state.tool.value = tool;
    },
  })),
  {
    keys: ["[", "]"],
    does: "Smaller or larger brush",
    act: (place) => {
      state.brushSize.value = Math.min(Math.max(state.brushSize.value + (place ? 2 : -2), 2), 60);
    },
    repeats: true,
  },
  {
    keys: ["Delete", "Backspace"],
    does: "Delete the selected lesion",
    act: () => deleteLesion(state.selected.value),
  },
  {
    keys: ["N", "Escape"],
    does: "Select nothing, so that the next box starts a new lesion",
    act: () => {
      state.selected.value = null;
    },
  },
  { keys: ["Ctrl+Z"], does: "Undo, in this scan", act: () => travel("undo") },
  { keys: ["Ctrl+Shift+Z", "Ctrl+Y"], does: "Redo", act: () => travel("redo") },
  { keys: ["F"], does: "Fill the outlines", act: toggle(state.isFilled) },
  { keys: ["H"], does: "Hide the outlines", act: toggle(state.showsOutlines) },
  {
    keys: ["-", "+", "="],
    does: "Zoom out or in",
    act: (place) => zoomBy(place ? 1.25 : 0.8),
    repeats: true,
  },
  { keys: ["0"], does: "Fit the picture", act: fit },
  { keys: ["?"], does: "Show these keys", act: toggle(state.isHelpOpen) },
];

const NAMES: Record<string, string> = {
  " ": "Space",
  ArrowUp: "↑",
  ArrowDown: "↓",
  ArrowLeft: "←",
  ArrowRight: "→",
};

export function handleKey(event: KeyboardEvent) {
  const target = event.target as HTMLElement;
  const plain = NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  const isTyping = target.closest("input[type=text], input[type=search], select, dialog");
  const isPressing = target.closest("button, summary") && ["Enter", "Space"].includes(plain);
  const isSliding = target.closest("input[type=range]") && event.key.startsWith("Arrow");
  if (isTyping || isPressing || isSliding) return;
  // AltGr, which many keyboards need for brackets, arrives as Ctrl with Alt.
  const isCommand = (event.ctrlKey && !event.altKey) || event.metaKey;
  const name = isCommand ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${plain}` : plain;
  const shortcut = SHORTCUTS.find(({ keys }) => keys.includes(name));
  if (!shortcut) return;
  event.preventDefault();
  if (shortcut.repeats || !event.repeat) shortcut.act(shortcut.keys.indexOf(name));
}
