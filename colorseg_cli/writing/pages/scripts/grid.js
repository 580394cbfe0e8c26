// A grid of cards. Only those in sight exist, so their number does not matter.

import { clamp } from "colorseg/dom.js";

/** @import {Thumbnail} from "colorseg/viewer.js" */
/** @typedef {{element: HTMLElement, thumbnail: Thumbnail}} Card */

const [PADDING, CAPTIONS] = [10, 40]; // around a card's picture, and below it; as in review.css
const WHOLE_UP_TO = 100; // so short a list has all its cards, which can then be printed
const RUSH = 40; // milliseconds for which a scroll that leaves no card in sight must rest, before pictures are loaded

/** Sends "scroll" when the user has scrolled. */
export class Grid extends EventTarget {
  /** @type {Map<number, Card>} By place. */
  cards = new Map();
  count = 0;
  current = 0;
  columns = 1;
  /** The place of the card at the top left, plus the share of it that is scrolled out. Resizing keeps it there. */
  top = 0;
  #size = 280;
  #width = 1;
  #height = 1;
  #scrolledTo = 0;
  #rushing = 0;
  #scroller;
  #sheet;
  #aspect;
  #cardFor;

  /** @param {HTMLElement} sheet In an element that scrolls. @param {number} aspect @param {(place: number) => Card} cardFor */
  constructor(sheet, aspect, cardFor) {
    super();
    this.#scroller = /** @type {HTMLElement} */ (sheet.parentElement);
    this.#sheet = sheet;
    this.#aspect = clamp(aspect, 0.6, 2.5);
    this.#cardFor = cardFor;
    this.#scroller.onscroll = () => {
      if (this.#noteScrolling()) this.dispatchEvent(new Event("scroll"));
      this.#fill();
    };
    new ResizeObserver(() => this.layOut()).observe(this.#scroller);
  }

  /** Start again with another list. @param {number} count */
  reset(count, current = 0, top = 0) {
    for (const place of this.cards.keys()) this.#remove(place);
    [this.count, this.current, this.top] = [count, current, top];
    this.layOut();
  }

  /** @param {number} size The width that cards should have. */
  layOut(size = this.#size) {
    if (matchMedia("print").matches) return;
    this.#size = size;
    this.columns = Math.max(Math.round(this.#sheet.clientWidth / size), 1);
    this.#width = Math.floor(this.#sheet.clientWidth / this.columns);
    this.#height = Math.floor((this.#width - PADDING) / this.#aspect) + PADDING + CAPTIONS;
    this.#sheet.style.height = `${Math.ceil(this.count / this.columns) * this.#height}px`;
    this.#scroller.scrollTop = (Math.floor(this.top / this.columns) + (this.top % 1)) * this.#height;
    this.#scrolledTo = this.#scroller.scrollTop;
    this.#fill();
  }

  /** The current card or, once that is scrolled out of sight, the first one that is mostly in sight. */
  get inSight() {
    const { scrollTop, clientHeight } = this.#scroller;
    const top = Math.floor(this.current / this.columns) * this.#height;
    if (top + this.#height > scrollTop && top < scrollTop + clientHeight) return this.current;
    return Math.min(Math.round(scrollTop / this.#height) * this.columns, this.count - 1);
  }

  /** Make a card the current one, and scroll no further than it takes to show it. @param {number} place */
  goTo(place) {
    this.current = clamp(place, 0, this.count - 1);
    const { scrollTop, clientHeight } = this.#scroller;
    const top = Math.floor(this.current / this.columns) * this.#height;
    this.#scroller.scrollTop = Math.min(Math.max(scrollTop, top + this.#height + PADDING - clientHeight), top);
    this.#noteScrolling();
    this.#fill();
    this.cards.get(this.current)?.element.focus({ preventScroll: true });
  }

  #noteScrolling() {
    const { scrollTop } = this.#scroller;
    if (scrollTop === this.#scrolledTo || matchMedia("print").matches) return false;
    this.#scrolledTo = scrollTop;
    this.top = Math.floor(scrollTop / this.#height) * this.columns + ((scrollTop / this.#height) % 1);
    return true;
  }

  #fill() {
    const { columns, cards, count } = this;
    const { scrollTop, clientHeight } = this.#scroller;
    const [width, height, spare] = [this.#width, this.#height, count > WHOLE_UP_TO ? columns : count];
    const first = Math.floor(scrollTop / height) * columns;
    const start = Math.max(first - spare, 0);
    const end = Math.min(Math.ceil((scrollTop + clientHeight) / height) * columns + spare, count);
    const hadCards = cards.size > 0;
    for (const place of cards.keys()) if (place < start || place >= end) this.#remove(place);
    clearTimeout(this.#rushing);
    this.#rushing = hadCards && !cards.size ? setTimeout(() => this.#fill(), RUSH) : 0;
    const tabStop = this.inSight;
    for (let index = 0; index < end - start; index++) {
      const place = start + ((first - start + index) % (end - start)); // those in sight are loaded first
      const { element, thumbnail } = cards.get(place) ?? this.#add(place);
      const [left, top] = [(place % columns) * width, Math.floor(place / columns) * height];
      element.style.cssText = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
      element.classList.toggle("current", place === this.current);
      element.tabIndex = place === tabStop ? 0 : -1;
      if (!this.#rushing) thumbnail.resize(width - PADDING, height - PADDING - CAPTIONS);
    }
  }

  /** @param {number} place */
  #add(place) {
    const card = this.#cardFor(place);
    const next = Math.min(...[...this.cards.keys()].filter((other) => other > place));
    this.#sheet.insertBefore(card.element, this.cards.get(next)?.element ?? null);
    this.cards.set(place, card);
    return card;
  }

  /** @param {number} place */
  #remove(place) {
    const { element, thumbnail } = /** @type {Card} */ (this.cards.get(place));
    thumbnail.layers = [];
    element.remove();
    this.cards.delete(place);
  }
}
