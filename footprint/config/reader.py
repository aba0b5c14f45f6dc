"""Turning TOML text into a validated model, with errors that name the key and its line.

`settings` calls `parse` for footprint.toml, and `presets` for a preset. tomllib reads the text, and pydantic checks
it against a model from `schema`. The rest of this module rewords their errors for someone who is editing the file.
"""

import tomllib
from collections.abc import Iterator, Sequence
from typing import TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from footprint.config.schema import ConfigTable
from footprint.errors import InputError, did_you_mean

Model = TypeVar("Model", bound=ConfigTable)
_UNKNOWN_KEY = "extra_forbidden"  # pydantic's name for that error


def parse(text: str, model: type[Model], source: object) -> Model:
    """Return the model that a TOML text describes. Raises `InputError` for one mistake, naming `source`."""
    try:
        return model.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source}: not valid TOML: {error}{_pasted_text_hints(text)}") from None
    except RecursionError:
        raise InputError(f"{source}: not valid TOML: it is nested too deeply") from None
    except ValidationError as error:
        mistake = _mistake_to_report(error)
        raise InputError(f"{_place(mistake, text, source)}: {_explain(mistake, model)}") from None
    except ValueError as error:
        # An integer of thousands of digits. What follows the semicolon is advice for Python programmers.
        problem, _, _ = str(error).partition(";")
        raise InputError(f"{source}: not valid TOML: {problem}") from None


def _pasted_text_hints(text: str) -> str:
    """Return advice about characters that come with text pasted from a web page or a word processor."""
    hints = ""
    if any(quote in text for quote in "“”‘’"):
        hints += "; replace the curly quotes with straight ones"
    if "\u00a0" in text:
        hints += "; replace the no-break spaces with plain ones"
    return hints


def _mistake_to_report(error: ValidationError) -> ErrorDetails:
    """Prefer an unknown key: a misspelt key also makes its right spelling missing, and it is the cause."""
    mistakes = error.errors()
    for mistake in mistakes:
        if mistake["type"] == _UNKNOWN_KEY:
            return mistake
    return mistakes[0]


def _place(mistake: ErrorDetails, text: str, source: object) -> str:
    from footprint.config.key_lines import find_line

    line = find_line(text, mistake["loc"])
    return f"{source}" if line is None else f"{source}, line {line}"


def _explain(mistake: ErrorDetails, model: type[ConfigTable]) -> str:
    key_path = mistake["loc"]
    key = _format_key(key_path)
    if mistake["type"] == _UNKNOWN_KEY:
        *table_path, unknown = key_path
        return f"unknown key {key}{did_you_mean(str(unknown), _allowed_keys(model, table_path))}"
    if mistake["type"] == "missing":
        return f"{key} is missing"
    if mistake["type"] in ("model_type", "dict_type"):
        return f"{key} should be a table"
    problem = mistake["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{key}: {problem}"


def _format_key(key_path: Sequence[int | str]) -> str:
    """Return a key as in budgets[2].max, counting an array's elements from 1."""
    key = ""
    for step in key_path:
        if isinstance(step, int):
            key += f"[{step + 1}]"
        else:
            key += f".{step}"
    return key.lstrip(".")


def _allowed_keys(model: type[ConfigTable], table_path: Sequence[int | str]) -> list[str]:
    """Return the keys that the table at this path may have."""
    steps = iter(table_path)
    for step in steps:
        annotation = model.model_fields[str(step)].annotation
        model = next(_models_in(annotation))
        if get_origin(annotation) in (dict, list):
            next(steps, None)  # the next step is a name of the user's or an index, not a field
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: object) -> Iterator[type[ConfigTable]]:
    """Yield the models in a type such as `dict[str, TargetSection]` or `TuneSection | None`."""
    if isinstance(annotation, type) and issubclass(annotation, ConfigTable):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
