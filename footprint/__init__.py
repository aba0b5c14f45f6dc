"""Track, explain and guard the size of ELF firmware. The names in `__all__` are public; all else is private.

The names are imported on first use, so that `import footprint` and the command line start quickly. Most are
defined in `api`. docs/architecture.md explains the packages.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from footprint.api import (
        advise,
        backfill,
        bisect,
        build_and_log,
        check,
        compare,
        diff,
        log,
        model,
        nightly,
        read_history,
        report,
        size,
        stack,
        trend,
        tune,
        why,
    )
    from footprint.errors import FootprintError
    from footprint.runtime.dataframe import read_profiles
    from footprint.runtime.readers.vgf.records import parse_vgf_record, parse_vgf_records

__all__ = [
    "FootprintError",
    "advise",
    "backfill",
    "bisect",
    "build_and_log",
    "check",
    "compare",
    "diff",
    "log",
    "model",
    "nightly",
    "parse_vgf_record",
    "parse_vgf_records",
    "read_history",
    "read_profiles",
    "report",
    "size",
    "stack",
    "trend",
    "tune",
    "why",
]

# Where the names that are not in `api` are defined.
_MODULES = {
    "FootprintError": "errors",
    "parse_vgf_record": "runtime.readers.vgf.records",
    "parse_vgf_records": "runtime.readers.vgf.records",
    "read_profiles": "runtime.dataframe",
}


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:  # so that a type checker still refuses a misspelled name

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'footprint' has no attribute {name!r}")
        return getattr(import_module(f"footprint.{_MODULES.get(name, 'api')}"), name)
