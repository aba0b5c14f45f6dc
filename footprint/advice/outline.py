"""The largest findings in outline, as a log's record keeps them for the release review."""

from collections.abc import Mapping
from dataclasses import dataclass

from footprint.advice.finding import Risk


@dataclass(frozen=True)
class AdviceSettings:
    """What the rules need to know about a project."""

    build_system: str | None = None
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class FindingOutline:
    """A finding without its places."""

    rule: str
    summary: str
    fix: str  # its start, if it is long
    risk: Risk
    estimate: Mapping[str, int]  # by region
