// Elements that several views use.

import { createElement } from "../shared/dom.js";
import { createCodePointSlicer, createMark, renderEntities } from "../shared/entities.js";
import { formatRoute } from "../shared/router.js";

export { createEmptyMessage, createNote, openDialog } from "../shared/components.js";

const EXCERPT_CHARACTERS = 90;

/** Return a button that a click does not focus, so that Enter keeps its meaning. */
export function createButton(content, onclick, { shortcut, ...attributes } = {}) {
  const onmousedown = (event) => event.preventDefault();
  const hint = shortcut && createElement("kbd", { "aria-hidden": "true" }, shortcut);
  const allAttributes = { type: "button", onclick, onmousedown, ...attributes };
  return createElement("button", allAttributes, content, hint);
}

/** Return the text around `start`..`end`, marked in the colour of `label`, with the other `spans`. */
export function createExcerpt({ text, start, end, spans = [] }, label) {
  const slice = createCodePointSlicer(text);
  const left = Math.max(start - EXCERPT_CHARACTERS, 0);
  const right = end + EXCERPT_CHARACTERS;
  const match = { start, end, label, isMatch: true };
  const overlapping = spans.find((span) => span.start < end && start < span.end);
  const shown = [overlapping ?? match, ...spans.filter((s) => s.end <= start || s.start >= end)]
    .filter((span) => left <= span.start && span.end <= right)
    .map((span) => ({ ...span, start: span.start - left, end: span.end - left }))
    .sort((a, b) => a.start - b.start);
  const renderSpan = (content, span) =>
    span.isMatch ? createMatchMark(content, label) : createMark(content, span.label);
  return createElement(
    "p",
    { class: "excerpt", dir: "auto" },
    left > 0 && "…",
    renderEntities(slice(left, right), shown, renderSpan),
    slice(right) !== "" && "…",
  );
}

function createMatchMark(content, label) {
  const mark = createMark(content, label);
  mark.querySelector("small")?.remove();
  return mark;
}

/** Return a link that opens the sentence of `row` in the editor. */
export function createEditLink({ key, index }, text) {
  return createElement("a", { href: formatRoute("edit", { key, index }) }, text);
}

/** Return the Previous and Next links of a list, or null if it has one page. */
export function createPager({ total, page_size: pageSize }, view, parameters) {
  const offset = Number(parameters.offset ?? 0);
  if (total <= pageSize && !offset) return null;
  const createLink = (text, newOffset) =>
    createElement("a", { href: formatRoute(view, { ...parameters, offset: newOffset }) }, text);
  return createElement(
    "p",
    { class: "row pager" },
    offset > 0 && createLink("Previous", Math.max(offset - pageSize, 0)),
    offset + pageSize < total && createLink("Next", offset + pageSize),
  );
}

/** Return what /api/decisions takes for the match in `row`. */
export function createDecision({ key, index, start, end }, label, isAccepted) {
  return { key, index, start, end, label, is_accepted: isAccepted };
}

/** Move the focus between the checkboxes within `event.currentTarget` on ArrowUp and ArrowDown. */
export function moveCheckboxFocus(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const checkboxes = [...event.currentTarget.querySelectorAll("input[type=checkbox]")];
  checkboxes[checkboxes.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}
