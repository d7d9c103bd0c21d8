// Entities in text, with the markup of the HTML output.
// The server's offsets count code points; JavaScript's string indices count UTF-16 code units.

import { createElement } from "./dom.js";

let colourByLabel = new Map();

/** Set the colours from `[{name, colour}]`, as the server's LabelColours assigned them. */
export function setLabelColours(labels) {
  colourByLabel = new Map(labels.map(({ name, colour }) => [name, colour]));
}

/** Return the `style` attribute that gives an element the colour of `label`. */
export function getLabelStyle(label) {
  return colourByLabel.has(label) ? { "--label-colour": colourByLabel.get(label) } : {};
}

export function createLabelChip(label) {
  return createElement("span", { class: "chip", style: getLabelStyle(label) }, label);
}

/** Return a <mark> around `content`, with a badge unless `label` is null or undefined. */
export function createMark(content, label, attributes = {}) {
  const badge = label ? createElement("small", {}, label) : null;
  return createElement("mark", { style: getLabelStyle(label), ...attributes }, content, badge);
}

/** Return a function like `text.slice` whose arguments count code points. */
export function createCodePointSlicer(text) {
  const codePoints = Array.from(text);
  return (start, end) => codePoints.slice(start, end).join("");
}

/**
 * Return the children that show `text` with its sorted, disjoint `spans`, `[{start, end, label}]`.
 * `renderSpan(spanText, span)` returns the node of one span.
 */
export function renderEntities(text, spans, renderSpan = renderMark) {
  const slice = createCodePointSlicer(text);
  const children = [];
  let position = 0;
  for (const span of spans) {
    children.push(slice(position, span.start), renderSpan(slice(span.start, span.end), span));
    position = span.end;
  }
  return [...children, slice(position)];
}

function renderMark(spanText, { label }) {
  return createMark(spanText, label);
}
