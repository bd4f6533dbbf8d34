// An outline's own pixels, so that the page shows exactly the mask that is saved.
import type { Outline, Point } from "./types";

export class Mask {
  readonly width: number;
  readonly height: number;
  readonly pixels: Uint8Array;

  constructor(readonly outline: Outline) {
    const [left, top, right, bottom] = outline.box;
    this.width = right - left;
    this.height = bottom - top;
    this.pixels = new Uint8Array(this.width * this.height);
    let at = 0;
    for (const [place, run] of outline.runs.entries()) {
      this.pixels.fill(place % 2, at, at + run);
      at += run;
    }
  }

  holds([x, y]: Point): boolean {
    return this.#at(Math.floor(x) - this.outline.box[0], Math.floor(y) - this.outline.box[1]) === 1;
  }

  paint(colour: string): HTMLCanvasElement {
    const { width, height } = this;
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    const picture = context.createImageData(width, height);
    for (let at = 0; at < this.pixels.length; at += 1) {
      picture.data[4 * at + 3] = this.pixels[at] ? 255 : 0;
    }
    context.putImageData(picture, 0, 0);
    context.globalCompositeOperation = "source-in";
    context.fillStyle = colour;
    context.fillRect(0, 0, width, height);
    return canvas;
  }

  /** Gives every edge between a pixel inside and one outside, holes included, as an SVG path. */
  traceEdges(): string {
    const edges = [];
    for (let y = 0; y <= this.height; y += 1) {
      for (let x = 0; x <= this.width; x += 1) {
        const own = this.#at(x, y);
        if (own !== this.#at(x, y - 1)) edges.push(`M${x} ${y}h1`);
        if (own !== this.#at(x - 1, y)) edges.push(`M${x} ${y}v1`);
      }
    }
    return edges.join("");
  }

  #at(x: number, y: number): number {
    const isInside = x >= 0 && y >= 0 && x < this.width && y < this.height;
    return isInside ? (this.pixels[y * this.width + x] as number) : 0;
  }
}
