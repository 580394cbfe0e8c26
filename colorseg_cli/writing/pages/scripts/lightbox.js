// The larger view: one result in the viewer, with its legend and all that is known about it.

import { button, decimal, element, percent } from "colorseg/dom.js";
import { valueAt } from "colorseg/drawing.js";
import { Viewer } from "colorseg/viewer.js";

/** @import {Look} from "colorseg/look.js" */
/** @import {Tiles} from "colorseg/tiles.js" */
/** @import {Zoom} from "colorseg/viewer.js" */

/**
 * @typedef {object} Subject
 * @property {string} title
 * @property {string} place Such as "3 of 12".
 * @property {Tiles | null} photo Its tiles may also have the part "truth".
 * @property {Tiles | null} labels
 * @property {string} [map] The part of `labels` to color, if not "labels".
 * @property {Record<number, string>} names Of the labels that have one.
 * @property {Record<number, number>} pixels Of each label.
 * @property {Record<number, number>} [hectares]
 * @property {(Node | string)[]} about What comes before the legend...
 * @property {(Node | string)[]} facts ...and what comes after it.
 */

const MOST_LISTED = 64; // labels; the pointer tells the size of any

/** @param {Subject} subject @param {number} label */
const nameOf = ({ names }, label) => names[label] ?? (label ? `label ${label}` : "no data");

/** The share of the pixels with data, and the area. @param {Subject} subject @returns {Map<number, string[]>} */
function sizesOf({ pixels, hectares = {}, labels }) {
  const total = Object.values(pixels).reduce((sum, count) => sum + count, 0);
  const sizes = new Map();
  for (const [label, count] of Object.entries(pixels)) {
    const area = label in hectares ? `${decimal(hectares[+label])} ha` : `${decimal(count)} px`;
    sizes.set(+label, [area, percent(count / (total || 1))]);
  }
  const missing = labels && sizes.size ? labels.pyramid.width * labels.pyramid.height - total : 0;
  return missing > 0 ? sizes.set(0, [`${decimal(missing)} px`, ""]) : sizes;
}

/** A table of names and values. @param {string} title @param {string[][]} rows */
export function factTable(title, rows) {
  const lines = rows.map(([name, value]) =>
    element("tr", {}, element("td", { className: "text" }, name), element("td", {}, value)),
  );
  return element("table", {}, element("caption", {}, title), ...lines);
}

export class Lightbox {
  viewer = new Viewer();
  #look;
  /** @type {Subject | null} */
  #subject = null;
  /** @type {Map<number, string[]>} */
  #sizes = new Map();
  #shown = new AbortController();
  #title = element("h2", { id: "shown", ariaLive: "polite" });
  #place = element("span", { className: "note" });
  #facts = element("div", { className: "facts" });
  #dialog = element("dialog", { className: "lightbox", tabIndex: -1 });

  /**
   * @param {Look} look
   * @param {boolean} hasTruth
   * @param {{step: (by: number) => void, close: () => void, help: () => void}} actions
   */
  constructor(look, hasTruth, { step, close, help }) {
    this.#look = look;
    const moves = [button("←", "Previous", () => step(-1)), button("→", "Next", () => step(1))];
    const others = [button("Keys", "Keys", help), button("Close", "Close", close)];
    const bar = element("nav", {}, ...moves, this.#place, this.#title, ...others);
    const panel = element("aside", {}, look.controls(hasTruth), this.#facts);
    this.#dialog.append(bar, this.viewer.element, panel);
    this.#dialog.setAttribute("aria-labelledby", this.#title.id);
    this.#dialog.oncancel = close;
    document.body.append(this.#dialog);
    look.addEventListener("change", () => (this.viewer.layers = this.#layers()));
    this.viewer.addEventListener("point", () => (this.viewer.readout.value = this.#pointed()));
  }

  get isOpen() {
    return this.#subject !== null;
  }

  /** @param {Subject} subject @param {Zoom | null} zoom */
  show(subject, zoom = null) {
    this.#subject = subject;
    this.#sizes = sizesOf(subject);
    this.#title.textContent = subject.title;
    this.#place.textContent = subject.place;
    const hadFocus = !this.#dialog.open || this.#facts.contains(document.activeElement);
    this.#facts.replaceChildren(...subject.about, ...this.#legend(subject), ...subject.facts);
    if (!this.#dialog.open) this.#dialog.showModal();
    if (hadFocus) this.#dialog.focus();
    this.viewer.notice.textContent = subject.photo ? "" : "There is no picture to show.";
    this.viewer.show(subject.photo?.pyramid ?? { width: 1, height: 1, steps: [1], tile: 1 }, this.#layers(), zoom);
  }

  hide() {
    this.#subject = null;
    this.viewer.layers = [];
    this.#dialog.close();
  }

  #layers() {
    const { photo, labels, map } = this.#subject ?? {};
    return photo ? this.#look.layers(photo, labels, map) : [];
  }

  /** @param {Subject} subject */
  #legend(subject) {
    this.#shown.abort();
    this.#shown = new AbortController();
    const all = [...this.#sizes.keys()];
    const size = (/** @type {number} */ label) => subject.pixels[label] ?? Number.MAX_VALUE;
    const largest = new Set(all.toSorted((one, other) => size(other) - size(one)).slice(0, MOST_LISTED));
    const entries = all
      .filter((label) => largest.has(label))
      .map((label) => ({ label, name: nameOf(subject, label), cells: this.#sizes.get(label) }));
    const more = `These are the largest of ${decimal(all.length)}. Point at any other for its size.`;
    const note = all.length > MOST_LISTED ? element("p", { className: "note" }, more) : "";
    return [this.#look.legend(entries, this.#shown.signal), note];
  }

  #pointed() {
    const [subject, point] = [this.#subject, this.viewer.pointed];
    const label = subject?.labels && point ? valueAt(subject.labels, subject.map ?? "labels", point) : undefined;
    if (!subject || !point || label === undefined) return "";
    const size = label in subject.names ? [] : (this.#sizes.get(label)?.slice(0, 1) ?? []);
    return [nameOf(subject, label), ...size, `x ${Math.floor(point.x)}, y ${Math.floor(point.y)}`].join(" · ");
  }
}

/** Say how large an image is, and whether its tiles have fewer pixels. @param {Tiles | null} tiles */
export function sizeNotes(tiles) {
  if (!tiles) return [];
  const { width, height, steps } = tiles.pyramid;
  const reduced = `Shown at 1/${steps[0]} of its width and height, to save disk space. --full-size keeps every pixel.`;
  return [
    element("p", { className: "note" }, `${decimal(width)} × ${decimal(height)} pixels`),
    steps[0] > 1 ? element("p", { className: "warning" }, reduced) : "",
  ];
}
