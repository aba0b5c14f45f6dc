"""Real builds for the search: each configuration once, within the budget, and saved for the next run.

`search` asks a `TrialBuilder` for trials, and `tune` asks it for the clean builds that confirm the answer. It
hands `worker.run_trial` to an executor, which runs it on this machine or on a cluster, and keeps the results in
`saved_trials`.
"""

import math
import os
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from footprint import progress
from footprint.advice.essentials import find_lost_table
from footprint.builder.cache import Cache
from footprint.builder.digest import file_digest
from footprint.builder.environment import command_environment, detect_environment
from footprint.builder.executors import Executor, LocalExecutor
from footprint.builder.flags.request import FlagRequest
from footprint.builder.inputs.outside import Outside
from footprint.builder.jobs import BuildJob
from footprint.config.target import Command, expand
from footprint.errors import InputError
from footprint.ids import fingerprint
from footprint.measure.lean import lean_objects
from footprint.measure.project import Project
from footprint.progress import logger
from footprint.tuning.options import StopReason, TuneOptions
from footprint.tuning.plan import TunePlan
from footprint.tuning.saved_trials import SavedTrials, labelled_target
from footprint.tuning.shared_scores import ClusterScores, Evaluation, SharedScores, ThreadScores
from footprint.tuning.sources import identify_sources
from footprint.tuning.space import Variables, build_variables, sorted_variables
from footprint.tuning.trial import Score, Trial, TrialFailure
from footprint.tuning.worker import ScoringCommands, TrialOutput, run_trial

# The variables that make and CMake take from the shell that footprint was started in.
_SHELL_VARIABLES = ("CC", "CXX", "CPPFLAGS", "CFLAGS", "CXXFLAGS", "ASFLAGS", "LDFLAGS", "LDLIBS")


class TrialBuilder:
    """Builds the trials of one run of `tune`. It implements `search.TrialRunner`.

    Trials are kept under all of a build's variables, the target's included, because a knob may spell out a value
    that the target sets anyway. The trials that are returned carry only the variables that were asked for.
    """

    def __init__(self, project: Project, plan: TunePlan, *, executor: Executor, options: TuneOptions) -> None:
        self.build_count = 0
        self.stopped: StopReason | None = None
        self._project = project
        self._plan = plan
        self._executor = executor
        self._options = options
        self._start_time = time.monotonic()
        self._reserved_builds = _builds_outside_the_search(plan)
        if options.max_builds is not None and options.max_builds <= self._reserved_builds:
            raise InputError(
                f"--max-builds {options.max_builds}: this search needs at least {self._reserved_builds + 1}, "
                "to build a baseline and confirm an answer"
            )

        is_local = isinstance(executor, LocalExecutor)
        self._sources = identify_sources(project, committed_only=not is_local)
        self._sources_were_edited = False
        if changed_paths := self._sources.changed_paths:
            logger.info("building the working tree, which differs from HEAD in %s", changed_paths[0])
        self._environment = detect_environment(plan.target, project.settings.root)

        self._saved_trials = SavedTrials(Cache.default().folder("tune"), self._resume_key())
        if options.fresh:
            self._saved_trials.clear()
        self._trials = self._resumable_trials()
        if self._trials:
            logger.info(
                "resuming with %d trials of an earlier run; `tune --fresh` discards them", len(self._trials)
            )
        scores: dict[str, list[Evaluation]] = {}
        for trial in self._trials.values():
            if trial.digest and trial.score_key and trial.evaluation_inputs:
                evaluation = Evaluation(trial.score_key, Score(trial.numbers), trial.evaluation_inputs)
                scores.setdefault(trial.digest, []).append(evaluation)
        self._shared_scores: SharedScores = ThreadScores(scores) if is_local else ClusterScores(scores)

        self._objects_from_log: Sequence[str] = ()
        head = project.repository.find("HEAD")
        if options.lean and head:
            self._objects_from_log = lean_objects(project, plan.target, head)

    def measure(self, configurations: Sequence[Variables], stage: str) -> list[Trial]:
        """Return the trials of these configurations, building as many of the new ones as the budget allows."""
        distinct = dict.fromkeys(self._with_target_variables(variables) for variables in configurations)
        missing = [variables for variables in distinct if variables not in self._trials]
        if self._options.max_builds is not None:
            builds_left = max(self._options.max_builds - self._reserved_builds - self.build_count, 0)
            if len(missing) > builds_left:
                missing = missing[:builds_left]
                self.stopped = "max-builds"

        # --max-time cuts nothing short until there is a baseline, or there would be no best so far to end with.
        seconds_left = math.inf
        if self._known_trials(self._plan.space.starting_points):
            seconds_left = self._seconds_left()
        if missing and seconds_left <= 0:
            self.stopped = "max-time"
        elif missing:
            self._build(missing, stage, deadline=time.time() + seconds_left)
        return self._known_trials(configurations)

    def measure_reference(self, configuration: Variables) -> Trial:
        """Return the trial of the reference, using the build that was reserved for it if need be."""
        self._reserved_builds -= 1
        if not self._known_trials([configuration]):
            self._build([self._with_target_variables(configuration)], "reference")
        (trial,) = self._known_trials([configuration])
        return trial

    def clean_build(self, configuration: Variables, purpose: str) -> TrialOutput:
        """Build a configuration in full without the compiler cache, then evaluate and validate it afresh."""
        logger.info("%s with a clean build", purpose)
        job = self._job(self._with_target_variables(configuration), only_objects=())
        job = replace(job, target=replace(job.target, ccache="off"))
        commands = ScoringCommands(self._plan.evaluate, shared_scores=None, validate=self._plan.validate)
        (output,) = self._run([job], commands)
        return replace(output, trial=replace(output.trial, variables=configuration))

    def _resumable_trials(self) -> dict[Variables, Trial]:
        """Return the saved trials, without those for which something that was read outside has changed."""
        saved = self._saved_trials.read()
        trials = {}
        holding: list[Outside] = []  # most trials have the same, so each is tested once
        for variables, trial in saved.items():
            if self._plan.space.has_flags and trial.sizes and trial.essentials is None:
                continue  # there would be nothing to compare the flags' builds with
            if trial.outside and trial.outside not in holding:
                target = replace(self._plan.target, vars=build_variables(variables))
                env = command_environment(target, {"source_dir": str(self._project.settings.root)})
                if not trial.outside.holds(env):
                    continue
                holding.append(trial.outside)
            if trial.evaluation_inputs is None or trial.evaluation_inputs.hold_outside_the_trial():
                trials[variables] = trial
        if outdated := len(saved) - len(trials):
            logger.info(
                "not reusing %d trials of an earlier run, because what they read has changed", outdated
            )
        if any(trial.score_key and not trial.evaluation_inputs for trial in trials.values()):
            logger.warning(
                "`evaluate` was not observed in the earlier run; give --fresh if its data has changed"
            )
        return trials

    def _with_target_variables(self, configuration: Variables) -> Variables:
        return sorted_variables({**self._plan.target.vars, **dict(configuration)})

    def _known_trials(self, configurations: Sequence[Variables]) -> list[Trial]:
        known = []
        for configuration in configurations:
            if trial := self._trials.get(self._with_target_variables(configuration)):
                known.append(replace(self._checked(trial), variables=configuration))
        return known

    def _checked(self, trial: Trial) -> Trial:
        """Return a trial as failed if it cannot boot, as when LTO drops the vector table that the baseline has."""
        start = self._trials.get(self._with_target_variables(self._plan.space.starting_points[0]))
        if trial.failure or trial.essentials is None or start is None or start.essentials is None:
            return trial
        if loss := find_lost_table(start.essentials, trial.essentials):
            return replace(trial, failure=TrialFailure("measure", loss, is_repeatable=True))
        return trial

    def _build(self, configurations: Sequence[Variables], stage: str, deadline: float = math.inf) -> None:
        """Build and evaluate configurations and keep their trials, until all are done or time is up."""
        logger.info("%s: %d to build", stage, len(configurations))
        objects = self._objects_for_lean_build()
        jobs = [self._job(configuration, only_objects=objects) for configuration in configurations]
        commands = ScoringCommands(self._plan.evaluate, self._shared_scores, deadline=deadline)
        with progress.task(stage, len(jobs)) as task, closing(self._run(jobs, commands)) as outputs:
            for finished_count, output in enumerate(outputs, 1):
                trial = output.trial
                if trial.failure and not trial.failure.is_repeatable and time.time() >= deadline:
                    # The deadline cut this trial short, so it does not count as a failure.
                    self.stopped = "max-time"
                    break
                self._trials[trial.variables] = trial
                if self._sources_are_unchanged():
                    self._saved_trials.add(trial)
                task.advance()
                if finished_count < len(jobs) and self._seconds_left() <= 0:
                    self.stopped = "max-time"
                    break

    def _run(self, jobs: Sequence[BuildJob], commands: ScoringCommands) -> Generator[TrialOutput, None, None]:
        """Yield each job's output as it finishes, with the log of a failure saved on this machine."""
        for output in self._executor.run(partial(run_trial, commands), jobs):
            self.build_count += 1
            log_path = None
            if output.log_text:
                log_path = self._saved_trials.save_log(output.trial.variables, output.log_text)
            yield replace(output, trial=replace(output.trial, log=log_path))

    def _job(self, configuration: Variables, only_objects: tuple[str, ...]) -> BuildJob:
        # The target's own order comes first: on a command line, the order of variables can matter.
        target = replace(self._plan.target, vars={**self._plan.target.vars, **build_variables(configuration)})
        flags = None
        if self._plan.space.has_flags:
            changes = self._plan.space.flags_in(configuration)
            flags = FlagRequest(changes, essentials=self._essentials() if changes else {})
        return BuildJob(
            target,
            self._environment,
            sha=self._sources.sha,
            lean=only_objects,
            explain=False,
            flags=flags,
            keep_images=True,
        )

    def _essentials(self) -> dict[str, int]:
        """Return what flags must not take away: all that the trials without any have in common."""
        plain = [
            trial.essentials
            for trial in self._trials.values()
            if trial.essentials is not None
            and not self._has_flags(trial.variables)
            and self._checked(trial) is trial
        ]
        common = set.intersection(*map(set, plain)) if plain else set()
        return {name: min(each[name] for each in plain) for name in sorted(common)}

    @staticmethod
    def _has_flags(variables: Variables) -> bool:
        return len(build_variables(variables)) < len(variables)

    def _objects_for_lean_build(self) -> tuple[str, ...]:
        """Return every object that a full link is known to have used. An empty result means a full build."""
        if not (self._options.lean and self._plan.target.can_lean):
            return ()
        objects = set(self._objects_from_log)
        for trial in self._trials.values():
            objects.update(trial.objects)
        return tuple(sorted(objects))

    def _seconds_left(self) -> float:
        if self._options.max_seconds is None:
            return math.inf
        return self._options.max_seconds - (time.monotonic() - self._start_time)

    def _sources_are_unchanged(self) -> bool:
        """Return whether the sources have stayed as they were at the start, and warn once if not.

        Each trial of an uncommitted tree copies the tree anew, so an edit reaches the trials that follow.
        """
        if self._sources_were_edited:
            return False
        is_committed = self._sources.sha is not None
        if is_committed or identify_sources(self._project, committed_only=False) == self._sources:
            return True
        self._sources_were_edited = True
        logger.warning(
            "the working tree changed during the search, so its trials may differ in their sources "
            "and it cannot be resumed from here; a committed tree is safe from this"
        )
        return False

    def _resume_key(self) -> str:
        """Return a hash of everything that a trial depends on besides its variables.

        Saved trials are reused only under the same key. Knobs and limits are not part of it, so they can change
        without a rebuild.
        """
        plan, root = self._plan, self._project.settings.root
        shell_names = sorted({*_SHELL_VARIABLES, *plan.space.variable_names} & set(os.environ))
        return fingerprint(
            version("footprint"),
            str(root),
            self._sources.id,
            self._environment.id,
            [(name, os.environ[name]) for name in shell_names],
            labelled_target(plan.target),
            plan.evaluate,
            [file_digest(path) for path in _named_files(plan.evaluate or (), root)],
            self._options.lean,
        )


def _named_files(command: Command, root: Path) -> list[Path]:
    """Return the files that a command's arguments name, whole or after `=`.

    They are all that is known of an evaluation that was not observed.
    """
    paths = []
    for argument in expand(command, {"source_dir": str(root)}):
        _, _, after_equals = argument.partition("=")
        paths += [root / text for text in (argument, after_equals) if os.path.isfile(root / text)]
    return list(dict.fromkeys(paths))


def _builds_outside_the_search(plan: TunePlan) -> int:
    """Return how many builds of --max-builds must be held back from the search itself."""
    count = 1  # to confirm the answer
    if plan.space.reference is not None:
        count += 1
    if plan.validates_reference:
        count += 1
    return count
