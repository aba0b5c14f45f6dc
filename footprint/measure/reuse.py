"""May an entry of the log be reused in place of a build? Which commit may inherit from which is in `inheritance`.

An entry is reused only if it meets every condition in its column:

| the entry ...                                | same commit | to inherit   | two revisions | base of a FILE |
|                                              | `logged`    |              | `logged_pair` | `external_base`|
|----------------------------------------------|-------------|--------------|---------------|----------------|
| has today's environment id                   | yes (1)     | yes          | the other's   | (2)            |
| read outside what is there today             | yes (6)     | yes (6)      | the other's   | -              |
| embeds paths as long as a private checkout's | yes         | yes          | the other's   | -              |
| is from a full build, not a lean one         | policy      | policy (3)   | -             | yes            |
| has no failure                               | policy (4)  | policy (4)   | has sizes     | has sizes      |
| has a snapshot that can be read              | policy      | yes (5)      | yes           | -              |
| was not found wrong by `backfill --verify`   | yes         | yes (7)      | yes           | yes            |
| has a stack analysis under today's settings  | yes (1, 8)  | yes (8)      | yes (1, 8)    | -              |
| has the same `sources_id`                    | -           | by `ignore`  | -             | yes            |
| embeds no git version, and `ignore_holds`    | -           | by `ignore`  | -             | -              |

(1) Unless the target has no build command, so that `log` is its only source of rows.
(2) The id is unknown for a binary that was built elsewhere, so the two .comment sections must be equal.
(3) And a lean figure is inherited only under --lean.
(4) A failure that was blamed on the machine, such as a timeout, is never reused.
(5) If it ever had one: a failed build has none.
(6) If its build was observed. Those of format version 1 were not.
(7) Nor were the same figures for any other commit.
(8) One with no analysis will do, unless the policy, a `[stack]` table or a stack budget asks for one.

A row with no record, as TFLM's scripts wrote them, says nothing of its environment. It serves only as the base of
a FILE. The `FOR_*` constants are each command's policy. `measurer` builds whatever is not found here.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from footprint.binary.snapshot import Snapshot
from footprint.binary.stack_summary import stack_settings_id
from footprint.builder.cache import Cache
from footprint.builder.checkout import private_path_lengths
from footprint.builder.environment import Environment, command_environment, detect_environment
from footprint.builder.inputs.outside import Outside
from footprint.config.target import Target
from footprint.measure.changed_inputs import unread_paths
from footprint.measure.measurement import Measurement
from footprint.measure.project import Project
from footprint.measure.stack_settings import asks_about_the_stack
from footprint.store import ids, metrics
from footprint.store.records import LogEntry, Record

# How far back `external_base` looks for a commit with the same sources.
_ANCESTORS_SEARCHED = 50


@dataclass(frozen=True)
class ReusePolicy:
    """The conditions that differ between commands."""

    accept_lean: bool
    accept_failures: bool
    require_snapshot: bool
    require_stack: bool = False  # a row from before the stack was analysed will not do


FOR_BUILD_AND_LOG = ReusePolicy(accept_lean=True, accept_failures=False, require_snapshot=False)
FOR_BACKFILL = ReusePolicy(accept_lean=True, accept_failures=True, require_snapshot=False)
FOR_BACKFILL_WITH_RETRY = ReusePolicy(accept_lean=True, accept_failures=False, require_snapshot=False)
FOR_BISECT = ReusePolicy(accept_lean=True, accept_failures=True, require_snapshot=True)
FOR_DIFF = ReusePolicy(accept_lean=True, accept_failures=True, require_snapshot=True)
FOR_CHECK = ReusePolicy(accept_lean=False, accept_failures=False, require_snapshot=True)


class Reuse:
    """Finds the entries of a project's log that may stand in for a build. `lean` is the --lean option."""

    def __init__(self, project: Project, policy: ReusePolicy, lean: bool) -> None:
        self._project = project
        self._store = project.store
        self._policy = policy
        self._lean = lean
        self.private_paths = private_path_lengths(project.settings.root, Cache.default())
        self._environments: list[tuple[Target, Environment]] = []
        self._outsides: dict[
            str, list[tuple[Outside, bool]]
        ] = {}  # by series: each one, and whether it holds
        self._sources_ids: dict[tuple[str, str, str], str] = {}
        self._readable_snapshots: set[tuple[str, str | None]] = set()

    def environment(self, target: Target) -> Environment:
        """Return the toolchain and recipe that a build of this target would use today."""
        for known_target, environment in self._environments:
            if known_target == target:
                return environment
        environment = detect_environment(target, self._project.settings.root)
        self._environments.append((target, environment))
        return environment

    def sources_id(self, target: Target, sha: str) -> str:
        """Return an id that is the same for commits that differ only in files that no build reads.

        Those are the target's `ignore` patterns, the data folder and footprint.toml. Today's footprint.toml
        applies whatever the commit holds, so its effect is part of the id and of the environment instead.
        """
        key = (target.series, self.configuration_id(target), sha)
        if key not in self._sources_ids:
            is_unread = unread_paths(self._project, target)
            entries = self._project.repository.tree_entries(sha)
            files = [(path, entry) for path, entry in entries.items() if not is_unread(path)]
            self._sources_ids[key] = ids.sources_id(files, target, self._binary_paths(target))
        return self._sources_ids[key]

    def configuration_id(self, target: Target) -> str:
        """Return an id of the configuration's part in `sources_id`."""
        return ids.sources_id([], target, self._binary_paths(target))

    def holds(self, target: Target, outside: Outside) -> bool:
        """Return whether a build today would find the same files outside the repository. Each is tested once."""
        tested = self._outsides.setdefault(target.series, [])
        for known, result in tested:
            if known is outside or known == outside:
                return result
        env = command_environment(target, {"source_dir": str(self._project.settings.root)})
        tested.append((outside, outside.holds(env)))
        return tested[-1][1]

    def trust(self, target: Target, outside: Outside) -> None:
        """Take what a build of this run has read as current. On a cluster, it is on another machine."""
        self._outsides.setdefault(target.series, []).insert(0, (outside, True))

    def is_current(self, target: Target, record: Record) -> bool:
        """Return whether a record is from the environment in which the target would be built today."""
        if record.environment.id != self.environment(target).id:
            return False
        if record.outside is None:
            return True
        outside = self._store.outside(record)
        return outside is not None and self.holds(target, outside)

    def logged(self, target: Target, sha: str) -> Measurement | None:
        """Return the commit's own entries, if every binary of the target has one that may be reused."""
        entries = {}
        for binary in target.binaries:
            entry = next(self._reusable_entries(target, binary, sha), None)
            if entry is None:
                return None
            entries[binary] = entry
        return Measurement(target=target, sha=sha, entries=entries, source="logged")

    def inheritable(self, target: Target, sha: str, sources_id: str) -> dict[str, Record] | None:
        """Return, for every binary, the record of another commit with the same sources; or None."""
        records = {}
        for binary in target.binaries:
            record = next(self._inheritable_records(target, binary, sha, sources_id), None)
            if record is None:
                return None
            records[binary] = record
        return records

    def to_inherit_from(self, target: Target, sha: str) -> dict[str, Record] | None:
        """Return a commit's record of every binary, if another commit with the same inputs may take them over."""
        records = {}
        for binary in target.binaries:
            record = self._record_to_inherit(target, binary, sha)
            if record is None:
                return None
            records[binary] = record
        return records

    def logged_pair(self, target: Target, old: str, new: str) -> tuple[Measurement, Measurement] | None:
        """Return two commits' rows that came from one environment, even if it is not today's."""
        old_entries, new_entries = {}, {}
        for binary in target.binaries:
            log = self._store.log(target.series, binary)
            for pair in itertools.product(log.rows_for_commit(old), log.rows_for_commit(new)):
                is_comparable = metrics.cause(*pair) == "code" and not self._store.environments_differ(*pair)
                if any(self._is_refuted(target, binary, row) for row in pair):
                    continue
                if any(row.record and not self._has_todays_stack(target, row.record) for row in pair):
                    continue
                if is_comparable and all(self._has_snapshot(target, row) for row in pair):
                    old_entries[binary], new_entries[binary] = pair
                    break
            else:
                return None
        return (
            Measurement(target=target, sha=old, entries=old_entries, source="logged"),
            Measurement(target=target, sha=new, entries=new_entries, source="logged"),
        )

    def external_base(
        self, target: Target, binary: str, *, sha: str, head: Snapshot | None
    ) -> tuple[LogEntry | None, bool]:
        """Find the row to compare a binary with that was built elsewhere, and was measured as `head`.

        Returns the row or None, and whether rows were rejected for having another toolchain. The row may be that
        of a slightly earlier commit with the same sources: the base is often a commit that only adds to the log.
        A row from a map alone serves an image, or the other way round, only if there is nothing better.
        """
        log = self._store.log(target.series, binary)
        comment = head.comment if head else ()
        source = head.source if head and not head.has_overflowed else None
        has_other_toolchain = False
        from_other_source = None
        for commit in self._commits_with_sources_of(target, sha):
            for row in log.rows_for_commit(commit):
                if row.record and (row.record.lean or self._is_refuted(target, binary, row)):
                    continue
                if source and row.source is not source:
                    from_other_source = from_other_source or row
                elif row.record is None or not comment or row.record.comment == comment:
                    return row, has_other_toolchain
                else:
                    has_other_toolchain = True
        return (None if target.build else from_other_source), has_other_toolchain

    def _reusable_entries(
        self, target: Target, binary: str, sha: str, any_path_length: bool = False
    ) -> Iterator[LogEntry]:
        """Yield the commit's rows that may be reused, newest first, and then its failed builds."""
        log = self._store.log(target.series, binary)
        for row in log.rows_for_commit(sha):
            if self._is_refuted(target, binary, row):
                continue
            if not self._is_acceptable(target, row.record, any_path_length):
                continue
            if not self._policy.require_snapshot or self._has_snapshot(target, row):
                yield row
        if self._policy.accept_failures:
            for failed in log.failures_for_commit(sha):
                if self._is_refuted(target, binary, failed):
                    continue
                if self._is_acceptable(target, failed.record, any_path_length):
                    yield failed

    def _is_refuted(self, target: Target, binary: str, entry: LogEntry) -> bool:
        record = entry.record
        return record is not None and entry.sha in self._store.refuted_at(target.series, binary, record)

    def _is_acceptable(self, target: Target, record: Record | None, any_path_length: bool) -> bool:
        if record is None:
            return False
        if target.build and not self.is_current(target, record):
            return False
        if not self._has_todays_stack(target, record):
            return False
        if record.failure and (record.failure.retry or not self._policy.accept_failures):
            return False
        if record.lean and not self._policy.accept_lean:
            return False
        return any_path_length or record.traces.same_path_lengths(self.private_paths)

    def _has_todays_stack(self, target: Target, record: Record) -> bool:
        if not (target.build and record.succeeded):
            return True
        if record.stack:
            return record.stack.basis.settings == stack_settings_id(target.rules.stack)
        return not (self._policy.require_stack or asks_about_the_stack(self._project.settings, target))

    def _inheritable_records(
        self, target: Target, binary: str, sha: str, sources_id: str
    ) -> Iterator[Record]:
        for candidate in self._store.log(target.series, binary).recent_with_sources(sources_id):
            if candidate.sha == sha:
                continue
            record = self._record_to_inherit(target, binary, candidate.sha)
            if (
                record
                and record.sources_id == sources_id
                and record.ignore_holds
                and not record.traces.version
            ):
                yield record

    def _record_to_inherit(self, target: Target, binary: str, sha: str) -> Record | None:
        """Only a commit's newest entry counts, and only while its row is still in the CSV."""
        entry = next(self._reusable_entries(target, binary, sha, any_path_length=True), None)
        if entry is None or (record := entry.record) is None:
            return None
        if not record.traces.same_path_lengths(self.private_paths) or (record.lean and not self._lean):
            return None
        if self._store.refuted_at(target.series, binary, record):
            return None
        return record if record.snapshot is None or self._has_snapshot(target, entry) else None

    def _binary_paths(self, target: Target) -> Mapping[str, str | None]:
        section = self._project.settings.file.targets.get(target.name)
        return section.binaries if section and section.binaries else {}

    def _commits_with_sources_of(self, target: Target, sha: str) -> Iterator[str]:
        """Yield a commit, and the unbroken run of its first parents that have the same sources."""
        sources_id = self.sources_id(target, sha)
        for commit in reversed(self._project.repository.first_parents(sha, limit=_ANCESTORS_SEARCHED)):
            if self.sources_id(target, commit) != sources_id:
                return
            yield commit

    def _has_snapshot(self, target: Target, entry: LogEntry) -> bool:
        key = (target.series, entry.record.snapshot if entry.record else None)
        if key not in self._readable_snapshots and self._store.snapshot(target.series, entry):
            self._readable_snapshots.add(key)
        return key in self._readable_snapshots
