// Names that resemble those of a label, to accept or reject in bulk.

import { getJson } from "../shared/api.js";
import { createElement, formatCount, setChildren } from "../shared/dom.js";
import { getLabelStyle } from "../shared/entities.js";
import { showToast } from "../shared/notices.js";
import { navigateTo } from "../shared/router.js";
import * as components from "./components.js";
import { getLabelNames, runAction } from "./connection.js";
import { openOccurrencesDialog } from "./occurrences_dialog.js";

const { createButton, createEmptyMessage } = components;
const PENDING_POLL_MILLISECONDS = 400;

export async function showSimilarView(main, parameters, signal) {
  const labels = getLabelNames();
  const label = labels.includes(parameters.label) ? parameters.label : labels[0];
  const labelButtons = labels.map((name) =>
    createButton(createElement("bdi", {}, name), () => navigateTo("similar", { label: name }), {
      class: "label-button",
      style: getLabelStyle(name),
      "aria-pressed": String(name === label),
    }),
  );
  const results = createElement("div", {}, createEmptyMessage("Looking for similar names…"));
  const labelBar = createElement("div", { class: "row label-bar" }, labelButtons);
  setChildren(main, createElement("section", { class: "card" }, labelBar, results));
  let checkboxes = [];
  let pollTimer;

  async function loadNames(isPoll = false) {
    if (signal.aborted) return;
    const { rows, is_pending: isPending } = await getJson("api/similar-names", { label });
    clearTimeout(pollTimer);
    if (isPending) {
      pollTimer = setTimeout(() => loadNames(true).catch(() => {}), PENDING_POLL_MILLISECONDS);
    }
    if (isPoll && checkboxes.some((checkbox) => checkbox.checked)) return;
    if (rows.length && !(isPoll && isPending)) {
      showNames(rows);
    } else if (!rows.length) {
      checkboxes = [];
      const advice = `There is no suggestion for ${label}. Label a few more of its names first.`;
      setChildren(results, createEmptyMessage(isPending ? "Looking for similar names…" : advice));
    }
  }

  function showNames(rows) {
    checkboxes = rows.map(() =>
      createElement("input", { type: "checkbox", onchange: updateButtons }),
    );
    const getTickedRows = () => rows.filter((_, index) => checkboxes[index].checked);

    async function decideNames(isAccepted) {
      const decisions = getTickedRows().map((row) =>
        components.createDecision(row, label, isAccepted),
      );
      if (await runAction("decisions", { decisions }, { onUndo: loadNames })) {
        const verb = isAccepted ? "Accepted" : "Rejected";
        showToast(`${verb} ${formatCount(decisions.length, "name")}. Press Z to undo.`);
        loadNames();
      }
    }
    const buttons = [
      createButton("Accept", () => decideNames(true), { class: "primary" }),
      createButton("Reject", () => decideNames(false), { class: "danger" }),
    ];

    function updateButtons() {
      for (const button of buttons) button.disabled = !getTickedRows().length;
    }
    function toggleAll({ target }) {
      for (const checkbox of checkboxes) checkbox.checked = target.checked;
      updateButtons();
    }
    const allCheckbox = createElement("input", { type: "checkbox", onchange: toggleAll });
    const items = rows.map((row, index) => createNameRow(row, checkboxes[index]));
    updateButtons();
    setChildren(
      results,
      components.createNote(
        "A decision labels the occurrence shown, and the model learns the name.",
      ),
      createElement(
        "ul",
        { class: "list choices", onkeydown: components.moveCheckboxFocus },
        items,
      ),
      createElement(
        "div",
        { class: "row actions" },
        createElement("label", { class: "grow" }, allCheckbox, " Select all"),
        buttons,
      ),
    );
  }

  function createNameRow(row, checkbox) {
    const openDialog = () => openOccurrencesDialog(row.name, label, { onChange: loadNames });
    const name = createElement("bdi", { class: "name" }, row.name);
    const content = createElement("div", {}, name, components.createExcerpt(row, label));
    return createElement(
      "li",
      {},
      createElement("label", {}, checkbox, content),
      createButton(formatCount(row.count, "occurrence"), openDialog, { class: "quiet note" }),
    );
  }
  await loadNames();
}
