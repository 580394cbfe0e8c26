// Sorting, filters, the legend and the keys. A reload keeps the values of the controls.

const toggles = [...byId("legend").querySelectorAll("input")];
const fields = [...document.querySelectorAll("header select, header input[id]")];
const stateOf = field => field.type === "checkbox" ? "checked" : "value";

function passes(image) {
  const flag = byId("show").value, index = byId("measure").value;
  const scale = data.columns[index]?.percent ? 100 : 1, value = image.values[index] ?? NaN;
  const least = byId("least").valueAsNumber / scale, most = byId("most").valueAsNumber / scale;
  return (!flag || image.flags.includes(flag))
    && (Number.isNaN(least) || value >= least)
    && (Number.isNaN(most) || value <= most)
    && image.name.toLowerCase().includes(byId("search").value.toLowerCase());
}

/** The data comes with the doubtful first. A column starts at its worst end, and missing values come last. */
function sorted(images) {
  const key = byId("sort").value, turn = byId("reverse").checked ? -1 : 1;
  if (key === "doubt") return turn > 0 ? images : images.reverse();
  const {compare} = new Intl.Collator(undefined, {numeric: true});
  if (key === "name") return images.sort((a, b) => turn * compare(a.name, b.name));
  const sign = data.columns[key].lowest_first ? turn : -turn;
  const rank = image => image.values[key] === null ? Number.MAX_VALUE : sign * image.values[key];
  return images.sort((a, b) => rank(a) - rank(b));
}

function arrange() {
  const filtered = byId("least").value || byId("most").value ? byId("measure").value : "none";
  const asked = [byId("sort").value, filtered].map(Number).filter(Number.isInteger);
  view.captioned = [...new Set([...asked, ...data.captioned])];
  view.images = sorted(data.images.filter(passes));
  view.place = 0;
  const [shown, all] = [view.images.length, data.images.length];
  byId("count").textContent = `${shown < all ? `${shown} of ` : ""}${all} ${all === 1 ? "image" : "images"}`;
  byId("unit").textContent = data.columns[byId("measure").value]?.percent ? "%" : "";
  restartGrid();
  if (!viewer.hidden) showCurrent();
}

function setLayers() {
  const gain = byId("outlines").checked ? 2 : 1;  // thin lines need more
  document.body.style.setProperty("--opacity", gain * byId("opacity").value);
  document.body.style.setProperty("--truth", byId("truth").checked ? "block" : "none");
  document.body.classList.toggle("gray", byId("gray").checked);
  document.body.classList.remove("bare");
}

function setClasses() {
  showClasses(new Set(toggles.filter(box => !box.checked).map(box => +box.value)), byId("outlines").checked);
  setLayers();
}

function remember() {
  const state = Object.fromEntries(fields.map(field => [field.id, field[stateOf(field)]]));
  state.hidden = toggles.filter(box => !box.checked).map(box => box.value);
  history.replaceState({columns: data.columns, state}, "");
}

function recall() {
  const {columns, state} = history.state ?? {};
  if (JSON.stringify(columns) !== JSON.stringify(data.columns)) return;
  for (const field of fields) field[stateOf(field)] = state[field.id];
  for (const box of toggles) box.checked = !state.hidden.includes(box.value);
}

function nudgeOpacity(steps) {
  byId("opacity").stepUp(steps);
  setLayers();
  remember();
}

const rowStep = () => viewer.hidden ? grid.columns : 1;
const KEYS = {
  ArrowLeft: () => goTo(view.place - 1),
  ArrowRight: () => goTo(view.place + 1),
  ArrowUp: () => goTo(view.place - rowStep()),
  ArrowDown: () => goTo(view.place + rowStep()),
  Home: () => goTo(0),
  End: () => goTo(Infinity),
  Enter: () => viewer.hidden ? openViewer(view.place) : closeViewer(),
  Escape: closeViewer,
  "+": () => zoomBy(2),
  "=": () => zoomBy(2),
  "-": () => zoomBy(1 / 2),
  "0": () => zoomBy(0),
  "h": () => document.body.classList.toggle("bare"),
  "o": () => byId("outlines").click(),
  "t": () => byId("truth").click(),
  "g": () => byId("gray").click(),
  "[": () => nudgeOpacity(-2),
  "]": () => nudgeOpacity(2),
  "/": () => byId("search").focus(),
  ...Object.fromEntries(toggles.slice(0, 9).map((box, index) => [index + 1, () => box.click()])),
};

/** Whether the focused control has its own use for a key. */
function isTaken({target, key}) {
  if (key === "Escape") return false;
  if (key === "Enter") return target.matches("a, summary, nav button");
  return target.matches("select, [type=search], [type=number]") || (target.matches("[type=range]") && key.length > 1);
}

document.onkeydown = event => {
  const shortcut = event.metaKey || (event.ctrlKey !== event.altKey && !"[]".includes(event.key));
  if (shortcut || !Object.hasOwn(KEYS, event.key) || isTaken(event)) return;
  event.preventDefault();
  KEYS[event.key]();
};

document.querySelector("header").oninput = ({target}) => {
  const unfiltered = !byId("least").value && !byId("most").value;
  if (target.id === "sort" && unfiltered && data.columns[target.value]) byId("measure").value = target.value;
  const redraw = {opacity: setLayers, truth: setLayers, gray: setLayers, outlines: setClasses, size: layOutGrid}[target.id] ?? arrange;
  (toggles.includes(target) ? setClasses : redraw)();
};
document.querySelector("header").onchange = remember;

recall();
setClasses();
arrange();
