"""What is known of one configuration once it has been built."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from footprint.tuning.space import Config


@dataclass(frozen=True)
class Fault:
    stage: str  # one of a build's, or evaluate or validate
    message: str
    tail: str = ""
    lasting: bool = False  # the same sources and variables would fail again


@dataclass(frozen=True)
class Score:
    """What `evaluate` or `validate` said."""

    numbers: Mapping[str, float] = field(default_factory=dict)
    fault: Fault | None = None


@dataclass(frozen=True)
class Trial:
    config: Config
    sizes: Mapping[str, int] = field(default_factory=dict)  # footprint's own metrics
    numbers: Mapping[str, float] = field(default_factory=dict)  # those of `evaluate`
    fault: Fault | None = None
    overflow: int = 0  # bytes that did not fit, where that is why the link failed
    digest: str | None = None  # of the binary
    score_key: str | None = None  # trials with the same one share an evaluation
    objects: tuple[str, ...] = ()  # what a full link read, for lean builds
    log: str | None = None  # the path of a failure's log

    @property
    def was_built(self) -> bool:
        return self.digest is not None
