"""HTML escaping, and the CSS classes that colour each label."""

from collections.abc import Iterator
from html import escape

from mbner.formats.writers.label_colours import LabelColours
from mbner.utils.escaping import escape_control_characters


def escape_html(text: str) -> str:
    """Escape the markup and the control characters in `text`, keeping tabs and line endings."""
    return escape(escape_control_characters(text, keep_layout=True))


class LabelStyles:
    """Assigns each label a numbered CSS class, so that no label's text enters an attribute."""

    def __init__(self) -> None:
        self._index_by_label: dict[str, int] = {}

    def get_css_class(self, label: str | None) -> str:
        """Return the class of `label`, assigning one on first use. None stands for no entity."""
        if label is None:
            return "none"
        return f"l{self._index_by_label.setdefault(label, len(self._index_by_label))}"

    def render_css_rules(self) -> Iterator[str]:
        """Yield the rule that sets the colour of each class assigned so far."""
        colours = LabelColours()
        for label, index in self._index_by_label.items():
            yield f".l{index}{{--label-colour:{colours.get_colour(label)}}}"
