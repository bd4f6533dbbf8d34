// Where the scan lies on the screen: its zoom and pan, with oblong pixels drawn true.
import { computed, signal } from "@preact/signals";
import { frameState, frameView } from "./state";
import type { Point } from "./types";

const [LEAST_ZOOM, MOST_ZOOM] = [0.5, 32];
export const stageSize = signal<Point>([1, 1]);
const zoom = signal(1);
const pan = signal<Point>([0, 0]);

/** A pixel's height over its width. */
export const aspect = computed(() => {
  const spacing = frameView.value?.spacing;
  return spacing ? spacing[1] / spacing[0] : (frameState.value?.aspect ?? 1);
});

/** A scan's point is at x + scaleX * column and y + scaleY * row. */
export const placement = computed(() => {
  const [rows, columns] = frameState.value?.shape ?? [1, 1];
  const [width, height] = stageSize.value;
  const scaleX = zoom.value * Math.min(width / columns, height / (rows * aspect.value));
  const scaleY = scaleX * aspect.value;
  const x = pan.value[0] + (width - columns * scaleX) / 2;
  const y = pan.value[1] + (height - rows * scaleY) / 2;
  return { x, y, scaleX, scaleY };
});

export function toScan([across, down]: Point): Point {
  const { x, y, scaleX, scaleY } = placement.value;
  return [(across - x) / scaleX, (down - y) / scaleY];
}

export function panBy(across: number, down: number) {
  pan.value = [pan.value[0] + across, pan.value[1] + down];
}

/** Zooms about a point of the screen, which is its centre unless one is given. */
export function zoomBy(factor: number, about?: Point) {
  const [width, height] = stageSize.value;
  const [x, y] = about ? [about[0] - width / 2, about[1] - height / 2] : [0, 0];
  const change = Math.min(Math.max(zoom.value * factor, LEAST_ZOOM), MOST_ZOOM) / zoom.value;
  zoom.value *= change;
  pan.value = [x + (pan.value[0] - x) * change, y + (pan.value[1] - y) * change];
}

export function fit() {
  zoom.value = 1;
  pan.value = [0, 0];
}
