// The page of `colorseg paint`. The server holds all that matters; this shows it, and sends what the user does.

import { Brush, newStroke } from "colorseg/brush.js";
import { ClassList } from "colorseg/classes.js";
import { byId, clamp, decimal, element, embedded, listenToKeys } from "colorseg/dom.js";
import { rgba, stepFor, valueAt } from "colorseg/drawing.js";
import { ask, Failure, FORBIDDEN, OUTDATED, Outbox, pause } from "colorseg/requests.js";
import { Tiles } from "colorseg/tiles.js";
import { Viewer } from "colorseg/viewer.js";

/** @import {PaintedClass} from "colorseg/classes.js" */
/** @import {Stroke} from "colorseg/requests.js" */
/** @import {Pyramid} from "colorseg/tiles.js" */

/**
 * @typedef {object} State From `Session.state`.
 * @property {number} version
 * @property {PaintedClass[]} classes
 * @property {number[]} paints The classes that have strokes.
 * @property {number[]} painted The images that have strokes.
 * @property {Record<number, number>} revisions Of each image's strokes.
 * @property {{number: number, origin: "quick" | "full" | "run", ids: number[]} | null} model
 * @property {boolean} learning
 * @property {string} problem Why the model is not up to date.
 * @property {{stage: string, progress: number, error: string, result: FitResult | null} | null} full
 * @property {Record<number, number>} kept For each image with a corrected result, how often that was written.
 *
 * @typedef {{learner: string, scores: Record<string, number>, sparse: boolean}} FitResult
 *
 * @typedef {object} Numbers From `Session.numbers`.
 * @property {Record<number, number>} shares
 * @property {{name: string, value: number | null, problem: string}[]} ratios
 * @property {boolean} whole Whether the image is labeled all at once.
 * @property {number} surveyed
 * @property {number} labeled
 *
 * @typedef {object} Open The image on the screen.
 * @property {number} number
 * @property {Record<"photo" | "truth" | "labels" | "unsure", Tiles>} tiles
 * @property {boolean} hasTruth
 * @property {string[]} notes
 * @property {number} since When it first showed a model's labels.
 * @property {string} source What its labels were loaded for.
 * @property {Numbers} numbers
 */

const SEEN_AFTER = 2000; // milliseconds with the labels on the screen
const ALERT_TIME = 7000;
const SIZES_PER_DOUBLING = 4;
const USUAL_SIZE = 10; // of the brush, in the screen's pixels
const RECENT = 8; // so many of the last images are passed over on the way to the most doubtful

/** @type {{key: string, images: string[], first: number, output: string | null, run: string | null}} */
const setup = embedded("setup");
/** @param {string} id */
const part = (id) => byId(id, HTMLElement);
/** @param {string} id */
const control = (id) => byId(id, HTMLButtonElement);
/** @param {string} id */
const field = (id) => byId(id, HTMLInputElement);
const menu = byId("images", HTMLSelectElement);
const [end, help] = ["end", "help"].map((id) => byId(id, HTMLDialogElement));

/** @type {State} */
let state = await ask("state");
/** @type {Open | null} */
let open = null;
let wanted = 0; // the number of the image that is open, or about to be
let [lost, refusal, stopped, keeping] = ["", "", false, false];
let refusalTimer = 0;
/** @type {Set<string>} Images that were looked at since the last stroke. */
const seen = new Set();
/** @type {number[]} */
const visited = [];

const viewer = new Viewer();
const outbox = new Outbox(setup.key, setup.images);
const brush = new Brush(viewer, add, (x, y) => attempt(fill(x, y)));
const classList = new ClassList(part("classes"), {
  choose,
  change: (changed) => attempt(ask(`classes/${changed.id}`, changed)),
  remove: ({ id, name }) => {
    const question = `Remove “${name}” and all its strokes, on every image? This cannot be undone.`;
    if (!state.paints.includes(id) || confirm(question)) attempt(ask(`classes/${id}/remove`, {}));
  },
});

// What the user does.

/** @param {string} why */
function refuse(why) {
  refusal = sentence(why);
  clearTimeout(refusalTimer);
  if (why) refusalTimer = setTimeout(() => refuse(""), ALERT_TIME);
  render();
}

/** @param {Promise<unknown>} request */
function attempt(request) {
  return request.catch((error) => refuse(error.message));
}

/** @param {Stroke} stroke */
function add(stroke) {
  if (!open) return;
  if (!state.classes.length) return refuse("Name a class first.");
  outbox.add({ image: setup.images[open.number], stroke, seen: [...seen] });
  seen.clear();
}

/** @param {number} x @param {number} y */
async function fill(x, y) {
  const [image, paint] = [open, brush.paint];
  if (!image || x < 0 || y < 0 || x >= viewer.image.width || y >= viewer.image.height) return;
  const boxes = await ask(`images/${image.number}/region`, { x, y, step: stepFor(viewer.image, viewer.view) });
  if (image === open) add(newStroke(paint, { boxes }));
}

/** The stroke that undo would take, or that redo would bring back. @param {boolean} undone */
function nextTo(undone) {
  const strokes = open ? outbox.strokes(open.number) : [];
  return undone ? strokes.findLast((each) => !each.undone) : strokes.find((each) => each.undone);
}

/** @param {boolean} undone */
function setUndone(undone) {
  const stroke = nextTo(undone);
  if (open && stroke) outbox.add({ image: setup.images[open.number], id: stroke.id, undone });
}

/** @param {number} id */
function choose(id) {
  brush.paint = id;
  setMode(brush.mode === "eraser" ? "brush" : brush.mode);
}

/** @param {Brush["mode"]} mode */
function setMode(mode) {
  brush.mode = mode;
  render();
}

/** @param {number} level */
function setSize(level) {
  field("size").valueAsNumber = level;
  brush.size = Math.round(2 ** (field("size").valueAsNumber / SIZES_PER_DOUBLING));
  render();
}

/** Go on to the next size that differs. @param {number} direction */
function resize(direction) {
  const [slider, before] = [field("size"), brush.size];
  for (let level = slider.valueAsNumber; brush.size === before && level >= 0 && level <= Number(slider.max); ) {
    setSize((level += direction));
  }
}

/** @param {number} number */
async function go(number) {
  wanted = number = clamp(number, 0, setup.images.length - 1);
  if (open?.number === number) return;
  if (open?.since && Date.now() - open.since > SEEN_AFTER) seen.add(setup.images[open.number]);
  history.replaceState(null, "", `#${number + 1}`);
  visited.push(number);
  open = null;
  brush.cancel();
  viewer.notice.textContent = "";
  part("stage").ariaBusy = "true";
  render();
  const found = await ask(`images/${number}`).catch((error) => error);
  if (wanted !== number || open) return;
  part("stage").ariaBusy = null;
  if (found instanceof Failure) {
    viewer.notice.textContent = `This image cannot be shown: ${found.message}`;
    return;
  }

  /** @type {Pyramid} */
  const pyramid = found.pyramid;
  /** @param {string} kind */
  const tilesOf = (kind) =>
    new Tiles(pyramid, async function load(name, signal) {
      return ask(`images/${number}/${kind}/${name}`, undefined, signal).catch(
        /** @returns {Promise<Record<string, string>>} */
        (error) => (error.status === OUTDATED ? load(name, signal) : Promise.reject(error)),
      );
    });
  const tiles = {
    photo: tilesOf("photo"),
    truth: tilesOf("truth"),
    labels: tilesOf("labels"),
    unsure: tilesOf("unsure"),
  };
  const numbers = { shares: {}, ratios: [], whole: true, surveyed: found.streamed ? 0 : 1, labeled: 1 };
  open = { number, tiles, hasTruth: found.truth, notes: found.notes, since: 0, source: "", numbers };
  const before = viewer.image;
  // A scene that takes long to read opens on its middle, which shows at once.
  viewer.show(pyramid, [], found.streamed ? { x: pyramid.width / 2, y: pyramid.height / 2, scale: 1 } : null);
  if (clamp(pyramid.width / before.width, 0.5, 2) !== pyramid.width / before.width) {
    setSize(Math.round(SIZES_PER_DOUBLING * Math.log2(USUAL_SIZE / viewer.view.scale)));
  }
  follow();
}

async function goToDoubtful() {
  if (control("doubtful").disabled || part("doubtful").ariaBusy === "true") return;
  part("doubtful").ariaBusy = "true";
  const asked = ask(`images/${wanted}/doubtful`, { seen: visited.slice(-Math.min(RECENT, setup.images.length - 1)) });
  await go(await asked.finally(() => (part("doubtful").ariaBusy = null)));
}

async function keep() {
  if (!open || control("keep").disabled) return;
  keeping = true;
  render();
  await attempt(ask(`images/${open.number}/keep`, { model: state.model?.number }));
  keeping = false;
  render();
}

// What the server says.

/** Bring the open image in step with the state. */
async function follow() {
  const image = open;
  render();
  if (!image) return;
  const source = `${state.model?.number} ${state.kept[image.number]}`;
  const { surveyed, labeled } = image.numbers;
  if (surveyed < 1 && !image.tiles.photo.busy) image.tiles.photo.refresh();
  if (source !== image.source || (labeled < 1 && !image.tiles.labels.busy)) {
    image.tiles.labels.refresh();
    image.tiles.unsure.refresh();
  }
  image.source = source;
  image.since ||= state.model ? Date.now() : 0;
  const { version } = state;
  try {
    await outbox.update(image.number, state.revisions[image.number] ?? 0);
    const numbers = await ask(`images/${image.number}/numbers`);
    if (version !== state.version) return;
    if (surveyed < 1 && numbers.surveyed === 1) image.tiles.photo.refresh();
    if (labeled < 1 && numbers.labeled === 1) image.tiles.labels.refresh();
    image.numbers = numbers;
    render();
  } catch {} // the tiles say why
}

/** A hidden tab asks for nothing, since a browser has only a few connections for all of them. */
async function listen() {
  while (!stopped) {
    const hidden = new AbortController();
    document.onvisibilitychange = () => hidden.abort();
    if (document.hidden) await new Promise((resolve) => (document.onvisibilitychange = resolve));
    try {
      const isTraining = state.full && !state.full.result && !state.full.error; // its progress is no news
      if (isTraining) await pause(300);
      const before = lost ? -1 : state.version;
      state = await ask(lost || isTraining ? "state" : `state/${state.version}`, undefined, hidden.signal);
      lost = "";
      if (state.version === before) renderModel();
      else follow();
    } catch (error) {
      if (hidden.signal.aborted) continue;
      const { status, message } = /** @type {Failure} */ (error);
      lost = status === FORBIDDEN ? "colorseg paint has been started again. Open its new address." : message;
      render();
      await pause(1500);
    }
  }
}

// What the page shows.

/** @param {string} text */
function sentence(text) {
  return text && !/^\S*[./]|^colorseg/.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
}

function hint() {
  const { classes, paints, model } = state;
  const missing = classes.find(({ id }) => !paints.includes(id) && !model?.ids.includes(id));
  if (!classes.length) return "Name the things that you want to tell apart, such as background, leaf and lesion.";
  if (classes.length < 2) return "Add another class. Everything in the images needs one, the background too.";
  if (missing && model?.origin !== "run") {
    const first = brush.paint === missing.id ? "Drag" : `Choose “${missing.name}”, and drag`;
    return `${first} a short stroke over some “${missing.name}” in the image. It need not be neat, only inside.`;
  }
  if (!model) return "The model is learning. The very first time, that takes a while longer.";
  if (field("unsure").checked) return "The model is unsure where the image is pink. Strokes help most there.";
  if (setup.run) return "Paint over what is wrong. Then keep it as this image's result, and go on to the next.";
  if (setup.images.length === 1) return "Paint where the colors are wrong. When they look right, press Done.";
  return "Paint where the colors are wrong, and then go to the most doubtful image. When those look right, press Done.";
}

function layers() {
  if (!open) return [];
  const { tiles, hasTruth } = open;
  if (field("bare").checked) return [{ tiles: tiles.photo }];
  const opacity = field("opacity").valueAsNumber;
  const colors = new Uint32Array(256);
  for (const { id, color } of state.classes) colors[id] = rgba(Number.parseInt(color.slice(1), 16));
  const [fill, line] = field("outlines").checked ? [0, 1] : [opacity, Math.min(2 * opacity, 1)];
  const unsure = field("unsure").checked;
  const overlay = unsure
    ? { tiles: tiles.unsure, map: "unsure", colors: colors.map((_, level) => rgba(0xff1fd0, level)), fill: 1 }
    : { tiles: tiles.labels, map: "labels", colors, fill, line };
  const truth = { tiles: tiles.truth, map: "truth", line: 1 };
  return [
    { tiles: tiles.photo, gray: unsure || field("gray").checked },
    ...(state.model ? [overlay] : []),
    ...(hasTruth ? [truth] : []),
  ];
}

function renderModel() {
  const { model, full } = state;
  const result = full?.result;
  const missing = state.learning ? "The first one is on its way." : "There is none until two classes have strokes.";
  let text = model ? `Saved in ${setup.output}.` : missing;
  if (!setup.output) text = "The run's model stays as it is. To learn from strokes, start again with -o.";
  else if (model?.origin === "run") text = "The run's model stays until every class has strokes.";
  else if (model?.origin === "full") text += " It is from the longer training, until the next stroke.";
  if (result) {
    const scores = Object.entries(result.scores).map(([learner, score]) => `${learner} ${score.toFixed(3)}`);
    const meaning = result.sparse ? "How well held-out strokes are told apart (expect a lower IoU)" : "Held-out IoU";
    text = `It chose the ${result.learner}.${scores.length ? ` ${meaning}: ${scores.join(", ")}.` : ""}`;
    text += " If you like its labels less, you can go back.";
  } else if (full) text = full.error ? `Training failed: ${full.error}` : `${sentence(full.stage)}…`;
  part("origin").textContent = text;
  Object.assign(part("progress"), { hidden: !full || Boolean(result || full.error), value: full?.progress ?? 0 });
  Object.assign(part("longer"), { hidden: Boolean(full) || !setup.output, disabled: model?.origin !== "quick" });
  part("accept").hidden = !result;
  part("cancel").hidden = !full && model?.origin !== "full";
  part("cancel").textContent = result || full?.error ? "Discard" : full ? "Cancel" : "Back to the quick model";
}

function renderNumbers() {
  const numbers = open?.numbers;
  classList.show(state.classes, brush.paint, numbers?.shares ?? {}, state.model?.ids ?? []);
  part("ratios").replaceChildren(
    ...(numbers?.ratios ?? []).flatMap(({ name, value, problem }) => [
      element("dt", {}, name),
      element("dd", { title: problem }, value === null ? (problem ? "unknown class" : "–") : decimal(value)),
    ]),
  );
  const notes = [...(open?.notes ?? []).map((note) => `This image ${note}.`)];
  if (numbers && numbers.surveyed < 1) notes.push(`Reading the whole image: ${Math.floor(100 * numbers.surveyed)}%.`);
  else if (numbers && numbers.labeled < 1) {
    notes.push(`Labeling the whole image: ${Math.floor(100 * numbers.labeled)}%. Zoom in to see any part at once.`);
  } else if (numbers && !numbers.whole) notes.push("These shares are estimated from a sample of the pixels.");
  part("partial").textContent = notes.join(" ");
}

function renderStatus() {
  const { unsaved, problem } = outbox;
  const failed = Boolean(unsaved && (problem || lost));
  const calm = unsaved ? "Saving…" : state.learning ? "Learning…" : state.classes.length ? "Saved" : "";
  part("saving").textContent = stopped ? "Stopped" : failed ? "Not saved" : calm;
  part("saving").classList.toggle("failed", failed);
  part("saving").ariaBusy = String(Boolean(unsaved || state.learning) && !failed && !lost);
  const held = `${unsaved} ${unsaved > 1 ? "changes are" : "change is"} not saved. This browser keeps trying.`;
  const outdated = state.problem && `The model is not up to date: ${state.problem}`;
  part("alert").textContent = stopped ? "" : failed ? `${held} ${lost || problem}` : lost || refusal || outdated;
}

function render() {
  const { classes, model, painted, kept } = state;
  if (!classes.some(({ id }) => id === brush.paint)) brush.paint = classes[0]?.id ?? 0;
  brush.colors = new Map(classes.map(({ id, color }) => [id, color]));
  brush.strokes = open && !field("bare").checked ? outbox.strokes(open.number).filter((each) => !each.undone) : [];
  viewer.layers = layers();
  viewer.tool = open && brush;

  for (const option of menu.querySelectorAll("option[label]")) option.removeAttribute("label");
  for (const number of painted) menu.options[number].label = `● ${setup.images[number]}`;
  for (const number of Object.keys(kept).map(Number)) menu.options[number].label = `✓ ${setup.images[number]}`;
  menu.selectedIndex = wanted;
  part("place").textContent = `${decimal(wanted + 1)} of ${decimal(setup.images.length)}`;
  control("previous").disabled = wanted === 0;
  control("next").disabled = wanted === setup.images.length - 1;
  control("doubtful").disabled = !model || setup.images.length < 2;

  for (const mode of ["brush", "fill", "eraser"]) part(mode).setAttribute("aria-pressed", String(mode === brush.mode));
  part("pixels").textContent = `${brush.size} px`;
  control("undo").disabled = !nextTo(true);
  control("redo").disabled = !nextTo(false);
  control("keep").disabled = !open || !model || keeping || state.learning || outbox.unsaved > 0;
  const isKept = open && open.number in kept;
  part("kept").textContent = keeping ? "Writing…" : isKept ? `This is the corrected result in ${setup.run}.` : "";
  part("hint").textContent = hint();
  renderNumbers();
  renderModel();
  renderStatus();
}

function finish() {
  const saved = setup.output ? `The model on the screen is saved in ${setup.output}.` : "Kept results are saved.";
  part("summary").textContent = state.model ? saved : "There is no model yet: that takes strokes of two classes.";
  part("commands").hidden = !state.model;
  end.showModal();
}

async function stop() {
  if (outbox.unsaved) return end.close();
  await ask("stop", {}).catch(() => {}); // it may end before it answers
  stopped = true;
  part("resume").hidden = part("stop").hidden = true;
  part("summary").append(" colorseg paint has stopped, and you can close this tab.");
  end.oncancel = (event) => event.preventDefault();
  render();
}

const actions = {
  previous: () => go(wanted - 1),
  next: () => go(wanted + 1),
  doubtful: () => attempt(goToDoubtful()),
  brush: () => setMode("brush"),
  fill: () => setMode("fill"),
  eraser: () => setMode("eraser"),
  undo: () => setUndone(true),
  redo: () => setUndone(false),
  keep,
  longer: () => attempt(ask("full/start", {})),
  accept: () => attempt(ask("full/end", { keep: true })),
  cancel: () => attempt(ask("full/end", { keep: false })),
  keys: () => help.showModal(),
  done: finish,
  stop,
};
for (const [id, action] of Object.entries(actions)) part(id).onclick = action;
for (const id of ["opacity", "unsure", "outlines", "gray", "bare"]) field(id).oninput = render;
field("size").oninput = () => setSize(field("size").valueAsNumber);
menu.onchange = () => go(menu.selectedIndex);
part("adding").onsubmit = async (event) => {
  event.preventDefault();
  const names = field("name").value.split(",");
  field("name").value = "";
  for (const name of names.filter((each) => each.trim())) await attempt(ask("classes", { name }));
};
viewer.element.addEventListener("pointerdown", () => field("name").blur(), true);
viewer.addEventListener("point", () => {
  const id = open && viewer.pointed && valueAt(open.tiles.labels, "labels", viewer.pointed);
  viewer.readout.textContent = state.classes.find((each) => each.id === id)?.name ?? "";
});
outbox.addEventListener("change", render);
outbox.addEventListener("refused", (event) => refuse(`Not saved: ${/** @type {CustomEvent} */ (event).detail}`));
addEventListener("beforeunload", (event) => outbox.atRisk && event.preventDefault());

listenToKeys(() => {
  if (end.open || help.open) return {};
  const digits = state.classes.slice(0, 9).map(({ id }, index) => [index + 1, () => choose(id)]);
  return {
    ...viewer.keys,
    ...Object.fromEntries(digits),
    ArrowLeft: actions.previous,
    ArrowRight: actions.next,
    d: actions.doubtful,
    b: actions.brush,
    f: actions.fill,
    e: actions.eraser,
    k: () => setup.run && keep(),
    u: () => field("unsure").click(),
    o: () => field("outlines").click(),
    g: () => field("gray").click(),
    h: () => field("bare").click(),
    "[": () => resize(-1),
    "]": () => resize(1),
    "Control+z": actions.undo,
    "Control+Shift+z": actions.redo,
    "Control+y": actions.redo,
    "?": actions.keys,
  };
});

part("stage").append(viewer.element);
part("result").hidden = !setup.run;
for (const name of setup.images) menu.append(new Option(name));
if (!state.classes.length) field("name").focus();
go(Number(location.hash.slice(1)) - 1 >= 0 ? Math.floor(Number(location.hash.slice(1))) - 1 : setup.first);
listen();
