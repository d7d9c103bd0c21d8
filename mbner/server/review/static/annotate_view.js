// The main view: one sentence in its context, from the queue or opened from a list.

import { getJson } from "../shared/api.js";
import { createElement, formatCount, setChildren } from "../shared/dom.js";
import { getLabelStyle } from "../shared/entities.js";
import { hideBanner } from "../shared/notices.js";
import { getRoute, navigateTo } from "../shared/router.js";
import { createButton, createEmptyMessage } from "./components.js";
import * as connection from "./connection.js";
import { createInspector, getSpanText } from "./inspector.js";
import { chooseLabel } from "./label_dialog.js";
import { openOccurrencesDialog } from "./occurrences_dialog.js";
import { createSentenceElement } from "./sentence_element.js";
import { SpanEditor } from "./span_editor.js";

const WAITING_POLL_MILLISECONDS = 150;
const EXHAUSTED_POLL_MILLISECONDS = 1000;
const SHORT_CONTEXT_CHARACTERS = 170;

const container = createElement("div", { class: "stack" });
let queueEditor = null; // It keeps its edits while another view is shown.
let listEditor = null; // The sentence of the route "edit".
let isExhausted = false;
let activeLabel = null;
let hasLongContext = false;
let pollTimer = null;

const isListRoute = () => getRoute().view === "edit";
const getEditor = () => (isListRoute() ? listEditor : queueEditor);

export function showQueueView(main) {
  setChildren(main, container);
  renderView();
  if (!queueEditor) pollNextTask();
}

export async function showEditView(main, { key, index }, signal) {
  const task = await getJson("api/task", { key, index });
  if (signal.aborted) return;
  listEditor = new SpanEditor(task);
  setChildren(main, container);
  renderView();
}

async function pollNextTask() {
  const response = await getJson("api/next").catch(() => ({ is_exhausted: isExhausted }));
  if (queueEditor) return;
  if (response.task || response.is_exhausted !== isExhausted) showNextTask(response);
  else schedulePoll();
}

function schedulePoll() {
  clearTimeout(pollTimer);
  const delay = isExhausted ? EXHAUSTED_POLL_MILLISECONDS : WAITING_POLL_MILLISECONDS;
  pollTimer = setTimeout(pollNextTask, delay);
}

function showNextTask(response) {
  queueEditor = response.task ? new SpanEditor(response.task) : null;
  isExhausted = response.is_exhausted;
  if (!queueEditor) schedulePoll();
  renderView();
  scrollToElement("#sentence");
}

/** Fill in a sentence that was shown before there was a model, unless the user has touched it. */
async function addMissingSuggestions() {
  const editor = queueEditor;
  const isUntouched = () =>
    editor === queueEditor && editor.spans === editor.task.spans && !editor.selection;
  if (!editor || editor.task.has_suggestions || !connection.status.has_model) return;
  editor.task.has_suggestions = true;
  const { key, index, is_held_out } = editor.task;
  const task = await getJson("api/task", { key, index }).catch(() => null);
  if (task?.spans.length && isUntouched() && !connection.hasPendingAction()) {
    showNextTask({ task: { ...task, is_held_out }, is_exhausted: false });
  }
}

connection.addStatusListener((previous) => {
  const getLayout = (status) => JSON.stringify(status?.labels.map(({ name }) => name));
  if (getLayout(previous) !== getLayout(connection.status) || !getEditor()) renderView();
  addMissingSuggestions();
});

addEventListener("labelrename", ({ detail: [oldLabel, newLabel] }) => {
  for (const editor of [queueEditor, listEditor]) editor?.renameLabel(oldLabel, newLabel);
  if (activeLabel === oldLabel) activeLabel = newLabel;
  renderView();
});

/** Send the action that ends the current sentence, and move on only if it was saved. */
async function finishSentence(name, body, options) {
  const editor = getEditor();
  const isFromList = editor === listEditor;
  const onUndo = () => {
    if (isFromList) return navigateTo("edit", { key: editor.task.key, index: editor.task.index });
    queueEditor = editor;
    navigateTo("");
    renderView();
  };
  const { key } = editor.task;
  const response = await connection.runAction(name, { key, ...body }, { onUndo, ...options });
  if (!response) return;
  editor.history = []; // The next undo after this action reverts the action before it.
  if (!isFromList || key === queueEditor?.task.key) showNextTask(response);
  if (isFromList) leaveListSentence();
}

function leaveListSentence() {
  dispatchEvent(new Event("editend"));
}

function acceptSentence(overwrite = false) {
  if (!getEditor()) return;
  const { task, spans } = getEditor();
  const { index, version, is_held_out } = task;
  const body = { index, version, is_held_out, spans, overwrite };
  const onOverwrite = () => acceptSentence(true);
  finishSentence("answer", { ...body, labels: connection.getLabelNames() }, { onOverwrite });
}

function skipSentence() {
  hideBanner("action");
  if (isListRoute()) leaveListSentence();
  else if (queueEditor) finishSentence("skip");
}

function editSentence(applyEdit) {
  if (!getEditor() || connection.hasPendingAction()) return;
  applyEdit(getEditor());
  renderView();
}

function undoChange() {
  if (connection.hasPendingAction()) return;
  if (getEditor()?.undoEdit()) renderView();
  else connection.undoAction();
}

function applyLabel(label) {
  if (!label) return;
  activeLabel = label;
  editSentence((editor) => editor.labelSelection(label));
}

function removeSpan() {
  editSentence((editor) => editor.removeSelectedSpans());
}

function applyToAll() {
  const editor = getEditor();
  const { task, selectedSpan: span } = editor ?? {};
  if (!span) return;
  const onChange = () => (editor.history = []); // The next undo reverts the occurrences.
  const options = { exceptKey: task.key, isHeldOut: task.is_held_out, onChange };
  openOccurrencesDialog(getSpanText(task, span), span.label, options);
}

function toggleContext() {
  hasLongContext = !hasLongContext;
  renderView();
}

function moveSelection({ key, shiftKey, altKey }) {
  const isHorizontal = key === "ArrowLeft" || key === "ArrowRight";
  const isRightToLeft = container.querySelector("#sentence:dir(rtl)") !== null;
  const direction =
    key === "ArrowDown" || key === (isRightToLeft ? "ArrowLeft" : "ArrowRight") ? 1 : -1;
  editSentence((editor) => {
    if (shiftKey) editor.moveEdge(isHorizontal ? "end" : "start", direction, altKey);
    else if (isHorizontal) editor.selectAdjacentToken(direction);
    else editor.selectAdjacentSpan(direction);
  });
  scrollToElement("#sentence :is(.selected, [aria-current])");
}

function scrollToElement(selector) {
  container.querySelector(selector)?.scrollIntoView({ block: "nearest" });
}

const COMMAND_BY_KEY = new Map([
  ["enter", () => acceptSentence()],
  ["a", () => acceptSentence()],
  ["s", skipSentence],
  ["z", undoChange],
  ["x", removeSpan],
  ["delete", removeSpan],
  ["backspace", removeSpan],
  ["o", applyToAll],
  ["c", toggleContext],
  ["l", async () => applyLabel(await chooseLabel())],
  ["escape", () => editSentence((editor) => editor.selectRange(null))],
]);

/** Run the shortcut `key`, in lower case, and return whether this view is shown and has it. */
export function handleShortcut(key, event) {
  if (!container.isConnected) return false;
  if (key.startsWith("arrow") && (event.shiftKey || !event.altKey)) {
    moveSelection(event);
    return true;
  }
  if (event.altKey) return false;
  const command = /^[1-9]$/.test(key)
    ? () => applyLabel(connection.getLabelNames()[key - 1])
    : COMMAND_BY_KEY.get(key);
  if (!event.repeat) command?.(); // A held key must not accept sentences that nobody has read.
  return command !== undefined;
}

function renderView() {
  const editor = getEditor();
  const labels = connection.getLabelNames();
  if (!labels.includes(activeLabel)) activeLabel = labels[0];
  const span = editor?.selectedSpan;
  const focusedIndex = [...container.querySelectorAll("button")].indexOf(document.activeElement);
  setChildren(
    container,
    editor ? createEditorCard(editor, labels) : createWaitingCard(),
    span && createInspector(editor.task, span, { applyToAll, removeSpan }),
  );
  container.querySelectorAll("button")[focusedIndex]?.focus();
}

function createWaitingCard() {
  const { skipped } = connection.status;
  const restoreSkipped = () => connection.runAction("restore-skipped");
  const content = isExhausted && [
    createElement("h2", {}, "The archive is exhausted"),
    createElement("p", {}, "Every sentence is answered or skipped. Save the model to use it."),
    skipped > 0 &&
      createButton(`Review ${formatCount(skipped, "skipped sentence")}`, restoreSkipped),
    " ",
    createButton("Undo", undoChange, { shortcut: "Z" }),
  ];
  const message = createEmptyMessage(content || "Choosing the next sentence…");
  return createElement("section", { id: "editor", class: "card" }, message);
}

function createEditorCard(editor, labels) {
  const { task } = editor;
  const pressedLabel = editor.selectedSpan?.label ?? activeLabel;
  const labelButtons = labels.map((label, index) =>
    createButton(createElement("bdi", {}, label), () => applyLabel(label), {
      class: "label-button",
      style: getLabelStyle(label),
      "aria-pressed": String(label === pressedLabel),
      shortcut: index < 9 && String(index + 1),
    }),
  );
  const addButton = createButton("+ Label", COMMAND_BY_KEY.get("l"), {
    class: "quiet",
    shortcut: "L",
  });
  const contextText = hasLongContext ? "Less context" : "More context";
  const showShortcuts = () => document.querySelector("#shortcuts").showModal();
  return createElement(
    "section",
    { id: "editor", class: "card" },
    createElement("div", { class: "row label-bar" }, labelButtons, addButton),
    createElement(
      "div",
      { class: "passage" },
      createContext(task.before, true),
      createSentenceElement(editor, pressedLabel, renderView),
      createContext(task.after, false),
    ),
    createElement(
      "div",
      { class: "row note source" },
      createElement(
        "span",
        { class: "grow" },
        "Document ",
        createElement("bdi", {}, task.document),
      ),
      task.is_held_out && createElement("span", { class: "tag" }, "Random sample"),
      createButton(contextText, toggleContext, { class: "quiet", shortcut: "C" }),
    ),
    createElement(
      "div",
      { class: "row actions" },
      createButton("Accept", () => acceptSentence(), { class: "primary", shortcut: "Enter" }),
      createButton(isListRoute() ? "Cancel" : "Skip", skipSentence, { shortcut: "S" }),
      createButton("Undo", undoChange, { shortcut: "Z" }),
      createElement("span", { class: "grow" }),
      createButton("Shortcuts", showShortcuts, { class: "quiet keyboard-only", shortcut: "?" }),
    ),
  );
}

/** Return the text before or after the sentence, shortened at a space if it has one. */
function createContext(text, isBefore) {
  let shown = text.trim().replace(/\s+/g, " ");
  const characters = Array.from(shown);
  if (!hasLongContext && characters.length > SHORT_CONTEXT_CHARACTERS) {
    shown = isBefore
      ? `…${characters
          .slice(-SHORT_CONTEXT_CHARACTERS)
          .join("")
          .replace(/^\S{0,20} /, " ")}`
      : `${characters
          .slice(0, SHORT_CONTEXT_CHARACTERS)
          .join("")
          .replace(/ \S{0,20}$/, " ")}…`;
  }
  return createElement("p", { class: "context", dir: "auto" }, shown);
}
