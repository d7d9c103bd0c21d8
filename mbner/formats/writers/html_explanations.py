"""The markup of one explanation in the `html` output."""

from collections.abc import Iterator

from mbner.data.explanation import Example, Explanation, Vote
from mbner.data.feature_descriptions import describe_feature
from mbner.formats.writers.formatting import format_vote_shares
from mbner.formats.writers.html_markup import LabelStyles, escape_html
from mbner.text.document import SILVER


def render_explanation(explanation: Explanation, styles: LabelStyles) -> Iterator[str]:
    """Yield the content of the explanation panel for one entity or word."""
    _, _, name, label, score, reason, correction, *_ = explanation
    prediction = "not tagged" if label is None else f"{label} · {score:.2f}"
    yield f'<h2><bdi>{escape_html(name)}</bdi> <span class="chip {styles.get_css_class(label)}">'
    yield f"{escape_html(prediction)}</span></h2><p>{escape_html(reason)}</p>"
    if correction is not None:
        yield f"<ol>{_render_example(correction, correction.tag, 'correction', styles)}</ol>"
    for vote in explanation.votes:
        if vote.voters:
            yield from _render_vote(vote, vote is explanation.mention, styles)


def _render_vote(vote: Vote, is_mention: bool, styles: LabelStyles) -> Iterator[str]:
    prefix_length = 0 if is_mention else len("B-")
    yield f"<h3><bdi>{escape_html(vote.text)}</bdi> "
    voter_kind = "mentions" if is_mention else "examples"
    yield f"<span>{voter_kind} that voted: {vote.voters:,}</span></h3>"
    yield '<div class="bar" aria-hidden="true">'
    for tag, share in vote.votes.items():
        css_class = styles.get_css_class(tag[prefix_length:] or None)
        yield f'<i class="{css_class}" style="flex:{share}"></i>'
    yield f'</div><p class="note">{escape_html(format_vote_shares(vote, " · "))}</p>'
    if features := "; ".join(dict.fromkeys(map(describe_feature, vote.features))):
        yield f'<p class="note"><b>Counted most:</b> {escape_html(features)}</p>'
    yield "<ol>"
    for example in vote.examples:
        details = f"distance {example.distance:.3f} · vote {example.weight:.1%}"
        yield _render_example(example, example.tag[prefix_length:], details, styles)
    yield "</ol>"


def _render_example(example: Example, label: str, details: str, styles: LabelStyles) -> str:
    """Return a list item for `example`. `details` is inserted without escaping."""
    details += " · silver" * (example.provenance == SILVER)
    sentence, start, end = example.sentence, example.start, example.end
    css_class = styles.get_css_class(None if example.tag == "O" else label)
    return (
        f'<li><p dir="auto">{escape_html(sentence[:start])}'
        f'<b class="chip {css_class}">{escape_html(sentence[start:end])}</b>'
        f"{escape_html(sentence[end:])}</p>"
        f'<p class="note">{escape_html(example.tag)} · {details} · '
        f"<cite>{escape_html(example.place)}</cite></p></li>"
    )
