// Starts the page: routing, and the keyboard shortcuts that apply to every view.

import { createElement, setChildren } from "../shared/dom.js";
import { getRoute, navigateTo, startRouter } from "../shared/router.js";
import { handleShortcut, showEditView, showQueueView } from "./annotate_view.js";
import { createEmptyMessage } from "./components.js";
import { addStatusListener, pollStatus, undoAction } from "./connection.js";
import { showAnswersView, showSearchView } from "./list_views.js";
import { startSidebar } from "./sidebar.js";
import { showSimilarView } from "./similar_view.js";

// A view takes the main element, the route's parameters, and a signal that it has been replaced.
const VIEW_BY_NAME = new Map([
  ["", showQueueView],
  ["edit", showEditView],
  ["similar", showSimilarView],
  ["search", showSearchView],
  ["answers", showAnswersView],
]);

const main = document.querySelector("main");
const shortcutsDialog = document.querySelector("#shortcuts");
let viewController = null;
let listRoute = { view: "answers" }; // Where the route "edit" returns to.

async function showRoute(route) {
  viewController?.abort();
  const { signal } = (viewController = new AbortController());
  if (route.view !== "edit") listRoute = route;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.view === listRoute.view ? "page" : null;
  }
  document.activeElement?.blur(); // Enter on a focused link would follow it again.
  try {
    await (VIEW_BY_NAME.get(route.view) ?? showQueueView)(main, route.parameters, signal);
  } catch (error) {
    if (error.status === undefined) throw error;
    const card = createElement("section", { class: "card" }, createEmptyMessage(error.message));
    if (!signal.aborted) setChildren(main, card);
  }
}

const COMMAND_BY_KEY = new Map([
  ["z", undoAction],
  ["/", () => navigateTo("search")],
  ["?", () => shortcutsDialog.showModal()],
]);

function handleKey(event) {
  const key = event.key?.toLowerCase() ?? "";
  const { target } = event;
  const isTyping = target.matches("input:not([type=checkbox]), select");
  const isActivating = key === "enter" && target.matches("a, button");
  const isBrowserShortcut = (event.ctrlKey || event.metaKey) && key !== "z";
  if (isTyping || isActivating || isBrowserShortcut || target.closest("dialog")) return;
  if (document.querySelector("dialog[open]")) return;
  if (handleShortcut(key, event)) {
    event.preventDefault();
  } else if (COMMAND_BY_KEY.has(key) && !event.repeat) {
    event.preventDefault();
    COMMAND_BY_KEY.get(key)();
  }
}

startSidebar();
addStatusListener((previous) => {
  if (previous) return;
  startRouter(showRoute);
  addEventListener("keydown", handleKey);
});
addEventListener("editend", () => navigateTo(listRoute.view, listRoute.parameters));
addEventListener("labelrename", () => getRoute().view !== "edit" && showRoute(getRoute()));
shortcutsDialog.addEventListener("click", () => shortcutsDialog.close());
pollStatus();
