"""The search's real builds: each configuration once, within a budget, remembered for the next run."""

import json
import math
import os
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import Literal

from footprint import progress
from footprint.builder.cache import Cache
from footprint.builder.environment import detect_environment
from footprint.builder.executors import Executor, LocalExecutor
from footprint.builder.jobs import BuildJob
from footprint.errors import InputError
from footprint.ids import fingerprint
from footprint.measure.lean import lean_objects
from footprint.measure.project import Project
from footprint.progress import logger
from footprint.tuning.attempt import Attempt, ScoringCommands, attempt
from footprint.tuning.inputs import file_digest, named_files
from footprint.tuning.plan import Plan
from footprint.tuning.saved_trials import SavedTrials
from footprint.tuning.shared_scores import ClusterScores, SharedScores, ThreadScores
from footprint.tuning.sources import sources_of
from footprint.tuning.space import Config, config_of
from footprint.tuning.trial import Score, Trial

Stop = Literal["max-builds", "max-time"]
# What make and CMake take from the shell that footprint was started in.
_INHERITED = ("CC", "CXX", "CPPFLAGS", "CFLAGS", "CXXFLAGS", "ASFLAGS", "LDFLAGS", "LDLIBS")


@dataclass(frozen=True)
class TuneOptions:
    max_builds: int | None = None
    max_seconds: float | None = None
    lean: bool = False
    fresh: bool = False
    jobs: int | None = None
    scheduler: str | None = None


class Builds:
    def __init__(self, project: Project, plan: Plan, executor: Executor, effort: TuneOptions) -> None:
        self.build_count = 0
        self.stopped: Stop | None = None
        self._project, self._plan, self._executor, self._effort = project, plan, executor, effort
        self._started = time.monotonic()
        self._reserved = 1 + plan.validates_reference + (plan.space.reference is not None)
        if effort.max_builds is not None and effort.max_builds <= self._reserved:
            raise InputError(
                f"--max-builds {effort.max_builds}: this search needs at least {self._reserved + 1}, "
                "to build a baseline and confirm an answer"
            )
        is_local = isinstance(executor, LocalExecutor)
        self._sources = sources_of(project, committed_only=not is_local)
        if changed := self._sources.changed:
            logger.info("building the working tree, which differs from HEAD in %s", changed[0])
        self._environment = detect_environment(plan.target, project.settings.root)
        self._ledger = SavedTrials(Cache.default().folder("tune"), self._key())
        if effort.fresh:
            self._ledger.clear()
        self._trials = self._ledger.read()
        self._sources_moved = False
        if self._trials:
            logger.info("resuming with %d trials of an earlier run; --fresh discards them", len(self._trials))
        known = {each.score_key: Score(each.numbers) for each in self._trials.values() if each.score_key}
        self._scores: SharedScores = ThreadScores(known) if is_local else ClusterScores(known)
        head = project.repository.find("HEAD")
        self._logged_objects = lean_objects(project, plan.target, head) if effort.lean and head else ()

    def measure(self, configs: Sequence[Config], stage: str) -> list[Trial]:
        missing = [each for each in dict.fromkeys(map(self._whole, configs)) if each not in self._trials]
        if self._effort.max_builds is not None:
            room = max(self._effort.max_builds - self._reserved - self.build_count, 0)
            if len(missing) > room:
                missing, self.stopped = missing[:room], "max-builds"
        # Without a baseline there would be no best so far to end with.
        seconds = self._seconds_left() if self._known(self._plan.space.starts) else math.inf
        if missing and seconds <= 0:
            missing, self.stopped = [], "max-time"
        if missing:
            self._build(missing, stage, time.time() + seconds)
        return self._known(configs)

    def measure_reference(self, config: Config) -> Trial:
        self._reserved -= 1
        if not self._known([config]):
            self._build([self._whole(config)], "reference")
        return self._known([config])[0]

    def clean_build(self, config: Config, purpose: str) -> Attempt:
        """A full build with no compiler cache, evaluated and validated afresh."""
        logger.info("%s with a clean build", purpose)
        job = self._job(self._whole(config), ())
        job = replace(job, target=replace(job.target, ccache="off"))
        (result,) = self._run([job], ScoringCommands(self._plan.evaluate, None, self._plan.validate))
        return replace(result, trial=replace(result.trial, config=config))

    def _whole(self, config: Config) -> Config:
        """Trials are kept by all of a build's variables, since a knob may spell out what the target sets."""
        return config_of({**self._plan.target.vars, **dict(config)})

    def _known(self, configs: Sequence[Config]) -> list[Trial]:
        found = ((config, self._trials.get(self._whole(config))) for config in configs)
        return [replace(trial, config=config) for config, trial in found if trial]

    def _build(self, configs: Sequence[Config], stage: str, deadline: float = math.inf) -> None:
        logger.info("%s: %d to build", stage, len(configs))
        objects = self._lean_objects()
        jobs = [self._job(config, objects) for config in configs]
        orders = ScoringCommands(self._plan.evaluate, self._scores, deadline=deadline)
        with progress.task(stage, len(jobs)) as task, closing(self._run(jobs, orders)) as results:
            for count, result in enumerate(results, 1):
                if result.trial.fault and not result.trial.fault.lasting and time.time() >= deadline:
                    self.stopped = "max-time"  # which cut this trial short, so it is no failure
                    break
                self._trials[result.trial.config] = result.trial
                if self._sources_are_unchanged():
                    self._ledger.add(result.trial)
                task.advance()
                if count < len(jobs) and self._seconds_left() <= 0:
                    self.stopped = "max-time"
                    break

    def _run(self, jobs: Sequence[BuildJob], orders: ScoringCommands) -> Generator[Attempt, None, None]:
        for result in self._executor.run(partial(attempt, orders), jobs):
            self.build_count += 1
            log = self._ledger.keep_log(result.trial.config, result.log) if result.log else None
            yield replace(result, trial=replace(result.trial, log=log))

    def _job(self, config: Config, objects: tuple[str, ...]) -> BuildJob:
        # The target's own order comes first: on a command line, the order of variables can matter.
        target = replace(self._plan.target, vars={**self._plan.target.vars, **dict(config)})
        return BuildJob(target, self._environment, self._sources.sha, lean=objects, explain=False)

    def _lean_objects(self) -> tuple[str, ...]:
        if not (self._effort.lean and self._plan.target.can_lean):
            return ()
        return tuple(
            sorted(set(self._logged_objects).union(*(each.objects for each in self._trials.values())))
        )

    def _seconds_left(self) -> float:
        seconds = self._effort.max_seconds
        return math.inf if seconds is None else seconds - (time.monotonic() - self._started)

    def _sources_are_unchanged(self) -> bool:
        """Each trial of an uncommitted tree copies it anew, so an edit reaches the trials that follow."""
        if self._sources.sha is None and not self._sources_moved:
            self._sources_moved = sources_of(self._project, committed_only=False) != self._sources
            if self._sources_moved:
                logger.warning(
                    "the working tree changed during the search, so its trials may differ in their sources "
                    "and it cannot be resumed from here; a committed tree is safe from this"
                )
        return not self._sources_moved

    def _key(self) -> str:
        """All that a trial depends on besides its variables. Knobs and limits can change without a rebuild."""
        plan, root = self._plan, self._project.settings.root
        scripts = named_files(plan.evaluate or (), {"source_dir": str(root)}, root)
        return fingerprint(
            version("footprint"),
            str(root),
            self._sources.id,
            self._environment.id,
            [
                (name, os.environ[name])
                for name in sorted({*_INHERITED, *plan.space.variables} & set(os.environ))
            ],
            json.dumps(asdict(plan.target)),
            plan.evaluate,
            [file_digest(path) for path in scripts if path.is_file()],
            self._effort.lean,
        )
