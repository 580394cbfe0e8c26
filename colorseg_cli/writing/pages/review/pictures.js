// Load a photo with its labels, and paint the classes over it.
//
// A page that is opened as a file may run the scripts beside it, but may not read the pixels of pictures there. So
// each picture is a script, which `batch/review/pictures.py` wrote.

const bytesOf = text => Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
const colors = bytesOf(data.palette);
const paint = {table: null, outlines: false};  // the table has each label's RGBA, which is 0 if it is hidden

function showClasses(hidden, outlines) {
  const rgba = new Uint8Array(4 * colors.length / 3);
  for (let label = 1; label < colors.length / 3; label++) {
    if (!hidden.has(label)) rgba.set([...colors.subarray(3 * label, 3 * label + 3), 255], 4 * label);
  }
  Object.assign(paint, {table: new Uint32Array(rgba.buffer), outlines});
  document.querySelectorAll(".layers canvas").forEach(repaint);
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

async function labelsOf(picture) {
  const inflated = new Blob([bytesOf(picture.labels)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(inflated).arrayBuffer();
  return buffer.byteLength > picture.width * picture.height ? new Uint16Array(buffer) : new Uint8Array(buffer);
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
    if (picture.labels) {
      const {width, height} = picture;
      layers.append(element("canvas", {width, height, labels: await labelsOf(picture)}));
      repaint(layers.lastChild);
    }
    if (!layers.firstChild) layers.append(element("p", {}, image.notes.join(" ")));
  } catch (error) {
    layers.append(element("p", {}, error.message));
  }
  return layers;
}

function repaint(canvas) {
  const {width, height, labels} = canvas, {table, outlines} = paint;
  const picture = new ImageData(width, height), pixels = new Uint32Array(picture.data.buffer);
  const reach = Math.ceil(Math.max(width, height) / 700);
  for (let y = 0, at = 0; y < height; y++) {
    const up = Math.min(reach, y) * width, down = Math.min(reach, height - 1 - y) * width;
    for (let x = 0; x < width; x++, at++) {
      const label = labels[at];
      const inside = outlines && labels[at - up] === label && labels[at + down] === label
        && labels[at - Math.min(reach, x)] === label && labels[at + Math.min(reach, width - 1 - x)] === label;
      if (!inside) pixels[at] = table[label];
    }
  }
  canvas.getContext("2d").putImageData(picture, 0, 0);
}
