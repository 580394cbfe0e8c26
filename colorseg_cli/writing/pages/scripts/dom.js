// Small helpers for elements, numbers and keys.

/**
 * Make an element. Strings among the children stay text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/**
 * Find an element that the page is known to have.
 * @template {Element} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`The page has no ${kind.name} #${id}.`);
  return found;
}

/** Read the JSON in a script element. @param {string} id */
export const embedded = (id) => JSON.parse(byId(id, HTMLScriptElement).text);

/** @param {string} text @param {string} title @param {() => void} onclick */
export const button = (text, title, onclick) =>
  element("button", { type: "button", title, ariaLabel: title, onclick }, text);

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.00005 ? "<0.01%" : `${(100 * share).toFixed(2)}%`);

/** Four significant digits, or all that come before the point. @param {number} value */
export const decimal = (value) =>
  value.toLocaleString(
    "en-US",
    Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 },
  );

/** @typedef {Record<string, () => void>} Keys What to do for each key, such as "h", "Shift+2" or "Control+z". */

/**
 * Act on keys, unless the focused control has its own use for them.
 * @param {() => Keys} keys Those that hold at the moment.
 */
export function listenToKeys(keys) {
  let tabbed = false; // whether the focus came by keyboard: a menu or slider that was only clicked keeps no keys
  addEventListener("pointerdown", () => (tabbed = false), true);
  addEventListener("keydown", (event) => {
    tabbed ||= event.key === "Tab";
    const table = keys();
    const name = namesOf(event).find((each) => Object.hasOwn(table, each));
    if (!name || isTaken(event, tabbed)) return;
    event.preventDefault();
    if (event.target instanceof HTMLSelectElement) event.target.blur(); // Firefox would act on the key all the same
    table[name]();
  });
}

/** The names that a key press may go by, the likeliest first. @param {KeyboardEvent} event */
function namesOf({ key, code, shiftKey, ctrlKey, altKey, metaKey }) {
  const shift = shiftKey ? "Shift+" : "";
  if (metaKey || (ctrlKey && !altKey)) return [`Control+${shift}${key.toLowerCase()}`];
  if (altKey && !ctrlKey && !"[]".includes(key)) return []; // many keyboards need Alt for brackets
  if (key.length > 1) return [shift + key];
  return [key, key.toLowerCase(), shift + code.replace("Digit", "")];
}

/** @param {KeyboardEvent} event @param {boolean} tabbed */
function isTaken({ target, key }, tabbed) {
  if (!(target instanceof Element) || key === "Escape") return false;
  if (target.matches("textarea, input:not([type=checkbox], [type=radio], [type=range], [type=color])")) return true;
  if (key === "Enter" || key === " ") return target.matches("a, summary, button, select") && (tabbed || key === " ");
  return tabbed && key.length > 1 && target.matches("select, [type=range], [type=radio]");
}
