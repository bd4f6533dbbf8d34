// Turns the mouse, a pen and fingers into edits, or into a move of the picture.
import { signal } from "@preact/signals";
import { addBox, edit } from "./actions";
import { panBy, placement, toScan, zoomBy } from "./camera";
import { Mask } from "./masks";
import { stepFrame } from "./navigation";
import * as state from "./state";
import type { Point, Sides } from "./types";

export interface Gesture {
  tool: state.Tool;
  /** In the scan's pixels. */
  points: Point[];
  radius: number;
  shown: typeof state.shown.value;
}

// On the screen, a shorter drag is a click.
const CLICK_PX = 5;
const WHEEL_PER_FRAME = 50;
export const gesture = signal<Gesture | null>(null);
/** Where the brush would paint. */
export const hover = signal<Point | null>(null);

export function getRadius(): number {
  return Math.max(1, Math.round(state.brushSize.value / placement.value.scaleX));
}

export function boundGesture({ points }: Gesture): Sides {
  const [[x1, y1], [x2, y2]] = [points[0] as Point, points.at(-1) as Point];
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}

export function watchGestures(stage: HTMLElement) {
  const pointers = new Map<number, Point>();
  let travelled = 0;
  let wheeled = 0;

  function locate(event: MouseEvent): Point {
    const { left, top } = stage.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  stage.addEventListener("pointerdown", (event) => {
    (document.activeElement as HTMLElement | null)?.blur();
    stage.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, locate(event));
    travelled = 0;
    // A second finger makes a pinch of it, and takes back what the first had begun.
    const isDrawing = pointers.size === 1 && event.button === 0 && state.view.value;
    if (isDrawing) state.isPlaying.value = false;
    const [tool, points, shown] = [state.tool.value, [toScan(locate(event))], state.shown.value];
    gesture.value = isDrawing ? { tool, points, radius: getRadius(), shown } : null;
  });

  stage.addEventListener("pointermove", (event) => {
    const [was, now] = [pointers.get(event.pointerId), locate(event)];
    hover.value = event.pointerType === "touch" ? null : toScan(now);
    if (!was) return;
    pointers.set(event.pointerId, now);
    travelled += measure(was, now);
    const other = [...pointers.values()].find((point) => point !== now);
    const own = gesture.value;
    if (own && own.tool !== "move") {
      gesture.value = { ...own, points: [...own.points, toScan(now)] };
      return;
    }
    panBy((now[0] - was[0]) / pointers.size, (now[1] - was[1]) / pointers.size);
    if (other) {
      const middle: Point = [(now[0] + other[0]) / 2, (now[1] + other[1]) / 2];
      zoomBy(measure(now, other) / (measure(was, other) || 1), middle);
    }
  });

  for (const name of ["pointerup", "pointercancel"] as const) {
    stage.addEventListener(name, async (event) => {
      const own = gesture.value;
      if (!pointers.delete(event.pointerId) || !own) return;
      if (name === "pointerup") await finish(own, travelled < CLICK_PX, event.shiftKey);
      if (gesture.value === own) gesture.value = null;
    });
  }
  stage.addEventListener("pointerleave", () => {
    hover.value = null;
  });
  stage.addEventListener("contextmenu", (event) => event.preventDefault());

  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.ctrlKey || state.frameCount.value === 1) {
      zoomBy(Math.exp(-event.deltaY / 400), locate(event));
      return;
    }
    // A trackpad sends many small turns, and a mouse one large turn for each notch.
    wheeled += event.deltaY;
    if (Math.abs(wheeled) < WHEEL_PER_FRAME) return;
    stepFrame(Math.sign(wheeled));
    wheeled = 0;
  });
}

async function finish(own: Gesture, isClick: boolean, addsPane: boolean) {
  const { tool, points, radius, shown } = own;
  const frame = state.frame.value;
  // The picture has changed under the pointer, as at a turn of the wheel.
  if (shown?.scan !== state.current.value || shown.frame !== frame) return;
  const [first, last] = [points[0] as Point, points.at(-1) as Point];
  if (tool === "brush" || tool === "eraser") {
    const pixels = points.map(([x, y]): Point => [Math.floor(x), Math.floor(y)]);
    await edit({ tool, frame, points: pixels, radius });
  } else if (isClick) {
    const hit = state.frameState.value?.nodules.find((outline) => new Mask(outline).holds(first));
    state.selected.value = hit?.lesion ?? null;
  } else if (tool === "box") {
    await addBox(boundGesture(own));
  } else if (tool === "scale") {
    state.scaleLine.value = [first, last];
  } else if (tool === "area") {
    const [rows, columns] = state.frameState.value?.shape ?? [0, 0];
    const clip = (side: number, at: number) => Math.min(Math.max(side, 0), at % 2 ? rows : columns);
    const kept = addsPane ? (state.view.value?.review.layout[0].slice(-1) ?? []) : [];
    await edit({ tool, boxes: [...kept, boundGesture(own).map(clip) as Sides] });
  }
}

function measure([x1, y1]: Point, [x2, y2]: Point): number {
  return Math.hypot(x1 - x2, y1 - y2);
}
