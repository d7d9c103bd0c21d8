// Elements that several pages use.

import { createElement } from "./dom.js";

export function createNote(...children) {
  return createElement("p", { class: "note" }, children);
}

export function createEmptyMessage(...children) {
  return createElement("div", { class: "empty" }, children);
}

/** Show `children` in a modal dialog, which is removed when it closes. */
export function openDialog(title, ...children) {
  const heading = createElement("h2", {}, title);
  const attributes = { "aria-label": heading.textContent, onclose: () => dialog.remove() };
  const dialog = createElement("dialog", attributes, heading, children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
