"""Option groups: several options that a command declares, and receives, as one parameter."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, get_type_hints, is_typeddict


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` a signature for typer in which each option group is replaced by its options.

    A group is a parameter annotated with a TypedDict, whose fields are typer options. Its argument
    is a dict of the options that the user specified, to be passed on as keyword arguments.
    """
    option_names_by_group: dict[str, list[str]] = {}
    parameters = []
    keyword_only = inspect.Parameter.KEYWORD_ONLY
    for parameter in inspect.signature(command).parameters.values():
        if not is_typeddict(parameter.annotation):
            parameters.append(parameter.replace(kind=keyword_only))
            continue
        annotations = get_type_hints(parameter.annotation, include_extras=True)
        option_names_by_group[parameter.name] = list(annotations)
        parameters += [
            inspect.Parameter(name, keyword_only, default=None, annotation=annotation)
            for name, annotation in annotations.items()
        ]

    @wraps(command)
    def call_command(**arguments: Any) -> None:
        groups = {}
        for group_name, option_names in option_names_by_group.items():
            values = {name: arguments.pop(name) for name in option_names}
            groups[group_name] = {
                name: value for name, value in values.items() if value is not None
            }
        command(**arguments, **groups)

    call_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call_command.__annotations__ = {
        parameter.name: parameter.annotation for parameter in parameters
    }
    return call_command
