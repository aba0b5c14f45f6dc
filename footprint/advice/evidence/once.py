"""Working something out once for all the rules that ask."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from footprint.advice.subject import Subject

_Result = TypeVar("_Result")


def once_per_subject(function: Callable[[Subject], _Result]) -> Callable[[Subject], _Result]:
    """Keep a function's result in its subject, as `cached_property` would, so that both are freed together."""
    key = f"{function.__module__}.{function.__name__}"

    @wraps(function)
    def cached(subject: Subject) -> _Result:
        results: dict[str, _Result] = vars(subject)
        if key not in results:
            results[key] = function(subject)
        return results[key]

    return cached
