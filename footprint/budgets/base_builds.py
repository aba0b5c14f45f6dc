"""Where `check` gets the base's sizes: from the log, or from a build of the base commit.

The base is built with its own configuration, not the branch's. Otherwise a change of flags in footprint.toml
would apply to both builds, and the growth that it causes would go unseen. That configuration may have other names,
so each of the branch's binaries is first paired with its predecessor. `budgets.check` is the caller; whether a logged
size can take the place of a build is decided by `measure.reuse`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from footprint.budgets.stack import settings_for_base
from footprint.builder.jobs import BuiltBinary
from footprint.config.schema import Budget
from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.config.target import Target, validate_name
from footprint.errors import InputError, did_you_mean
from footprint.history.renames import with_logged_binaries
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.judgement.predecessors import TargetBinary, binaries_of, find_predecessors
from footprint.measure.measurement import Measurement
from footprint.measure.measurer import Measurer
from footprint.measure.project import Project, settings_at
from footprint.store.records import LogEntry, LogName


@dataclass(frozen=True)
class BinaryVersion:
    """One of the two versions of a binary that `check` compares: the base's or the branch's."""

    target: str
    name: LogName
    entry: LogEntry | None = None
    no_base: NotJudged | None = None  # why the base has no entry

    @classmethod
    def of(
        cls, binary: TargetBinary, entry: LogEntry | None = None, no_base: NotJudged | None = None
    ) -> "BinaryVersion":
        """Return the version of one of a target's binaries."""
        return cls(binary.target.name, binary.name, entry, no_base)


class BaseBuilds:
    """The base commit's own binaries, paired with the branch's."""

    def __init__(
        self, measurer: Measurer, *, sha: str, selection: Selection, checked: Sequence[Target]
    ) -> None:
        """Read the configuration of the commit `sha`. `checked` has the branch's targets that this run judges."""
        self._measurer = measurer
        self._project = project = measurer.project
        self._sha = sha
        self._selection = selection
        self._checked = checked
        self._measurements: dict[str, Measurement] = {}  # by the base's name for the target
        self._stack_measurements: dict[str, Measurement] = {}  # likewise

        self._settings: Settings | None = None
        self._invalid_configuration = ""
        older: list[TargetBinary] = []
        try:
            self._settings = settings_at(project.settings, project.repository, sha)
            older = self._binaries_under(self._settings)
        except InputError as error:
            self._settings, self._invalid_configuration = None, str(error)
        # All binaries are paired, checked or not, so that one which is left out still claims its predecessor.
        self._older = older
        self._pairs = find_predecessors(
            older, [*self._binaries_under(project.settings), *binaries_of(checked)]
        )

    @property
    def budgets(self) -> Sequence[Budget] | None:
        """The base's budgets, or None if its configuration is not valid."""
        return self._settings.file.budgets if self._settings else None

    def measure(self, binary: TargetBinary) -> BinaryVersion:
        """Return the base's version of one of the branch's binaries. This builds it, unless the log will do."""
        old = self._pairs.of.get(binary.name)
        if old is None or not old.target.build:
            return BinaryVersion.of(binary, no_base=self._why_no_predecessor(binary))
        entry = self._measure_target(old.target.name).entries[old.binary]
        if entry.failure and not entry.succeeded:
            return BinaryVersion.of(old, no_base=NotJudged.from_failure(entry.failure, self._sha))
        return BinaryVersion.of(old, entry)

    def measure_stack(self, binary: TargetBinary) -> BinaryVersion | None:
        """Return the base's version with its stack analysed like the branch's, or None if it cannot be built."""
        old = self._pairs.of.get(binary.name)
        if old is None or not old.target.build:
            return None
        assert self._settings
        name = old.target.name
        if name not in self._stack_measurements:
            target = self._target_to_build(name)
            stack = settings_for_base(target.rules.stack, binary.target.rules.stack)
            target = replace(target, rules=replace(target.rules, stack=stack))
            measurer = self._measurer.with_settings(self._settings).requiring_stack()
            self._stack_measurements[name] = measurer.measure_commit(target, self._sha)
        return BinaryVersion.of(old, self._stack_measurements[name].entries.get(old.binary))

    def removed(self) -> Iterator[BinaryVersion]:
        """Yield the selected binaries that only the base has, with their sizes if their target was measured."""
        selection = self._selection
        for old in self._pairs.gone:
            measurement = self._measurements.get(old.target.name)
            is_selected = (
                not selection.targets or old.target.name in selection.targets or measurement is not None
            )
            if (
                old.target.build
                and is_selected
                and (not selection.binaries or old.binary in selection.binaries)
            ):
                yield BinaryVersion.of(old, measurement.entries.get(old.binary) if measurement else None)

    def of_file(self, binary: TargetBinary, head: BuiltBinary) -> BinaryVersion:
        """Return the base's version of a binary that something else built, and that was measured as `head`.

        A logged row from the same toolchain is preferred. Failing that, the base is built if the target says how.
        If neither works, a binary that has never been logged counts as new. For one that has, this raises
        `InputError`, because its growth would otherwise pass without being judged.
        """
        validate_name(binary.binary, "binary")
        old = self._pairs.of.get(binary.name, binary)
        row, has_other_toolchain = self._measurer.reuse.external_base(
            old.target, old.binary, sha=self._sha, head=head.snapshot
        )
        if row:
            return BinaryVersion.of(old, row)
        if binary.name in self._pairs.of and old.target.build:
            return self.measure(binary)

        base = self._sha[:8]
        if has_other_toolchain:
            raise InputError(
                f"the base {base} was logged from another toolchain; log it again, or pass --base-file"
            )
        if self._project.store.log(*old.name).last_row():
            raise InputError(
                f"the base {base} is not in the log of {old.name}; "
                "add it with `footprint log --sha`, or pass --base-file"
            )
        no_base = self._why_no_predecessor(binary)
        if no_base.obstacle is Obstacle.NEW and not _is_built_here(self._project, binary):
            no_base = _never_logged(self._project, binary.name)
        return BinaryVersion.of(binary, no_base=no_base)

    def _binaries_under(self, settings: Settings) -> list[TargetBinary]:
        """Return every binary of a configuration, under the options that vary a build."""
        names = list(settings.target_names)
        # A preset may build a target that no configuration names.
        configured = self._project.settings.file.targets if settings.file.targets else {}
        names += [target.name for target in self._checked if target.name not in configured]
        targets = []
        for name in dict.fromkeys(names):
            whole = settings.target(name, replace(self._selection, binaries=()))
            asked_for = settings.target(name, self._selection).binaries
            targets.append(
                with_logged_binaries(self._project, replace(whole, binaries={**whole.binaries, **asked_for}))
            )
        return binaries_of(targets)

    def _measure_target(self, name: str) -> Measurement:
        """Measure one of the base's targets, once."""
        assert self._settings
        if name not in self._measurements:
            measurer = self._measurer.with_settings(self._settings)
            self._measurements[name] = measurer.measure_commit(self._target_to_build(name), self._sha)
        return self._measurements[name]

    def _target_to_build(self, name: str) -> Target:
        """Return one of the base's targets. With --binary, it has only what those binaries continue."""
        assert self._settings
        wanted = []
        if self._selection.binaries:
            predecessors = (self._pairs.of.get(binary.name) for binary in binaries_of(self._checked))
            wanted = [old.binary for old in predecessors if old and old.target.name == name]
        return self._settings.target(name, replace(self._selection, binaries=wanted))

    def _why_no_predecessor(self, binary: TargetBinary) -> NotJudged:
        if self._invalid_configuration:
            return NotJudged(
                Obstacle.BROKEN_CODE, sha=self._sha, detail=self._invalid_configuration, in_configuration=True
            )
        if self._pairs.gone and binary.name not in self._pairs.of:
            gone = [str(old.name) for old in self._pairs.gone]
            return NotJudged(Obstacle.UNPAIRED, gone=gone, appeared=[str(binary.name)])
        has_target = any(old.target.name == binary.target.name and old.target.build for old in self._older)
        return NotJudged(Obstacle.NEW, detail=f"the base has no such {'binary' if has_target else 'target'}")


def _is_built_here(project: Project, binary: TargetBinary) -> bool:
    target = project.settings.target(binary.target.name)
    return bool(target.build) and binary.binary in target.binaries


def _never_logged(project: Project, name: LogName) -> NotJudged:
    """Return the reason for a binary with no log, with the known names if `name` is not one of them.

    Any --target and --name are accepted for a file, so a misspelt one would otherwise pass as new, unnoticed.
    """
    settings, store = project.settings, project.store
    known = {LogName(series, binary) for series in store.series() for binary in store.binaries(series)}
    known.update(binary.name for binary in binaries_of(map(settings.target, settings.target_names)))
    hint = "" if name in known else did_you_mean(str(name), sorted(map(str, known)))
    return NotJudged(Obstacle.NEW, detail=f"it has no log yet{hint}")
