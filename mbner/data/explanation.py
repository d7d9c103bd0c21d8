"""The data of an explanation: votes and the stored examples behind them."""

from typing import Any, NamedTuple

from mbner.text.document import GOLD, Document, Segmentation

SCORE_DECIMALS = 4

_MAX_CONTEXT_TOKENS = 30  # On each side of a quoted example.


class Example(NamedTuple):
    """A stored sentence, of which ``sentence[start:end]`` is the example.

    `weight` is its share of the vote. A correction has distance 0 and weight 1. `provenance`
    is "silver" if a tagger or a seed list labelled it.
    """

    file: str
    line: int
    sentence: str
    start: int
    end: int
    tag: str
    distance: float
    weight: float
    provenance: str = GOLD

    @classmethod
    def from_document(
        cls, document: Document, start_token: int, end_token: int, tag: str
    ) -> "Example":
        """Cite a token range of `document` as an example that decides alone."""
        quotation = quote_tokens(document.text, document.segments, start_token, end_token)
        return cls(document.source, document.get_line(start_token), *quotation, tag, 0.0, 1.0)

    @property
    def place(self) -> str:
        """ "file:line", or "(no file)" for a document made in Python."""
        return f"{self.file}:{self.line}" if self.file else "(no file)"

    def to_dict(self) -> dict[str, Any]:
        """Return the example's JSON representation."""
        return {
            "file": self.file,
            "line": self.line,
            "sentence": self.sentence,
            "start": self.start,
            "end": self.end,
            "tag": self.tag,
            "distance": self.distance,
            "weight": self.weight,
            "provenance": self.provenance,
        }


class Vote(NamedTuple):
    """The vote on the tag of one token, or on the label of a whole mention.

    Attributes
    ----------
    text, start, end
        The token or mention.
    votes : dict of str to float
        Each tag's share, largest first.
    voters : int
        How many stored examples voted; 0 if the token was O without a search.
    examples : list of Example
        The nearest of them, nearest first.
    features : dict of str to float
        The features that contributed most to the leading tag, strongest first.
    """

    text: str
    start: int
    end: int
    votes: dict[str, float]
    voters: int
    examples: list[Example]
    features: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        """Return the vote's JSON representation."""
        return {
            "text": self.text,
            "start": self.start,
            "end": self.end,
            "votes": self.votes,
            "voters": self.voters,
            "examples": [example.to_dict() for example in self.examples],
            "features": self.features,
        }


class Explanation(NamedTuple):
    """Why some text is an entity or, if `label` and `score` are None, why it is not.

    Either a `correction` or rule decided, or votes did: those on the `tokens` gave the boundaries,
    and `mention`, if the system stores mentions, gave the label. `reason` says so in words.
    """

    start: int
    end: int
    text: str
    label: str | None
    score: float | None
    reason: str
    correction: Example | None
    tokens: list[Vote]
    mention: Vote | None = None

    @property
    def votes(self) -> list[Vote]:
        """The vote on the mention, if there is one, and then those on the tokens."""
        return self.tokens if self.mention is None else [self.mention, *self.tokens]

    @property
    def examples(self) -> list[Example]:
        """The correction, or the examples of all votes."""
        if self.correction is not None:
            return [self.correction]
        return [example for vote in self.votes for example in vote.examples]

    def to_dict(self) -> dict[str, Any]:
        """Return what `mbner explain --json` prints."""
        return {
            "start": self.start,
            "end": self.end,
            "text": self.text,
            "label": self.label,
            "score": self.score,
            "reason": self.reason,
            "correction": None if self.correction is None else self.correction.to_dict(),
            "tokens": [token.to_dict() for token in self.tokens],
            "mention": None if self.mention is None else self.mention.to_dict(),
        }


def quote_tokens(
    text: str, segmentation: Segmentation, start_token: int, end_token: int
) -> tuple[str, int, int]:
    """Return the sentence around a token range, and the range's character offsets in it."""
    starts, ends, sentence_bounds = segmentation
    index = sentence_bounds.searchsorted(start_token, side="right")
    sentence_start, sentence_end = sentence_bounds[index - 1 : index + 1].tolist()
    left = max(sentence_start, start_token - _MAX_CONTEXT_TOKENS)
    right = min(sentence_end, end_token + _MAX_CONTEXT_TOKENS)
    before = "… " * (left > sentence_start) + text[starts[left] : starts[start_token]]
    quoted = text[starts[start_token] : ends[end_token - 1]]
    after = text[ends[end_token - 1] : ends[right - 1]] + " …" * (right < sentence_end)
    return before + quoted + after, len(before), len(before) + len(quoted)
