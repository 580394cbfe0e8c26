// The larger view of the current image, with all that is known about it.

const MOST_ZOOM = 32;
const viewer = byId("viewer"), stage = byId("stage"), zoomed = byId("zoomed");
const zoom = {scale: 1, x: 0, y: 0};

function openViewer(place) {
  viewer.hidden = false;
  scroller.inert = true;
  viewer.focus();
  goTo(place);
}

function closeViewer() {
  viewer.hidden = true;
  scroller.inert = false;
  zoomed.replaceChildren();
  scrollToCurrent();
}

function goTo(place) {
  view.place = clamp(place, 0, view.images.length - 1);
  scrollToCurrent();
  if (!viewer.hidden) showCurrent();
}

async function showCurrent() {
  const image = view.images[view.place];
  if (!image) return closeViewer();
  byId("place").textContent = `${view.place + 1} of ${view.images.length}`;
  byId("facts").replaceChildren(...factsOf(image));
  byId("pointed").textContent = "";
  zoomed.replaceChildren();
  zoomBy(0);
  const layers = await layersOf(image, image.large);
  if (image !== view.images[view.place]) return;
  zoomed.replaceChildren(layers);
  zoomBy(1);  // which now knows how large its pixels are
}

function factsOf(image) {
  const tables = new Map();
  const addRow = (group, name, text, color) => {
    if (!tables.has(group)) {
      tables.set(group, element("table", {}, element("tr", {}, element("th", {className: "text", colSpan: 2}, group))));
    }
    const chip = color ? element("i", {style: `background: ${color}`}) : "";
    tables.get(group).append(element("tr", {}, element("td", {className: "text"}, chip, name), element("td", {}, text)));
  };
  data.columns.forEach((column, index) => {
    if (image.values[index] !== null) addRow(column.group, column.name, formatted(image.values[index], column), column.color);
  });
  for (const [index, zone, value] of image.zones) {
    addRow(`${data.columns[index].name}, by zone`, zone, formatted(value, data.columns[index]));
  }
  const original = image.original ? element("a", {href: image.original, target: "_blank"}, "original") : "";
  return [
    element("h2", {}, image.name),
    element("p", {className: "note"}, ...badges(image), image.size ? `${image.size.join(" × ")} pixels ` : "", original),
    ...image.notes.map(note => element("p", {}, note)),
    ...tables.values(),
  ];
}

/** Zoom about a point of the stage. A factor of 0 fits the image to it. */
function zoomBy(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
  const scale = clamp(zoom.scale * factor, 1, MOST_ZOOM), growth = scale / zoom.scale;
  zoom.scale = scale;
  panTo(x - (x - zoom.x) * growth, y - (y - zoom.y) * growth);
}

function panTo(x, y) {
  zoom.x = clamp(x, stage.clientWidth * (1 - zoom.scale), 0);
  zoom.y = clamp(y, stage.clientHeight * (1 - zoom.scale), 0);
  zoomed.style.transform = `translate(${zoom.x}px, ${zoom.y}px) scale(${zoom.scale})`;
  const canvas = zoomed.querySelector("canvas");
  zoomed.classList.toggle("close", canvas !== null && pixelSize(canvas) > 2);
}

function pixelSize(canvas) {
  const box = canvas.getBoundingClientRect();
  return Math.min(box.width / canvas.width, box.height / canvas.height);
}

function classAt(pointer) {
  const canvas = zoomed.querySelector("canvas");
  if (!canvas) return "";
  const box = canvas.getBoundingClientRect(), size = pixelSize(canvas);
  const x = Math.floor((pointer.clientX - box.left - box.width / 2) / size + canvas.width / 2);
  const y = Math.floor((pointer.clientY - box.top - box.height / 2) / size + canvas.height / 2);
  if (x < 0 || x >= canvas.width || y < 0 || y >= canvas.height) return "";
  const label = canvas.labels[y * canvas.width + x];
  return label ? data.classes.find(each => each.label === label)?.name ?? `label ${label}` : "no data";
}

stage.onwheel = event => {
  event.preventDefault();
  zoomBy(2 ** clamp(-event.deltaY / 200, -1, 1), event.offsetX, event.offsetY);
};
stage.onpointerdown = event => stage.setPointerCapture(event.pointerId);
stage.onpointermove = event => {
  if (event.buttons) panTo(zoom.x + event.movementX, zoom.y + event.movementY);
  byId("pointed").textContent = classAt(event);
};
byId("previous").onclick = () => goTo(view.place - 1);
byId("next").onclick = () => goTo(view.place + 1);
byId("close").onclick = closeViewer;
