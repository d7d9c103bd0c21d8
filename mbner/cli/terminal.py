"""Terminal output: notices, warnings and errors on standard error, tables on standard output."""

import io
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from mbner.cli.option_names import rewrite_parameter_names
from mbner.cli.progress_bars import ProgressBars
from mbner.errors import InputWarning
from mbner.utils.escaping import escape_control_characters
from mbner.utils.progress import use_display

_is_quiet = ContextVar("is_quiet", default=False)


def _print_to_stderr(message: str) -> None:
    lines = map(escape_control_characters, message.split("\n"))
    print("\n".join(lines), file=sys.stderr, flush=True)


def print_notice(message: str) -> None:
    """Print `message` on standard error, unless --quiet is set."""
    if not _is_quiet.get():
        _print_to_stderr(message)


def print_error(message: str) -> None:
    """Print the error that ended the command on standard error."""
    _print_to_stderr(f"Error: {message}")


def print_table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    left_column_count: int = 1,
    has_text_column: bool = False,
) -> None:
    """Print a table: the first `left_column_count` columns left-aligned, the rest right-aligned.

    With `has_text_column`, the last column is left-aligned too.
    An empty `header` is omitted. Cells are never truncated or interpreted as markup.
    """
    from rich.cells import cell_len

    all_rows = [header, *rows] if header else rows
    lines = [list(map(escape_control_characters, row)) for row in all_rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for index, (cell, width) in enumerate(zip(line, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            is_left = index < left_column_count or (has_text_column and index == len(line) - 1)
            cells.append(cell + padding if is_left else padding + cell)
        print("  ".join(cells).rstrip())


def configure_stdout() -> None:
    """Set standard output to UTF-8 in any locale, so that every character can be printed."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


@contextmanager
def report_to_stderr(quiet: bool, parameters: Sequence[Any] = ()) -> Iterator[None]:
    """Show the library's warnings, progress and kernel compilation within the block.

    Warnings report changes to the user's data, so `quiet` does not suppress them. `parameters`
    are those of the running command, for `rewrite_parameter_names`.
    """

    def print_warning(message: object, *_: Any, **__: Any) -> None:
        _print_to_stderr(f"Warning: {rewrite_parameter_names(str(message), parameters)}")

    with ExitStack() as stack:
        stack.callback(_is_quiet.reset, _is_quiet.set(quiet))
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = print_warning
        if not quiet:
            stack.enter_context(_announce_compilation())
            if sys.stderr.isatty():
                bars = ProgressBars()
                stack.callback(bars.close_display)
                stack.enter_context(use_display(bars.track_items))
        yield


@contextmanager
def _announce_compilation() -> Iterator[None]:
    """Print one notice if numba compiles a kernel within the block."""
    from numba.core import event

    class CompilationListener(event.Listener):
        has_announced = False

        def on_start(self, start_event: event.Event) -> None:
            if not self.has_announced:
                self.has_announced = True
                _print_to_stderr(
                    "Compiling routines for this machine. This happens once; later runs are fast."
                )

        def on_end(self, end_event: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", CompilationListener()):
        yield
