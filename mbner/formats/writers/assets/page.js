
"use strict";
const panel = document.getElementById("why");
const placeholder = panel && panel.firstChild;
let selectedMark = null;

// The header is written last, when its counts are known, but must be first in the tab order.
document.body.prepend(document.querySelector("header"));

// Show the explanation of `mark` in the panel, or the placeholder if `mark` is null.
function selectMark(mark) {
  selectedMark?.setAttribute("aria-expanded", "false");
  selectedMark = mark;
  selectedMark?.setAttribute("aria-expanded", "true");
  const template = mark && document.getElementById(mark.dataset.why);
  panel.replaceChildren(template ? template.content.cloneNode(true) : placeholder);
  panel.classList.toggle("open", Boolean(mark));
  panel.scrollTop = 0;
}

function toggleMark(mark) {
  selectMark(mark === selectedMark ? null : mark);
}

document.querySelector("header").addEventListener("change", ({ target: checkbox }) => {
  const labelClass = checkbox.value;
  for (const element of document.querySelectorAll(`mark.${labelClass}, tr.${labelClass}`)) {
    element.classList.toggle("filtered-out", !checkbox.checked);
    if (element.dataset.why) element.tabIndex = checkbox.checked ? 0 : -1;
  }
  if (selectedMark?.classList.contains("filtered-out")) selectMark(null);
  filterNameRows();
});

document.addEventListener("click", (event) => {
  const mark = event.target.closest("mark[data-why]");
  if (mark) toggleMark(mark);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && selectedMark) {
    selectedMark.focus();
    selectMark(null);
  }
  const mark = event.target.closest("mark[data-why]");
  if (!mark || event.altKey || event.ctrlKey || event.metaKey) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) {
    const marks = [...document.querySelectorAll("mark[data-why]:not(.filtered-out)")];
    const nextMark = marks[marks.indexOf(mark) + step] ?? mark;
    nextMark.focus();
    selectMark(nextMark);
  } else if (event.key === "Enter" || event.key === " ") {
    toggleMark(mark);
  } else {
    return;
  }
  event.preventDefault();
});
