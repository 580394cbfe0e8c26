// The cards. Only those in sight exist, so the number of images does not matter.

const CARD_PADDING = 10, CAPTIONS_HEIGHT = 38;  // as in style.css
const scroller = byId("scroller");
const grid = {columns: 1, width: 0, height: 0, cards: new Map()};  // the size is a card's; the cards go by place

function cardFor(image, place) {
  const frame = element("div", {className: "frame"});
  layersOf(image, image.small).then(layers => frame.append(layers));
  const values = view.captioned
    .filter(index => image.values[index] !== null)
    .map(index => `${data.columns[index].name} ${formatted(image.values[index], data.columns[index])}`);
  return element(
    "button",
    {className: "card", title: [image.name, ...image.notes].join("\n"), onclick: () => openViewer(place)},
    frame,
    element("span", {}, `${place + 1}. `, ...badges(image), element("b", {className: "name"}, image.name)),
    element("span", {className: "values"}, values.join(" · ")),
  );
}

function layOutGrid() {
  const room = byId("grid").clientWidth;
  grid.columns = Math.max(1, Math.floor(room / byId("size").value));
  grid.width = Math.floor(room / grid.columns);
  grid.height = Math.round((grid.width - CARD_PADDING) / clamp(data.aspect, 0.6, 2.5)) + CARD_PADDING + CAPTIONS_HEIGHT;
  byId("grid").style.height = `${Math.ceil(view.images.length / grid.columns) * grid.height}px`;
  fillGrid();
}

function fillGrid() {
  const {columns, width, height, cards} = grid;
  const first = Math.max(Math.floor(scroller.scrollTop / height) - 1, 0) * columns;
  const last = Math.min(Math.ceil((scroller.scrollTop + scroller.clientHeight) / height + 1) * columns, view.images.length);
  for (const [place, card] of cards) {
    if (place < first || place >= last) { card.remove(); cards.delete(place); }
  }
  for (let place = last - 1; place >= first; place--) {
    if (!cards.has(place)) {
      cards.set(place, byId("grid").insertBefore(cardFor(view.images[place], place), cards.get(place + 1) ?? null));
    }
    const card = cards.get(place), [left, top] = [place % columns * width, Math.floor(place / columns) * height];
    card.style.cssText = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
    card.classList.toggle("current", place === view.place);
    card.tabIndex = place === view.place ? 0 : -1;
  }
}

function restartGrid() {
  grid.cards.clear();
  byId("grid").replaceChildren();
  scroller.scrollTop = 0;
  layOutGrid();
}

function scrollToCurrent() {
  const top = Math.floor(view.place / grid.columns) * grid.height;
  scroller.scrollTop = clamp(scroller.scrollTop, top + grid.height + 12 - scroller.clientHeight, top);
  fillGrid();
  grid.cards.get(view.place)?.focus({preventScroll: true});
}

scroller.onscroll = fillGrid;
new ResizeObserver(layOutGrid).observe(scroller);
