// The review page: the cards of the results that pass its filters, and a larger view of one.

import { Address, applyViewFields, viewFields } from "colorseg/address.js";
import { byId, decimal, element, embedded, listenToKeys, percent } from "colorseg/dom.js";
import { Grid } from "colorseg/grid.js";
import { factTable, Lightbox, sizeNotes } from "colorseg/lightbox.js";
import { Look } from "colorseg/look.js";
import { fromScripts, Tiles } from "colorseg/tiles.js";
import { Thumbnail } from "colorseg/viewer.js";

/** @import {Fields} from "colorseg/address.js" */
/** @import {Keys} from "colorseg/dom.js" */

/**
 * @typedef {{group: string, name: string, percent: boolean, lowestFirst: boolean}} Column
 *
 * @typedef {object} Result As `batch/review/page.py` describes it.
 * @property {string} name
 * @property {string[]} flags
 * @property {string[]} notes
 * @property {string} original
 * @property {string} key
 * @property {import("colorseg/tiles.js").Pyramid | null} pyramid
 * @property {number[]} bands
 * @property {Record<number, number>} pixels
 * @property {Record<number, number>} hectares
 * @property {(number | null)[]} values For each column.
 * @property {[number, string, number | null][]} zones Each with its column, name and value.
 */

/**
 * @type {{folder: string, aspect: number, classes: Record<number, string>, hasTruth: boolean, columns: Column[],
 *   captioned: number[], images: Result[]}}
 */
const data = embedded("data");
const menu = (/** @type {string} */ id) => byId(id, HTMLSelectElement);
const input = (/** @type {string} */ id) => byId(id, HTMLInputElement);
const [sort, show, measure] = ["sort", "show", "measure"].map(menu);
const [reverse, least, most, search, size] = ["reverse", "least", "most", "search", "size"].map(input);
const fields = [sort, show, measure, least, most, search, size];
const help = byId("help", HTMLDialogElement);

/** @type {Result[]} Those that pass the filters, in order. */
let images = [];
/** The columns whose values the cards show. */
let captioned = data.captioned;

const look = new Look(embedded("palette"));
const grid = new Grid(byId("grid", HTMLElement), data.aspect, cardFor);
const lightbox = new Lightbox(look, data.hasTruth, { step, close, help: () => help.showModal() });
const address = new Address(readFields, applyFields, hide);

// Sorting and filters

/** The column that a menu has chosen, or -1. @param {HTMLSelectElement} select */
function columnOf(select) {
  return data.columns.findIndex(({ group, name }) => `${group}/${name}` === select.value);
}

/** Without case, accents or the differences between Unicode's forms. @param {string} text */
function folded(text) {
  return text
    .normalize("NFKD")
    .toUpperCase()
    .toLowerCase()
    .replaceAll("ς", "σ")
    .replace(/[\u0300-\u036f]/g, "");
}

/** A number with a decimal point or comma. Anything else is marked, and sets no limit. @param {HTMLInputElement} field */
function limitIn(field) {
  const text = field.value.replace(",", ".").replace("%", "").trim();
  const value = text ? Number(text) : Number.NaN;
  field.setAttribute("aria-invalid", String(text !== "" && Number.isNaN(value)));
  return value;
}

function filtered() {
  const [column, low, high, words] = [columnOf(measure), limitIn(least), limitIn(most), folded(search.value.trim())];
  const scale = data.columns[column]?.percent ? 100 : 1;
  return data.images.filter(({ name, flags, values }) => {
    const value = Number((scale * (values[column] ?? Number.NaN)).toPrecision(12));
    const inRange = (Number.isNaN(low) || value >= low) && (Number.isNaN(high) || value <= high);
    return inRange && (!show.value || flags.includes(show.value)) && (!words || folded(name).includes(words));
  });
}

/** They come with the doubtful first. A column starts at its worst end, and missing values come last. @param {Result[]} list */
function sorted(list) {
  const [column, turn] = [columnOf(sort), reverse.checked ? -1 : 1];
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  if (sort.value === "name") return list.sort((one, other) => turn * compare(one.name, other.name));
  if (column < 0) return reverse.checked ? list.reverse() : list;
  const sign = data.columns[column].lowestFirst ? turn : -turn;
  const rank = (/** @type {Result} */ { values }) =>
    values[column] === null ? Number.MAX_VALUE : sign * values[column];
  return list.sort((one, other) => rank(one) - rank(other));
}

function arrange() {
  const asked = [columnOf(sort), least.value || most.value ? columnOf(measure) : -1].filter((column) => column >= 0);
  captioned = [...new Set([...asked, ...data.captioned])];
  images = sorted(filtered());
  const [shown, all] = [images.length, data.images.length];
  const count = `${shown < all ? `${decimal(shown)} of ` : ""}${decimal(all)} ${all === 1 ? "image" : "images"}`;
  byId("count", HTMLElement).textContent = count;
  byId("unit", HTMLElement).textContent = data.columns[columnOf(measure)]?.percent ? "%" : "";
  byId("nothing", HTMLElement).hidden = shown > 0;
}

// The cards, and the larger view

/** @param {number | null} value @param {number} column */
function formatted(value, column) {
  return value === null ? "–" : data.columns[column].percent ? percent(value) : decimal(Number(value.toFixed(4)));
}

/** @param {Result} image */
function badges({ flags }) {
  return flags.map((flag) => element("span", { className: `flag ${flag}` }, flag));
}

/** @param {Result} image */
function tilesOf({ key, pyramid }) {
  const missing = `This page needs the folder ${data.folder} beside it.`;
  return pyramid && new Tiles(pyramid, fromScripts(`${data.folder}/${key}-`, missing));
}

/** @param {number} place */
function cardFor(place) {
  const image = images[place];
  const [thumbnail, tiles] = [new Thumbnail(), tilesOf(image)];
  if (tiles) thumbnail.layers = look.layers(tiles);
  else thumbnail.notice.textContent = image.notes.join(" ");
  const values = captioned
    .filter((column) => image.values[column] !== null)
    .map((column) => `${data.columns[column].name} ${formatted(image.values[column], column)}`);
  const name = element("b", { className: "name" }, element("bdi", { dir: "ltr" }, image.name));
  const card = element(
    "button",
    { className: "card", title: [image.name, ...image.notes].join("\n"), onclick: () => open(place) },
    thumbnail.element,
    element(
      "span",
      { className: "title" },
      element("span", { className: "note" }, `${place + 1}`),
      name,
      ...badges(image),
    ),
    element("span", { className: "values" }, values.join(" · ")),
  );
  return { element: card, thumbnail };
}

/** @param {number[]} bands */
function bandsNote(bands) {
  const [red, green, blue] = bands;
  if (red === green && green === blue) return `Band ${red} is drawn in gray.`;
  return `Bands ${red}, ${green} and ${blue} are drawn as red, green and blue.`;
}

/** A copy of the page may have no inputs within reach, so the link waits until its picture is found. @param {string} href */
function linkTo(href) {
  const link = element("a", { href, target: "_blank", hidden: true }, "Open the original");
  setTimeout(() => link.isConnected && element("img", { onload: () => (link.hidden = false), src: href }), 300);
  return element("p", {}, link);
}

/** @param {Result} image */
function tablesOf({ values, zones }) {
  /** @type {Map<string, string[][]>} */
  const tables = new Map();
  /** @param {string} title @param {string[]} row */
  const add = (title, row) => tables.get(title)?.push(row) ?? tables.set(title, [row]);
  data.columns.forEach(({ group, name }, column) => {
    if (group !== "Shares" && values[column] !== null) add(group, [name, formatted(values[column], column)]);
  });
  for (const [column, zone, value] of zones)
    add(`${data.columns[column].name}, by zone`, [zone, formatted(value, column)]);
  return [...tables].map(([title, rows]) => factTable(title, rows));
}

/** @param {import("colorseg/viewer.js").Zoom | null} zoom */
function showCurrent(zoom = null) {
  const image = images[grid.current];
  const { name, pixels, hectares, bands, notes, original } = image;
  const tiles = tilesOf(image);
  const about = [
    image.flags.length ? element("p", {}, ...badges(image)) : "",
    ...notes.map((note) => element("p", {}, note)),
    ...sizeNotes(tiles),
    bands.length ? element("p", { className: "note" }, bandsNote(bands)) : "",
  ];
  const facts = [...tablesOf(image), original && linkTo(original)];
  const place = `${decimal(grid.current + 1)} of ${decimal(images.length)}`;
  const names = Object.keys(pixels).length ? data.classes : {};
  lightbox.show({ title: name, place, photo: tiles, labels: tiles, names, pixels, hectares, about, facts }, zoom);
}

/** @param {number} place */
function goTo(place) {
  const before = grid.current;
  grid.goTo(place);
  if (lightbox.isOpen && grid.current !== before) showCurrent();
  address.save();
}

/** After scrolling, the first key only picks a card that is in sight. @param {number} by */
function step(by) {
  goTo(lightbox.isOpen || grid.inSight === grid.current ? grid.current + by : grid.inSight);
}

/** @param {number} place */
function open(place) {
  if (!images.length) return;
  grid.goTo(place);
  address.enter();
  showCurrent();
  address.save();
}

function hide() {
  lightbox.hide();
  grid.goTo(grid.current);
}

function close() {
  hide();
  address.leave();
}

// The address

/** @returns {Fields} */
function readFields() {
  const nameAt = (/** @type {number} */ place) => (place ? (images[place]?.name ?? "") : "");
  return {
    ...Object.fromEntries(fields.map((field) => [field.id, field.value])),
    reverse: `${reverse.checked}`,
    ...viewFields(look, lightbox),
    top: nameAt(Math.floor(grid.top)),
    past: `${Number((grid.top % 1).toFixed(3))}`,
    at: lightbox.isOpen ? "" : nameAt(grid.current),
    open: lightbox.isOpen ? images[grid.current].name : "",
  };
}

/** Columns and images go by name, so an address outlasts a new run. @param {Fields} given */
function applyFields(given) {
  for (const field of fields) field.value = given[field.id];
  for (const select of [sort, show, measure]) select.selectedIndex = Math.max(select.selectedIndex, 0);
  reverse.checked = given.reverse === "true";
  const zoom = applyViewFields(look, given);
  arrange();
  const [top, at, opened] = [given.top, given.at, given.open].map((name) =>
    images.findIndex((each) => each.name === name),
  );
  grid.layOut(size.valueAsNumber);
  grid.reset(images.length, Math.max(at, opened, 0), Math.max(top, 0) + (Number(given.past) || 0));
  opened < 0 ? lightbox.hide() : showCurrent(zoom);
}

// Controls and keys

/** @type {Keys} */
const KEYS = {
  ...look.keys,
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  ArrowUp: () => step(lightbox.isOpen ? -1 : -grid.columns),
  ArrowDown: () => step(lightbox.isOpen ? 1 : grid.columns),
  Home: () => goTo(0),
  End: () => goTo(images.length),
  "?": () => help.showModal(),
};
/** @type {Keys} */
const LIST_KEYS = {
  ...KEYS,
  Enter: () => open(grid.inSight),
  Escape: () => goTo(grid.inSight),
  "/": () => search.select(),
};
const OPEN_KEYS = { ...KEYS, ...lightbox.viewer.keys, Enter: close, Escape: close };
listenToKeys(() => (help.open ? {} : lightbox.isOpen ? OPEN_KEYS : LIST_KEYS));

const filters = byId("filters", HTMLFormElement);
filters.oninput = ({ target }) => {
  if (target === sort && columnOf(sort) >= 0 && !least.value && !most.value) measure.value = sort.value;
  arrange();
  grid.reset(images.length);
  address.save();
};
filters.onsubmit = (event) => {
  event.preventDefault();
  goTo(grid.inSight);
};
size.oninput = () => grid.layOut(size.valueAsNumber);
size.onchange = address.save;
byId("keys", HTMLElement).onclick = () => help.showModal();
byId("options", HTMLElement).onclick = ({ currentTarget }) => {
  const expanded = document.body.classList.toggle("expanded");
  /** @type {HTMLElement} */ (currentTarget).setAttribute("aria-expanded", `${expanded}`);
};
look.addEventListener("change", () => {
  for (const { thumbnail } of grid.cards.values())
    if (thumbnail.tiles[0]) thumbnail.layers = look.layers(thumbnail.tiles[0]);
  address.save();
});
grid.addEventListener("scroll", address.saveSoon);
lightbox.viewer.addEventListener("move", address.saveSoon);
addEventListener("beforeprint", () => {
  const places = [...grid.cards.keys()].map((place) => place + 1);
  const part = `Images ${Math.min(...places)} to ${Math.max(...places)}. Scroll or filter to print others.`;
  byId("printed", HTMLElement).textContent = places.length < images.length ? part : "";
});

/** @param {Result} image */
function lacksData({ pyramid, pixels }) {
  const counts = Object.values(pixels);
  return pyramid && counts.length && counts.reduce((sum, count) => sum + count) < pyramid.width * pyramid.height;
}

const entries = Object.entries(data.classes).map(([label, name]) => ({ label: Number(label), name }));
byId("legend", HTMLElement).replaceWith(
  look.legend(data.images.some(lacksData) ? [...entries, { label: 0, name: "no data" }] : entries),
);
byId("look", HTMLElement).prepend(...look.controls(data.hasTruth).children);
address.restore();
