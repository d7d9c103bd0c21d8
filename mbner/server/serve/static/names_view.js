// The list of entities, with its search field and label filter.

import { getJson } from "../shared/api.js";
import { createEmptyMessage, createNote } from "../shared/components.js";
import { createElement, formatCount, setChildren } from "../shared/dom.js";
import { createLabelChip, getLabelStyle } from "../shared/entities.js";
import { formatRoute } from "../shared/router.js";
import * as elements from "./elements.js";
import { summary } from "./summary.js";

export function showNamesView(parameters) {
  return showEntityList("names", parameters, summary.index.label_counts);
}

export function showHiddenView(parameters) {
  return showEntityList("hidden", parameters, summary.index.hidden_label_counts);
}

async function showEntityList(view, { query = "", label, offset }, labelCounts) {
  const hidden = view === "hidden";
  const filter = createElement("div", { class: "row", role: "group", "aria-label": "Labels" });
  const results = createElement("div", { class: "results" });
  const showResults = elements.createLatestRenderer(results, async (parameters) => {
    setChildren(filter, createLabelLinks(view, parameters, labelCounts));
    const response = await getJson("api/entities", { ...parameters, hidden });
    if (!response.entities.length) {
      const message = hidden ? "No name is hidden." : "The index has no names.";
      return createEmptyMessage(parameters.query || label ? "No name matches." : message);
    }
    return [createTable(response.entities), elements.createPagingLinks(response, view, parameters)];
  });
  const searchField = elements.createSearchField(query, (newQuery) => {
    history.replaceState(null, "", formatRoute(view, { query: newQuery, label }));
    showResults({ query: newQuery, label });
  });
  await showResults({ query, label, offset });
  const header = createElement("div", { class: "stack" }, searchField, filter);
  const card = elements.createCard(null, header, results);
  return {
    title: hidden ? "Hidden names" : "Names",
    content: createElement("div", { class: "page" }, !hidden && describeTotals(), card),
    focus() {
      if (!matchMedia("(pointer: fine)").matches) return; // A touch keyboard would cover the list.
      searchField.focus({ preventScroll: true });
      searchField.setSelectionRange(query.length, query.length);
    },
  };
}

function describeTotals() {
  const { entities, mentions, documents, is_updating: isUpdating } = summary.index;
  const text = `${formatCount(entities, "name")} with ${formatCount(mentions, "mention")} in `;
  return [
    createElement("h2", {}, text, formatCount(documents, "document")),
    isUpdating && createNote("An indexing run has not finished. The names are those before it."),
  ];
}

function createLabelLinks(view, { query, label: selectedLabel }, labelCounts) {
  const total = labelCounts.reduce((sum, [, count]) => sum + count, 0);
  return [[undefined, total], ...labelCounts].map(([label, count]) => {
    const content = [
      createElement("bdi", {}, label ?? "All"),
      !query && createElement("span", {}, elements.formatNumber(count)),
    ];
    const attributes = { class: "filter", style: getLabelStyle(label) };
    attributes["aria-current"] = label === selectedLabel && "true";
    return elements.createLink(content, view, { query, label }, attributes);
  });
}

/** Return the variants of a listed entity, other than its name, on one line. */
export function createVariantSummary({ name, variants, variant_count: variantCount }) {
  const others = variants.filter((text) => text !== name);
  const omittedCount = variantCount - variants.length;
  const parts = others.map((text) => createElement("bdi", {}, text));
  if (omittedCount) parts.push(`${omittedCount} more`);
  const separatedParts = parts.flatMap((part, index) => (index ? [" · ", part] : part));
  return createElement("span", { class: "note variants" }, separatedParts);
}

function createTable(entities) {
  const createNumberCell = (tag, text) => createElement(tag, { class: "number" }, text);
  const header = [
    ["Name", "Label"].map((text) => createElement("th", {}, text)),
    ["Mentions", "Documents"].map((text) => createNumberCell("th", text)),
  ];
  const rows = entities.map((entity) => [
    createElement("td", {}, elements.createEntityLink(entity), createVariantSummary(entity)),
    createElement("td", {}, createLabelChip(entity.label)),
    [entity.mention_count, entity.document_count].map((count) =>
      createNumberCell("td", elements.formatNumber(count)),
    ),
  ]);
  const createRow = (cells) => createElement("tr", {}, cells);
  return createElement(
    "table",
    { class: "entities" },
    createElement("thead", {}, createRow(header)),
    createElement("tbody", {}, rows.map(createRow)),
  );
}
