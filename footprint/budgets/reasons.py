"""The reasons behind a verdict, as data. `render.views.check` puts them into words."""

from dataclasses import dataclass

from footprint.builder.diagnosis import Failure
from footprint.judgement.not_judged import NotJudged


@dataclass(frozen=True)
class AcceptedGrowth:
    """Growth is over its budget or could not be judged, but a `Binary-Size:` footer in a commit message accepts it."""

    footer: str  # the author's text


@dataclass(frozen=True)
class MetricNotMeasured:
    """The base has a budget's metric, but the branch's binary does not."""

    metric: str


@dataclass(frozen=True)
class NoBound:
    """A stack depth that has a budget has no bound in the branch."""

    metric: str
    at_least: int


Reason = NotJudged | AcceptedGrowth | MetricNotMeasured | NoBound | Failure
