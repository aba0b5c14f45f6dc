"""Parses JSON that other tools wrote, for the readers of status files and VGF records.

Unlike `json.loads`, it reads several values in a row, limits the nesting, refuses a key that has two different
values, and reports every problem as an `InputError` that names the file.
"""

import json
import re
from collections.abc import Iterable

from footprint import limits
from footprint.errors import InputError

_WHITESPACE = re.compile(r"\s*")
_DEEP_START = re.compile(rf'(?:\s*(?:\[|\{{\s*"[^"]*"\s*:)){{{limits.NESTING + 1}}}')


def refuse_deep_start(text: str, source: str) -> None:
    """Raise `InputError` if the text opens more arrays and objects than the limit allows, right at its start.

    This quick check saves passing a file of nothing but brackets through the readers that are tried before JSON.
    """
    if _DEEP_START.match(text):
        raise _too_deep_error(source)


def parse_json_values(text: str, source: str) -> list[object]:
    """Return every value in the text: one, or several in a row as in JSON Lines."""
    decoder = json.JSONDecoder(object_pairs_hook=lambda pairs: _make_object(pairs, source))
    values = []
    position = _skip_whitespace(text, 0)
    while position < len(text):
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            # Python's messages can end in "starting at", to be followed by a position.
            problem = error.msg.removesuffix(" at").removesuffix(" starting")
            raise InputError(
                f"{source}, line {error.lineno}, column {error.colno}: not valid JSON: {problem}"
            ) from None
        except RecursionError:
            raise _too_deep_error(source) from None
        except ValueError:  # Python's limit on the length of an integer
            raise InputError(f"{source}: holds a number with thousands of digits") from None
        values.append(value)
        position = _skip_whitespace(text, end)
    _refuse_deep_nesting(values, source)
    return values


def _make_object(pairs: list[tuple[str, object]], source: str) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        first_value = members.setdefault(key, value)
        if first_value is not value and first_value != value:  # the first test is for NaN
            raise InputError(f"{source}: {key[:80]!r} is given twice, with different values; keep one")
    return members


def _refuse_deep_nesting(values: list[object], source: str) -> None:
    """Descend one level at a time, without recursion, and refuse any array or object left below the limit."""
    level = values
    for _ in range(limits.NESTING):
        level = [child for value in level for child in _children(value) if isinstance(child, dict | list)]
    if level:
        raise _too_deep_error(source)


def _children(value: object) -> Iterable[object]:
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list):
        return value
    return ()


def _too_deep_error(source: str) -> InputError:
    return InputError(f"{source}: its JSON is nested deeper than footprint's limit of {limits.NESTING}")


def _skip_whitespace(text: str, position: int) -> int:
    whitespace = _WHITESPACE.match(text, position)
    return whitespace.end() if whitespace else position
