// "Apply to all occurrences": a name's other occurrences, to accept or reject at once.

import { getJson } from "../shared/api.js";
import { createElement, formatCount, setChildren } from "../shared/dom.js";
import { createLabelChip } from "../shared/entities.js";
import { showToast } from "../shared/notices.js";
import {
  createButton,
  createDecision,
  createEmptyMessage,
  createExcerpt,
  createNote,
  moveCheckboxFocus,
  openDialog,
} from "./components.js";
import { runAction } from "./connection.js";

/** `exceptKey` omits the sentence in the editor, and `isHeldOut` says whether that is held out. */
export async function openOccurrencesDialog(name, label, { exceptKey, isHeldOut, onChange } = {}) {
  const body = createElement("div", {}, createEmptyMessage("Searching…"));
  const dialog = openDialog([createElement("bdi", {}, name), " as ", createLabelChip(label)], body);
  const closeButton = createButton("Close", () => dialog.close(), { shortcut: "Esc" });
  const showMessage = (message) => setChildren(body, createEmptyMessage(message), closeButton);
  let page;
  try {
    page = await getJson("api/occurrences", { name, label, except_key: exceptKey });
  } catch (error) {
    return showMessage(error.message);
  }
  const { rows, total, has_more: hasMore } = page;
  if (!rows.length) return showMessage("There is no other occurrence to decide on.");

  const checkboxes = rows.map((row) =>
    createElement("input", { type: "checkbox", checked: row.is_likely, onchange: updateButton }),
  );
  const countAccepted = () => checkboxes.filter((checkbox) => checkbox.checked).length;
  const acceptButton = createButton("", saveDecisions, { class: "primary" });

  function updateButton() {
    const hint = createElement("kbd", { "aria-hidden": "true" }, "Enter");
    setChildren(acceptButton, `Accept ${countAccepted()}`, hint);
  }

  async function saveDecisions() {
    // An occurrence that started unticked was not rejected by the user, and stays unknown.
    const decisions = rows
      .map((row, index) => createDecision(row, label, checkboxes[index].checked))
      .filter((decision, index) => decision.is_accepted || rows[index].is_likely);
    const onUndo = () => {
      showToast("The occurrences are undecided again.");
      onChange?.();
    };
    if (await runAction("decisions", { decisions, is_held_out: isHeldOut }, { onUndo })) {
      dialog.close();
      showToast(`Labelled ${formatCount(countAccepted(), "occurrence")}.`);
      onChange?.();
    } else {
      failureNote.hidden = false; // The dialog covers the banner.
    }
  }

  const failureNote = createElement("p", { class: "error", hidden: true }, "Not saved. Try again.");
  const items = rows.map((row, index) =>
    createElement(
      "li",
      {},
      createElement("label", {}, checkboxes[index], createExcerpt(row, label)),
    ),
  );
  const count = `${rows.length} of ${total.toLocaleString("en")}${hasMore ? " or more" : ""}`;
  setChildren(
    body,
    createNote(
      total > rows.length ? `${count} occurrences.` : `${formatCount(total, "occurrence")}.`,
      " Untick the wrong ones. Only these words are labelled; the rest stays unknown.",
    ),
    createElement("ul", { class: "list choices", onkeydown: moveCheckboxFocus }, items),
    failureNote,
    createElement("div", { class: "row" }, acceptButton, closeButton),
  );
  dialog.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.repeat && event.target.tagName !== "BUTTON")
      saveDecisions();
  });
  updateButton();
  checkboxes[0].focus();
}
