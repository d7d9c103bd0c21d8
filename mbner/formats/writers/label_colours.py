"""The colour of each label, in the HTML output and in the server's pages."""

from colorsys import hls_to_rgb

_COLOUR_BY_COMMON_LABEL = {"PER": "#3b82f6", "ORG": "#f59e0b", "LOC": "#22a352", "MISC": "#b04fe0"}
# Each of these is far, in the OKLab colour space, from the four above and from those before it.
_OTHER_COLOURS = (
    *("#e5383b", "#12c4d8", "#ff7eb9", "#8a5a2b", "#99ee55", "#006677", "#992266", "#ccccff"),
    *("#5544aa", "#9988bb", "#bbcc99", "#446600", "#cc8877", "#00eebb", "#998800", "#aa0000"),
)
_GOLDEN_ANGLE_TURNS = 0.381966  # Multiples of this angle spread any number of hues evenly.


class LabelColours:
    """Assigns colours to labels in order of first use. The CoNLL labels have fixed colours."""

    def __init__(self) -> None:
        self._colour_by_label = dict(_COLOUR_BY_COMMON_LABEL)

    def get_colour(self, label: str) -> str:
        """Return the colour of `label` as "#rrggbb", assigning one on first use."""
        if label not in self._colour_by_label:
            index = len(self._colour_by_label) - len(_COLOUR_BY_COMMON_LABEL)
            self._colour_by_label[label] = _compute_colour(index)
        return self._colour_by_label[label]


def _compute_colour(index: int) -> str:
    if index < len(_OTHER_COLOURS):
        return _OTHER_COLOURS[index]
    channels = hls_to_rgb(index * _GOLDEN_ANGLE_TURNS % 1, 0.35 + 0.17 * (index % 3), 0.7)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
