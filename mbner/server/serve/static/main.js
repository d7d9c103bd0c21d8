// Starts the page: the top bar, and the routing to the views.

import { createEmptyMessage } from "../shared/components.js";
import { createElement, setChildren } from "../shared/dom.js";
import { showBanner } from "../shared/notices.js";
import { getRoute, startRouter } from "../shared/router.js";
import { showDocumentView } from "./document_view.js";
import { showEditsView } from "./edits_view.js";
import { createCard } from "./elements.js";
import { showEntityView } from "./entity_view.js";
import { showHiddenView, showNamesView } from "./names_view.js";
import { loadSummary, summary, undoLatestEdit } from "./summary.js";
import { showTagView } from "./tag_view.js";

// A view takes the route's parameters, and resolves to `{title, content, focus}`. `focus`, which is
// optional, is called once the content is on the page.
const INDEX_VIEWS = [
  ["names", showNamesView],
  ["hidden", showHiddenView],
  ["edits", showEditsView],
  ["entity", showEntityView],
  ["document", showDocumentView],
];
const MODEL_VIEWS = [["tag", showTagView]];

const main = document.querySelector("main");
const undoButton = document.querySelector("#undo");
let viewByName = null;
let latestRoute = null;

async function loadView(name, parameters) {
  try {
    return await viewByName.get(name)(parameters);
  } catch (error) {
    if (error.status === undefined) throw error;
    const card = createCard(null, createEmptyMessage(error.message));
    return { title: "Error", content: createElement("div", { class: "page" }, card) };
  }
}

async function showRoute(route) {
  const isSameSubject =
    latestRoute?.view === route.view && latestRoute.parameters.id === route.parameters.id;
  const isSamePage = isSameSubject && latestRoute.parameters.offset === route.parameters.offset;
  latestRoute = route;
  const name = viewByName.has(route.view) ? route.view : viewByName.keys().next().value;
  document.querySelector("dialog[open]")?.close();
  main.ariaBusy = true;
  const { title, content, focus } = await loadView(name, route.parameters);
  if (latestRoute !== route) return;
  for (const link of document.querySelectorAll("nav a")) {
    link.hidden = !viewByName.has(link.dataset.view);
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
  }
  undoButton.hidden = !summary.index?.latest_edit;
  undoButton.title = summary.index?.latest_edit?.description ?? "";
  document.title = `${title} · mbner`;
  setChildren(main, content).ariaBusy = false;
  if (!isSamePage) scrollTo(0, 0);
  focus?.();
}

try {
  await loadSummary();
  const views = [...(summary.index ? INDEX_VIEWS : []), ...(summary.model ? MODEL_VIEWS : [])];
  viewByName = new Map(views);
  setChildren(document.querySelector("#index-name"), summary.index?.name);
  undoButton.addEventListener("click", undoLatestEdit);
  addEventListener("indexchange", () => showRoute(getRoute()));
  startRouter(showRoute);
} catch (error) {
  showBanner("request", error.message);
}
