// How classes are shown over a photo, and the legend and controls that change it.

import { button, clamp, element } from "colorseg/dom.js";
import { rgba } from "colorseg/drawing.js";

/** @import {Keys} from "colorseg/dom.js" */
/** @import {Layer} from "colorseg/drawing.js" */
/** @import {Tiles} from "colorseg/tiles.js" */

/**
 * @typedef {{chosen: number[], stride: number}} Palette From `class_colors.py`.
 * @typedef {{label: number, name: string, cells?: string[]}} Entry Of a legend. Its cells follow its name.
 */

const LABELS = 1 << 16;
const OPACITY_STEP = 0.05;

/** Sends "change", upon which the page asks for new `layers`. */
export class Look extends EventTarget {
  /** With `alone`, the `listed` labels are the only ones that show; without, they are the hidden ones. */
  state = {
    opacity: 0.45,
    outlines: false,
    truth: true,
    gray: false,
    bare: false,
    alone: false,
    listed: /** @type {number[]} */ ([]),
  };
  #palette;
  /** @type {Uint32Array | null} */
  #colors = null;

  /** @type {Keys} */
  keys = {
    h: () => this.set({ bare: !this.state.bare }),
    o: () => this.set({ outlines: !this.state.outlines }),
    t: () => this.set({ truth: !this.state.truth }),
    g: () => this.set({ gray: !this.state.gray }),
    a: () => this.set({ alone: false, listed: [] }),
    "[": () => this.#nudge(-2),
    "]": () => this.#nudge(2),
  };

  /** @param {Palette} palette */
  constructor(palette) {
    super();
    this.#palette = palette;
    for (let label = 1; label <= 9; label++) {
      this.keys[label] = () => this.toggle(label);
      this.keys[`Shift+${label}`] = () => this.showAlone(label);
    }
  }

  /** Any change but to `bare` itself brings the classes back. @param {Partial<Look["state"]>} changes */
  set(changes) {
    this.state = { ...this.state, bare: false, ...changes };
    this.#colors = null;
    this.dispatchEvent(new Event("change"));
  }

  /** @param {number} label */
  shows(label) {
    return this.state.listed.includes(label) === this.state.alone;
  }

  /** @param {number} label */
  toggle(label) {
    const { listed } = this.state;
    this.set({ listed: listed.includes(label) ? listed.filter((each) => each !== label) : [...listed, label] });
  }

  /** Or show all again, if it is alone already. @param {number} label */
  showAlone(label) {
    const alone = !(this.state.alone && String(this.state.listed) === String(label));
    this.set({ alone, listed: alone ? [label] : [] });
  }

  /** A label's color, as 0xRRGGBB. @param {number} label */
  color(label) {
    return this.#palette.chosen[label - 1] ?? (label * this.#palette.stride) % (1 << 24);
  }

  /**
   * A photo, under the classes in a part of `tiles`, and under the outlines of its own part "truth".
   * @param {Tiles} photo @param {Tiles | null} tiles @returns {Layer[]}
   */
  layers(photo, tiles = photo, map = "labels") {
    const { opacity, outlines, truth, gray, bare } = this.state;
    const [fill, line] = bare ? [0, 0] : outlines ? [0, Math.min(2.2 * opacity, 1)] : [opacity, 0];
    this.#colors ??= new Uint32Array(LABELS).map((_, label) => (this.shows(label) ? rgba(this.color(label)) : 0));
    return [
      { tiles: photo, gray },
      ...(tiles ? [{ tiles, map, colors: this.#colors, fill, line }] : []),
      { tiles: photo, map: "truth", line: truth && !bare ? 1 : 0 },
    ];
  }

  /** Make the controls, which follow the state from then on. @param {boolean} hasTruth */
  controls(hasTruth) {
    const slider = element("input", { type: "range", name: "opacity", min: "0", max: "1", step: `${OPACITY_STEP}` });
    slider.oninput = () => this.set({ opacity: slider.valueAsNumber });
    /** @param {"outlines" | "truth" | "gray"} name @param {string} text */
    const check = (name, text) => {
      const box = element("input", { type: "checkbox", name, oninput: () => this.set({ [name]: box.checked }) });
      this.#follow(() => (box.checked = this.state[name]));
      return element("label", {}, box, text);
    };
    this.#follow(() => (slider.valueAsNumber = this.state.opacity));
    const checks = [
      check("outlines", "Outlines"),
      hasTruth ? check("truth", "Truth") : "",
      check("gray", "Gray photo"),
    ];
    return element("div", { className: "look" }, element("label", {}, "Opacity", slider), ...checks);
  }

  /**
   * Make a legend. A class's box hides it, and its name shows it alone.
   * @param {Entry[]} entries
   * @param {AbortSignal} [until] Ends its following of the state.
   */
  legend(entries, until) {
    const rows = entries.map(({ label, name, cells = [] }) => {
      const box = element("input", { type: "checkbox", value: `${label}`, oninput: () => this.toggle(label) });
      box.setAttribute("aria-label", `Show ${name}`);
      box.style.setProperty("--color", `#${this.color(label).toString(16).padStart(6, "0")}`);
      this.#follow(() => (box.checked = this.shows(label)), until);
      const alone = button(name, `Show only ${name}`, () => this.showAlone(label));
      return element("li", {}, box, alone, ...cells.map((cell) => element("span", {}, cell)));
    });
    const all = element("li", { className: "all" }, button("Show all", "Show all classes", this.keys.a));
    const legend = element("ul", { className: "legend" }, ...rows, all);
    this.#follow(() => {
      all.hidden = !this.state.alone && !this.state.listed.length;
      legend.classList.toggle("bare", this.state.bare);
    }, until);
    return legend;
  }

  /** @param {() => void} update @param {AbortSignal} [signal] */
  #follow(update, signal) {
    update();
    this.addEventListener("change", update, { signal });
  }

  /** @param {number} steps */
  #nudge(steps) {
    this.set({ opacity: clamp(Number((this.state.opacity + steps * OPACITY_STEP).toFixed(2)), 0, 1) });
  }
}
