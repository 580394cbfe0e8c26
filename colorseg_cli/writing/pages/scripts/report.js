// The sweep report's contact sheet: its thumbnails, and a larger view in which settings can be compared.

import { Address, applyViewFields, viewFields } from "colorseg/address.js";
import { byId, clamp, element, embedded, listenToKeys } from "colorseg/dom.js";
import { draw, fitted, prepared } from "colorseg/drawing.js";
import { Lightbox, sizeNotes } from "colorseg/lightbox.js";
import { Look } from "colorseg/look.js";
import { Tiles } from "colorseg/tiles.js";

/** @import {Fields} from "colorseg/address.js" */
/** @import {Keys} from "colorseg/dom.js" */
/** @import {Parts, Pyramid} from "colorseg/tiles.js" */

/**
 * @typedef {object} Picture From `batch/sweep/pictures.py`. An image's first has its photo and truth, the others labels.
 * @property {Pyramid} pyramid
 * @property {Record<string, Parts>} tiles
 * @property {Record<number, number>} [pixels] Of each label or class, if it has any.
 * @property {Record<number, string>} [names] Of the truth's classes.
 */

const THUMBNAIL_SIDE = 440;

const sheet = byId("sheet", HTMLElement);
const help = byId("help", HTMLDialogElement);
/** Each image's name, and the cells that have a picture. A cell's value is "photo", "truth" or a setting's number. */
const rows = [...sheet.children].map((section) => ({
  name: section.querySelector("h3")?.textContent ?? "",
  cells: [...section.querySelectorAll("button")].filter((cell) => !cell.disabled),
}));
let [row, column] = [0, 0]; // of the cell in the larger view

const look = new Look(embedded("palette"));
look.set({ truth: false });
const hasTruth = rows.some(({ cells }) => cells.some((cell) => cell.value === "truth"));
const lightbox = new Lightbox(look, hasTruth, { step, close, help: () => help.showModal() });
const address = new Address(readFields, applyFields, hide);

/** @param {number} image @param {string} place */
function load(image, place) {
  /** @type {Picture} */
  const { pyramid, tiles, pixels, names } = embedded(`picture-${image}-${place}`);
  return { tiles: new Tiles(pyramid, async (name) => tiles[name]), pixels, names };
}

/** What a cell shows over an image's first picture. @param {number} image @param {string} value */
function subjectOf(image, value, first = load(image, "0")) {
  const shown = value === "photo" ? { tiles: first.tiles } : value === "truth" ? first : load(image, value);
  const { tiles, pixels, names = {} } = /** @type {typeof first} */ (shown);
  const map = value === "truth" ? "truth" : "labels";
  return { photo: pixels ? first.tiles : tiles, labels: pixels ? tiles : null, map, pixels: pixels ?? {}, names };
}

/** Make a plain image of every cell, in sight or not, so that all can be printed. */
async function drawThumbnails() {
  const [canvas, plain] = [element("canvas"), new Look(embedded("palette"))];
  plain.set({ truth: false, opacity: 0.5 });
  for (const [image, { cells }] of rows.entries()) {
    const first = load(image, "0");
    for (const cell of cells) {
      const { photo, labels, map } = subjectOf(image, cell.value, first);
      await Promise.all([photo.loadSmallest(), labels?.loadSmallest()]);
      const { width, height } = photo.pyramid;
      const size = [width, height].map((side) => Math.ceil((side * THUMBNAIL_SIDE) / Math.max(width, height)));
      const { context, view } = prepared(canvas, fitted(photo.pyramid, size[0], size[1]), 1);
      draw(context, view, plain.layers(photo, labels, map));
      cell.querySelector("img")?.setAttribute("src", canvas.toDataURL("image/jpeg", 0.85));
    }
    first.tiles.release();
  }
  sheet.removeAttribute("aria-busy");
}

/** @param {import("colorseg/viewer.js").Zoom | null} zoom */
function show(zoom) {
  const { name, cells } = rows[row];
  const subject = subjectOf(row, cells[column].value);
  const captions = [...cells[column].children].slice(1).map((each) => element("p", {}, each.cloneNode(true)));
  const about = [...captions, ...sizeNotes(subject.photo)];
  lightbox.show({ ...subject, title: name, place: `${column + 1} of ${cells.length}`, about, facts: [] }, zoom);
  address.save();
}

/** @param {number} by */
function step(by) {
  column = clamp(column + by, 0, rows[row].cells.length - 1);
  show(lightbox.viewer.zoom);
}

/** @param {number} image @param {string} value Of the cell to go to, if the image has it. */
function goTo(image, value) {
  row = clamp(image, 0, rows.length - 1);
  const found = rows[row].cells.findIndex((cell) => cell.value === value);
  column = Math.max(found, 0);
}

/** @param {number} by */
function stepImage(by) {
  goTo(row + by, rows[row].cells[column].value);
  show(null);
}

function hide() {
  lightbox.hide();
  rows[row].cells[column].focus();
}

function close() {
  hide();
  address.leave();
}

/** @returns {Fields} */
function readFields() {
  const [open, cell] = lightbox.isOpen ? [rows[row].name, rows[row].cells[column].value] : ["", ""];
  return { ...viewFields(look, lightbox), open, cell };
}

/** @param {Fields} given */
function applyFields(given) {
  const [zoom, image] = [applyViewFields(look, given), rows.findIndex(({ name }) => name === given.open)];
  if (image < 0) return lightbox.hide();
  goTo(image, given.cell);
  show(zoom);
}

/** @type {Keys} */
const KEYS = {
  ...look.keys,
  ...lightbox.viewer.keys,
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  ArrowUp: () => stepImage(-1),
  ArrowDown: () => stepImage(1),
  Enter: close,
  Escape: close,
  "?": () => help.showModal(),
};
listenToKeys(() => (lightbox.isOpen && !help.open ? KEYS : {}));

for (const [image, { cells }] of rows.entries()) {
  for (const cell of cells) {
    cell.onclick = () => {
      goTo(image, cell.value);
      address.enter();
      show(null);
    };
  }
}
look.addEventListener("change", address.save);
lightbox.viewer.addEventListener("move", address.saveSoon);
address.restore();
drawThumbnails();
