"""Running one trial: build it, measure the binary, and score it.

`trial_builder` hands `run_trial` to an executor, so it runs in a thread here or on a cluster's worker. Its
arguments and its result therefore have to survive pickling.
"""

import math
import time
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

from footprint.advice.essentials import find_essentials
from footprint.builder.digest import program_digest
from footprint.builder.driver import Build
from footprint.builder.inputs.observer import Trace, why_unobservable
from footprint.builder.jobs import BuildHost, BuildJob, BuiltBinary
from footprint.builder.outcome import BuildOutcome
from footprint.builder.variants import run_variant
from footprint.config.target import Command
from footprint.store.metrics import collect_metrics
from footprint.tuning.inputs import TrialFiles
from footprint.tuning.scoring import run_scorer
from footprint.tuning.shared_scores import Evaluation, SharedScores, get_or_evaluate
from footprint.tuning.space import flags_variable, sorted_variables
from footprint.tuning.trial import Score, Trial, TrialFailure


@dataclass(frozen=True)
class ScoringCommands:
    """How to score a trial once it is built, and by when the whole trial must be done."""

    evaluate: Command | None
    shared_scores: SharedScores | None  # None to run `evaluate` afresh, and unobserved
    validate: Command | None = None
    deadline: float = math.inf  # by the wall clock, which a cluster's workers share

    def timeout_for(self, job: BuildJob) -> float:
        """Return the seconds that a command may take: the target's `timeout`, or less near the deadline."""
        return min(job.target.timeout, self.deadline - time.time())


@dataclass(frozen=True)
class TrialOutput:
    """What a worker sends back for one trial."""

    trial: Trial
    held_out: Score | None = None  # from `validate`, if that was run
    log_text: str = ""  # only after a failure; a path would not do, since a worker's files are out of reach

    @property
    def failure(self) -> TrialFailure | None:
        """The failure of the build, of `evaluate` or of `validate`, if there was one."""
        if self.trial.failure:
            return self.trial.failure
        return self.held_out.failure if self.held_out else None


def run_trial(commands: ScoringCommands, job: BuildJob, host: BuildHost) -> TrialOutput:
    """Build and score one configuration.

    A lean build that fails to link is repeated in full, because these variables may need other objects.
    """
    job = replace(job, target=replace(job.target, timeout=commands.timeout_for(job)))
    with run_variant(job, host) as (build, binaries):
        (binary,) = binaries.values()
        trial = _trial_of(build, binary)
        output = TrialOutput(trial)
        if not trial.failure:
            output = _score(trial, build, commands)
    if job.lean and trial.failure and trial.failure.stage == "link":
        return run_trial(commands, replace(job, lean=()), host)
    if output.failure and build.log.exists():
        return replace(output, log_text=build.log.read_text(encoding="utf-8", errors="replace"))
    return output


def _trial_of(build: Build, binary: BuiltBinary) -> Trial:
    """Return the trial of a finished build, without a score yet."""
    target = build.job.target
    changes = build.job.flags.changes if build.job.flags else {}
    variables = {**target.vars, **dict(flags_variable(name, flags) for name, flags in changes.items())}
    inputs = build.inputs()
    trial = Trial(sorted_variables(variables), outside=inputs.outside if inputs else None)
    if binary.image and binary.image.elf:
        trial = replace(trial, essentials=find_essentials(binary.image.elf))
    if snapshot := binary.snapshot:
        trial = replace(trial, sizes=collect_metrics(snapshot, target.rules.components, binary.run))
        was_linked_anyway = binary.failure and binary.failure.stage == "link"
        if binary.outcome is BuildOutcome.OVERFLOWED or was_linked_anyway:
            overflow = sum(-region.free for region in snapshot.regions if region.free and region.free < 0)
            trial = replace(trial, overflow=overflow)
        else:
            objects = () if build.job.lean else snapshot.objects
            trial = replace(trial, digest=program_digest(_binary_path(build)), objects=objects)
    if failure := binary.failure:
        is_repeatable = not failure.retry and failure.stage != "run"
        trial_failure = TrialFailure(
            failure.stage, failure.message, tail=failure.tail, is_repeatable=is_repeatable
        )
        trial = replace(trial, failure=trial_failure)
    if binary.snapshot:
        for name, flags in changes.items():
            if reason := build.flag_notes.why_not_applied(name, flags):
                return replace(trial, failure=TrialFailure("flags", reason), overflow=0)
    return trial


def _score(trial: Trial, build: Build, commands: ScoringCommands) -> TrialOutput:
    """Run `evaluate`, and then `validate` unless that failed. Either may be absent."""
    if commands.evaluate:
        trial = _evaluate(trial, build, commands.evaluate, commands=commands)
    if commands.validate and not trial.failure:
        held_out = run_scorer(build, commands.validate, binary=_binary_path(build), stage="validate")
        return TrialOutput(trial, held_out)
    return TrialOutput(trial)


def _evaluate(trial: Trial, build: Build, evaluate: Command, *, commands: ScoringCommands) -> Trial:
    binary = _binary_path(build)

    def run_evaluate(trace: Trace | None) -> Score:
        timeout = commands.timeout_for(build.job)
        return run_scorer(build, evaluate, binary=binary, stage="evaluate", timeout=timeout, trace=trace)

    key = uuid.uuid4().hex
    if commands.shared_scores is None or why_unobservable():
        evaluation = Evaluation(key, run_evaluate(None), inputs=None)
    else:
        files = TrialFiles(build)

        def observe() -> Evaluation:
            trace = Trace()
            score = run_evaluate(trace)
            if trace.is_disturbed:  # it uses a debugger or sudo, which do not work under the tracer
                return Evaluation(key, run_evaluate(None), inputs=None)
            return Evaluation(key, score, files.inputs_of(trace))

        evaluation = get_or_evaluate(commands.shared_scores, str(trial.digest), files, evaluate=observe)
    return replace(
        trial,
        numbers=evaluation.score.numbers,
        failure=evaluation.score.failure,
        score_key=evaluation.key,
        evaluation_inputs=evaluation.inputs,
    )


def _binary_path(build: Build) -> Path:
    (template,) = build.job.target.binaries.values()
    return build.path(template)
