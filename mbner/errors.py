"""The exceptions and warnings that mbner raises for problems that the user can fix.

A message names Python parameters in backticks; the command line rewrites them to its options.
"""


class MbnerError(Exception):
    """The base class of mbner's exceptions. The command line prints them without a traceback."""


class InputError(MbnerError, ValueError):
    """A file or document is malformed, or exceeds a limit."""


class ModelError(InputError):
    """A model file is missing, damaged, not an mbner model, or from a newer release."""


class UsageError(MbnerError, ValueError):
    """An argument has an invalid value, or conflicts with another argument."""


class InputWarning(UserWarning):
    """Part of the input was repaired or skipped."""


def describe_missing_extra(subject: str, extra: str) -> str:
    """Return the message that `subject` cannot work without the optional dependencies `extra`."""
    return (
        f'{subject} requires the {extra} extra: run pip install ".[{extra}]" in a clone of mbner.'
    )
