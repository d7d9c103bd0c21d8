// The server's summary, and the edits, after each of which it is loaded again.

import { getJson, postJson } from "../shared/api.js";
import { createElement } from "../shared/dom.js";
import { setLabelColours } from "../shared/entities.js";
import { hideBanner, showBanner, showToast } from "../shared/notices.js";
import { formatRoute, getRoute } from "../shared/router.js";

export let summary = null;

export async function loadSummary() {
  summary = await getJson("api/summary");
  setLabelColours(summary.labels);
}

/** Edit an entity, and show the entity that results. Throws ApiError. */
export async function applyEdit(entityId, action, body) {
  const edit = await postJson(`api/entities/${entityId}/${action}`, body);
  await loadSummary();
  showToast(`${edit.description}.`);
  const route = formatRoute("entity", { id: edit.entity_id });
  if (location.hash !== route) history.pushState(null, "", route);
  dispatchEvent(new Event("indexchange"));
}

export function undoLatestEdit({ currentTarget: button }) {
  return runButtonAction(button, async () => {
    try {
      const edit = await postJson("api/undo", { edit_id: summary.index.latest_edit.id });
      showToast(`Undone: ${edit.description}.`);
      const { view, parameters } = getRoute();
      const isEntityGone = edit.action === "split" && Number(parameters.id) === edit.entity_id;
      if (view === "entity" && isEntityGone) history.replaceState(null, "", formatRoute("names"));
    } finally {
      await loadSummary(); // After a failure, another client may have made a later edit.
      dispatchEvent(new Event("indexchange"));
    }
  });
}

/** Await `action` while `button` is disabled, and show a failed request in a banner. */
export async function runButtonAction(button, action) {
  hideBanner("request");
  button.disabled = true;
  try {
    await action();
  } catch (error) {
    if (error.status === undefined) throw error;
    const dismiss = createElement("button", { onclick: () => hideBanner("request") }, "Dismiss");
    showBanner("request", error.message, dismiss);
  } finally {
    button.disabled = false;
  }
}
