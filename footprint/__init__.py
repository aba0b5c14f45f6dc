"""Track, explain and guard the size of ELF firmware. The names in `__all__` are public; all else is private."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from footprint.api import (
        backfill,
        bisect,
        build_and_log,
        check,
        compare,
        diff,
        model,
        read_history,
        size,
        trend,
        why,
    )
    from footprint.errors import FootprintError
    from footprint.runtime.frame import read_profiles
    from footprint.runtime.vgf import parse_vgf_record, parse_vgf_records

__all__ = [
    "FootprintError",
    "backfill",
    "bisect",
    "build_and_log",
    "check",
    "compare",
    "diff",
    "model",
    "parse_vgf_record",
    "parse_vgf_records",
    "read_history",
    "read_profiles",
    "size",
    "trend",
    "why",
]

_MODULES = {
    "FootprintError": "errors",
    "parse_vgf_record": "runtime.vgf",
    "parse_vgf_records": "runtime.vgf",
    "read_profiles": "runtime.frame",
}


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:  # so that a type checker still refuses a misspelt name

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'footprint' has no attribute {name!r}")
        return getattr(import_module(f"footprint.{_MODULES.get(name, 'api')}"), name)
