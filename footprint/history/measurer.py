"""The figures of a commit by the cheapest way that gives the same bytes: the log, a twin commit, or a build."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from footprint.binary.snapshot import Snapshot
from footprint.build.cache import Cache
from footprint.build.driver import private_places
from footprint.build.environment import Environment, probe
from footprint.build.executors import Executor
from footprint.build.jobs import Job, Outcome
from footprint.build.products import build_and_measure
from footprint.build.traces import Traces
from footprint.config.globs import path_matcher
from footprint.config.target import Target
from footprint.history import ids
from footprint.history.lean import last_full_links, lean_objects
from footprint.history.measurement import Measurement, record_of, tell_of_traces
from footprint.history.metrics import cause
from footprint.history.project import Project
from footprint.history.records import Entry, Method, Record
from footprint.history.spelling import now


@dataclass(frozen=True)
class Policy:
    store: bool = True  # log what is measured
    lean: bool = False
    reuse_lean: bool = True
    reuse_failures: bool = True
    needs_snapshot: bool = False


class Measurer:
    def __init__(self, project: Project, executor: Executor, policy: Policy) -> None:
        self.project, self.executor, self.policy = project, executor, policy
        self.build_count = 0
        self._store = project.store
        self._environments: dict[str, Environment] = {}
        self._private = private_places(project.settings.root, Cache.default())

    def environment(self, target: Target) -> Environment:
        if (key := repr(target)) not in self._environments:
            self._environments[key] = probe(target, self.project.settings.root)
        return self._environments[key]

    def snapshot(self, measurement: Measurement, binary: str) -> Snapshot | None:
        return self._store.snapshot(measurement.target.series, measurement.entries[binary])

    def prepare(self, targets: Sequence[Target], many: bool = False) -> None:
        """Refuse a store that cannot be written before any build. `many` says that many commits will be looked up."""
        for target in targets:
            if self.policy.store:
                self._store.check_writable(target.series, list(target.binaries))
            for binary in target.binaries if many else ():
                self._store.log(target.series, binary).index()

    def logged(self, target: Target, sha: str, like: Traces | None = None) -> Measurement | None:
        """The commit's figures, if the log has them all from this environment and from a place like this."""
        entries = {}
        for binary in target.binaries:
            if (entry := self._usable_entry(target, binary, sha, like or self._private)) is None:
                return None
            entries[binary] = entry
        return Measurement(target, sha, entries, "logged")

    def logged_alike(self, target: Target, old: str, new: str) -> tuple[Measurement, Measurement] | None:
        """Two commits that were logged from one environment, be it today's or not."""
        before, after = {}, {}
        for binary in target.binaries:
            log = self._store.log(target.series, binary)
            pairs = itertools.product(log.rows_of(old), log.rows_of(new))
            alike = (pair for pair in pairs if cause(*pair) == "code")
            pair = next(
                (pair for pair in alike if all(self._store.snapshot(target.series, e) for e in pair)), None
            )
            if pair is None:
                return None
            before[binary], after[binary] = pair
        return Measurement(target, old, before, "logged"), Measurement(target, new, after, "logged")

    def at(self, target: Target, sha: str) -> Measurement:
        (measurement,) = self.measure([(target, sha)])
        return measurement

    def again(self, target: Target, sha: str) -> Measurement:
        """Built and added whatever the log holds."""
        (outcome,) = self.build([self.job(target, sha)])
        date = self.project.repository.commits([sha])[sha].date
        return self.keep(outcome, sha, date, self.sources_id(target, sha))

    def measure(self, wanted: Sequence[tuple[Target, str]]) -> Iterator[Measurement]:
        """Past commits, built privately where they must be built. Results come as they are ready."""
        waiting = []
        for target, sha in wanted:
            if found := self.logged(target, sha):
                yield found
            else:
                waiting.append((target, sha, self.sources_id(target, sha)))
        commits = self.project.repository.commits(sha for _, sha, _ in waiting)
        tried = set()
        while waiting:
            # Of commits with the same sources one is built, and the others wait to inherit from it.
            twins: dict[tuple[str, str], list[tuple[Target, str, str]]] = {}
            jobs: list[Job] = []
            later = []
            for target, sha, sources in waiting:
                key = (target.series, sources)
                if inherited := self.inherit(target, sha, sources, commits[sha].date, once=True):
                    yield inherited
                elif key in twins and key not in tried:
                    twins[key].append((target, sha, sources))
                elif self._awaits_full_link(target) and any(job.target is target for job in jobs):
                    later.append((target, sha, sources))
                else:
                    twins.setdefault(key, [])
                    jobs.append(self.job(target, sha))
            ids = {(target.series, sha): sources for target, sha, sources in waiting}
            for outcome in self.build(jobs):
                target, built = outcome.job.target, str(outcome.job.sha)
                key = (target.series, ids[target.series, built])
                tried.add(key)
                yield self.keep(outcome, built, commits[built].date, key[1], once=True)
                for _, sha, sources in twins.pop(key, []):
                    if inherited := self.inherit(target, sha, sources, commits[sha].date, once=True):
                        yield inherited
                    else:
                        later.append((target, sha, sources))
            waiting = later

    def job(self, target: Target, sha: str | None, in_place: bool = False) -> Job:
        objects = lean_objects(self.project, target, sha) if self.policy.lean and sha else ()
        return Job(target, self.environment(target), sha, in_place, objects)

    def build(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        for outcome in self.executor.run(build_and_measure, jobs):
            self.build_count += 1
            tell_of_traces(outcome)
            yield outcome

    def keep(
        self, outcome: Outcome, sha: str, date: datetime, sources_id: str | None = None, once: bool = False
    ) -> Measurement:
        """With `once`, a binary that is logged already gets no second row from a build for the others."""
        target = outcome.job.target
        method: Method = "lean" if outcome.lean else "full"
        entries = {}
        for binary, product in outcome.products.items():
            record = record_of(target, product, sha, date, method, outcome.job.environment)
            entries[binary] = self._add(
                target, binary, replace(record, sources_id=sources_id), product.snapshot, once
            )
        return Measurement(target, sha, entries, "built", outcome.log)

    def sources_id(self, target: Target, sha: str) -> str:
        """The same for two commits that differ only in paths that no build reads."""
        settings = self.project.settings
        is_ignored: Callable[[str], bool] = path_matcher(target.ignore)
        config = settings.inside(settings.path)  # today's applies, whatever the commit holds
        listing = (entry.split("\t", 1) for entry in self.project.repository.paths("ls-tree", "-r", sha))
        read = [
            (path, info)
            for info, path in listing
            if not (is_ignored(path) or path == config or self.project.is_data(path))
        ]
        section = settings.file.targets.get(target.name)
        return ids.sources_id(read, target, section.binaries or {} if section else {})

    def inherit(
        self, target: Target, sha: str, sources_id: str, date: datetime, once: bool = False
    ) -> Measurement | None:
        twins = {}
        for binary in target.binaries:
            records = self._store.log(target.series, binary).recent_records_with(sources_id)
            entries = (
                self._usable_entry(target, binary, each.sha, None) for each in records if each.sha != sha
            )
            twin = next(
                (each.record for each in entries if each and self._can_pass_on(target, each, sources_id)),
                None,
            )
            if twin is None:
                return None
            twins[binary] = twin
        inherited = {
            binary: replace(
                twin,
                sha=sha,
                date=date,
                measured_at=now(),
                method="inherited",
                inherited_from=twin.inherited_from or twin.sha,
            )
            for binary, twin in twins.items()
        }
        added = {
            binary: self._add(target, binary, record, None, once) for binary, record in inherited.items()
        }
        return Measurement(target, sha, added, "inherited")

    def _can_pass_on(self, target: Target, entry: Entry, sources_id: str) -> bool:
        record = entry.record
        return (
            record is not None
            and record.sources_id == sources_id
            and not record.traces.version  # `git describe` changes with every commit
            and record.traces.alike(self._private)
            and (self.policy.lean or not record.lean)
            and (record.snapshot is None or self._store.snapshot(target.series, entry) is not None)
        )

    def _add(
        self, target: Target, binary: str, record: Record, snapshot: Snapshot | None, once: bool
    ) -> Entry:
        if self.policy.store:
            return self._store.append(target.series, binary, record, snapshot, once)
        return self._store.hold(record, snapshot)

    def _usable_entry(self, target: Target, binary: str, sha: str, like: Traces | None) -> Entry | None:
        log, policy = self._store.log(target.series, binary), self.policy
        wanted = self.environment(target).id if target.build else None

        def fits(record: Record | None) -> bool:
            if record is None or (wanted and record.environment.id != wanted):
                return False
            if record.failure and (record.failure.retry or not policy.reuse_failures):
                return False
            return (policy.reuse_lean or not record.lean) and (like is None or record.traces.alike(like))

        for entry in log.rows_of(sha):
            if fits(entry.record) and (
                not policy.needs_snapshot or self._store.snapshot(target.series, entry)
            ):
                return entry
        failures = log.failures_of(sha) if policy.reuse_failures else ()
        return next((entry for entry in failures if fits(entry.record)), None)

    def _awaits_full_link(self, target: Target) -> bool:
        return self.policy.lean and target.can_lean and not last_full_links(self.project, target)
