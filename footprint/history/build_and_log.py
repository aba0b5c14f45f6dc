"""`footprint build-and-log`: measure the commit that is checked out, and add it to the log.

`measure.placement` decides where HEAD is built, and `new_row` works out the change since the previous row.
"""

from collections.abc import Mapping

from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.history.new_row import NewRow, compare_with_previous, previous_row
from footprint.measure import reuse
from footprint.measure.measurement import Measurement
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.placement import build_head
from footprint.measure.project import Project
from footprint.measure.remeasure import remeasure_previous
from footprint.progress import logger
from footprint.store.dates import now
from footprint.store.records import LogEntry


def build_and_log(project: Project, selection: Selection, options: BuildOptions) -> list[NewRow]:
    """Log each selected binary at HEAD. A build that fails is one of the results, not an error."""
    targets = project.settings.targets(selection)
    head = project.require_clean_head("see their effect with `footprint diff HEAD`")
    rows = []
    with open_measurer(project, reuse.FOR_BUILD_AND_LOG, options, write_log=True) as measurer:
        measurer.prepare(targets)
        for target in targets:
            previous = _previous_rows(measurer, target, head)
            measurement = _measure_head(measurer, target, head, previous=previous)
            for binary, entry in measurement.entries.items():
                row = NewRow(
                    series=target.series, binary=binary, entry=entry, build_log=measurement.build_log
                )
                rows.append(compare_with_previous(project, row, previous.get(binary)))
    return rows


def _previous_rows(measurer: Measurer, target: Target, head: str) -> dict[str, LogEntry]:
    """Return the row that each binary is to be compared with, measured again if the toolchain has changed."""
    previous = {}
    for binary in target.binaries:
        if row := previous_row(measurer.project, target.series, binary, sha=head):
            previous[binary] = row
    earlier = {binary: [row] for binary, row in previous.items() if row.sha != head}
    rebuilt = remeasure_previous(measurer, target, earlier, next_commit=head, if_unknown=False)
    for binary, measurement in rebuilt.items():
        if measurement.entries[binary].succeeded:
            previous[binary] = measurement.entries[binary]
    return previous


def _measure_head(
    measurer: Measurer, target: Target, head: str, *, previous: Mapping[str, LogEntry]
) -> Measurement:
    sources_id, started = measurer.reuse.sources_id(target, head), now()
    # Asked for the same commit twice, build it: something that footprint cannot see may have changed.
    is_repeat = any(row.sha == head for row in previous.values())
    if not is_repeat and (inherited := measurer.inherit(target, head, sources_id=sources_id, date=started)):
        return inherited

    logger.info("building %s at %s: %s", target.series, head[:8], ", ".join(target.binaries))
    builds = build_head(measurer, target, head, previous={} if is_repeat else previous)
    if builds.like_previous:
        measurer.record(builds.like_previous, head, started, sources_id=sources_id)
    if builds.needs_untracked_files:
        return measurer.record(builds.result, head, now(), sources_id=None)
    return measurer.record(builds.result, head, now(), sources_id=sources_id)
