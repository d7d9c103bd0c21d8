// Views with URLs of the form #/view?name=value. The query string before the # keeps the token.

/** Return the `href` of `view`, omitting the `parameters` that are null, undefined or empty. */
export function formatRoute(view, parameters = {}) {
  const entries = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  return entries.length ? `#/${view}?${new URLSearchParams(entries)}` : `#/${view}`;
}

/** Return `{view, parameters}` of the current URL. `view` is "" on the start page. */
export function getRoute() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export function navigateTo(view, parameters) {
  location.hash = formatRoute(view, parameters);
}

/** Call `showRoute(route)` now, and whenever the route changes. */
export function startRouter(showRoute) {
  addEventListener("hashchange", () => showRoute(getRoute()));
  showRoute(getRoute());
}
