// One entity: its timeline, mentions, variants and co-occurring entities, and the edits to it.

import { getJson } from "../shared/api.js";
import { createEmptyMessage, createNote } from "../shared/components.js";
import { createElement, formatCount } from "../shared/dom.js";
import { createLabelChip, createMark, getLabelStyle } from "../shared/entities.js";
import { openMergeDialog, openRelabelDialog, openRenameDialog } from "./edit_dialogs.js";
import * as elements from "./elements.js";
import { createActionButton, createCard, createLink, formatNumber } from "./elements.js";
import { applyEdit, runButtonAction, summary } from "./summary.js";
import { createTimeline, formatPeriod } from "./timeline.js";

// The checked documents stay checked across the pages and filters of one entity, until an edit.
let documentSelection = { entityId: null, summary: null, values: null };

export async function showEntityView(parameters) {
  const { id, ...selection } = parameters;
  const path = `api/entities/${Number(id)}`;
  const [entity, mentions, cooccurrences] = await Promise.all([
    getJson(path),
    getJson(`${path}/mentions`, selection),
    getJson(`${path}/cooccurrences`),
  ]);
  const mainCards = [
    createHeader(entity),
    entity.timeline?.counts.length > 1 && createTimeline(entity, parameters),
    createMentionCard(entity, mentions, parameters),
  ];
  const sideCards = [
    createVariantCard(entity),
    cooccurrences.entities.length > 0 && createCooccurrenceCard(entity, cooccurrences),
  ];
  return { title: entity.name, content: elements.createColumns("entity", mainCards, sideCards) };
}

/** Return a button that applies the edit `action`, with the body that `getBody` returns. */
function createEditButton(text, entity, action, getBody) {
  const button = createActionButton(text, () =>
    runButtonAction(button, () => applyEdit(entity.id, action, getBody())),
  );
  return button;
}

function createHeader(entity) {
  const { name, label, hidden, mention_count: mentionCount } = entity;
  const documents = formatCount(entity.document_count, "document");
  const heading = createElement(
    "div",
    { class: "grow" },
    createElement("h2", {}, createElement("bdi", {}, name), " ", createLabelChip(label)),
    createNote(`${formatCount(mentionCount, "mention")} in ${documents}`, hidden && " · hidden"),
  );
  const actions = createElement(
    "div",
    { class: "row" },
    createActionButton("Merge", () => openMergeDialog(entity)),
    createActionButton("Rename", () => openRenameDialog(entity)),
    createActionButton("Relabel", () => openRelabelDialog(entity)),
    createEditButton(hidden ? "Unhide" : "Hide", entity, "hide", () => ({ hidden: !hidden })),
  );
  return createCard(null, createElement("div", { class: "row heading" }, heading, actions));
}

function createFilterLinks(parameters, withName) {
  const { variant, period, with_entity: withEntity } = parameters;
  const filters = [
    ["variant", variant && `“${variant}”`],
    ["period", period && formatPeriod(period)],
    ["with_entity", withEntity && `with ${withName}`],
  ];
  const attributes = { class: "filter", "aria-current": "true", title: "Remove this filter" };
  return filters
    .filter(([, text]) => text)
    .map(([key, text]) => {
      const route = { ...parameters, [key]: null, offset: null };
      return createLink([createElement("bdi", {}, text), "×"], "entity", route, attributes);
    });
}

function createMentionCard(entity, response, parameters) {
  if (documentSelection.entityId !== entity.id || documentSelection.summary !== summary) {
    documentSelection = { entityId: entity.id, summary, values: new Set() };
  }
  const { values } = documentSelection;
  const getBody = () => ({ document_ids: [...values] });
  const splitButton = createEditButton("Split off documents", entity, "split", getBody);
  const { createCheckbox } = elements.createSelection(splitButton, values);
  const canSplit = entity.document_count > 1;
  const groups = Map.groupBy(response.mentions, (mention) => mention.document_id);
  const items = [...groups].map(([documentId, mentions]) => {
    const { document: name, date, start } = mentions[0];
    const heading = createElement(
      "div",
      { class: "row source" },
      canSplit && createCheckbox(documentId, `Select document ${name}`),
      createLink(elements.formatDocumentName(name), "document", { id: documentId, start }),
      createElement("span", { class: "note" }, date),
    );
    return createElement("li", {}, heading, mentions.map((m) => createContext(m, entity.label)));
  });
  const header = createElement(
    "div",
    { class: "row" },
    createElement("h3", {}, "Mentions"),
    createElement("div", { class: "row grow" }, createFilterLinks(parameters, response.with_name)),
    canSplit && splitButton,
  );
  const list = createElement("ul", { class: "list" }, items);
  const card = createCard(
    null,
    header,
    items.length ? list : createEmptyMessage("No mention matches."),
    elements.createPagingLinks(response, "entity", parameters),
  );
  card.classList.add("mentions");
  return card;
}

function createContext(mention, label) {
  const { document_id: id, start, end, before, text, after } = mention;
  const mark = createMark(text, null, { style: getLabelStyle(label) });
  return createElement(
    "p",
    { class: "context", dir: "auto" },
    start > Array.from(before).length && "…",
    [before, createLink(mark, "document", { id, start }), after],
    end + Array.from(after).length < mention.document_length && " …",
  );
}

function createVariantCard(entity) {
  const splitButton = createEditButton("Split off variants", entity, "split", () => ({
    variants: [...values],
  }));
  const { values, createCheckbox } = elements.createSelection(splitButton);
  const canSplit = entity.variants.length > 1;
  const rows = entity.variants.map(([variant, count]) => [
    [
      canSplit && createCheckbox(variant, `Select variant ${variant}`),
      createLink(variant, "entity", { id: entity.id, variant }, { dir: "auto" }),
    ],
    formatNumber(count),
  ]);
  return createCard("Variants", elements.createCountList(rows), canSplit && splitButton);
}

function createCooccurrenceCard({ id }, { entities, is_estimate: isEstimate }) {
  const rows = entities.map((other) => {
    const count = (isEstimate ? "≈ " : "") + formatNumber(other.shared_count);
    const title = "Show the mentions in the shared documents";
    return [
      [elements.createEntityLink(other), " ", createLabelChip(other.label)],
      createLink(count, "entity", { id, with_entity: other.id }, { title }),
    ];
  });
  const note = createNote(`Shared documents${isEstimate ? ", estimated from a sample" : ""}`);
  return createCard("Occurs with", note, elements.createCountList(rows));
}
