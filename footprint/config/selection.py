"""Which targets and binaries a command works on. `Settings.targets` turns a selection into targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Selection:
    """The options --target, --binary, --var, --target-arch and --build-type. Empty means all, as configured."""

    targets: Sequence[str] = ()
    binaries: Sequence[str] = ()
    vars: Mapping[str, str] = field(default_factory=dict)
    arch: str | None = None
    build_type: str | None = None
