// Elements that several views use.

import { createEmptyMessage } from "../shared/components.js";
import { createElement, setChildren } from "../shared/dom.js";
import { formatRoute } from "../shared/router.js";

export function createCard(title, ...children) {
  const heading = title && createElement("h3", {}, title);
  return createElement("section", { class: "card", "aria-label": title }, heading, children);
}

/** Return a main column beside a sidebar. */
export function createColumns(className, mainCards, sideCards) {
  return createElement(
    "div",
    { class: `columns ${className}` },
    createElement("div", { class: "stack" }, mainCards),
    createElement("aside", { class: "stack" }, sideCards),
  );
}

export function createLink(content, view, parameters, attributes = {}) {
  return createElement("a", { href: formatRoute(view, parameters), ...attributes }, content);
}

export function createEntityLink({ id, name }) {
  return createLink(name, "entity", { id }, { dir: "auto" });
}

export function createActionButton(text, onclick, attributes = {}) {
  return createElement("button", { type: "button", onclick, ...attributes }, text);
}

export function formatNumber(number) {
  return number.toLocaleString("en");
}

/** Return a list whose `rows` are each a pair of content and a number's element or text. */
export function createCountList(rows) {
  const createItem = ([content, count]) =>
    createElement(
      "li",
      { class: "row" },
      createElement("span", { class: "grow" }, content),
      createElement("span", { class: "number" }, count),
    );
  return createElement("ul", { class: "list counts" }, rows.map(createItem));
}

/** Return the Previous and Next links of a list response, or null if it has one page. */
export function createPagingLinks({ has_more: hasMore, page_size: pageSize }, view, parameters) {
  const offset = Number(parameters.offset ?? 0);
  if (!hasMore && !offset) return null;
  const createPageLink = (text, newOffset) =>
    createLink(text, view, { ...parameters, offset: newOffset > 0 ? newOffset : null });
  return createElement(
    "p",
    { class: "row paging" },
    offset > 0 && createPageLink("Previous", offset - pageSize),
    hasMore && createPageLink("Next", offset + pageSize),
  );
}

/**
 * Return `createCheckbox(value, label)`, and the set `values` of those that are checked. `button`
 * is disabled while the set is empty. The set outlives the checkboxes.
 */
export function createSelection(button, values = new Set()) {
  button.disabled = !values.size;
  function createCheckbox(value, label) {
    function updateSelection({ target }) {
      values[target.checked ? "add" : "delete"](value);
      button.disabled = !values.size;
    }
    const attributes = { type: "checkbox", "aria-label": label, checked: values.has(value) };
    return createElement("input", { ...attributes, onchange: updateSelection });
  }
  return { values, createCheckbox };
}

/** Return a search field that calls `search(query)` once the user pauses. */
export function createSearchField(value, search) {
  const DELAY_MILLISECONDS = 120;
  let timer;
  function scheduleSearch() {
    clearTimeout(timer);
    timer = setTimeout(() => input.isConnected && search(input.value), DELAY_MILLISECONDS);
  }
  const input = createElement("input", {
    ...{ type: "search", class: "search", dir: "auto", value, oninput: scheduleSearch },
    ...{ placeholder: "Search names", "aria-label": "Search names", spellcheck: "false" },
  });
  return input;
}

/** Return a function that fills `element` from `render(...)`, dropping overtaken results. */
export function createLatestRenderer(element, render) {
  let latestCall = 0;
  return async (...parameters) => {
    const call = ++latestCall;
    const children = await render(...parameters).catch((error) => {
      if (error.status === undefined) throw error;
      return createEmptyMessage(error.message);
    });
    if (call === latestCall) setChildren(element, children);
  };
}

/** Return the title of a document, whose `name` may be a bare number. */
export function formatDocumentName(name) {
  return /^\d+$/.test(name) ? `Document ${name}` : name;
}
