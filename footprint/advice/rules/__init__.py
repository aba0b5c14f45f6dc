"""One file for each rule. It has the rule's `NAME`, and a function `find` that yields its findings in a `Subject`.

A file here is a rule by being here. Code that several rules share is in `advice.evidence`.
"""

import pkgutil
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

from footprint.advice.finding import Finding
from footprint.advice.subject import Subject

Rule = Callable[[Subject], Iterable[Finding]]


@cache
def all_rules() -> dict[str, Rule]:
    """Return each rule by its name."""
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return {module.NAME: module.find for module in modules}
