// A frame with its outlines, and the boxes and strokes that are drawn on it.
import { byId, shape, withAttributes } from "./dom.js";

const SMALLEST_BOX = 4;
// The size control counts in these shares of the picture.
const BRUSH_STEP = 1 / 150;

export function drawFrame(svg, { box, scan, outlines, state }, labels) {
  const [width, height] = [box.right - box.left, box.bottom - box.top];
  // Outline points are pixel centres.
  const [x, y] = [box.left - 0.5, box.top - 0.5];
  svg.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
  withAttributes(svg.querySelector("image"), { href: scan, x, y, width, height });
  const size = Math.max(width, height) / 26;
  const groups = outlines.map((points, index) => {
    const [topX, topY] = points.reduce((top, point) => (point[1] < top[1] ? point : top));
    const label = shape("text", { x: topX, y: Math.max(topY - size / 3, y + size), "font-size": size });
    label.textContent = labels[index] ?? "";
    const group = shape("g", { class: state.nodules[index].corrected ? "corrected" : "" });
    group.append(shape("polygon", { points: points.join(" ") }), label);
    return group;
  });
  svg.querySelector(".outlines").replaceChildren(...groups);
}

// `onEdit` gets each finished box or stroke, in the frame's pixels.
export function listenForGestures(svg, onEdit) {
  const layer = svg.querySelector(".gesture");
  let gesture = null;

  function extend({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
    gesture.points.push([x, y]);
    layer.replaceChildren(preview(gesture));
  }

  function end() {
    gesture = null;
    layer.replaceChildren();
  }

  svg.addEventListener("pointerdown", (event) => {
    const { tool, size } = byId("tools").elements;
    if (tool.value === "look" || event.button !== 0 || !event.isPrimary) return;
    const { width, height } = svg.viewBox.baseVal;
    const radius = Math.max(1, Math.round(size.value * BRUSH_STEP * Math.max(width, height)));
    gesture = { tool: tool.value, radius, points: [] };
    byId("outlines").checked = true;
    svg.setPointerCapture(event.pointerId);
    extend(event);
  });
  svg.addEventListener("pointermove", (event) => gesture && event.isPrimary && extend(event));
  svg.addEventListener("pointercancel", end);
  svg.addEventListener("pointerup", (event) => {
    if (!gesture || !event.isPrimary) return;
    const edit = asEdit(gesture);
    end();
    if (edit) onEdit(edit);
  });
}

function corners(points) {
  const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
  return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
}

function preview({ tool, radius, points }) {
  if (tool !== "box") {
    const line = [points[0], ...points].join(" ");
    return shape("polyline", { class: tool, points: line, "stroke-width": 2 * radius });
  }
  const [x, y, right, bottom] = corners(points);
  return shape("rect", { x, y, width: right - x, height: bottom - y });
}

function asEdit({ tool, radius, points }) {
  if (tool !== "box") return { tool, radius, points: points.map((point) => point.map(Math.round)) };
  // A box's sides lie between pixels.
  const box = corners(points).map((side) => side + 0.5);
  const isAClick = Math.min(box[2] - box[0], box[3] - box[1]) < SMALLEST_BOX + 1;
  return isAClick ? null : { tool, box };
}
