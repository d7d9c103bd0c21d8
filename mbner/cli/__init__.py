"""The command line. A command parses its arguments, calls the library and prints the result."""

from mbner.cli.entry_point import main, run

__all__ = ["main", "run"]
