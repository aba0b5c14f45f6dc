"""The reasons behind a verdict, as data. `render.views.check` puts them into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from footprint.builder.diagnosis import Failure


class NoBaseCause(Enum):
    """Why a binary has no base to be compared with."""

    INVALID_CONFIGURATION = auto()  # the base's footprint.toml is not valid, or does not fit the selection
    NO_SUCH_TARGET = auto()
    NO_SUCH_BINARY = auto()
    BUILD_FAILED = auto()
    NEVER_LOGGED = auto()  # something else builds this binary, and its log has no row yet


@dataclass(frozen=True)
class NoBase:
    """A binary has no base, so only `max` budgets apply to it."""

    cause: NoBaseCause
    error: str = ""  # the message, for INVALID_CONFIGURATION and BUILD_FAILED
    # For NEVER_LOGGED, if the binary's "series/binary" is unknown: that name, and the ones it may be a typo of.
    unknown_name: str | None = None
    known_names: Sequence[str] = ()


@dataclass(frozen=True)
class AcceptedGrowth:
    """Growth is over its budget, but a `Binary-Size:` footer in a commit message accepts it."""

    footer: str  # the author's text


@dataclass(frozen=True)
class MetricNotMeasured:
    """The base has a budget's metric, but the branch's binary does not."""

    metric: str


Reason = NoBase | AcceptedGrowth | MetricNotMeasured | Failure
