// Building elements. A string always becomes a text node, and is never parsed as HTML.

// The characters that mbner/utils/escaping.py escapes. Under the `u` flag, a surrogate matches only
// if it is unpaired.
const CONTROL_CHARACTER =
  /\r(?!\n)|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]/gu;

/** Replace each character that is invisible or reorders a line with its escape sequence. */
export function escapeControlCharacters(text) {
  return text.replace(CONTROL_CHARACTER, (character) => {
    if (character === "\r") return "\\r";
    const digits = character.charCodeAt(0).toString(16);
    return digits.length > 2 ? `\\u${digits}` : `\\x${digits.padStart(2, "0")}`;
  });
}

/** Flatten `children` to nodes and escaped strings, dropping null, undefined and false. */
function toNodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child !== null && child !== undefined && child !== false)
    .map((child) => (child instanceof Node ? child : escapeControlCharacters(String(child))));
}

/** Replace the content of `element` with `children`: nodes, strings, numbers or arrays of them. */
export function setChildren(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const node of toNodes(children)) fragment.append(node);
  element.replaceChildren(fragment);
  return element;
}

/** A key such as `onclick` adds a listener, and `style` is an object of CSS properties. */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (name === "style") {
      for (const property of Object.entries(value)) element.style.setProperty(...property);
    } else {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return element;
}

export function createElement(tagName, attributes = {}, ...children) {
  return setChildren(setAttributes(document.createElement(tagName), attributes), children);
}

export function createSvgElement(tagName, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  return setChildren(setAttributes(element, attributes), children);
}

/** Return "1 name" or "1,200 names". */
export function formatCount(count, singular, plural = `${singular}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;
}
