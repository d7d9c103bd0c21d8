// A form that sends a text to the API, and shows its entities.

import { postJson } from "../shared/api.js";
import { createNote } from "../shared/components.js";
import { createElement, formatCount, setChildren } from "../shared/dom.js";
import { renderEntities } from "../shared/entities.js";
import { createCard } from "./elements.js";
import { runButtonAction } from "./summary.js";

export function showTagView() {
  const input = createElement("textarea", { "aria-label": "Text", dir: "auto", rows: 7 });
  const button = createElement("button", { class: "primary" }, "Tag");
  const result = createElement("div", { "aria-live": "polite" });
  async function tagText() {
    const { text, spans } = await postJson("tag", { text: input.value });
    const marked = createElement("div", { class: "text", dir: "auto" }, renderEntities(text, spans));
    setChildren(result, createCard(formatCount(spans.length, "name"), marked));
  }
  function submitForm(event) {
    event.preventDefault();
    runButtonAction(button, tagText);
  }
  // The query string holds the token.
  const link = createElement("a", { href: `openapi.json${location.search}` }, "OpenAPI description");
  const note = createNote("Programs use POST /tag and POST /explain. See the ", link, ".");
  const footer = createElement("div", { class: "row" }, button, note);
  const form = createElement("form", { class: "stack", onsubmit: submitForm }, input, footer);
  return {
    title: "Tag text",
    content: createElement("div", { class: "page" }, createCard("Tag a text", form), result),
    focus: () => input.focus(),
  };
}
