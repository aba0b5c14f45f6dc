"""Measuring commits in the cheapest way that gives the same bytes as a clean build.

For each commit the `Measurer` tries, in this order: the commit's own entry in the log; the figures of another
commit with the same inputs, which the commit then inherits; a build. `reuse` and `inheritance` decide whether the
first two are allowed. Builds go to an executor of `builder`, and their results are appended to the store.

Commands get one from `open_measurer`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime

from footprint.binary.snapshot import Snapshot
from footprint.builder.binaries import build_and_measure
from footprint.builder.executors import Executor, open_executor
from footprint.builder.jobs import BuildJob, BuildResult
from footprint.builder.options import BuildOptions
from footprint.builder.variants import keeping_overflowed
from footprint.config.settings import Settings
from footprint.config.target import Target
from footprint.errors import InputError
from footprint.measure.advice import advice_settings
from footprint.measure.explanation import Basis
from footprint.measure.inheritance import Decision, Inheritance
from footprint.measure.lean import last_full_links, lean_objects
from footprint.measure.measurement import Measurement, make_record
from footprint.measure.project import Project
from footprint.measure.reuse import Reuse, ReusePolicy
from footprint.progress import logger
from footprint.store.dates import now
from footprint.store.records import LogEntry, Record


@contextmanager
def open_measurer(
    project: Project, policy: ReusePolicy, options: BuildOptions, *, write_log: bool
) -> Iterator["Measurer"]:
    """Start an executor and yield a measurer that uses it. Without `write_log`, results stay in memory."""
    with open_executor(project.settings.root, options.jobs, options.scheduler) as executor:
        yield Measurer(project, executor, policy, lean=options.lean, write_log=write_log)


@dataclass(frozen=True)
class _Request:
    """A commit that is wanted and is not in the log."""

    target: Target
    sha: str
    date: datetime


@dataclass
class _PlannedBuild:
    """A request that needs a build, with the reason."""

    request: _Request
    decision: Decision
    followers: list[_Request] = field(default_factory=list)  # later commits that wait to inherit from it


class Measurer:
    """Gives the figures of a project's commits, and counts the builds that this took."""

    def __init__(
        self, project: Project, executor: Executor, policy: ReusePolicy, *, lean: bool, write_log: bool
    ) -> None:
        self.project = project
        self.reuse = Reuse(project, policy, lean)
        self.build_count = 0
        self._executor = executor
        self._policy = policy
        self._store = project.store
        self._lean = lean
        self._write_log = write_log
        self._inheritances: list[tuple[Target, Inheritance]] = []

    def with_settings(self, settings: Settings) -> "Measurer":
        """Return a measurer for another configuration of the project, such as a past commit's own."""
        if settings == self.project.settings:
            return self
        project = replace(self.project, settings=settings)
        return Measurer(project, self._executor, self._policy, lean=self._lean, write_log=self._write_log)

    def requiring_stack(self) -> "Measurer":
        """Return a measurer that builds a commit again if its row is from before the stack was analysed."""
        policy = replace(self._policy, require_stack=True)
        return Measurer(self.project, self._executor, policy, lean=self._lean, write_log=self._write_log)

    def prepare(self, targets: Sequence[Target], many_commits: bool = False) -> None:
        """Fail now, not after a long build, if the log cannot be written.

        With `many_commits`, also read each log once, so that looking a commit up needs no further search.
        """
        for target in targets:
            if self._write_log:
                self._store.check_writable(target.series, list(target.binaries))
            if many_commits:
                for binary in target.binaries:
                    self._store.log(target.series, binary).build_index()

    def snapshot(self, measurement: Measurement, binary: str) -> Snapshot | None:
        """Return the symbols of one of a measurement's binaries, if there are any."""
        return self._store.snapshot(measurement.target.series, measurement.entries[binary])

    def measure_commit(self, target: Target, sha: str) -> Measurement:
        """Measure one commit. If it is logged, neither the repository nor a build command is needed."""
        if logged := self.reuse.logged(target, sha):
            return logged
        if not target.build:
            raise InputError(
                f"{target.series} has no snapshot of {sha[:8]}, and no build command to make one"
            )
        logger.info("measuring %s at %s", target.series, sha[:8])
        (measurement,) = self.measure_commits([(target, self.project.repository.resolve(sha))])
        return measurement

    def measure_commits(self, wanted: Sequence[tuple[Target, str]]) -> Iterator[Measurement]:
        """Measure many commits, in private checkouts where they need a build. Results come as they are ready."""
        missing = []
        for target, sha in wanted:
            if logged := self.reuse.logged(target, sha):
                yield logged
            else:
                missing.append((target, sha))
        commits = self.project.repository.commits(sha for _, sha in missing)
        waiting = [_Request(target, sha, commits[sha].date) for target, sha in missing]
        while waiting:
            measured = set()
            for measurement in self._measure_round(waiting):
                measured.add((measurement.target.series, measurement.sha))
                yield measurement
            waiting = [request for request in waiting if (request.target.series, request.sha) not in measured]

    def _measure_round(self, requests: Sequence[_Request]) -> Iterator[Measurement]:
        """Let each commit inherit if it can, and build the first of each run that probably has the same inputs.

        The rest of such a run inherit as soon as that build has ended. Those that cannot are left to the next
        round, which has the evidence to plan their builds.
        """
        by_series: dict[str, list[_Request]] = {}
        for request in requests:
            by_series.setdefault(request.target.series, []).append(request)

        planned: dict[tuple[str, str], _PlannedBuild] = {}
        for series, own_requests in by_series.items():
            target = own_requests[0].target
            inheritance = self.inheritance(target)
            inheritance.read_changes_along([request.sha for request in own_requests])
            leader: _PlannedBuild | None = None
            previous = ""
            for request in own_requests:
                if leader and inheritance.may_follow(previous, request.sha):
                    leader.followers.append(request)
                elif (decision := inheritance.decide(request.sha)).originals:
                    yield self.inherit(target, request.sha, decision, date=request.date, once=True)
                    leader = None
                elif self._needs_full_link(target) and any(name == series for name, _ in planned):
                    pass  # it can be a lean build once the first has linked
                else:
                    decision = inheritance.explain_from(previous, request.sha, decision)
                    planned[series, request.sha] = leader = _PlannedBuild(request, decision)
                    if decision.known_inputs or decision.explanation.basis is Basis.NOT_REUSABLE:
                        leader = None  # its build will tell nothing new, so none need wait for it
                previous = request.sha

        newest = {
            series: max(reversed(own), key=lambda request: request.date) for series, own in by_series.items()
        }
        jobs = []
        for (series, _), build in planned.items():
            job = self._planned_job(build)
            jobs.append(
                self._with_advice(job) if newest[series] in (build.request, *build.followers) else job
            )
        for result in self._run(jobs):
            build = planned[result.job.target.series, str(result.job.sha)]
            request = build.request
            last = newest[request.target.series]
            if result.job.advice and self.inheritance(request.target).changes_an_input(
                result.inputs, built=request.sha, later=last.sha
            ):
                result = (
                    result.without_advice()
                )  # the guess was wrong, and what is stored must not depend on it
            sources_id = self.reuse.sources_id(request.target, request.sha)
            measurement = self.record(result, request.sha, request.date, sources_id=sources_id, once=True)
            yield replace(measurement, explanation=build.decision.explanation)
            for follower in build.followers:
                decision = self.inheritance(follower.target).decide(follower.sha)
                if not decision.originals:
                    break
                yield self.inherit(follower.target, follower.sha, decision, date=follower.date, once=True)

    def inheritance(self, target: Target) -> Inheritance:
        """Return what decides whether a target's commits need a build."""
        for known_target, inheritance in self._inheritances:
            if known_target == target:
                return inheritance
        inheritance = Inheritance(self.project, target, self.reuse, lean=self._lean)
        self._inheritances.append((target, inheritance))
        return inheritance

    def rebuild(self, target: Target, sha: str, measured_for: str | None = None) -> Measurement:
        """Build the commit and append a row, even if it is already logged. See `Record` for `measured_for`."""
        result = self.build_one(target, sha)
        date = self.project.repository.commits([sha])[sha].date
        return self.record(
            result, sha, date, sources_id=self.reuse.sources_id(target, sha), measured_for=measured_for
        )

    def build_one(
        self, target: Target, sha: str | None, in_place: bool = False, test_git: bool = False
    ) -> BuildResult:
        """Build a commit, or for None the working tree, and log nothing. Only `placement` sets `in_place`."""
        job = replace(self._job(target, sha, in_place), test_git=test_git, keep_images=sha is None)
        (result,) = self._run([self._with_advice(job) if sha else job])
        return result

    def link_anyway(self, overflowed: BuildResult) -> BuildResult:
        """Repeat a build so that a binary which does not fit has an image. Nothing is run, and nothing is logged."""
        job = keeping_overflowed(overflowed.job)
        target = replace(job.target, run=())
        job = replace(job, target=target, environment=self.reuse.environment(job.target), explain=False)
        (result,) = self._executor.run(build_and_measure, [job])
        return result

    def build_from_scratch(self, wanted: Sequence[tuple[Target, str]]) -> Iterator[BuildResult]:
        """Build commits in full, in fresh checkouts, without ccache and unobserved. Nothing is logged."""
        jobs = [
            BuildJob(
                target, self.reuse.environment(target), sha, explain=False, from_scratch=True, observe=False
            )
            for target, sha in wanted
        ]
        return self._run(jobs)

    def record(
        self,
        result: BuildResult,
        sha: str,
        date: datetime,
        *,
        sources_id: str | None = None,
        once: bool = False,
        measured_for: str | None = None,
    ) -> Measurement:
        """Add an entry for each binary of a build.

        With no `sources_id`, no commit can inherit from it. With `once`, a binary whose row is already in the log
        gets no second one from a build that was needed for the target's other binaries.
        """
        target, inputs = result.job.target, result.inputs
        ignore_holds = True
        if sources_id:
            ignore_holds = self.inheritance(target).note_build(sha, inputs, is_lean=result.lean)
        if inputs:
            self.reuse.trust(target, inputs.outside)
        entries = {}
        for name, binary in result.binaries.items():
            record = make_record(
                target,
                binary,
                sha=sha,
                date=date,
                method="lean" if result.lean else "full",
                environment=result.job.environment,
            )
            record = replace(
                record, sources_id=sources_id, measured_for=measured_for, ignore_holds=ignore_holds
            )
            if inputs and self._write_log:
                record = self._store.add_outside(record, inputs.outside)
            entries[name] = self._add(target, name, record, snapshot=binary.snapshot, once=once)
        return Measurement(target=target, sha=sha, entries=entries, source="built", build_log=result.log)

    def record_working_tree(self, result: BuildResult) -> Measurement:
        """Turn a build of uncommitted changes into entries. It is for measurers that do not write the log."""
        return self.record(result, self.project.repository.find("HEAD") or "", now())

    def inherit(
        self, target: Target, sha: str, decision: Decision, *, date: datetime, once: bool = False
    ) -> Measurement:
        """Give a commit the figures that a decision has found for it."""
        assert decision.originals
        entries = {}
        for name, original in decision.originals.items():
            record = replace(
                original,
                sha=sha,
                date=date,
                measured_at=now(),
                method="inherited",
                inherited_from=original.inherited_from or original.sha,
                measured_for=None,
                sources_id=decision.sources_id,
            )
            entries[name] = self._add(target, name, record, snapshot=None, once=once)
        return Measurement(
            target=target, sha=sha, entries=entries, source="inherited", explanation=decision.explanation
        )

    def _planned_job(self, build: _PlannedBuild) -> BuildJob:
        """A decoy costs a second build, so it is only for a commit that others could inherit from."""
        return replace(
            self._job(build.request.target, build.request.sha),
            known_inputs=build.decision.known_inputs,
            test_git=bool(build.followers) or build.decision.explanation.basis is Basis.GIT_UNTESTED,
        )

    def _with_advice(self, job: BuildJob) -> BuildJob:
        """The review shows the findings of the newest row, so a run's older commits are spared the rules."""
        return (
            replace(job, advice=advice_settings(self.project.settings, job.target))
            if self._write_log
            else job
        )

    def _job(self, target: Target, sha: str | None, in_place: bool = False) -> BuildJob:
        objects = lean_objects(self.project, target, sha) if self._lean and sha else ()
        return BuildJob(target, self.reuse.environment(target), sha, in_place=in_place, lean=objects)

    def _run(self, jobs: Sequence[BuildJob]) -> Iterator[BuildResult]:
        for result in self._executor.run(build_and_measure, jobs):
            self.build_count += 1
            _warn_of_embedded_paths_and_versions(result)
            yield result

    def _add(
        self, target: Target, binary: str, record: Record, *, snapshot: Snapshot | None, once: bool
    ) -> LogEntry:
        if self._write_log:
            return self._store.append(target.series, binary, record, snapshot=snapshot, once=once)
        return self._store.hold_in_memory(record, snapshot)

    def _needs_full_link(self, target: Target) -> bool:
        """Whether --lean still lacks the full build that tells it which objects the link uses."""
        return self._lean and target.can_lean and not last_full_links(self.project, target)


def _warn_of_embedded_paths_and_versions(result: BuildResult) -> None:
    for name, binary in result.binaries.items():
        label, traces = f"{result.job.target.series}/{name}", binary.traces
        if traces.source_dir or traces.build_dir:
            logger.warning(
                "%s holds the absolute path of its %s (__FILE__?), so its size depends on where it is built; "
                "only builds from paths of equal length are compared. -ffile-prefix-map removes the path",
                label,
                "sources" if traces.source_dir else "build folder",
            )
        if traces.version:
            logger.warning(
                "%s holds its git version (git describe?), so its size can change with tags and uncommitted "
                "changes, and every commit has to be built",
                label,
            )
