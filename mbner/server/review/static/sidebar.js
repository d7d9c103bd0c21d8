// The counts, the learning curve, and the state of the model in the top bar.

import { createElement, createSvgElement, formatCount, setChildren } from "../shared/dom.js";
import { createLabelChip, getLabelStyle } from "../shared/entities.js";
import { showToast } from "../shared/notices.js";
import { createButton, createNote } from "./components.js";
import { addStatusListener, runAction, status } from "./connection.js";
import { chooseLabel, renameLabel } from "./label_dialog.js";

const CHART = { width: 260, height: 132, left: 26, right: 12, top: 8, bottom: 20 };

const saveButton = document.querySelector("#save-model");
const formatNumber = (number) => number.toLocaleString("en");

export function startSidebar() {
  saveButton.addEventListener("mousedown", (event) => event.preventDefault());
  saveButton.addEventListener("click", () => runAction("save-model"));
  addStatusListener((previous) => {
    renderTopBar(previous);
    renderProgress();
    // Rendering would take the focus from the buttons.
    if (JSON.stringify(previous?.labels) !== JSON.stringify(status.labels)) renderLabels();
    renderCurve();
  });
}

function renderTopBar(previous) {
  const activity = document.querySelector("#activity");
  const idleText = status.has_model ? "Model up to date" : "No model yet";
  setChildren(activity, status.activity ? `${status.activity}…` : idleText);
  activity.classList.toggle("busy", status.activity !== null);
  activity.title =
    `Answers in the suggestions: ${status.ranked_answers}. ` +
    `In the trained model: ${status.trained_answers}.`;
  saveButton.disabled = status.is_saving || !status.has_model;
  saveButton.title = `Write ${status.model_path}`;
  if (previous && status.save_count > previous.save_count) showToast(`Saved ${status.model_path}`);
}

function renderProgress() {
  const createFigure = (name, count) =>
    createElement("div", {}, createElement("b", {}, formatNumber(count)), createNote(name));
  setChildren(
    document.querySelector("#progress"),
    createElement(
      "div",
      { class: "figures" },
      createFigure("answered", status.answered),
      createFigure("partial", status.partial),
      createFigure("skipped", status.skipped),
    ),
    createNote(
      `Of ${formatCount(status.archive_sentences, "sentence")} in the archive.`,
      createElement("br"),
      ["Saved in ", createElement("bdi", {}, status.labels_path)],
    ),
  );
}

function renderLabels() {
  const maxCount = Math.max(1, ...status.labels.map(({ count }) => count));
  const rows = status.labels.map(({ name, count }) => {
    const style = { ...getLabelStyle(name), width: `${(100 * count) / maxCount}%` };
    const attributes = { class: "quiet", title: "Rename", "aria-label": `Rename ${name}` };
    return createElement(
      "li",
      {},
      createButton(createLabelChip(name), () => renameLabel(name), attributes),
      createElement("div", { class: "bar" }, createElement("i", { style })),
      createElement("span", { class: "number" }, formatNumber(count)),
    );
  });
  setChildren(
    document.querySelector("#labels"),
    createElement(
      "div",
      { class: "row" },
      createElement("h3", { class: "grow" }, "Labels"),
      createButton("Add", chooseLabel, { class: "quiet note", "aria-label": "Add a label" }),
    ),
    createElement("ul", {}, rows),
    createNote("Click a label to rename it."),
  );
}

function renderCurve() {
  const { curve, held_out: sampleSize, min_held_out: minSampleSize } = status;
  const last = curve.at(-1);
  let content;
  if (last) {
    const interval = `95% interval: ${last.low.toFixed(0)} to ${last.high.toFixed(0)}`;
    content = [
      createChart(curve),
      createNote(`By training sentences, scored on ${sampleSize} random ones. ${interval}.`),
    ];
  } else if (sampleSize < minSampleSize) {
    content = createNote(
      `Some sentences are chosen at random, to measure F1. The curve starts at ${minSampleSize}`,
      ` of them; you have answered ${sampleSize}.`,
    );
  } else {
    content = createNote(status.activity ? "Scoring…" : "The random sentences have no entity yet.");
  }
  const heading = createElement("h3", { class: "grow" }, "Estimated F1");
  const estimate = last && createElement("b", { class: "estimate" }, last.f1.toFixed(0));
  const header = createElement("div", { class: "row" }, heading, estimate);
  setChildren(document.querySelector("#curve"), header, content);
}

function createChart(points) {
  const { width, height, left, right, top, bottom } = CHART;
  const maxCount = Math.max(1, points.at(-1).sentence_count);
  const getX = (point) => left + ((width - left - right) * point.sentence_count) / maxCount;
  const getY = (score) => top + (height - top - bottom) * (1 - score / 100);
  const tracePoints = (field) => points.map((point) => `${getX(point)},${getY(point[field])}`);
  const gridLines = [0, 50, 100].map((score) => [
    createSvgElement("line", { x1: left, x2: width - right, y1: getY(score), y2: getY(score) }),
    createSvgElement("text", { x: left - 6, y: getY(score) + 3, "text-anchor": "end" }, score),
  ]);
  let lastTickX = Infinity;
  const markers = points.toReversed().map((point) => {
    const x = getX(point);
    const title = `F1 ${point.f1.toFixed(1)} after ${point.sentence_count} sentences`;
    const hasTick = lastTickX - x > 22;
    if (hasTick) lastTickX = x;
    const tick = { x, y: height - 4, "text-anchor": "middle" };
    return [
      createSvgElement(
        "circle",
        { cx: x, cy: getY(point.f1), r: 3 },
        createSvgElement("title", {}, title),
      ),
      hasTick && createSvgElement("text", tick, point.sentence_count),
    ];
  });
  return createSvgElement(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Learning curve" },
    gridLines,
    createSvgElement("polygon", {
      points: [...tracePoints("low"), ...tracePoints("high").reverse()].join(" "),
    }),
    createSvgElement("polyline", { points: tracePoints("f1").join(" ") }),
    markers,
  );
}
