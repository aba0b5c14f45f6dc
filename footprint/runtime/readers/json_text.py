"""JSON from outside: bounded in depth, with no key given twice."""

import json
import re

from footprint import limits
from footprint.errors import InputError

_SPACE = re.compile(r"\s*")
_DEEP_START = re.compile(rf'(?:\s*(?:\[|\{{\s*"[^"]*"\s*:)){{{limits.NESTING + 1}}}')


def refuse_deep_start(text: str, source: str) -> None:
    """Spares a file of nothing but brackets the readers that are tried before JSON's."""
    if _DEEP_START.match(text):
        raise _too_deep(source)


def json_values(text: str, source: str) -> list[object]:
    """Every value in the text: one, or several in a row as in JSON Lines."""

    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        members: dict[str, object] = {}
        for key, value in pairs:
            if members.setdefault(key, value) != value and members[key] is not value:
                raise InputError(f"{source}: {key[:80]!r} is given twice, with different values; keep one")
        return members

    decoder = json.JSONDecoder(object_pairs_hook=unique)
    values, position = [], _after_space(text, 0)
    while position < len(text):
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            problem = error.msg.removesuffix(" at").removesuffix(" starting")
            raise InputError(
                f"{source}, line {error.lineno}, column {error.colno}: not valid JSON: {problem}"
            ) from None
        except RecursionError:
            raise _too_deep(source) from None
        except ValueError:
            raise InputError(f"{source}: holds a number with thousands of digits") from None
        values.append(value)
        position = _after_space(text, end)
    level: list[object] = values
    for _ in range(limits.NESTING):
        level = [child for value in level for child in _children(value) if isinstance(child, dict | list)]
    if level:
        raise _too_deep(source)
    return values


def _too_deep(source: str) -> InputError:
    return InputError(f"{source}: its JSON is nested deeper than footprint's limit of {limits.NESTING}")


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _children(value: object) -> list[object]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
