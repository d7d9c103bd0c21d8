"""The original rows of a token file, which readers retain and the `conll` writer reproduces."""

from collections.abc import Sequence

FEATURE_COLUMNS = ("lemma", "pos", "chunk")
"""The columns that are stored in `Document.columns`, in output order."""


class TokenRows(list[str]):
    """One row of text for each token.

    Attributes
    ----------
    separator : str
        The field separator: a tab or a space.
    preceding_lines : dict of int to list of str
        The comments and document markers that precede a row, by row index.
    column_names : sequence of str
        The name of each field, if the rows are those of a column file.
    """

    def __init__(self, rows: Sequence[str] = (), separator: str = "\t") -> None:
        super().__init__(rows)
        self.separator = separator
        self.preceding_lines: dict[int, list[str]] = {}
        self.column_names: Sequence[str] = ()
