// Talk to `colorseg paint`, and hold on to each change to the strokes until it is on disk there.

/**
 * @typedef {{id: string, paint: number, size: number, points: number[], boxes: number[], undone: boolean}} Stroke
 * @typedef {{revision: number, strokes: Stroke[]}} Sheet One image's strokes, the oldest first.
 * @typedef {{image: string} & ({stroke: Stroke, seen: string[]} | {id: string, undone: boolean})} Change
 */

const RETRY = 1500; // milliseconds
const AT_FAULT = [400, 404, 413, 422]; // statuses after which the same request would fail again
export const FORBIDDEN = 403;
export const OUTDATED = 410;

/** A request that failed. Its status is 0 if there was no answer. */
export class Failure extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** GET or, with a `body`, POST. @param {string} path @param {object} [body] @param {AbortSignal} [signal] */
export async function ask(path, body, signal) {
  try {
    const sent = body && { method: "POST", body: JSON.stringify(body) };
    const reply = await fetch(path + location.search, { ...sent, signal });
    if (reply.ok) return await reply.json();
    throw new Failure(reply.status, await reply.text());
  } catch (error) {
    throw error instanceof Failure ? error : new Failure(0, "colorseg paint does not answer. Is it still running?");
  }
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Sends changes in order, again and again if need be. Until one is saved it is in the browser's storage too, where
 * the next page finds it. Images go by name there, since their numbers may be others by then.
 * Sends "change", and "refused" with the reason if a change can never be saved.
 */
export class Outbox extends EventTarget {
  /** Why the first change is not saved yet. */
  problem = "";
  /** @type {Map<string, Change>} By their keys in the storage. */
  #waiting = new Map();
  /** @type {Map<number, Sheet>} As they are on disk. */
  #sheets = new Map();
  #prefix;
  /** @type {Map<string, number>} */
  #numbers;
  #count = 0;
  #sending = false;
  #isStored = true;

  /** @param {string} key Of the strokes folder. @param {string[]} images */
  constructor(key, images) {
    super();
    this.#prefix = `colorseg-${key}-`;
    this.#numbers = new Map(images.map((name, number) => [name, number]));
    for (const [key, text] of (stored((storage) => Object.entries(storage)) ?? []).sort()) {
      const change = key.startsWith(this.#prefix) && JSON.parse(text);
      if (change && this.#numbers.has(change.image)) this.#waiting.set(key, change);
    }
    this.#send();
  }

  get unsaved() {
    return this.#waiting.size;
  }

  /** Whether leaving the page would lose a change. */
  get atRisk() {
    return this.unsaved > 0 && !this.#isStored;
  }

  /** @param {Change} change */
  add(change) {
    const key = `${this.#prefix}${Date.now()}-${String(this.#count++).padStart(9, "0")}`;
    this.#waiting.set(key, change);
    stored((storage) => storage.setItem(key, JSON.stringify(change)));
    this.#isStored &&= Boolean(stored((storage) => storage.getItem(key)));
    this.dispatchEvent(new Event("change"));
    this.#send();
  }

  /** An image's strokes as they will be once all is saved. @param {number} number */
  strokes(number) {
    let strokes = this.#sheets.get(number)?.strokes ?? [];
    for (const change of this.#waiting.values()) {
      if (this.#numbers.get(change.image) !== number) continue;
      if ("id" in change) {
        strokes = strokes.map((each) => (each.id === change.id ? { ...each, undone: change.undone } : each));
      } else if (!strokes.some((each) => each.id === change.stroke.id)) {
        strokes = [...strokes.filter((each) => !each.undone), change.stroke];
      }
    }
    return strokes;
  }

  /** Load an image's strokes, unless they are at this revision. @param {number} number @param {number} revision */
  async update(number, revision) {
    const known = this.#sheets.get(number);
    if ((known?.revision ?? 0) === revision) return;
    const sheet = await ask(`images/${number}/strokes`);
    if (known !== this.#sheets.get(number)) return; // saving has brought a newer one
    this.#sheets.set(number, sheet);
    this.dispatchEvent(new Event("change"));
  }

  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    for (const [key, change] of this.#waiting) {
      while (!(await this.#saved(change))) {
        this.dispatchEvent(new Event("change"));
        await pause(RETRY);
      }
      this.problem = "";
      this.#waiting.delete(key);
      stored((storage) => storage.removeItem(key));
      this.dispatchEvent(new Event("change"));
    }
    this.#sending = false;
  }

  /** Returns whether the change is settled. @param {Change} change */
  async #saved(change) {
    const number = this.#numbers.get(change.image) ?? 0;
    const seen = "seen" in change ? change.seen.map((name) => this.#numbers.get(name)) : [];
    try {
      this.#sheets.set(number, await ask(`images/${number}/strokes`, { ...change, seen }));
    } catch (error) {
      const { status, message } = /** @type {Failure} */ (error);
      this.problem = message;
      if (!AT_FAULT.includes(status)) return false;
      this.dispatchEvent(new CustomEvent("refused", { detail: message }));
    }
    return true;
  }
}

/** A browser may have no storage, or no room in it. @template Result @param {(storage: Storage) => Result} use */
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}
