// Figures as the page shows them.
import type { Point, Row } from "./types";

export function wordLength(row: Row, key: "max_diameter" | "height" | "width"): string {
  const millimetres = row[`${key}_mm`];
  return millimetres === null ? `${row[`${key}_px`]} px` : `${millimetres.toFixed(2)} mm`;
}

export function wordArea(row: Row): string {
  return row.area_mm2 === null ? `${row.area_px} px` : `${row.area_mm2.toFixed(2)} mm²`;
}

export function wordSpacing(spacing: Point | null): string {
  const [across, down] = (spacing ?? []).map((step) => Number(step.toPrecision(6)));
  return across === down ? String(across ?? "") : `${across}x${down}`;
}

export function count(number: number, thing: string): string {
  return `${number} ${thing}${number === 1 ? "" : "s"}`;
}

export function capitalise(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
