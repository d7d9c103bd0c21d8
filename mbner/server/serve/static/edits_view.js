// The log of edits.

import { getJson } from "../shared/api.js";
import { createEmptyMessage } from "../shared/components.js";
import { createElement } from "../shared/dom.js";
import { createCard, createCountList, createLink, createPagingLinks } from "./elements.js";

const TIME_FORMAT = { dateStyle: "medium", timeStyle: "short" };

export async function showEditsView({ offset }) {
  const response = await getJson("api/edits", { offset });
  const rows = response.edits.map(({ description, entity_id: id, time }) => [
    createLink(description, "entity", { id }),
    createElement("time", { class: "note" }, new Date(time).toLocaleString([], TIME_FORMAT)),
  ]);
  const message = "There are no edits. A name's page can merge, split, rename, relabel or hide it.";
  const card = createCard(
    "Edits, latest first",
    rows.length ? createCountList(rows) : createEmptyMessage(message),
    createPagingLinks(response, "edits", { offset }),
  );
  return { title: "Edits", content: createElement("div", { class: "page" }, card) };
}
