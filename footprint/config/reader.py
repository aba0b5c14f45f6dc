"""TOML text to a validated model, with errors that name the line."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from footprint.config.schema import ConfigTable
from footprint.errors import InputError, did_you_mean

Model = TypeVar("Model", bound=ConfigTable)


def parse(text: str, model: type[Model], source: object) -> Model:
    try:
        return model.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        hint = "; replace the curly quotes with straight ones" if re.search("[“”‘’]", text) else ""
        hint += "; replace the no-break spaces with plain ones" if "\u00a0" in text else ""
        raise InputError(f"{source}: not valid TOML: {error}{hint}") from None
    except RecursionError:
        raise InputError(f"{source}: not valid TOML: it is nested too deeply") from None
    except ValidationError as error:
        # A misspelt key also makes its right spelling missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise InputError(f"{source}{_line(text, first['loc'])}: {_explain(first, model)}") from None
    except ValueError as error:
        raise InputError(f"{source}: not valid TOML: {str(error).split(';')[0]}") from None


def _explain(details: ErrorDetails, model: type[ConfigTable]) -> str:
    location = details["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if details["type"] == "extra_forbidden":
        return f"unknown key {key}{did_you_mean(str(location[-1]), _keys_at(model, location[:-1]))}"
    if details["type"] == "missing":
        return f"{key} is missing"
    if details["type"] in ("model_type", "dict_type"):
        return f"{key} should be a table"
    return f"{key}: {details['msg'].removeprefix('Value error, ').removeprefix('Input ')}"


def _keys_at(model: type[ConfigTable], location: Sequence[int | str]) -> list[str]:
    parts = iter(location)
    for part in parts:
        annotation = model.model_fields[str(part)].annotation
        model = next(_sections_in(annotation))
        if getattr(annotation, "__origin__", None) in (dict, list):
            next(parts, None)
    return [info.alias or name for name, info in model.model_fields.items()]


def _sections_in(annotation: object) -> Iterator[type[ConfigTable]]:
    if isinstance(annotation, type) and issubclass(annotation, ConfigTable):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)


def _line(text: str, location: Sequence[int | str]) -> str:
    """Where the key is written. tomllib keeps no positions, so follow the key's parts through the text."""
    position = None
    for index, part in enumerate(location):
        if isinstance(part, int):
            continue
        pattern = re.compile(rf"^[^#\n]*?(?<![\w-])({re.escape(part)})[\"']?\s*[=.\]]", re.MULTILINE)
        start = text.rfind("\n", 0, position or 0) + 1
        places = [found.start(1) for found in pattern.finditer(text, start)]
        following = location[index + 1] if index + 1 < len(location) else 0
        if places:
            position = places[following if isinstance(following, int) and following < len(places) else 0]
    return "" if position is None else f", line {text.count(chr(10), 0, position) + 1}"
