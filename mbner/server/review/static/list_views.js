// The views that list sentences: search results and earlier answers.

import { getJson } from "../shared/api.js";
import { createElement, formatCount, setChildren } from "../shared/dom.js";
import { createLabelChip, createMark, renderEntities } from "../shared/entities.js";
import { showToast } from "../shared/notices.js";
import { navigateTo } from "../shared/router.js";
import * as components from "./components.js";
import { getLabelNames, runAction } from "./connection.js";
import { openOccurrencesDialog } from "./occurrences_dialog.js";

const { createButton, createEditLink, createEmptyMessage, createPager } = components;
const PENDING_POLL_MILLISECONDS = 1000;

/** Return a form that opens `view` with its fields as the parameters. */
function createQueryForm(view, query, placeholder, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    navigateTo(view, Object.fromEntries(new FormData(event.target)));
  };
  const attributes = { type: "search", name: "query", class: "grow", dir: "auto", maxlength: 500 };
  const input = createElement("input", {
    ...attributes,
    value: query,
    placeholder,
    "aria-label": placeholder,
  });
  return createElement("form", { class: "row", onsubmit }, input, children);
}

function createRow(content, ...details) {
  return createElement("li", {}, content, createElement("div", { class: "row note" }, details));
}

function createDocumentName(row) {
  return createElement(
    "span",
    { class: "grow" },
    "Document ",
    createElement("bdi", {}, row.document),
  );
}

export async function showSearchView(main, parameters) {
  const { query = "", offset } = parameters;
  const button = createElement("button", { class: "primary" }, "Search");
  const form = createQueryForm("search", query, "Search the archive", button);
  const results = createElement("div", {});
  setChildren(main, createElement("section", { class: "card" }, form, results));
  if (!query.trim()) {
    form.elements.query.focus();
    return setChildren(results, createEmptyMessage("Find a word or a phrase, in any letter case."));
  }

  async function loadResults() {
    const page = await getJson("api/search", { query, offset });
    if (!page.total) return setChildren(results, createEmptyMessage("No sentence contains that."));
    const labelButtons = getLabelNames().map((label) => {
      const openDialog = () => openOccurrencesDialog(query, label, { onChange: loadResults });
      return createButton(createLabelChip(label), openDialog, { class: "quiet" });
    });
    const items = page.rows.map((row) =>
      createRow(
        components.createExcerpt(row),
        createDocumentName(row),
        createEditLink(row, row.is_answered ? "Edit" : "Annotate"),
      ),
    );
    const count = formatCount(page.total, "match", "matches") + (page.has_more ? " or more" : "");
    setChildren(
      results,
      createElement(
        "div",
        { class: "row note summary" },
        `${count}. Label the occurrences as`,
        labelButtons,
      ),
      createElement("ul", { class: "list" }, items),
      createPager(page, "search", parameters),
    );
  }
  await loadResults();
}

export async function showAnswersView(main, parameters, signal) {
  const options = ["", ...getLabelNames()].map((label) =>
    createElement(
      "option",
      { value: label, selected: label === parameters.label },
      label || "All labels",
    ),
  );
  const onchange = () => form.requestSubmit();
  const select = createElement(
    "select",
    { name: "label", "aria-label": "Label", onchange },
    options,
  );
  const form = createQueryForm("answers", parameters.query, "Filter the answers", select);
  const summary = createElement("div", { class: "row note summary" });
  const results = createElement("div", {});
  setChildren(main, createElement("section", { class: "card" }, form, summary, results));
  let pollTimer;

  async function deleteAnswer({ key }) {
    if (await runAction("delete", { key }, { onUndo: loadAnswers })) {
      showToast("Deleted. Press Z to undo.");
      loadAnswers();
    }
  }

  /** A poll does not reorder the rows under the pointer: it offers to. */
  async function loadAnswers(isPoll = false) {
    if (signal.aborted) return;
    const page = await getJson("api/answers", parameters);
    clearTimeout(pollTimer);
    if (page.is_pending) {
      pollTimer = setTimeout(() => loadAnswers(true).catch(() => {}), PENDING_POLL_MILLISECONDS);
    }
    const keepsRows = isPoll && results.matches(":hover, :focus-within");
    const hasDoubts = page.rows.some((row) => row.doubt);
    setChildren(
      summary,
      formatCount(page.total, "answer") + ".",
      page.is_pending && " Checking them against each other…",
      !page.is_pending && hasDoubts && " Likely errors come first.",
      !page.is_pending && hasDoubts && keepsRows && createButton("Show them", () => loadAnswers()),
    );
    if (keepsRows || (isPoll && page.is_pending)) return;
    const items = page.rows.map((row) => createAnswerRow(row, () => deleteAnswer(row)));
    setChildren(
      results,
      items.length
        ? createElement("ul", { class: "list" }, items)
        : createEmptyMessage("There is no answer to show."),
      createPager(page, "answers", parameters),
    );
  }
  await loadAnswers();
}

function createAnswerRow(row, deleteAnswer) {
  const overlaps = (a, b) => a.start < b.end && b.start < a.end;
  const spans = [...row.spans];
  for (const span of row.rejected) {
    if (!spans.some((other) => overlaps(span, other))) spans.push({ ...span, isRejected: true });
  }
  const renderSpan = (text, { label, isRejected }) =>
    isRejected ? createMark(text, `not ${label}`, { class: "none" }) : createMark(text, label);
  const entities = renderEntities(
    row.text,
    spans.sort((a, b) => a.start - b.start),
    renderSpan,
  );
  const createTag = (text) => createElement("span", { class: "tag" }, text);
  return createRow(
    [
      createElement("p", { class: "excerpt", dir: "auto" }, entities),
      row.doubt && createDoubt(row.doubt),
    ],
    createDocumentName(row),
    row.is_partial ? createTag("Partial") : row.is_held_out && createTag("Random sample"),
    createEditLink(row, "Edit"),
    createButton("Delete", deleteAnswer, { class: "quiet" }),
  );
}

function createDoubt({ text, label, suggested_label: suggestedLabel }) {
  const describeLabel = (name) => (name === "O" ? "no entity" : createLabelChip(name));
  return createElement(
    "p",
    { class: "doubt" },
    createElement("bdi", {}, text),
    [" is ", describeLabel(label), " here, but the other answers suggest "],
    [describeLabel(suggestedLabel), "."],
  );
}
