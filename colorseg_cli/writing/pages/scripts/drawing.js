// Draw layers of tiles onto a canvas.
//
// Maps are sampled at the canvas's own pixels and only then colored, so an outline is as thin at any zoom.

/** @import {Address, Pyramid, Tile, Tiles} from "colorseg/tiles.js" */

/**
 * @typedef {object} View The image's point (x, y) lies at (left + scale · x, top + scale · y) in a box of this size.
 * @property {number} width
 * @property {number} height
 * @property {number} left
 * @property {number} top
 * @property {number} scale
 *
 * @typedef {object} Layer
 * @property {Tiles} tiles
 * @property {string} [map] The part of the tiles to draw. Without one, it is their photo.
 * @property {boolean} [gray] For a photo.
 * @property {Uint32Array} [colors] Each value's `rgba`, or 0 to hide it. Without them, outlines are black and white.
 * @property {number} [fill] The opacity of a map's areas.
 * @property {number} [line] That of its outlines.
 */

const NOTHING = -1; // outside the image, or not loaded yet

/** Pack a color for `Layer.colors`. @param {number} rgb As 0xRRGGBB. */
export const rgba = (rgb, alpha = 255) => ((alpha << 24) | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16)) >>> 0;

/** The whole image, in the middle of a box. @param {Pyramid} image @param {number} width @param {number} height */
export function fitted(image, width, height) {
  const scale = Math.min(width / image.width, height / image.height);
  return { width, height, scale, left: (width - scale * image.width) / 2, top: (height - scale * image.height) / 2 };
}

/**
 * Clear a canvas, give it the screen's resolution, and return its context with the view in its pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 */
export function prepared(canvas, { width, height, left, top, scale }, density = Math.min(devicePixelRatio, 2)) {
  [width, height, left, top] = [width, height, left, top].map((length) => Math.round(length * density));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.reset();
  return { context, view: { width, height, left, top, scale: scale * density } };
}

/** The coarsest step that leaves no pixel of a tile larger than one of the view. @param {Pyramid} pyramid @param {View} view */
export const stepFor = ({ steps }, { scale }) => steps.findLast((step) => step * scale <= 1) ?? steps[0];

/** The tiles of one step that are in sight. @param {Pyramid} pyramid @param {View} view @param {number} step */
export function inSight(pyramid, view, step) {
  const side = step * pyramid.tile;
  /** @param {number} start @param {number} room @param {number} length */
  const along = (start, room, length) => {
    const first = Math.max(Math.floor(-start / view.scale / side), 0);
    const end = Math.ceil(Math.min((room - start) / view.scale, length) / side);
    return Array.from({ length: end - first }, (_, index) => first + index);
  };
  const columns = along(view.left, view.width, pyramid.width);
  return along(view.top, view.height, pyramid.height).flatMap((row) =>
    columns.map((column) => ({ step, column, row })),
  );
}

/** Draw the layers as far as they are loaded. @param {CanvasRenderingContext2D} context @param {View} view @param {Layer[]} layers */
export function draw(context, view, layers) {
  if (!view.width || !view.height) return;
  for (const layer of layers) {
    context.save();
    if (!layer.map) drawPhoto(context, view, layer);
    else if (layer.fill || layer.line) drawMap(context, view, layer, layer.map);
    context.restore();
  }
}

/**
 * The value that a map shows at a point of the image, if it is loaded.
 * @param {Tiles} tiles @param {string} map @param {{x: number, y: number}} point
 */
export function valueAt(tiles, map, point) {
  const { steps, tile } = tiles.pyramid;
  for (const step of steps) {
    const [x, y] = [Math.floor(point.x / step), Math.floor(point.y / step)];
    const found = tiles.get({ step, column: Math.floor(x / tile), row: Math.floor(y / tile) })?.maps[map];
    if (found) return found.values[(y % tile) * found.width + (x % tile)];
  }
  return undefined;
}

/**
 * The loaded tiles to draw, in order: where one is missing, coarser ones lie beneath.
 * @param {Tiles} tiles @param {View} view
 */
function loaded(tiles, view) {
  const { pyramid } = tiles;
  /** @type {[Address, Tile][]} */
  const found = [];
  for (const step of pyramid.steps.filter((each) => each >= stepFor(pyramid, view))) {
    let complete = true;
    for (const address of inSight(pyramid, view, step)) {
      const tile = tiles.get(address);
      if (tile) found.unshift([address, tile]);
      else complete = false;
    }
    if (complete) break;
  }
  return found;
}

/**
 * Where a tile starts in the view, and the view's pixels whose centers it covers.
 * @param {Pyramid} pyramid @param {View} view @param {Address} address
 */
function placeOf(pyramid, view, { step, column, row }) {
  const side = step * pyramid.tile;
  /** @param {number} start @param {number} index @param {number} length @param {number} room */
  const along = (start, index, length, room) => {
    const [origin, end] = [index * side, Math.min((index + 1) * side, length)].map((at) => start + at * view.scale);
    return { origin, from: Math.max(Math.ceil(origin - 0.5), 0), to: Math.min(Math.ceil(end - 0.5), room) };
  };
  return [along(view.left, column, pyramid.width, view.width), along(view.top, row, pyramid.height, view.height)];
}

/** @param {CanvasRenderingContext2D} context @param {View} view @param {Layer} layer */
function drawPhoto(context, view, { tiles, gray }) {
  context.imageSmoothingQuality = "medium";
  for (const [address, { photo }] of loaded(tiles, view)) {
    if (!photo) continue;
    const [x, y] = placeOf(tiles.pyramid, view, address);
    const size = address.step * view.scale;
    const [width, height] = [x.to - x.from, y.to - y.from];
    const [left, top] = [(x.from - x.origin) / size, (y.from - y.origin) / size];
    context.imageSmoothingEnabled = size < 3 || address.step > tiles.pyramid.steps[0];
    context.globalCompositeOperation = "source-over";
    context.drawImage(photo, left, top, width / size, height / size, x.from, y.from, width, height);
    context.globalCompositeOperation = "saturation";
    if (gray) context.fillRect(x.from, y.from, width, height);
  }
}

// Room that all maps share, since each frame would otherwise set aside megabytes.
const scratch = { canvas: document.createElement("canvas"), values: new Int32Array(), picture: new ImageData(1, 1) };

/** @param {CanvasRenderingContext2D} context @param {View} view @param {Layer} layer @param {string} map */
function drawMap(context, view, { tiles, colors, fill = 0, line = 0 }, map) {
  const { width, height } = view;
  if (scratch.picture.width !== width || scratch.picture.height !== height) {
    Object.assign(scratch, { values: new Int32Array(width * height), picture: new ImageData(width, height) });
    Object.assign(scratch.canvas, { width, height });
  }
  const { canvas, values, picture } = scratch;
  const pixels = new Uint32Array(picture.data.buffer);
  if (!sample(values.fill(NOTHING), view, tiles, map)) return;
  /** @param {number} opacity */
  const show = (opacity) => {
    canvas.getContext("2d")?.putImageData(picture, 0, 0);
    context.globalAlpha = opacity;
    context.drawImage(canvas, 0, 0);
  };
  if (fill && colors) {
    for (let at = 0; at < values.length; at++) pixels[at] = values[at] === NOTHING ? 0 : colors[values[at]];
    show(fill);
  }
  if (line) {
    outline(pixels.fill(0), values, width, colors, Boolean(colors) && view.scale < 1);
    show(line);
  }
}

/**
 * Give each pixel of the view the value at its center. Returns whether there was any.
 * @param {Int32Array} sampled @param {View} view @param {Tiles} tiles @param {string} map
 */
function sample(sampled, view, tiles, map) {
  const found = loaded(tiles, view).filter(([, tile]) => tile.maps[map]);
  for (const [address, tile] of found) {
    const { width, height, values } = tile.maps[map];
    const [x, y] = placeOf(tiles.pyramid, view, address);
    const size = address.step * view.scale;
    const columns = new Int32Array(Math.max(x.to - x.from, 0)).map((_, index) =>
      Math.min((x.from + index + 0.5 - x.origin) / size, width - 1),
    );
    for (let row = y.from; row < y.to; row++) {
      const source = Math.min(Math.floor((row + 0.5 - y.origin) / size), height - 1) * width;
      const target = row * view.width + x.from;
      for (let index = 0; index < columns.length; index++) sampled[target + index] = values[source + columns[index]];
    }
  }
  return found.length > 0;
}

/**
 * Color the pixels on both sides of each edge. A `thin` line has only the side of the higher value, if that shows.
 * @param {Uint32Array} pixels @param {Int32Array} values @param {number} width
 * @param {Uint32Array | undefined} colors @param {boolean} thin
 */
function outline(pixels, values, width, colors, thin) {
  const [white, shade] = [rgba(0xffffff), rgba(0, 170)];
  /** @param {number} one @param {number} other */
  const mark = (one, other) => {
    const low = values[one] < values[other] ? one : other;
    const high = one + other - low;
    if (values[low] === NOTHING) return;
    pixels[high] = colors ? colors[values[high]] : white;
    if (!thin || !pixels[high]) pixels[low] ||= colors ? colors[values[low]] : shade;
  };
  for (let start = 0; start < values.length; start += width) {
    for (let at = start + 1; at < start + width; at++) if (values[at] !== values[at - 1]) mark(at, at - 1);
  }
  for (let at = width; at < values.length; at++) if (values[at] !== values[at - width]) mark(at, at - width);
}
