// Load the tiles of a picture, as `pyramid.py` describes them, and only while they are wanted.

/**
 * @typedef {{width: number, height: number, steps: number[], tile: number}} Pyramid
 * @typedef {{step: number, column: number, row: number}} Address
 * @typedef {{width: number, height: number, values: Uint8Array | Uint16Array}} Values
 * @typedef {{photo?: ImageBitmap, maps: Record<string, Values>}} Tile
 * @typedef {Record<string, string>} Parts A tile as it travels: files in base64, by name.
 * @typedef {(name: string, signal: AbortSignal) => Promise<Parts>} Load Gets the tile "step-column-row".
 */

const MOST_AT_ONCE = 6; // a load that has begun may be past stopping, so the rest wait their turn here
const SPARE_TILES = 100; // that a picture keeps once they are out of sight

/** @type {Set<() => Promise<void>>} */
const waiting = new Set();
let running = 0;

/** @param {() => Promise<void>} job @param {AbortSignal} signal */
function enqueue(job, signal) {
  waiting.add(job);
  signal.addEventListener("abort", () => waiting.delete(job));
  advance();
}

function advance() {
  for (const job of waiting) {
    if (running >= MOST_AT_ONCE) return;
    waiting.delete(job);
    running++;
    job().finally(() => {
      running--;
      advance();
    });
  }
}

/** @param {Address} address */
const nameOf = ({ step, column, row }) => `${step}-${column}-${row}`;

/** The tiles of one picture, for one viewer or thumbnail. Sends "change" when there is more to draw. */
export class Tiles extends EventTarget {
  /** Why a tile could not be loaded. */
  problem = "";
  /** @type {Map<string, Tile>} The one that was wanted longest ago comes first. */
  #held = new Map();
  /** @type {Map<string, AbortController>} */
  #loading = new Map();
  /** @type {Set<string>} Those that need no loading, because they are up to date or have failed. */
  #settled = new Set();
  #load;

  /** @param {Pyramid} pyramid @param {Load} load */
  constructor(pyramid, load) {
    super();
    this.pyramid = pyramid;
    this.#load = load;
  }

  get busy() {
    return this.#loading.size > 0;
  }

  /** @param {Address} address */
  get(address) {
    return this.#held.get(nameOf(address));
  }

  /** Load these, in this order, and stop loading any others. @param {Address[]} addresses */
  want(addresses) {
    const wanted = new Set(addresses.map(nameOf));
    for (const [name, loading] of this.#loading) {
      if (!wanted.has(name)) {
        loading.abort();
        this.#loading.delete(name);
      }
    }
    for (const name of wanted) {
      const tile = this.#held.get(name);
      if (tile && this.#held.delete(name)) this.#held.set(name, tile);
      if (!this.#settled.has(name) && !this.#loading.has(name)) this.#start(name);
    }
    for (const name of [...this.#held.keys()].slice(0, -(wanted.size + SPARE_TILES))) this.#drop(name);
  }

  /** The one tile that holds the whole picture. @returns {Address} */
  get smallest() {
    return { step: Math.max(...this.pyramid.steps), column: 0, row: 0 };
  }

  async loadSmallest() {
    this.want([this.smallest]);
    if (this.busy) await new Promise((resolve) => this.addEventListener("change", resolve, { once: true }));
  }

  /** Load what is in sight again. The old tiles show until the new ones are here. */
  refresh() {
    this.#settled.clear();
    this.want([]);
    this.problem = "";
    this.dispatchEvent(new Event("change"));
  }

  /** Stop loading, and free the memory. */
  release() {
    this.want([]);
    for (const name of this.#held.keys()) this.#drop(name);
  }

  /** @param {string} name */
  #drop(name) {
    this.#held.get(name)?.photo?.close();
    this.#held.delete(name);
    this.#settled.delete(name);
  }

  /** @param {string} name */
  #start(name) {
    const loading = new AbortController();
    const { signal } = loading;
    this.#loading.set(name, loading);
    enqueue(async () => {
      try {
        const parts = await this.#load(name, signal);
        signal.throwIfAborted();
        const tile = await decoded(parts);
        signal.throwIfAborted();
        this.#drop(name);
        this.#held.set(name, tile);
      } catch (error) {
        if (signal.aborted) return;
        this.problem = error instanceof Error ? error.message : String(error);
      }
      this.#loading.delete(name);
      this.#settled.add(name);
      this.dispatchEvent(new Event("change"));
    }, signal);
  }
}

/**
 * Load tiles that `tile_script` wrote.
 * @param {string} prefix Of their paths.
 * @param {string} missing What to say if one is not there.
 * @returns {Load}
 */
export function fromScripts(prefix, missing) {
  return (name) =>
    new Promise((resolve, reject) => {
      /** @type {HTMLScriptElement & {tile?: Parts}} */
      const script = document.createElement("script");
      script.src = `${prefix}${name}.js`;
      script.onload = script.onerror = () => {
        script.remove();
        script.tile ? resolve(script.tile) : reject(new Error(missing));
        script.tile = undefined;
      };
      document.head.append(script);
    });
}

/** @param {Parts} parts @returns {Promise<Tile>} */
async function decoded({ photo, ...maps }) {
  const [bitmap, entries] = await Promise.all([
    photo ? createImageBitmap(new Blob([bytesOf(photo)])).catch(() => undefined) : undefined,
    Promise.all(Object.entries(maps).map(async ([name, png]) => [name, await valuesOf(bytesOf(png))])),
  ]);
  return { photo: bitmap, maps: Object.fromEntries(entries) };
}

/** @param {string} base64 */
function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

/** Read a gray PNG whose rows are not filtered. @param {Uint8Array<ArrayBuffer>} png @returns {Promise<Values>} */
async function valuesOf(png) {
  const IDAT = 0x49444154;
  const file = new DataView(png.buffer);
  const [width, height, deep] = [file.getUint32(16), file.getUint32(20), png[24] === 16];
  const stream = new ReadableStream({
    start(chunks) {
      for (let at = 8; at < png.length; at += 12 + file.getUint32(at)) {
        if (file.getUint32(at + 4) === IDAT) chunks.enqueue(png.subarray(at + 8, at + 8 + file.getUint32(at)));
      }
      chunks.close();
    },
  });
  const lines = new Uint8Array(
    await new Response(stream.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer(),
  );
  const values = new (deep ? Uint16Array : Uint8Array)(width * height);
  for (let y = 0, length = lines.length / height; y < height; y++) {
    const line = lines.subarray(y * length + 1, (y + 1) * length);
    if (!deep) values.set(line, y * width);
    else for (let x = 0; x < width; x++) values[y * width + x] = (line[2 * x] << 8) | line[2 * x + 1];
  }
  return { width, height, values };
}
