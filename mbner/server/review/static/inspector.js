// The card about the selected entity: its actions and, for a suggestion, the examples behind it.

import { getJson } from "../shared/api.js";
import { createElement, setChildren } from "../shared/dom.js";
import { createCodePointSlicer, createLabelChip } from "../shared/entities.js";
import { createButton, createExcerpt, createNote } from "./components.js";

const DELAY_MILLISECONDS = 120; // Arrow keys pass over entities without a request for each.

const evidenceBySpan = new WeakMap();

export function getSpanText(task, { start, end }) {
  return createCodePointSlicer(task.text)(start, end);
}

export function createInspector(task, span, { applyToAll, removeSpan }) {
  const isSuggestion = typeof span.score === "number";
  const heading = createElement(
    "h2",
    { class: "grow" },
    createElement("bdi", {}, getSpanText(task, span)),
    " ",
    createLabelChip(span.label),
    isSuggestion && createElement("span", { class: "note" }, ` score ${span.score.toFixed(2)}`),
  );
  const actions = [
    createButton("Apply to all occurrences", applyToAll, { shortcut: "O" }),
    createButton("Remove", removeSpan, { class: "danger", shortcut: "X" }),
  ];
  return createElement(
    "section",
    { id: "inspector", class: "card" },
    createElement("div", { class: "row" }, heading, actions),
    isSuggestion && (evidenceBySpan.get(span) ?? createEvidence(task, span)),
  );
}

function createEvidence({ key, index }, span) {
  const element = createElement("div", {}, createNote("Finding the examples behind it…"));
  evidenceBySpan.set(span, element);
  setTimeout(async () => {
    if (!element.isConnected) return evidenceBySpan.delete(span);
    try {
      const parameters = { key, index, start: span.start, end: span.end };
      const { reason, examples } = await getJson("api/explanation", parameters);
      const items = examples.map((example) =>
        createElement("li", {}, createExample(example), createNote(example.location)),
      );
      setChildren(element, createNote(reason), createElement("ul", { class: "list" }, items));
    } catch (error) {
      setChildren(element, createNote(error.message));
    }
  }, DELAY_MILLISECONDS);
  return element;
}

function createExample(example) {
  return createExcerpt({ ...example, spans: [example] });
}
