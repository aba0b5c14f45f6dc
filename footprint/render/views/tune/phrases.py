"""Wording that the formats of `tune` share, and its error message for a search with no answer."""

import shlex
from collections.abc import Mapping, Sequence

from footprint.config.target import Target
from footprint.tuning.objective import BrokenLimit
from footprint.tuning.result import NoAnswerReason, TuneResult
from footprint.tuning.space import FLAGS_PREFIX, Variables
from footprint.tuning.trial import Trial, TrialFailure

# From here on a number is rounded to a whole one; a little higher, six digits would need an exponent.
_LARGE_NUMBER = 100_000


def why_no_answer(result: TuneResult) -> str:
    """Return the error message for a result that has no answer."""
    baseline, scale = result.baseline, result.plan.space.scale
    stopped_early = f" before --{result.stopped} stopped the search" if result.stopped else ""
    match result.no_answer_reason:
        case NoAnswerReason.NOT_CONFIRMED:
            return "no answer: the best configurations did not hold in a clean build"
        case NoAnswerReason.EVERY_TRIAL_FAILS:
            return f"no answer: no configuration builds and runs{stopped_early}"
        case NoAnswerReason.LIMITS_NOT_MET:
            return f"no answer: no configuration met the limits{stopped_early}; loosen them or add knobs"
        case NoAnswerReason.REFERENCE_FAILS if result.separate_reference:
            return _with_failure("the reference fails", result.separate_reference)
        case NoAnswerReason.MAX_LOSS_NEEDS_REFERENCE:
            return _with_failure(
                "max_loss needs a `reference` that builds, since the baseline fails", baseline
            )
        case NoAnswerReason.NO_SCALE_VALUE_WORKS if scale:
            verb = "works" if baseline.was_built else "builds"
            return _with_failure(f"no value of {scale.name} {verb}{stopped_early}", baseline)
    return _with_failure("the baseline fails", baseline)


def _with_failure(problem: str, trial: Trial) -> str:
    message = f"{problem}: {failure_text(trial.failure)}"
    if trial.log:
        message += f"\nIts log: {trial.log}"
    return message


def variables_text(variables: Variables) -> str:
    """Return variables as a shell's command line takes them, such as `A=1 B='-Os -flto'`."""
    if not variables:
        return "no variables set"
    return " ".join(
        name if name.startswith(FLAGS_PREFIX) else f"{name}={shlex.quote(value)}" for name, value in variables
    )


def arguments_text(target: Target, variables: Mapping[str, str]) -> str:
    """Return variables as the target's build takes them: `-DA=1` where its command has -D{vars}, as CMake's does."""
    is_defined = any("-D{vars}" in argument for command in target.build for argument in command)
    return " ".join(
        f"{'-D' if is_defined else ''}{name}={shlex.quote(value)}" for name, value in variables.items()
    )


def number_text(value: float | None, signed: bool = False) -> str:
    """Return a number to six significant digits, or whole if it is large. None gives an empty text."""
    if value is None:
        return ""
    sign = "+" if signed and value else ""
    if abs(value) >= _LARGE_NUMBER:
        return f"{value:{sign},.0f}"
    return f"{value:{sign},.6g}"


def failure_text(failure: TrialFailure | None) -> str:
    """Return a failure's stage and message, or an empty text for None."""
    if failure is None:
        return ""
    if failure.stage == "flags":
        return f"not applied: {failure.message}"
    return f"{failure.stage} failed: {failure.message}"


def broken_limits_text(broken_limits: Sequence[BrokenLimit]) -> str:
    """Return a text such as `accuracy is 77, below 78; latency_ms is missing`."""
    phrases = []
    for broken in broken_limits:
        bound = broken.bound
        if broken.value is None:
            phrases.append(f"{bound.metric} is missing")
        else:
            side = "above" if bound.is_upper else "below"
            phrases.append(
                f"{bound.metric} is {number_text(broken.value)}, {side} {number_text(bound.value)}"
            )
    return "; ".join(phrases)
