"""The kinds of value that a configuration key can have: a command, a list of patterns, a size, and so on.

Each type at the end of this file pairs a Python type with the function that checks and converts what TOML gave.
`schema` declares its keys with them. A function raises ValueError with the rest of a sentence about the key, and
`reader` puts the key's name and line in front.
"""

from typing import Annotated

from pydantic import BeforeValidator, PlainValidator

from footprint.config.globs import path_matcher
from footprint.config.quantities import BytesOrPercent, parse_amount, parse_bytes, parse_seconds


def _as_text(value: object) -> str:
    """Accept a number or a boolean too, so that `OPT = 2` needs no quotes."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float):
        return str(value)
    raise ValueError("should be text or a number")


def _as_command(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not value or any(isinstance(word, list | dict) for word in value):
        raise ValueError('should be a list of words, such as ["make", "-j{jobs}"]; no shell reads it')
    return tuple(map(_as_text, value))


def _as_commands(value: object) -> tuple[tuple[str, ...], ...]:
    """Accept a list of commands, or a single command."""
    if isinstance(value, list) and all(isinstance(item, list) for item in value):
        return tuple(map(_as_command, value))
    return (_as_command(value),)


def _as_words(value: object) -> tuple[str, ...]:
    """Accept a list of strings, or a single string."""
    if isinstance(value, str):
        return (value,)
    if not isinstance(value, list | tuple) or not all(isinstance(word, str) and word for word in value):
        raise ValueError('should be a list of texts, such as ["a", "b"]')
    return tuple(value)


def _as_patterns(value: object) -> tuple[str, ...]:
    patterns = _as_words(value)
    path_matcher(patterns)  # raises ValueError if one is not valid
    return patterns


def _as_repository_paths(value: object) -> tuple[str, ...]:
    paths = tuple(path.rstrip("/") for path in _as_words(value))
    for path in paths:
        parts = path.split("/")
        if path.startswith("/") or path in ("", ".") or ".." in parts or ".git" in parts:
            raise ValueError(f"{path!r} should be a path inside the repository")
    return paths


def _as_binary_paths(value: object) -> dict[str, str | None]:
    """Accept a table of paths by name, or a list of names whose paths (None) are left to the preset."""
    if isinstance(value, dict) and all(isinstance(path, str) for path in value.values()):
        return value
    if isinstance(value, list):
        return dict.fromkeys(_as_words(value))
    raise ValueError('should be a list of names, or a table such as { app = "{build_dir}/app.elf" }')


def _as_bytes_or_symbol(value: object) -> int | str:
    """Accept a size, or the name of a symbol or a section, which cannot start with a digit."""
    if isinstance(value, str) and value.strip() and not value.strip()[0].isdigit():
        return value.strip()
    return parse_bytes(value)


def _as_text_or_variables(value: object) -> str | dict[str, str]:
    if isinstance(value, dict):
        return {name: _as_text(item) for name, item in value.items()}
    return _as_text(value)


Text = Annotated[str, BeforeValidator(_as_text)]
TextOrVariables = Annotated[str | dict[str, str], PlainValidator(_as_text_or_variables)]
Bytes = Annotated[int, PlainValidator(parse_bytes)]
BytesOrSymbol = Annotated[int | str, PlainValidator(_as_bytes_or_symbol)]
BytesOrShare = Annotated[BytesOrPercent, PlainValidator(parse_amount)]
Seconds = Annotated[float, PlainValidator(parse_seconds)]
Words = Annotated[tuple[str, ...], PlainValidator(_as_words)]
Patterns = Annotated[tuple[str, ...], PlainValidator(_as_patterns)]
RepositoryPaths = Annotated[tuple[str, ...], PlainValidator(_as_repository_paths)]
BinaryPaths = Annotated[dict[str, str | None], PlainValidator(_as_binary_paths)]
CommandLine = Annotated[tuple[str, ...], PlainValidator(_as_command)]
CommandLines = Annotated[tuple[tuple[str, ...], ...], PlainValidator(_as_commands)]
