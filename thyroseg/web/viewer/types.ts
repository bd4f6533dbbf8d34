// The JSON that the server and the page exchange.
export type Point = [x: number, y: number];
export type Sides = [left: number, top: number, right: number, bottom: number];
export type Verdict = "unchecked" | "accepted" | "corrected" | "skipped";
export type Status = Verdict | "waiting" | "working" | "failed";
export type Plane = "transverse" | "longitudinal";

/** A row of nodules.csv, as far as the page reads it. */
export interface Row {
  file: string;
  frame: number;
  lesion: number;
  max_diameter_px: number;
  height_px: number;
  width_px: number;
  area_px: number;
  max_diameter_mm: number | null;
  height_mm: number | null;
  width_mm: number | null;
  area_mm2: number | null;
  height_to_width: number;
  confidence: number | null;
  corrected: string | null;
  review: string | null;
}

export interface Lesion extends Row {
  first_frame: number;
  last_frame: number;
  frames_seen: number;
  measured_frame: number;
}

export interface Outline {
  box: Sides;
  runs: number[];
  lesion: number;
  corrected: string | null;
  drawn: Sides | null;
}

export interface FrameState {
  shape: [height: number, width: number];
  aspect: number;
  panes: [Sides, ...unknown[]][];
  nodules: Outline[];
}

export interface Review {
  frames: FrameState[];
  layout: [areas: Sides[], ...unknown[]];
  revision: number;
  spacing: Point | null;
}

export interface FrameView {
  rows: Row[];
  diameters: [Point, Point][];
  notes: string[];
  has_mask: boolean;
  is_corrected: boolean;
  spacing: Point | null;
  spacing_source: string | null;
  has_one_scale: boolean;
}

export interface Summary {
  frames: number;
  lesions: number;
  certainty: number;
  revision: number;
  marks: { pair: string; plane: Plane; row: Row | null }[];
}

export interface View {
  review: Review & { has_own_spacing: boolean };
  status: Verdict;
  summary: Summary;
  lesions: Lesion[];
  frames: FrameView[];
  was_stale?: boolean;
}

export type Edit =
  | { tool: "box"; frame: number; box: Sides; lesion: number | null }
  | { tool: "brush" | "eraser"; frame: number; points: Point[]; radius: number }
  | { tool: "delete"; lesion: number; frame?: number }
  | { tool: "area"; boxes: Sides[] }
  | { tool: "decide"; decision: "unchecked" | "accepted" | "skipped" }
  | { tool: "restore"; review: Review }
  | { tool: "spacing"; text: string; for_all?: boolean }
  | { tool: "pair"; pair: string; plane: Plane; frame: number; lesion: number }
  | { tool: "unpair"; pair: string };
