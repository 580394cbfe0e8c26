// The data that `batch/review/page.py` wrote, and what all parts of the page share.

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const view = {
  images: [],  // those that pass the filters, in order
  place: 0,  // of the current one among them
  captioned: [],  // the columns whose values the cards show
};

/** Make an element. Strings among the children stay text. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const badges = image => image.flags.map(flag => element("span", {className: `flag ${flag}`}, flag));

function formatted(value, column) {
  if (value === null) return "–";
  if (!column.percent) return Number.isInteger(value) ? String(value) : String(+value.toPrecision(4));
  return value > 0 && value < 0.00005 ? "<0.01%" : `${(100 * value).toFixed(2)}%`;
}
