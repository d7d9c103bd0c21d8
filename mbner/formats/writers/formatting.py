"""Formatting that several writers share."""

from mbner.data.explanation import Vote

_MIN_DISPLAYED_SHARE = 0.005  # A smaller share would be displayed as 0%.


def compute_context_bounds(text: str, start: int, end: int, margin: int) -> tuple[int, int]:
    """Extend `start:end` by up to `margin` characters on each side, to a space if possible."""
    left, right = max(start - margin, 0), end + margin
    if left:
        left = max(left, text.find(" ", left, start))
    if right < len(text) and (last_space := text.rfind(" ", end, right)) >= 0:
        right = last_space
    return left, right


def format_vote_shares(vote: Vote, separator: str) -> str:
    """Return each tag with its percentage of `vote`, omitting negligible shares."""
    return separator.join(
        f"{tag} {share:.0%}" for tag, share in vote.votes.items() if share >= _MIN_DISPLAYED_SHARE
    )
