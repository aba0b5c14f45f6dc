"""What is known about one configuration once it has been built and scored.

`worker` makes these, `saved_trials` keeps them between runs, and `objective` compares them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from footprint.builder.inputs.outside import Outside
from footprint.tuning.inputs import EvaluationInputs
from footprint.tuning.space import Variables


@dataclass(frozen=True)
class TrialFailure:
    """Why a configuration could not be built or scored."""

    stage: str  # one of a build's stages, or "flags", "evaluate" or "validate"
    message: str
    tail: str = ""  # the first errors and the last lines of the log
    is_repeatable: bool = False  # the same sources and variables would fail again


@dataclass(frozen=True)
class Score:
    """The numbers that `evaluate` or `validate` printed, or the reason why there are none."""

    numbers: Mapping[str, float] = field(default_factory=dict)
    failure: TrialFailure | None = None


@dataclass(frozen=True)
class Trial:
    """One configuration with its sizes and its score."""

    variables: Variables
    sizes: Mapping[str, int] = field(default_factory=dict)  # footprint's own metrics of the binary
    numbers: Mapping[str, float] = field(default_factory=dict)  # what `evaluate` printed
    failure: TrialFailure | None = None
    overflow: int = 0  # the bytes that did not fit their regions, if that is why the link failed
    digest: str | None = None  # a hash of the binary's loaded bytes
    score_key: str | None = None  # trials with the same key share one evaluation
    objects: tuple[str, ...] = ()  # the object files that a full link read, for lean builds
    log: str | None = None  # the path of a failure's log
    essentials: Mapping[str, int] | None = field(default=None, compare=False)  # see advice.essentials
    # What its build read outside the repository, and all that `evaluate` read. Each is None if it was not observed.
    outside: Outside | None = field(default=None, compare=False)
    evaluation_inputs: EvaluationInputs | None = field(default=None, compare=False)

    @property
    def was_built(self) -> bool:
        """Whether the build made a binary. Running or evaluating it may still have failed."""
        return self.digest is not None
