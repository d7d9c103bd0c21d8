"""`mbner info`."""

import json
from typing import Annotated

import mbner
from mbner.cli import options, terminal

_MAX_DISPLAYED_COUNTS = 10


def describe_model(
    model: Annotated[str, options.make_argument("MODEL", "Model file.")],
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Show a model's labels, settings, sources and resources.

    The licences of its name lists are shown by their first lines, and in full by --json.
    """
    model_info = mbner.Tagger.load(model).info()
    if as_json:
        print(json.dumps(model_info, indent=2))
    else:
        licences = model_info.pop("licences")
        rows = [(key.replace("_", " "), _format_value(value)) for key, value in model_info.items()]
        rows += [("licence", text.strip().partition("\n")[0]) for text in licences.values()]
        terminal.print_table((), rows, left_column_count=2)


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        entries = [f"{key or '(no file)'} {_format_value(item)}" for key, item in value.items()]
        omitted_count = len(entries) - _MAX_DISPLAYED_COUNTS
        if omitted_count > 0 and all(type(item) is int for item in value.values()):
            entries[_MAX_DISPLAYED_COUNTS:] = [f"and {omitted_count:,} more (see --json)"]
        return ", ".join(entries) or "none"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else str(value)
