"""Explanations in the `text` output."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TextIO

from mbner.data.explanation import Example, Explanation, Vote
from mbner.data.feature_descriptions import describe_feature
from mbner.formats.parts import get_file_offset
from mbner.formats.writers.formatting import format_vote_shares
from mbner.formats.writers.terminal import (
    BOLD,
    DIM,
    apply_style,
    format_in_context,
    format_single_line,
    should_use_colour,
)
from mbner.text.document import SILVER, Document
from mbner.utils.formatting import format_count


def write_text_explanations(
    explained: Iterable[tuple[Document, list[Explanation]]], output: TextIO
) -> None:
    """Write one paragraph for each explanation, with ANSI styles on a terminal."""
    use_colour = should_use_colour(output)
    for document_index, (document, explanations) in enumerate(explained):
        if document_index:
            output.write("\n")
        if not explanations:
            output.write(f"{format_single_line(str(document.id)) or 'The text'}: no names found.\n")
        for explanation_index, explanation in enumerate(explanations):
            if explanation_index:
                output.write("\n")
            output.write("\n".join(_format_explanation(document, explanation, use_colour)) + "\n")


def _format_explanation(
    document: Document, explanation: Explanation, use_colour: bool
) -> Iterator[str]:
    start, end, name, label, score, reason, correction, *_ = explanation
    prediction = "not tagged" if label is None else f"{label}, score {score:.2f}"
    heading = apply_style(format_single_line(f"{name}: {prediction}"), BOLD, use_colour)
    offset = get_file_offset(document)
    location = f"characters {offset + start}-{offset + end}"
    if document.id != "":
        location = f"{document.id}, {location}"
    yield f"{heading}  ({format_single_line(location)})"
    yield f"  {format_in_context(document.text, start, end, use_colour)}"
    yield f"  {format_single_line(reason)}"
    if correction is not None:
        yield from _format_example(correction, correction.tag, use_colour)
    for vote in explanation.votes:
        if vote.voters:
            yield from _format_vote(
                vote, "mention" if vote is explanation.mention else "example", use_colour
            )


def _format_vote(vote: Vote, voter_noun: str, use_colour: bool) -> Iterator[str]:
    token = apply_style(format_single_line(vote.text), BOLD, use_colour)
    shares = format_single_line(format_vote_shares(vote, ", "))
    yield f"  {token}: {shares}, from {format_count(vote.voters, voter_noun)}"
    if vote.features:
        features = (description for description, _ in groupby(map(describe_feature, vote.features)))
        yield f"    counted most: {format_single_line('; '.join(features))}"
    for example in vote.examples:
        details = f"{example.tag}, distance {example.distance:.3f}, vote {example.weight:.1%}"
        yield from _format_example(example, details, use_colour)


def _format_example(example: Example, details: str, use_colour: bool) -> Iterator[str]:
    details += ", silver" * (example.provenance == SILVER)
    citation = f"{format_single_line(example.place)}  {format_single_line(details)}"
    yield "    " + apply_style(citation, DIM, use_colour)
    yield "      " + format_in_context(example.sentence, example.start, example.end, use_colour)
