// One page of a document, with a link from each mention to its entity.

import { getJson } from "../shared/api.js";
import { createElement } from "../shared/dom.js";
import { createLabelChip, createMark, renderEntities } from "../shared/entities.js";
import * as elements from "./elements.js";
import { createCard, createLink } from "./elements.js";

const MAX_VALUE_CHARACTERS = 300;

export async function showDocumentView({ id, start }) {
  const page = await getJson(`api/documents/${Number(id)}`, { start });
  const spans = page.mentions.map((mention) => ({
    ...mention,
    start: mention.start - page.start,
    end: mention.end - page.start,
    isTarget: String(mention.start) === start,
  }));
  const renderMention = (text, { entity_id: entityId, name, label, isTarget }) => {
    const attributes = { title: name, "aria-current": isTarget && "location" };
    return createLink(createMark(text, label), "entity", { id: entityId }, attributes);
  };
  const children = renderEntities(page.text, spans, renderMention);
  const text = createElement("div", { class: "text", dir: "auto" }, children);
  const title = elements.formatDocumentName(page.name);
  const heading = createElement("h2", { dir: "auto" }, title);
  const card = createCard(null, heading, text, createPartLinks(id, page));
  const sideCards = [createDetailCard(page), spans.length > 0 && createEntityCard(page)];
  return {
    title,
    content: elements.createColumns("document", card, sideCards),
    focus() {
      scrollTo(0, 0);
      text.querySelector("[aria-current]")?.scrollIntoView({ block: "center" });
    },
  };
}

function createPartLinks(id, { start, end, length }) {
  if (start === 0 && end >= length) return null;
  return createElement(
    "p",
    { class: "row paging" },
    start > 0 && createLink("Previous part", "document", { id, start: start - 1 }),
    end < length && createLink("Next part", "document", { id, start: end }),
  );
}

function formatValue(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > MAX_VALUE_CHARACTERS ? `${text.slice(0, MAX_VALUE_CHARACTERS)}…` : text;
}

function createDetailCard({ source, metadata }) {
  const fields = [["file", source], ...Object.entries(metadata)];
  const items = fields
    .filter(([, value]) => (value ?? "") !== "")
    .map(([key, value]) => [
      createElement("dt", { class: "note" }, key),
      createElement("dd", { dir: "auto" }, formatValue(value)),
    ]);
  return items.length > 0 && createCard("Details", createElement("dl", {}, items));
}

function createEntityCard({ mentions }) {
  const groups = [...Map.groupBy(mentions, (mention) => mention.entity_id)];
  groups.sort(([, a], [, b]) => b.length - a.length);
  const rows = groups.map(([id, [{ name, label }, ...others]]) => [
    [elements.createEntityLink({ id, name }), " ", createLabelChip(label)],
    elements.formatNumber(others.length + 1),
  ]);
  return createCard("Names", elements.createCountList(rows));
}
