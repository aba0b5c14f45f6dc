"""One trial, where it is built: here or on a cluster's worker."""

import math
import time
from dataclasses import dataclass, replace

from footprint.builder.binaries import measure
from footprint.builder.driver import Build, run_build
from footprint.builder.jobs import BuildHost, BuildJob
from footprint.config.target import Command
from footprint.store.metrics import metrics_of
from footprint.tuning.inputs import program_digest, score_key
from footprint.tuning.scoring import run_scorer
from footprint.tuning.shared_scores import SharedScores
from footprint.tuning.space import config_of
from footprint.tuning.trial import Fault, Score, Trial


@dataclass(frozen=True)
class ScoringCommands:
    evaluate: Command | None
    scores: SharedScores | None  # None to evaluate whatever is known
    validate: Command | None = None
    deadline: float = math.inf  # by the wall clock, which a cluster's workers share

    def timeout_for(self, job: BuildJob) -> float:
        return min(job.target.timeout, self.deadline - time.time())


@dataclass(frozen=True)
class Attempt:
    trial: Trial
    held_out: Score | None = None
    log: str = ""  # its text, where something failed: a worker's files are out of the client's reach


def attempt(orders: ScoringCommands, job: BuildJob, site: BuildHost) -> Attempt:
    job = replace(job, target=replace(job.target, timeout=orders.timeout_for(job)))
    with run_build(job, site) as build:
        trial = _measured(build)
        result = Attempt(trial) if trial.fault else _scored(orders, trial, build)
    if job.lean and trial.fault and trial.fault.stage == "link":
        return attempt(orders, replace(job, lean=()), site)
    if (result.trial.fault or (result.held_out and result.held_out.fault)) and build.log.exists():
        return replace(result, log=build.log.read_text(encoding="utf-8", errors="replace"))
    return result


def _measured(build: Build) -> Trial:
    target = build.job.target
    config = config_of(target.vars)
    (product,) = measure(build).values()
    trial = Trial(config)
    if snapshot := product.snapshot:
        sizes = metrics_of(snapshot, target.rules.components, product.run)
        if product.succeeded:
            digest = program_digest(build.path(*target.binaries.values()))
            trial = Trial(config, sizes, digest=digest, objects=() if build.job.lean else snapshot.objects)
        else:
            trial = Trial(config, sizes, overflow=sum(max(-(each.free or 0), 0) for each in snapshot.regions))
    if failure := product.failure:
        lasting = not failure.retry and failure.stage != "run"
        return replace(trial, fault=Fault(failure.stage, failure.message, failure.tail, lasting))
    return trial


def _scored(orders: ScoringCommands, trial: Trial, build: Build) -> Attempt:
    binary = build.path(*build.job.target.binaries.values())
    if command := orders.evaluate:
        key = score_key(build, command, binary, build.job.target.vars)

        def evaluate() -> Score:
            return run_scorer(build, command, binary, "evaluate", orders.timeout_for(build.job))

        score = orders.scores.once(key, evaluate) if orders.scores else evaluate()
        trial = replace(trial, numbers=score.numbers, fault=score.fault, score_key=key)
    if orders.validate and not trial.fault:
        return Attempt(trial, run_scorer(build, orders.validate, binary, "validate"))
    return Attempt(trial)
