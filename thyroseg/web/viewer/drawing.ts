// Draws the scan, its outlines and the gesture in hand, each on a canvas of its own.
import { computed, effect } from "@preact/signals";
import { Layer } from "konva/lib/Layer";
import { Stage } from "konva/lib/Stage";
import { Circle } from "konva/lib/shapes/Circle";
import { Image as Picture } from "konva/lib/shapes/Image";
import { Line } from "konva/lib/shapes/Line";
import { Path } from "konva/lib/shapes/Path";
import { Rect } from "konva/lib/shapes/Rect";
import { Text } from "konva/lib/shapes/Text";
import { fit, placement, stageSize } from "./camera";
import { boundGesture, gesture, getRadius, hover } from "./gestures";
import { Mask } from "./masks";
import { getPicture } from "./pictures";
import * as state from "./state";
import type { Point, Sides } from "./types";
import { wordLength } from "./words";

const [MODEL, CORRECTED, GUIDE] = ["#ffb000", "#4cc9f0", "#ffffff"];
const THIN = { strokeScaleEnabled: false, strokeWidth: 1.5, stroke: GUIDE };
// Beyond this zoom, the scan's own pixels show as squares.
const SMOOTH_UP_TO = 4;

export function startDrawing(container: HTMLDivElement) {
  const stage = new Stage({ container, listening: false });
  const [scan, outlines, guides] = [new Layer(), new Layer(), new Layer()];
  const picture = new Picture({ image: undefined });
  stage.add(scan.add(picture), outlines.imageSmoothingEnabled(false), guides);

  new ResizeObserver(() => {
    stageSize.value = [container.clientWidth || 1, container.clientHeight || 1];
  }).observe(container);
  effect(() => {
    const [width, height] = stageSize.value;
    stage.setAttrs({ width, height, ...placement.value });
    scan.imageSmoothingEnabled(placement.value.scaleX < SMOOTH_UP_TO);
    container.dataset.placement = JSON.stringify(placement.value);
  });
  effect(() => {
    const filter = `brightness(${state.brightness.value}) contrast(${state.contrast.value})`;
    scan.getNativeCanvasElement().style.filter = filter;
  });
  const hasView = computed(() => Boolean(state.view.value));
  effect(() => showPicture(picture, hasView.value));
  effect(() => drawOutlines(outlines));
  effect(() => drawGuides(guides));
}

function showPicture(picture: Picture, hasView: boolean) {
  const [scan, frame] = [state.current.value, state.frame.value];
  if (state.shown.peek()?.scan !== scan || !hasView) {
    picture.image(undefined);
    state.shown.value = null;
    fit();
  }
  if (!scan || !hasView) return;
  let isWanted = true;
  getPicture(scan, frame).then(
    (image) => {
      if (!isWanted) return;
      picture.image(image);
      state.shown.value = { scan, frame };
    },
    (error: Error) => isWanted && state.report(Promise.reject(error), scan.name),
  );
  return () => {
    isWanted = false;
  };
}

/** Those of the picture that is drawn, so that no outline lies on another frame's tissue. */
const shownFrame = computed(() => {
  const shown = state.shown.value;
  const view = shown?.scan.view.value;
  const at = (shown?.frame ?? 1) - 1;
  return { own: view?.review.frames[at], measured: view?.frames[at] };
});

const shapes = computed(() =>
  (shownFrame.value.own?.nodules ?? []).map((outline) => {
    const mask = new Mask(outline);
    const colour = outline.corrected ? CORRECTED : MODEL;
    return { outline, colour, edges: mask.traceEdges(), image: mask.paint(colour) };
  }),
);

function drawOutlines(layer: Layer) {
  layer.destroyChildren();
  for (const { outline, colour, edges, image } of state.showsOutlines.value ? shapes.value : []) {
    const [x, y] = outline.box;
    const strokeWidth = outline.lesion === state.selected.value ? 2 : 1.25;
    if (state.isFilled.value) layer.add(new Picture({ x, y, image, opacity: 0.35 }));
    layer.add(
      new Path({ ...THIN, x, y, data: edges, stroke: colour, strokeWidth, lineCap: "round" }),
    );
  }
}

function drawGuides(layer: Layer) {
  layer.destroyChildren();
  const { own, measured } = shownFrame.value;
  const tool = state.tool.value;
  for (const [pane] of tool === "area" ? (own?.panes ?? []) : []) layer.add(makeRect(pane));
  for (const [at, row] of state.showsOutlines.value ? (measured?.rows ?? []).entries() : []) {
    const [outline, ends] = [own?.nodules[at], measured?.diameters[at]];
    if (!outline || !ends) continue;
    if (outline.drawn && tool === "box") layer.add(makeRect(outline.drawn));
    const [left, top, right] = outline.box;
    const label = makeLabel(`${row.lesion}: ${wordLength(row, "max_diameter")}`);
    layer.add(...makeCalipers(ends), label.position({ x: (left + right) / 2, y: top }));
  }
  if (state.scaleLine.value) layer.add(...makeCalipers(state.scaleLine.value));
  drawGesture(layer);
  if (hover.value && (tool === "brush" || tool === "eraser")) {
    const [x, y] = hover.value;
    layer.add(new Circle({ ...THIN, x, y, radius: getRadius() }));
  }
}

function drawGesture(layer: Layer) {
  const own = gesture.value;
  if (!own || own.tool === "move") return;
  const [first, last] = [own.points[0] as Point, own.points.at(-1) as Point];
  if (own.tool === "scale") layer.add(...makeCalipers([first, last]));
  else if (own.tool === "box" || own.tool === "area") layer.add(makeRect(boundGesture(own)));
  else {
    const points = [first[0] + 0.01, first[1], ...own.points.flat()];
    const stroke = own.tool === "brush" ? CORRECTED : "#ff6b6b";
    const round = { lineCap: "round", lineJoin: "round" } as const;
    layer.add(new Line({ ...round, points, stroke, strokeWidth: 2 * own.radius, opacity: 0.45 }));
  }
}

function makeRect([x, y, right, bottom]: Sides): Rect {
  return new Rect({ ...THIN, x, y, width: right - x, height: bottom - y, dash: [6, 4] });
}

/** Keeps a shape's size on the screen, whatever the zoom. */
function undoZoom() {
  return { scaleX: 1 / placement.value.scaleX, scaleY: 1 / placement.value.scaleY };
}

function makeCalipers(ends: [Point, Point]): (Line | Path)[] {
  const line = new Line({ ...THIN, points: ends.flat(), strokeWidth: 1, dash: [2, 4] });
  const data = "M-5 0h10M0 -5v10";
  return [line, ...ends.map(([x, y]) => new Path({ ...THIN, ...undoZoom(), x, y, data }))];
}

function makeLabel(text: string): Text {
  const halo = { stroke: "#000", strokeWidth: 3, fillAfterStrokeEnabled: true };
  const font = { fontSize: 13, fontFamily: "system-ui, sans-serif", fontStyle: "600" };
  const label = new Text({ ...undoZoom(), ...halo, ...font, text, fill: GUIDE });
  return label.offset({ x: label.width() / 2, y: 20 });
}
