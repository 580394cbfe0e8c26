// Show a picture's layers: in a viewer that zooms and pans, or as a thumbnail.

import { button, clamp, element } from "colorseg/dom.js";
import { draw, fitted, inSight, prepared, stepFor } from "colorseg/drawing.js";

/** @import {Keys} from "colorseg/dom.js" */
/** @import {Layer, View} from "colorseg/drawing.js" */
/** @import {Pyramid, Tiles} from "colorseg/tiles.js" */

/**
 * @typedef {{x: number, y: number}} Point In the image, the pixel (0, 0) reaches from 0 to 1.
 * @typedef {Point & {scale: number}} Zoom The point of the image in the middle, and the size of its pixels.
 *
 * @typedef {object} Tool Takes the first button, the pen and a single finger, in place of panning.
 * @property {(point: Point, event: PointerEvent) => void} down
 * @property {(point: Point, event: PointerEvent) => void} move
 * @property {() => void} up
 * @property {() => void} cancel A second finger has come, or the browser has taken the pointer.
 */

const MOST_SCALE = 32;
const PAN_SHARE = 0.25; // of the view, for each key press

/** Layers on a canvas that fills `element`, which is `aria-busy` until all in sight is drawn. */
class Picture extends EventTarget {
  canvas = element("canvas");
  notice = element("p", { className: "notice" });
  element = element("div", { className: "picture" }, this.canvas, this.notice);
  /** @type {Layer[]} */
  #layers = [];
  #frame = 0;

  get layers() {
    return this.#layers;
  }

  /** From the bottom up. Tiles that are no longer among them are released. */
  set layers(layers) {
    for (const tiles of this.tiles.filter((each) => !layers.some((layer) => layer.tiles === each))) {
      tiles.removeEventListener("change", this.redraw);
      tiles.release();
    }
    this.#layers = layers;
    for (const tiles of this.tiles) tiles.addEventListener("change", this.redraw);
    this.redraw();
  }

  /** @returns {Tiles[]} */
  get tiles() {
    return [...new Set(this.#layers.map((layer) => layer.tiles))];
  }

  get busy() {
    return this.tiles.some((tiles) => tiles.busy);
  }

  /** Draw before the next frame. */
  redraw = () => {
    this.element.setAttribute("aria-busy", "true");
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.render();
      this.element.setAttribute("aria-busy", String(this.busy));
      const problem = this.tiles.find((tiles) => tiles.problem)?.problem;
      if (this.#layers.length) this.notice.textContent = problem ?? "";
    });
  };

  render() {}
}

/** The smallest size of a picture. It loads nothing before `resize`, and nothing once it has no layers. */
export class Thumbnail extends Picture {
  #width = 0;
  #height = 0;

  /** @param {number} width @param {number} height */
  resize(width, height) {
    if (width === this.#width && height === this.#height) return;
    [this.#width, this.#height] = [width, height];
    this.redraw();
  }

  /** @override */
  get busy() {
    return super.busy || (!this.#width && this.layers.length > 0);
  }

  /** @override */
  render() {
    if (!this.#width || !this.layers.length) return;
    for (const tiles of this.tiles) tiles.want([tiles.smallest]);
    if (this.busy) return;
    const { context, view } = prepared(this.canvas, fitted(this.tiles[0].pyramid, this.#width, this.#height));
    draw(context, view, this.layers);
  }
}

/**
 * Zooms by wheel, pinch, buttons and `keys`, and pans by dragging. With a `tool`, the other buttons, the space bar
 * or two fingers pan. Sends "move" when the view changes, and "point" when what is under the pointer may have.
 */
export class Viewer extends Picture {
  /** @type {Tool | null} */
  tool = null;
  /** @type {((context: CanvasRenderingContext2D) => void) | null} Draws over the layers, in the image's pixels. */
  sketch = null;
  /** A caption in the corner, for the page to fill. */
  readout = element("output", { className: "readout" });

  /** @type {Pyramid} */
  #image = { width: 1, height: 1, steps: [1], tile: 1 };
  /** @type {Zoom | null} None while the image is fitted. */
  #zoom = null;
  #sketched = element("canvas");
  #percent = button("", "Fit the image", () => this.zoomTo(null));
  /** @type {Point | null} In the element, like those that follow. */
  #hover = null;
  /** @type {Map<number, Point>} */
  #pressed = new Map();
  #toolIsDown = false;
  #spaceIsDown = false;

  /** @type {Keys} */
  keys = {
    "+": () => this.#zoomStep(1),
    "=": () => this.#zoomStep(1),
    "-": () => this.#zoomStep(-1),
    0: () => this.zoomTo(null),
    "Shift+ArrowLeft": () => this.#panStep(-1, 0),
    "Shift+ArrowRight": () => this.#panStep(1, 0),
    "Shift+ArrowUp": () => this.#panStep(0, -1),
    "Shift+ArrowDown": () => this.#panStep(0, 1),
  };

  constructor() {
    super();
    const [out, into] = [button("−", "Zoom out", this.keys["-"]), button("+", "Zoom in", this.keys["+"])];
    this.element.classList.add("viewer");
    this.canvas.after(this.#sketched);
    this.element.append(this.readout, element("div", { className: "zoom" }, out, this.#percent, into));
    this.#listen(this.#sketched);
    new ResizeObserver(this.redraw).observe(this.element);
  }

  /** Show another image. @param {Pyramid} image @param {Layer[]} layers @param {Zoom | null} zoom */
  show(image, layers, zoom = null) {
    this.#image = image;
    this.layers = layers;
    this.zoomTo(zoom);
  }

  get image() {
    return this.#image;
  }

  get zoom() {
    return this.#zoom;
  }

  /** @param {Zoom | null} zoom */
  zoomTo(zoom) {
    this.#zoom = zoom;
    this.redraw();
    this.dispatchEvent(new Event("move"));
  }

  /** In CSS pixels. No more of it lies outside the image than has to. @returns {View} */
  get view() {
    const whole = fitted(this.#image, this.element.clientWidth, this.element.clientHeight);
    if (!this.#zoom) return whole;
    const scale = this.#allowed(this.#zoom.scale);
    /** @param {number} middle @param {number} length @param {number} room */
    const start = (middle, length, room) =>
      length * scale < room ? (room - length * scale) / 2 : clamp(room / 2 - middle * scale, room - length * scale, 0);
    const left = Math.round(start(this.#zoom.x, this.#image.width, whole.width));
    return { ...whole, scale, left, top: Math.round(start(this.#zoom.y, this.#image.height, whole.height)) };
  }

  /** The point of the image under the pointer or, for those who zoom without one, in the middle. */
  get pointed() {
    const spot = this.#hover ?? (this.#zoom && this.#middle);
    const point = spot && this.#inImage(spot);
    const { width, height } = this.#image;
    return point && point.x >= 0 && point.x < width && point.y >= 0 && point.y < height ? point : null;
  }

  /** Draw the `sketch` again at once, which is far quicker than `redraw`. */
  resketch() {
    if (!this.sketch) return;
    const { context, view } = prepared(this.#sketched, this.view);
    context.setTransform(view.scale, 0, 0, view.scale, view.left, view.top);
    this.sketch(context);
  }

  /** @override */
  render() {
    const { context, view } = prepared(this.canvas, this.view);
    if (!view.scale) return;
    for (const tiles of this.tiles) {
      const steps = [tiles.smallest.step, stepFor(tiles.pyramid, view)];
      tiles.want(steps.flatMap((step) => inSight(tiles.pyramid, view, step)));
    }
    draw(context, view, this.layers);
    this.resketch();
    this.#percent.textContent = `${Number((100 * this.view.scale).toPrecision(this.view.scale < 1 ? 2 : 3))}%`;
    this.dispatchEvent(new Event("point"));
  }

  get #middle() {
    return { x: this.element.clientWidth / 2, y: this.element.clientHeight / 2 };
  }

  get #fitScale() {
    return fitted(this.#image, this.element.clientWidth, this.element.clientHeight).scale;
  }

  /** @param {number} scale */
  #allowed(scale) {
    return clamp(scale, this.#fitScale, Math.max(MOST_SCALE, 2 * this.#fitScale));
  }

  /** @param {Point} spot */
  #inImage({ x, y }) {
    const { left, top, scale } = this.view;
    return { x: (x - left) / scale, y: (y - top) / scale };
  }

  /** Move what is at one spot of the element to another, at a new scale. @param {Point} from @param {Point} to */
  #carry(from, to, wanted = this.view.scale) {
    const [point, scale, middle] = [this.#inImage(from), this.#allowed(wanted), this.#middle];
    const zoom = { x: point.x + (middle.x - to.x) / scale, y: point.y + (middle.y - to.y) / scale, scale };
    this.zoomTo(scale > this.#fitScale ? zoom : null);
  }

  /** Go by powers of two, so as to meet 100%. @param {number} direction */
  #zoomStep(direction) {
    const spot = this.#hover ?? this.#middle;
    this.#carry(spot, spot, 2 ** Math.round(Math.log2(this.view.scale) + direction));
  }

  /** @param {number} across @param {number} down */
  #panStep(across, down) {
    const { x, y } = this.#middle;
    this.#carry({ x: x * (1 + 2 * PAN_SHARE * across), y: y * (1 + 2 * PAN_SHARE * down) }, { x, y });
  }

  /** @param {HTMLElement} surface */
  #listen(surface) {
    /** @param {MouseEvent} event */
    const spotOf = ({ clientX, clientY }) => {
      const box = surface.getBoundingClientRect();
      return { x: clientX - box.x, y: clientY - box.y };
    };
    /** @param {"up" | "cancel"} how */
    const liftTool = (how) => {
      if (this.#toolIsDown) this.tool?.[how]();
      this.#toolIsDown = false;
    };
    /** @param {Point | null} spot */
    const hover = (spot) => {
      this.#hover = spot;
      this.dispatchEvent(new Event("point"));
    };

    surface.onwheel = (event) => {
      event.preventDefault();
      const notches = event.deltaY / (event.deltaMode || event.ctrlKey ? 30 : 200); // a pinch on a pad comes with Ctrl
      this.#carry(spotOf(event), spotOf(event), this.view.scale * 2 ** clamp(-notches, -1, 1));
    };
    surface.oncontextmenu = (event) => this.tool && event.preventDefault();
    surface.onpointerdown = (event) => {
      surface.setPointerCapture(event.pointerId);
      this.#pressed.set(event.pointerId, spotOf(event));
      hover(spotOf(event));
      liftTool("cancel");
      this.#toolIsDown = Boolean(this.tool) && this.#pressed.size === 1 && event.button === 0 && !this.#spaceIsDown;
      if (this.#toolIsDown) this.tool?.down(this.#inImage(spotOf(event)), event);
    };
    surface.onpointermove = (event) => {
      if (this.#toolIsDown) {
        const events = event.getCoalescedEvents?.() ?? [];
        for (const each of events.length ? events : [event]) this.tool?.move(this.#inImage(spotOf(each)), each);
      } else if (this.#pressed.has(event.pointerId)) this.#drag(event.pointerId, spotOf(event));
      if (this.#pressed.has(event.pointerId)) this.#pressed.set(event.pointerId, spotOf(event));
      hover(spotOf(event));
    };
    surface.onpointerup = surface.onpointercancel = (event) => {
      this.#pressed.delete(event.pointerId);
      liftTool(event.type === "pointerup" ? "up" : "cancel");
    };
    surface.onpointerleave = (event) => event.pointerType !== "touch" && hover(null);
    addEventListener("keydown", ({ key }) => (this.#spaceIsDown ||= key === " "));
    addEventListener("keyup", ({ key }) => (this.#spaceIsDown &&= key !== " "));
    addEventListener("blur", () => (this.#spaceIsDown = false));
  }

  /** One pointer pans. With two, the image follows both. @param {number} id @param {Point} to */
  #drag(id, to) {
    const from = this.#pressed.get(id) ?? to;
    const other = [...this.#pressed].find(([each]) => each !== id)?.[1];
    if (!other) return this.#carry(from, to);
    const [before, after] = [from, to].map(({ x, y }) => ({
      x: (x + other.x) / 2,
      y: (y + other.y) / 2,
      apart: Math.hypot(x - other.x, y - other.y) || 1,
    }));
    this.#carry(before, after, (this.view.scale * after.apart) / before.apart);
  }
}
