"""Where `check` gets the base's figures: from the log, or from a build with the base's own configuration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from footprint.builder.jobs import BuiltBinary
from footprint.config.selection import Selection
from footprint.config.target import Target, validate_name
from footprint.errors import InputError, did_you_mean
from footprint.measure.measurer import Measurer
from footprint.measure.project import settings_at
from footprint.store.records import LogEntry


@dataclass(frozen=True)
class Side:
    """One binary, at the base or in the branch."""

    series: str
    entry: LogEntry | None = None
    note: str | None = None  # why there is no entry


class BaseBuilds:
    """The targets of the base's own configuration that match a selection."""

    def __init__(self, measurer: Measurer, sha: str, selection: Selection, names: Sequence[str]) -> None:
        self._measurer, self._sha, self._names = measurer, sha, names
        self._problem = None
        project = measurer.project
        try:
            settings = settings_at(project.settings, project.repository, sha)
            chosen = names if selection.targets else [*names, *settings.target_names]
            targets = [settings.target(name, selection) for name in chosen]
        except InputError as error:
            targets, self._problem = [], f"the base's configuration is not valid ({error})"
        self._targets = {target.name: target for target in targets if target.build}

    @property
    def removed_targets(self) -> list[Target]:
        return [target for name, target in self._targets.items() if name not in self._names]

    def sides(self, head: Target) -> dict[str, Side]:
        """For each binary that the base or the branch has in this target."""
        base = self._targets.get(head.name)
        lacking = self._problem or f"the base has no such {'binary' if base else 'target'}"
        sides = dict.fromkeys(head.binaries, Side(head.series, note=lacking))
        if base and base.binaries:
            for binary, entry in self._measurer.measure_commit(base, self._sha).entries.items():
                broken = entry.failure if not entry.succeeded else None
                note = f"the base does not build ({broken.message})" if broken else None
                sides[binary] = Side(base.series, None if broken else entry, note)
        return sides


def base_of_file(measurer: Measurer, sha: str, target: Target, binary: str, product: BuiltBinary) -> Side:
    """For a binary that something else built."""
    log = measurer.project.store.log(target.series, validate_name(binary, "binary"))
    comment = product.snapshot.comment if product.snapshot else ()
    row, has_other_toolchain = measurer.reuse.external_base(target, binary, sha=sha, comment=comment)
    if row:
        return Side(target.series, row)
    if target.build and binary in target.binaries:
        selection = replace(_selection_of(measurer, target), binaries=[binary])
        return BaseBuilds(measurer, sha, selection, [target.name]).sides(target)[binary]
    if has_other_toolchain:
        raise InputError(
            f"the base {sha[:8]} was logged from another toolchain; log it again, or give --base-file"
        )
    if log.last_row():
        raise InputError(
            f"the base {sha[:8]} is not in the log of {target.series}/{binary}; "
            "`footprint log --sha` adds it, or give --base-file"
        )
    return Side(target.series, note=f"it has no log yet{_other_names(measurer, target, binary)}")


def _selection_of(measurer: Measurer, target: Target) -> Selection:
    """What the command line changed. The rest must come from the base's own configuration."""
    selection = Selection([target.name], vars=target.series_vars)
    configured = measurer.project.settings.target(target.name, selection)
    return replace(
        selection,
        arch=target.arch if target.arch != configured.arch else None,
        build_type=target.build_type if target.build_type != configured.build_type else None,
    )


def _other_names(measurer: Measurer, target: Target, binary: str) -> str:
    """Any --target and --name will do, so a misspelt one would pass as new, unnoticed."""
    settings, store = measurer.project.settings, measurer.project.store
    known = {
        *(f"{series}/{name}" for series in store.series() for name in store.binaries(series)),
        *(
            f"{each.series}/{name}"
            for each in map(settings.target, settings.target_names)
            for name in each.binaries
        ),
    }
    own = f"{target.series}/{binary}"
    return "" if own in known else did_you_mean(own, sorted(known))
