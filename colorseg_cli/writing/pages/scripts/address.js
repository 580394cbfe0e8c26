// Keep a page's view in its address, so that a reload or a link shows the same, and Back leaves the larger view.

/** @typedef {Record<string, string>} Fields The larger view is open if they have "open". */

// Browsers refuse to change the address more than about three times a second for long.
const [BURST, PAUSE] = [20, 400];

export class Address {
  #read;
  #apply;
  /** @type {Fields} */
  #defaults;
  #busyUntil = 0;
  #timer = 0;
  #leaving = false;

  /**
   * @param {() => Fields} read The view as it is. What it says now is left out of the address.
   * @param {(fields: Fields) => void} apply
   * @param {() => void} close Closes the larger view, and changes nothing else.
   */
  constructor(read, apply, close) {
    this.#read = read;
    this.#apply = apply;
    this.#defaults = read();
    addEventListener("popstate", () => {
      const wentBack = history.state === "list" && (this.#leaving || read().open);
      if (!wentBack) this.restore();
      else if (!this.#leaving) close();
      const reopened = this.#leaving && read().open;
      this.#leaving = false;
      if (reopened) this.enter();
      this.save();
    });
  }

  restore() {
    this.#apply({ ...this.#defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });
    this.save();
  }

  /** Write the view down, at once unless it keeps changing. */
  save = () => {
    if (this.#busyUntil - performance.now() < BURST * PAUSE) this.#write();
    else this.saveSoon();
  };

  /** For what changes with every frame. */
  saveSoon = () => {
    this.#timer ||= setTimeout(() => this.#write(), PAUSE);
  };

  /** Call before the larger view opens... */
  enter() {
    if (this.#leaving) return;
    history.replaceState("list", "", this.#hash());
    history.pushState("open", "");
  }

  /** ...and after it has closed. */
  leave() {
    if (history.state !== "open" || this.#leaving) return this.save();
    this.#leaving = true;
    history.back();
  }

  #write() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    this.#busyUntil = Math.max(this.#busyUntil, performance.now()) + PAUSE;
    if (!this.#leaving) history.replaceState(history.state, "", this.#hash());
  }

  #hash() {
    return `#${new URLSearchParams(Object.entries(this.#read()).filter(([key, text]) => text !== this.#defaults[key]))}`;
  }
}

/** @param {import("colorseg/look.js").Look} look @param {import("colorseg/lightbox.js").Lightbox} lightbox */
export function viewFields({ state }, { isOpen, viewer: { zoom } }) {
  return {
    ...Object.fromEntries(Object.entries(state).map(([key, value]) => [key, `${value}`])),
    zoom: isOpen && zoom ? [zoom.x, zoom.y, zoom.scale].map((value) => Number(value.toPrecision(8))).join("_") : "",
  };
}

/** Undo `viewFields`, and return the zoom. @param {import("colorseg/look.js").Look} look @param {Fields} fields */
export function applyViewFields(look, { opacity, listed, zoom, ...fields }) {
  const switches = Object.entries(look.state).filter(([, value]) => typeof value === "boolean");
  look.set({
    ...Object.fromEntries(switches.map(([key]) => [key, fields[key] === "true"])),
    opacity: Number(opacity) || 0,
    listed: listed ? listed.split(",").map(Number) : [],
  });
  const [x, y, scale] = zoom.split("_").map(Number);
  return Number.isFinite(x + y + scale) ? { x, y, scale } : null;
}
