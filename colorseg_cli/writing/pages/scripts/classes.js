// The painter's list of classes, in which one is chosen and each can be renamed, recolored or removed.

import { button, element, percent } from "colorseg/dom.js";

/**
 * @typedef {{id: number, name: string, color: string}} PaintedClass
 *
 * @typedef {object} Actions
 * @property {(id: number) => void} choose
 * @property {(changed: PaintedClass) => void} change
 * @property {(painted: PaintedClass) => void} remove
 */

export class ClassList {
  #list;
  #actions;
  #drawn = "";
  /** @type {Map<number, {choice: HTMLElement, share: HTMLElement}>} */
  #rows = new Map();

  /** @param {HTMLElement} list @param {Actions} actions */
  constructor(list, actions) {
    this.#list = list;
    this.#actions = actions;
  }

  /**
   * Rows are made anew only if a class has changed, so that news does not interrupt typing.
   * @param {PaintedClass[]} classes @param {number} chosen @param {Record<number, number>} shares
   * @param {number[]} known Those that the model has.
   */
  show(classes, chosen, shares, known) {
    if (this.#drawn !== JSON.stringify(classes)) {
      this.#drawn = JSON.stringify(classes);
      this.#rows.clear();
      this.#list.replaceChildren(...classes.map((each, index) => this.#row(each, index)));
    }
    for (const [id, { choice, share }] of this.#rows) {
      choice.setAttribute("aria-pressed", String(id === chosen));
      share.textContent = id in shares && known.includes(id) ? percent(shares[id]) : "";
    }
  }

  /** @param {PaintedClass} painted @param {number} index */
  #row(painted, index) {
    const { id, name, color } = painted;
    const { choose, change, remove } = this.#actions;
    const swatch = element("input", { type: "color", value: color, title: `Color of ${name}` });
    swatch.onchange = () => change({ ...painted, color: swatch.value });
    const share = element("span", { className: "share" });
    const label = [index < 9 ? element("kbd", {}, `${index + 1}`) : "", element("span", { className: "name" }, name)];
    const choice = element("button", { className: "choice", title: name, onclick: () => choose(id) }, ...label, share);

    const field = element("input", { type: "text", maxLength: 100, hidden: true, ariaLabel: `Name of ${name}` });
    const edit = () => {
      [choice.hidden, field.hidden, field.value] = [true, false, name];
      field.focus();
      field.select();
    };
    field.onkeydown = ({ key }) => {
      if (key === "Escape") field.value = name;
      if (key === "Escape" || key === "Enter") field.blur();
    };
    field.onblur = () => {
      [choice.hidden, field.hidden] = [false, true];
      if (field.value.trim() && field.value !== name) change({ ...painted, name: field.value });
    };
    choice.ondblclick = edit;

    const [rename, cross] = [button("✎", `Rename ${name}`, edit), button("×", `Remove ${name}`, () => remove(painted))];
    rename.className = cross.className = "small";
    this.#rows.set(id, { choice, share });
    return element("li", {}, swatch, choice, field, rename, cross);
  }
}
