// The bar chart of an entity's mentions over time. Each bar is a link.

import { createElement, formatCount } from "../shared/dom.js";
import { getLabelStyle } from "../shared/entities.js";
import { createCard, createLink } from "./elements.js";

/** Format a prefix of an ISO date. Three digits are a decade. */
export function formatPeriod(period) {
  return period.length === 3 ? `${period}0s` : period;
}

/** Return the card of `entity.timeline`. A bar's link sets `period` in the route's `parameters`. */
export function createTimeline({ timeline: { unit, counts }, label }, parameters) {
  const maxCount = Math.max(...counts.map(([, count]) => count));
  const bars = counts.map(([period, count]) => {
    if (!count) return createElement("span");
    const title = `${formatPeriod(period)}: ${formatCount(count, "mention")}`;
    const isSelected = period === parameters.period;
    const bar = createElement("i", { style: { height: `${(100 * count) / maxCount}%` } });
    const route = { ...parameters, period: isSelected ? null : period, offset: null };
    const attributes = { title, "aria-label": title, "aria-current": isSelected && "true" };
    return createLink(bar, "entity", route, attributes);
  });
  const [first, last] = [counts[0][0], counts.at(-1)[0]].map(formatPeriod);
  const captions = [first, `peak: ${formatCount(maxCount, "mention")}`, last];
  return createCard(
    `Mentions by ${unit}`,
    createElement("div", { class: "timeline", style: getLabelStyle(label) }, bars),
    createElement(
      "div",
      { class: "note axis" },
      captions.map((caption) => createElement("span", {}, caption)),
    ),
  );
}
