"""`footprint build-and-log`: measure the commit that is checked out, and add it to the log.

`measure.placement` decides where HEAD is built, and `new_row` works out the change since the previous row.
"""

from collections.abc import Mapping
from dataclasses import replace

from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.history.new_row import NewRow, PreviousRow, compare_with_previous, previous_row
from footprint.measure import reuse
from footprint.measure.explanation import Basis
from footprint.measure.measurement import Measurement
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.placement import build_head
from footprint.measure.project import Project
from footprint.measure.remeasure import remeasure_previous
from footprint.measure.stack_settings import warn_of_stale_settings
from footprint.progress import logger
from footprint.store.dates import now
from footprint.store.records import LogEntry, LogName
from footprint.system import require_posix


def build_and_log(project: Project, selection: Selection, options: BuildOptions) -> list[NewRow]:
    """Log each selected binary at HEAD. A build that fails is one of the results, not an error."""
    require_posix()
    targets = project.settings.targets(selection)
    head = project.require_clean_head("see their effect with `footprint diff HEAD`")
    rows = []
    with open_measurer(project, reuse.FOR_BUILD_AND_LOG, options, write_log=True) as measurer:
        measurer.prepare(targets)
        for target in targets:
            previous = _previous_rows(measurer, target, head, selection=selection)
            previous_rows = {binary: found.row for binary, found in previous.items()}
            measurement = _measure_head(measurer, target, head, previous=previous_rows)
            warn_of_stale_settings(project.settings, target, measurement.entries)
            for binary, entry in measurement.entries.items():
                row = NewRow(
                    series=target.series, binary=binary, entry=entry, build_log=measurement.build_log
                )
                rows.append(compare_with_previous(project, row, previous.get(binary)))
    return rows


def _previous_rows(
    measurer: Measurer, target: Target, head: str, *, selection: Selection
) -> dict[str, PreviousRow]:
    """Return the row that each binary is to be compared with, measured again if the toolchain has changed."""
    previous = {}
    for binary in target.binaries:
        if found := previous_row(measurer.project, LogName(target.series, binary), sha=head):
            previous[binary] = found
    earlier = {found.log: [found.row] for found in previous.values() if found.row.sha != head}
    rebuilt = remeasure_previous(measurer, earlier, next_commit=head, selection=selection, unattended=False)
    for binary, found in previous.items():
        for entry in rebuilt.get(found.log, ()):
            if entry.succeeded and entry.sha == found.row.sha:
                previous[binary] = PreviousRow(found.log, entry)
    return previous


def _measure_head(
    measurer: Measurer, target: Target, head: str, *, previous: Mapping[str, LogEntry]
) -> Measurement:
    sources_id, started = measurer.reuse.sources_id(target, head), now()
    # Asked for the same commit twice, build it: something that footprint cannot see may have changed.
    is_repeat = any(row.sha == head for row in previous.values())
    test_git = False
    if not is_repeat:
        decision = measurer.inheritance(target).decide(head)
        if decision.originals:
            return measurer.inherit(target, head, replace(decision, sources_id=sources_id), date=started)
        test_git = decision.explanation.basis is Basis.GIT_UNTESTED

    logger.info("building %s at %s: %s", target.series, head[:8], ", ".join(target.binaries))
    builds = build_head(measurer, target, head, previous={} if is_repeat else previous, test_git=test_git)
    if builds.like_previous:
        measurer.record(builds.like_previous, head, started, sources_id=sources_id, measured_for=head)
    if builds.needs_untracked_files:
        return measurer.record(builds.result, head, now(), sources_id=None)
    return measurer.record(builds.result, head, now(), sources_id=sources_id)
