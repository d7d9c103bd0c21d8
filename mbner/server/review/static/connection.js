// The server's status, and the actions that change its answers.

import { getJson, postJson } from "../shared/api.js";
import { createElement } from "../shared/dom.js";
import { setLabelColours } from "../shared/entities.js";
import { hideBanner, showBanner, showToast } from "../shared/notices.js";

const POLL_MILLISECONDS = 1000;

const statusListeners = [];
const undoStack = [];
let actionCount = 0;
let isActionPending = false;
let failedAction = null;

/** The latest response of /api/status, or null before the first. */
export let status = null;

/** Call `listener(previousStatus)` whenever `status` changes. */
export function addStatusListener(listener) {
  statusListeners.push(listener);
}

export function getLabelNames() {
  return status.labels.map(({ name }) => name);
}

function setStatus(newStatus) {
  hideBanner("connection");
  const previousStatus = status;
  if (JSON.stringify(newStatus) === JSON.stringify(previousStatus)) return;
  status = newStatus;
  setLabelColours(status.labels);
  if (status.errors.length) showBanner("tasks", status.errors.join(" "));
  else hideBanner("tasks");
  for (const listener of statusListeners) listener(previousStatus);
}

export async function pollStatus() {
  const countBefore = actionCount;
  try {
    const response = await getJson("api/status");
    if (actionCount === countBefore) setStatus(response); // Otherwise it is outdated.
  } catch (error) {
    if (error.status === undefined) throw error;
    const advice = error.status ? "" : " Accepted answers are on disk; the same command resumes.";
    showBanner("connection", error.message + advice);
  } finally {
    setTimeout(pollStatus, POLL_MILLISECONDS);
  }
}

/** Whether an action awaits its response. Further input is ignored until then. */
export function hasPendingAction() {
  return isActionPending;
}

/** POST an action and return the response. Throws ApiError. */
export async function postAction(name, body) {
  // The server may have applied an action whose response was lost, so a retry keeps its id.
  const request = JSON.stringify([name, body]);
  const actionId = failedAction?.request === request ? failedAction.actionId : crypto.randomUUID();
  failedAction = { request, actionId };
  isActionPending = true;
  try {
    const response = await postJson(`api/${name}`, { action_id: actionId, ...body });
    failedAction = null;
    hideBanner("action");
    setStatus(response.status);
    return { ...response, actionId };
  } finally {
    isActionPending = false;
    actionCount += 1;
  }
}

/**
 * Like `postAction`, but shows a failure and returns null for it.
 * `onUndo` makes the action undoable. `onOverwrite` is offered after a conflict.
 */
export async function runAction(name, body = {}, { onUndo, onOverwrite } = {}) {
  if (isActionPending) return null;
  try {
    const response = await postAction(name, body);
    if (onUndo) undoStack.push({ actionId: response.actionId, onUndo });
    return response;
  } catch (error) {
    if (error.status === undefined) throw error;
    showBanner(
      "action",
      `Not saved. ${error.message}`,
      error.status === 409 &&
        createElement("button", { onclick: onOverwrite }, "Replace with mine"),
      createElement("button", { onclick: () => hideBanner("action") }, "Dismiss"),
    );
    return null;
  }
}

/** Revert this tab's latest action. */
export async function undoAction() {
  if (isActionPending) return;
  if (!undoStack.length) return showToast("There is nothing to undo.");
  const { actionId, onUndo } = undoStack.at(-1);
  try {
    await postAction("undo", { action_id: actionId });
  } catch (error) {
    if (error.status === 400) undoStack.pop();
    return showToast(error.message);
  }
  undoStack.pop();
  onUndo();
}
