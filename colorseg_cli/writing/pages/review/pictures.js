// Load a photo with its labels, and paint the classes over it.
//
// A page that is opened as a file may run the scripts beside it, but may not read the pixels of pictures there. So
// each picture is a script, which `batch/review/pictures.py` wrote.

const bytesOf = text => Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
const colors = bytesOf(data.palette);
// A style's table has each label's RGBA, which is 0 if it is hidden. `lines` is how many outlines fit across, or 0.
const TRUTH_STYLE = {table: new Uint32Array(1 << 16).fill(0xffffffff), lines: 2048};
const classStyle = {table: null, lines: 0};

function showClasses(hidden, outlines) {
  const rgba = new Uint8Array(4 * colors.length / 3);
  for (let label = 1; label < colors.length / 3; label++) {
    if (!hidden.has(label)) rgba.set([...colors.subarray(3 * label, 3 * label + 3), 255], 4 * label);
  }
  Object.assign(classStyle, {table: new Uint32Array(rgba.buffer), lines: outlines ? 700 : 0});
  document.querySelectorAll(".classes").forEach(canvas => painted(canvas, classStyle));
}

function loadPicture(name) {
  return new Promise((resolve, reject) => {
    const script = element("script", {
      src: `${data.folder}/${name}`,
      onload: () => { script.remove(); resolve(script.picture); },
      onerror: () => { script.remove(); reject(new Error(`This page needs the folder ${data.folder} beside it.`)); },
    });
    document.head.append(script);
  });
}

async function canvasOf({width, height, values}, className) {
  const inflated = new Blob([bytesOf(values)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(inflated).arrayBuffer();
  const labels = buffer.byteLength > width * height ? new Uint16Array(buffer) : new Uint8Array(buffer);
  return element("canvas", {className, width, height, labels});
}

/** Return the photo under its classes, or under the reason why there are none. */
async function layersOf(image, name) {
  const layers = element("div", {className: "layers"});
  try {
    const picture = name ? await loadPicture(name) : {};
    if (picture.photo) {
      layers.append(element("img", {src: `data:image/jpeg;base64,${picture.photo}`, alt: ""}));
      await layers.firstChild.decode().catch(() => layers.firstChild.remove());
    }
    if (picture.labels) layers.append(painted(await canvasOf(picture.labels, "classes"), classStyle));
    if (picture.truth) layers.append(painted(await canvasOf(picture.truth, "truth"), TRUTH_STYLE));
    if (!layers.firstChild) layers.append(element("p", {}, image.notes.join(" ")));
  } catch (error) {
    layers.append(element("p", {}, error.message));
  }
  return layers;
}

function painted(canvas, {table, lines}) {
  const {width, height, labels} = canvas;
  const picture = new ImageData(width, height), pixels = new Uint32Array(picture.data.buffer);
  const reach = lines && Math.ceil(Math.max(width, height) / lines);
  for (let y = 0, at = 0; y < height; y++) {
    const up = Math.min(reach, y) * width, down = Math.min(reach, height - 1 - y) * width;
    for (let x = 0; x < width; x++, at++) {
      const label = labels[at];
      const inside = reach && labels[at - up] === label && labels[at + down] === label
        && labels[at - Math.min(reach, x)] === label && labels[at + Math.min(reach, width - 1 - x)] === label;
      if (!inside) pixels[at] = table[label];
    }
  }
  canvas.getContext("2d").putImageData(picture, 0, 0);
  return canvas;
}
