// The spans and the selection of one sentence, without any DOM. Offsets count code points.

function overlaps(first, second) {
  return first.start < second.end && second.start < first.end;
}

export class SpanEditor {
  /** `task` is a sentence from the server, with its `tokens` and their `pieces` as [start, end]. */
  constructor(task) {
    const toRange = ([start, end]) => ({ start, end });
    this.task = task;
    this.tokens = task.tokens.map(toRange);
    // A model's tokens can differ from these, so a piece is also split at the edges of each span.
    const edges = task.spans.flatMap(({ start, end }) => [start, end]);
    this.pieces = task.pieces.flatMap(([start, end]) => {
      const bounds = [...new Set([start, ...edges.filter((x) => start < x && x < end), end])];
      return bounds.slice(1).map((bound, index) => toRange([bounds[index], bound]));
    });
    this.spans = task.spans;
    this.selection = null;
    this.history = [];
  }

  /** The span that is exactly the selection, if there is one. */
  get selectedSpan() {
    const { start, end } = this.selection ?? {};
    return this.spans.find((span) => span.start === start && span.end === end);
  }

  selectRange(range) {
    this.selection = range ? { start: range.start, end: range.end } : null;
  }

  /** Select the next (`direction` 1) or previous (-1) of `ranges`. Without a selection, wrap. */
  #selectAdjacent(ranges, direction) {
    const { start = Infinity, end = 0 } = this.selection ?? {};
    const range =
      direction > 0 ? ranges.find((r) => r.start >= end) : ranges.findLast((r) => r.end <= start);
    if (range) this.selectRange(this.spans.find((span) => overlaps(span, range)) ?? range);
  }

  selectAdjacentToken(direction) {
    const units = this.tokens.flatMap((token) => {
      const isSplit = this.spans.some((span) => overlaps(span, token));
      return isSplit ? this.pieces.filter((piece) => overlaps(piece, token)) : [token];
    });
    this.#selectAdjacent(units, direction);
  }

  selectAdjacentSpan(direction) {
    this.#selectAdjacent(this.spans, direction);
  }

  /** Move the selection's `edge`, "start" or "end", by one token or piece. A span moves with it. */
  moveEdge(edge, direction, byPiece) {
    if (!this.selection) return this.selectAdjacentToken(1);
    const offsets = (byPiece ? this.pieces : this.tokens).map((unit) => unit[edge]);
    const current = this.selection[edge];
    const offset =
      direction > 0 ? offsets.find((x) => x > current) : offsets.findLast((x) => x < current);
    if (offset !== undefined) this.resizeSelection({ ...this.selection, [edge]: offset });
  }

  resizeSelection(range) {
    if (range.start >= range.end) return;
    const span = this.selectedSpan;
    this.selectRange(range);
    if (span) this.labelSelection(span.label, span);
  }

  /** Make the selection a span, in place of those that it overlaps and of `replacedSpan`. */
  labelSelection(label, replacedSpan) {
    if (!this.selection || this.selectedSpan?.label === label) return;
    const others = this.spans.filter((s) => s !== replacedSpan && !overlaps(s, this.selection));
    this.#setSpans([...others, { ...this.selection, label }].sort((a, b) => a.start - b.start));
  }

  removeSelectedSpans() {
    const others = this.spans.filter((span) => !this.selection || !overlaps(span, this.selection));
    if (others.length < this.spans.length) this.#setSpans(others);
  }

  #setSpans(spans) {
    this.history.push(this.spans);
    this.spans = spans;
  }

  /** Revert the latest edit, and return whether there was one. */
  undoEdit() {
    if (!this.history.length) return false;
    this.spans = this.history.pop();
    this.selection = null;
    return true;
  }

  renameLabel(oldLabel, label) {
    const renameSpans = (spans) => spans.map((s) => (s.label === oldLabel ? { ...s, label } : s));
    this.spans = renameSpans(this.spans);
    this.history = this.history.map(renameSpans);
  }

  /** Return the range from piece `first` to piece `second`, widened to tokens unless `byPiece`. */
  getDraggedRange(first, second, byPiece) {
    const range = {
      start: Math.min(first.start, second.start),
      end: Math.max(first.end, second.end),
    };
    const units = (byPiece ? this.pieces : this.tokens).filter((unit) => overlaps(unit, range));
    return { start: units[0].start, end: units.at(-1).end };
  }
}
