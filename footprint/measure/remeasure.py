"""Measuring the previous commit again after the toolchain or the build recipe has changed.

Without this, the next row would show the toolchain's bytes and the new commit's bytes as one step, and the
commit's author would get the blame for both. `build-and-log` and `nightly` call it before they measure.
"""

from collections.abc import Mapping, Sequence

from footprint.config.target import Target
from footprint.measure.measurement import Measurement
from footprint.measure.measurer import Measurer
from footprint.progress import logger
from footprint.store.records import LogEntry


def remeasure_previous(
    measurer: Measurer,
    target: Target,
    earlier: Mapping[str, Sequence[LogEntry]],
    *,
    next_commit: str,
    if_unknown: bool,
) -> dict[str, Measurement]:
    """Rebuild the commits that `next_commit` will be compared with, if they are from another environment.

    `earlier` has each binary's entries before `next_commit`, oldest first. The newest one is rebuilt, and if that
    is a failed build, also the newest row. They are rebuilt even if the log has older rows of them from today's
    environment, because it is the newest row that the next one is compared with.

    `if_unknown` says what to do about a row with no record, whose environment is unknown. `nightly` rebuilds it,
    since nobody is there to explain a false alarm. `build-and-log` does not: such a row may be years old.

    Returns the newest rebuilt measurement for each binary that needed one.
    """
    today = measurer.reuse.environment(target).id
    outdated: dict[str, set[str]] = {}  # the binaries, by commit
    for binary, entries in earlier.items():
        if not entries:
            continue
        record = entries[-1].record
        is_outdated = record.environment.id != today if record else if_unknown
        if is_outdated:
            rows = [entry for entry in entries if entry.succeeded]
            for entry in (entries[-1], *rows[-1:]):
                outdated.setdefault(entry.sha, set()).add(binary)
    if not outdated:
        return {}

    repository = measurer.project.repository
    position = {sha: index for index, sha in enumerate(repository.first_parents(next_commit))}
    rebuilt: dict[str, Measurement] = {}
    for sha in sorted(repository.known(outdated), key=lambda sha: position.get(sha, -1)):
        logger.info("the toolchain or recipe of %s changed; measuring %s again first", target.series, sha[:8])
        rebuilt |= dict.fromkeys(outdated[sha], measurer.rebuild(target, sha))
    return rebuilt
