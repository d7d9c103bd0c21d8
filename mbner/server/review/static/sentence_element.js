// The editable sentence: its rendering, and the pointer gestures on it.

import { createElement } from "../shared/dom.js";
import { createCodePointSlicer, createMark, getLabelStyle } from "../shared/entities.js";

const UNSURE_SCORE = 0.6;

/**
 * Return the element for the current state of `editor`. A drag or a click on words gives them
 * `activeLabel`, and `onChange` is called after each gesture.
 */
export function createSentenceElement(editor, activeLabel, onChange) {
  const slice = createCodePointSlicer(editor.task.text);
  const rangeByElement = new Map();
  const pieceByElement = new Map();
  const spanByElement = new Map();

  function renderRange(start, end) {
    const children = [];
    const addElement = (range, className) => {
      const element = createElement("span", { class: className }, slice(range.start, range.end));
      rangeByElement.set(element, range);
      children.push(element);
      return element;
    };
    let position = start;
    for (const piece of editor.pieces.filter((p) => start <= p.start && p.end <= end)) {
      if (position < piece.start) addElement({ start: position, end: piece.start });
      pieceByElement.set(addElement(piece, "piece"), piece);
      position = piece.end;
    }
    if (position < end) addElement({ start: position, end });
    return children;
  }

  function renderSpan(span) {
    const isSelected = span === editor.selectedSpan;
    const createHandle = (edge) =>
      isSelected && createElement("span", { class: "handle", "data-edge": edge });
    const content = [createHandle("start"), renderRange(span.start, span.end)];
    const mark = createMark(content, span.label, {
      class: (span.score ?? 1) < UNSURE_SCORE && "unsure",
      "aria-current": isSelected && "true",
    });
    if (isSelected) mark.append(createHandle("end"));
    spanByElement.set(mark, span);
    return mark;
  }

  function highlightRange(selected) {
    for (const [element, { start, end }] of rangeByElement) {
      const isInside = Boolean(selected) && selected.start <= start && end <= selected.end;
      element.classList.toggle("selected", isInside);
    }
  }

  /** Preview the dragged range without rendering again, which would move the text. */
  function startGesture(downEvent) {
    if (downEvent.button !== 0) return;
    const { edge } = downEvent.target.dataset;
    const clickedSpan = spanByElement.get(downEvent.target.closest("mark"));
    const firstPiece = pieceByElement.get(downEvent.target);
    let range = null;
    if (firstPiece && !clickedSpan) {
      range = editor.getDraggedRange(firstPiece, firstPiece, downEvent.altKey);
    }
    const controller = new AbortController();
    const addListener = (type, listener) =>
      addEventListener(type, listener, { signal: controller.signal });
    addListener("pointermove", ({ clientX, clientY, altKey }) => {
      const piece = pieceByElement.get(document.elementFromPoint(clientX, clientY));
      if (piece && edge) {
        const unit = editor.getDraggedRange(piece, piece, altKey);
        const resized = { ...editor.selection, [edge]: unit[edge] };
        if (resized.start < resized.end) range = resized;
      } else if (piece && firstPiece && (range || piece !== firstPiece)) {
        range = editor.getDraggedRange(firstPiece, piece, altKey);
      }
      highlightRange(range);
    });
    addListener("pointercancel", () => {
      controller.abort();
      highlightRange(null);
    });
    addListener("pointerup", () => {
      controller.abort();
      if (range && edge) {
        editor.resizeSelection(range);
      } else {
        editor.selectRange(range ?? clickedSpan);
        if (range && !editor.selectedSpan) editor.labelSelection(activeLabel);
      }
      onChange();
    });
    highlightRange(range);
  }

  const children = [];
  let position = 0;
  for (const span of editor.spans) {
    children.push(renderRange(position, span.start), renderSpan(span));
    position = span.end;
  }
  children.push(renderRange(position, Array.from(editor.task.text).length));
  if (!editor.selectedSpan) highlightRange(editor.selection);
  const attributes = { id: "sentence", dir: "auto", style: getLabelStyle(activeLabel) };
  return createElement("p", { ...attributes, onpointerdown: startGesture }, children);
}
