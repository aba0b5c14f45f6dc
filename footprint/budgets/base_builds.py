"""Where `check` gets the base's sizes: from the log, or from a build of the base commit.

The base is built with its own configuration, not the branch's. Otherwise a change of flags in footprint.toml
would apply to both builds, and the growth that it causes would go unseen. `budgets.check` is the caller; whether
a logged size can take the place of a build is decided by `measure.reuse`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from footprint.budgets.reasons import NoBase, NoBaseCause
from footprint.builder.jobs import BuiltBinary
from footprint.config.selection import Selection
from footprint.config.target import Target, validate_name
from footprint.errors import InputError
from footprint.measure.measurer import Measurer
from footprint.measure.project import Project, settings_at
from footprint.store.records import LogEntry


@dataclass(frozen=True)
class BinaryVersion:
    """One of the two versions of a binary that `check` compares: the base's or the branch's."""

    series: str
    entry: LogEntry | None = None
    no_base: NoBase | None = None  # why the base has no entry


class BaseBuilds:
    """The base commit's own targets, as far as they match a selection."""

    def __init__(
        self, measurer: Measurer, *, sha: str, selection: Selection, head_targets: Sequence[str]
    ) -> None:
        """Read the configuration of the commit `sha`. `head_targets` names the branch's selected targets."""
        self._measurer = measurer
        self._sha = sha
        self._head_targets = head_targets
        self._invalid_configuration: NoBase | None = None

        project = measurer.project
        try:
            settings = settings_at(project.settings, project.repository, sha)
            names = list(head_targets)
            if not selection.targets:  # all targets are checked, so those that only the base has count too
                names += settings.target_names
            targets = [settings.target(name, selection) for name in names]
        except InputError as error:
            targets = []
            self._invalid_configuration = NoBase(NoBaseCause.INVALID_CONFIGURATION, error=str(error))
        self._targets = {target.name: target for target in targets if target.build}

    @property
    def removed_targets(self) -> list[Target]:
        """The base's targets that the branch no longer has."""
        return [target for name, target in self._targets.items() if name not in self._head_targets]

    def measure(self, head: Target) -> dict[str, BinaryVersion]:
        """Return the base's version of each binary that the base or the branch has in this target.

        This builds the base, unless the log has sizes that can be reused.
        """
        base = self._targets.get(head.name)
        if base is None:
            no_base = self._invalid_configuration or NoBase(NoBaseCause.NO_SUCH_TARGET)
        else:
            no_base = NoBase(NoBaseCause.NO_SUCH_BINARY)
        versions = dict.fromkeys(head.binaries, BinaryVersion(head.series, no_base=no_base))

        if base and base.binaries:
            for binary, entry in self._measurer.measure_commit(base, self._sha).entries.items():
                if entry.failure and not entry.succeeded:
                    no_base = NoBase(NoBaseCause.BUILD_FAILED, error=entry.failure.message)
                    versions[binary] = BinaryVersion(base.series, no_base=no_base)
                else:
                    versions[binary] = BinaryVersion(base.series, entry)
        return versions


def base_of_file(
    measurer: Measurer, *, sha: str, target: Target, binary: str, head: BuiltBinary
) -> BinaryVersion:
    """Return the base's version of a binary that something else built, and that was measured as `head`.

    A logged row from the same toolchain is preferred. Failing that, the base is built if the target says how.
    If neither works, a binary that has never been logged counts as new. For one that has, this raises
    `InputError`, because its growth would otherwise pass without being judged.
    """
    project = measurer.project
    log = project.store.log(target.series, validate_name(binary, "binary"))
    comment = head.snapshot.comment if head.snapshot else ()
    row, has_other_toolchain = measurer.reuse.external_base(target, binary, sha=sha, comment=comment)
    if row:
        return BinaryVersion(target.series, row)

    if target.build and binary in target.binaries:
        selection = replace(_command_line_selection(project, target), binaries=[binary])
        base_builds = BaseBuilds(measurer, sha=sha, selection=selection, head_targets=[target.name])
        return base_builds.measure(target)[binary]

    if has_other_toolchain:
        raise InputError(
            f"the base {sha[:8]} was logged from another toolchain; log it again, or pass --base-file"
        )
    if log.last_row():
        raise InputError(
            f"the base {sha[:8]} is not in the log of {target.series}/{binary}; "
            "add it with `footprint log --sha`, or pass --base-file"
        )
    return BinaryVersion(target.series, no_base=_never_logged(project, f"{target.series}/{binary}"))


def _command_line_selection(project: Project, target: Target) -> Selection:
    """Return only what the command line changed about a target. The rest must come from the base's configuration."""
    selection = Selection([target.name], vars=target.series_vars)
    configured = project.settings.target(target.name, selection)
    if target.arch != configured.arch:
        selection = replace(selection, arch=target.arch)
    if target.build_type != configured.build_type:
        selection = replace(selection, build_type=target.build_type)
    return selection


def _never_logged(project: Project, name: str) -> NoBase:
    """Return the reason for a binary with no log, with the known names if `name` is not one of them.

    Any --target and --name are accepted for a file, so a misspelt one would otherwise pass as new, unnoticed.
    """
    settings, store = project.settings, project.store
    known = {f"{series}/{binary}" for series in store.series() for binary in store.binaries(series)}
    for target_name in settings.target_names:
        target = settings.target(target_name)
        known.update(f"{target.series}/{binary}" for binary in target.binaries)
    if name in known:
        return NoBase(NoBaseCause.NEVER_LOGGED)
    return NoBase(NoBaseCause.NEVER_LOGGED, unknown_name=name, known_names=sorted(known))
