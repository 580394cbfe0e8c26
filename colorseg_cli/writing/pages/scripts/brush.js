// Make strokes with the pointer, and draw them over the image as `drawn.py` turns them into pixels.

/** @import {Stroke} from "colorseg/requests.js" */
/** @import {Point, Viewer} from "colorseg/viewer.js" */

export const ERASER = 0;
const SPACING = 0.1; // of the brush's size: closer points add nothing

/** @param {number} paint @param {Partial<Stroke>} parts @returns {Stroke} */
export function newStroke(paint, parts) {
  const id = [...crypto.getRandomValues(new Uint32Array(2))].map((number) => number.toString(36)).join("");
  return { id, paint, size: 1, points: [], boxes: [], undone: false, ...parts };
}

/** The tool of a viewer, and its sketch. */
export class Brush {
  /** @type {"brush" | "fill" | "eraser"} */
  mode = "brush";
  /** The id of the chosen class; 0 if there is none. */
  paint = 0;
  /** In the image's pixels. */
  size = 1;
  /** @type {Stroke[]} Those to draw. */
  strokes = [];
  /** @type {Map<number, string>} Of the classes. */
  colors = new Map();
  /** @type {Stroke | null} */
  #open = null;
  /** @type {WeakMap<Stroke, Path2D>} */
  #paths = new WeakMap();
  #hovering = false;
  #viewer;
  #done;
  #fill;

  /**
   * @param {Viewer} viewer
   * @param {(stroke: Stroke) => void} done
   * @param {(x: number, y: number) => void} fill
   */
  constructor(viewer, done, fill) {
    this.#viewer = viewer;
    this.#done = done;
    this.#fill = fill;
    viewer.sketch = (context) => this.#draw(context);
    viewer.element.addEventListener("pointerover", (event) => (this.#hovering = event.pointerType !== "touch"));
    viewer.element.addEventListener("pointerleave", () => {
      this.#hovering = false;
      viewer.resketch();
    });
    viewer.addEventListener("point", () => viewer.resketch());
  }

  /** @param {Point} point */
  down({ x, y }) {
    const paint = this.mode === "eraser" ? ERASER : this.paint;
    this.#open = newStroke(paint, { size: this.size, points: [Math.floor(x), Math.floor(y)] });
  }

  /** @param {Point} point */
  move(point) {
    if (!this.#open || this.mode === "fill") return;
    const [x, y] = [Math.floor(point.x), Math.floor(point.y)];
    const [lastX, lastY] = this.#open.points.slice(-2);
    if (Math.hypot(x - lastX, y - lastY) >= Math.max(SPACING * this.#open.size, 1)) this.#open.points.push(x, y);
    this.#paths.delete(this.#open);
  }

  up() {
    const stroke = this.#open;
    this.#open = null;
    if (stroke && this.mode === "fill") this.#fill(stroke.points[0], stroke.points[1]);
    else if (stroke) this.#done(stroke);
  }

  cancel() {
    this.#open = null;
  }

  /** @param {CanvasRenderingContext2D} context */
  #draw(context) {
    const { width, height } = this.#viewer.image;
    const screenPixel = 1 / this.#viewer.view.scale;
    context.save();
    context.rect(0, 0, width, height);
    context.clip();
    context.lineCap = context.lineJoin = "round";
    for (const stroke of this.#open && this.mode !== "fill" ? [...this.strokes, this.#open] : this.strokes) {
      context.globalCompositeOperation = stroke.paint === ERASER ? "destination-out" : "source-over";
      context.fillStyle = context.strokeStyle = this.colors.get(stroke.paint) ?? "#000";
      context.lineWidth = Math.max(stroke.size, screenPixel);
      if (stroke.boxes.length) context.fill(this.#path(stroke));
      else context.stroke(this.#path(stroke));
    }
    context.restore();

    const point = this.#hovering && this.mode !== "fill" && this.#viewer.pointed;
    if (!point) return;
    context.beginPath();
    context.arc(Math.floor(point.x) + 0.5, Math.floor(point.y) + 0.5, this.size / 2, 0, 2 * Math.PI);
    const color = (this.mode === "brush" && this.colors.get(this.paint)) || "#fff";
    for (const [strokeStyle, lineWidth] of [
      ["#000", 3.5],
      [color, 2],
    ]) {
      Object.assign(context, { strokeStyle, lineWidth: Number(lineWidth) * screenPixel }).stroke();
    }
  }

  /** @param {Stroke} stroke */
  #path(stroke) {
    const known = this.#paths.get(stroke);
    if (known) return known;
    const { points, boxes } = stroke;
    const path = new Path2D();
    if (points.length) path.moveTo(points[0] + 0.499, points[1] + 0.5); // a line without length would not be drawn
    for (let at = 0; at < points.length; at += 2) path.lineTo(points[at] + 0.5, points[at + 1] + 0.5);
    for (let at = 0; at < boxes.length; at += 4) {
      path.rect(boxes[at], boxes[at + 1], boxes[at + 2] - boxes[at], boxes[at + 3] - boxes[at + 1]);
    }
    this.#paths.set(stroke, path);
    return path;
  }
}
