"""Rewriting of the Python parameter names in library messages to a command's options."""

import ast
import re
import shlex
from collections.abc import Iterable
from typing import Any

# `name` or `name=value`, at the start of a word: a quoted token such as '`k`' is user text.
_PARAMETER_REFERENCE = re.compile(r"(?<![^\s(/])`(\w+)(?:=([^`\n]{1,200}))?`")


def rewrite_parameter_names(message: str, parameters: Iterable[Any]) -> str:
    """Replace each backticked parameter in `message` with its command-line spelling.

    `parameters` are the options and arguments that typer built for the running command, named
    as in the library. `min_score` becomes --min-score, `columns="word,tag"` becomes
    --columns word,tag, `strict=True` becomes --strict, and a positional parameter becomes its
    metavar. Any other backticked text is unchanged.
    """
    parameters_by_name = {parameter.name: parameter for parameter in parameters}

    def replace_reference(match: re.Match[str]) -> str:
        name, value_source = match.groups()
        if name not in parameters_by_name:
            return match[0]
        return _format_parameter(parameters_by_name[name], value_source) or match[0]

    return _PARAMETER_REFERENCE.sub(replace_reference, message)


def _format_parameter(parameter: Any, value_source: str | None) -> str | None:
    """Return the command-line equivalent of a parameter and its value, or None if there is none."""
    if parameter.param_type_name == "argument":
        return None if value_source else parameter.metavar.strip("[].")
    option = parameter.opts[0]
    if value_source is None:
        return option
    if parameter.is_flag:
        negative_flag = next(iter(parameter.secondary_opts), None)
        return {"True": option, "False": negative_flag}.get(value_source)
    try:
        value = ast.literal_eval(value_source)
    except (ValueError, TypeError, SyntaxError):
        value = Ellipsis
    if value is None:
        return None
    if value is Ellipsis:  # A placeholder, as in `encoding=NAME` or `columns=...`.
        return f"{option} {value_source}"
    items = [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]
    if not parameter.multiple:
        items = [",".join(items)]
    return " ".join(f"{option} {shlex.quote(item)}" for item in items)
