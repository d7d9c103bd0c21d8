// The dialogs that merge, rename and relabel an entity.

import { getJson } from "../shared/api.js";
import { createEmptyMessage, createNote, openDialog } from "../shared/components.js";
import { createElement, formatCount, setChildren } from "../shared/dom.js";
import { createLabelChip } from "../shared/entities.js";
import * as elements from "./elements.js";
import { createVariantSummary } from "./names_view.js";
import { applyEdit, summary } from "./summary.js";

/** Show `fields` in a form that awaits `submit`, and that stays open if the request fails. */
function openFormDialog(title, fields, submitButton, submit) {
  const message = createElement("p", { class: "grow failure", role: "alert" });
  async function submitForm(event) {
    event.preventDefault();
    submitButton.disabled = true;
    try {
      await submit();
      dialog.close();
    } catch (error) {
      setChildren(message, error.message);
      submitButton.disabled = false;
    }
  }
  const cancelButton = elements.createActionButton("Cancel", () => dialog.close());
  const footer = createElement("div", { class: "row" }, message, cancelButton, submitButton);
  const form = createElement("form", { class: "stack", onsubmit: submitForm }, fields, footer);
  const dialog = openDialog(title, form);
}

function createSubmitButton(text) {
  return createElement("button", { class: "primary" }, text);
}

export function openRenameDialog({ id, name }) {
  const input = createElement("input", { "aria-label": "Name", dir: "auto", value: name });
  const submit = () => input.value !== name && applyEdit(id, "rename", { name: input.value });
  openFormDialog(`Rename “${name}”`, input, createSubmitButton("Rename"), submit);
  input.select();
}

export function openRelabelDialog({ id, name, label }) {
  const input = createElement("input", { "aria-label": "Label", dir: "auto", value: label });
  const choices = summary.labels.map((choice) =>
    elements.createActionButton(createLabelChip(choice.name), () => (input.value = choice.name), {
      class: "quiet",
    }),
  );
  const fields = [input, createElement("div", { class: "row" }, choices)];
  const submit = () => input.value !== label && applyEdit(id, "relabel", { label: input.value });
  openFormDialog(`Relabel “${name}”`, fields, createSubmitButton("Relabel"), submit);
  input.select();
}

export function openMergeDialog({ id, name }) {
  const submitButton = createSubmitButton("Merge");
  const { values, createCheckbox } = elements.createSelection(submitButton);
  const listedEntities = new Map();
  const createItem = (entity) =>
    createElement(
      "label",
      { class: "row candidate" },
      createCheckbox(entity.id, entity.name),
      createElement(
        "span",
        { class: "grow" },
        createElement("bdi", {}, entity.name),
        createVariantSummary(entity),
      ),
      createLabelChip(entity.label),
      createElement("span", { class: "note" }, formatCount(entity.mention_count, "mention")),
    );
  const results = createElement("div", { class: "candidates" });
  const showResults = elements.createLatestRenderer(results, async (query) => {
    const { entities } = await getJson("api/entities", { query });
    const matches = entities.filter((entity) => entity.id !== id && !values.has(entity.id));
    for (const entity of matches) listedEntities.set(entity.id, entity);
    // The entities that are checked stay in view, whatever the query.
    const shown = [...[...values].map((checkedId) => listedEntities.get(checkedId)), ...matches];
    return shown.length ? shown.map(createItem) : createEmptyMessage("No other name matches.");
  });
  const longestWord = name.split(" ").reduce((a, b) => (b.length >= a.length ? b : a));
  const searchField = elements.createSearchField(longestWord, showResults);
  searchField.addEventListener("keydown", (event) => {
    if (event.key === "Enter") event.preventDefault(); // It would submit the merge.
    if (event.key === "Escape") searchField.closest("dialog").close(); // It would clear the field.
  });
  const fields = [createNote("The names that you check become its variants."), searchField, results];
  const submit = () => applyEdit(id, "merge", { entity_ids: [...values] });
  openFormDialog(`Merge into “${name}”`, fields, submitButton, submit);
  searchField.select();
  showResults(longestWord);
}
