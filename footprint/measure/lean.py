"""Which objects a `--lean` build compiles: those that the last full link used, and those changed since.

The list reaches the build as FOOTPRINT_LEAN. If the lean link fails, `builder.binaries` builds everything.
"""

import posixpath

from footprint.binary.snapshot import Snapshot
from footprint.config.target import Target
from footprint.measure.project import Project
from footprint.progress import logger
from footprint.store.records import LogEntry

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".S", ".s")


def lean_objects(project: Project, target: Target, sha: str) -> tuple[str, ...]:
    """Return the file names of the objects to compile at a commit, or nothing if the build must be a full one."""
    if not target.can_lean:
        logger.warning("the target %s cannot restrict its sources, so --lean builds all of it", target.name)
        return ()
    links = last_full_links(project, target)
    objects = {name for _, snapshot in links for name in snapshot.objects}
    for linked_sha in {linked_sha for linked_sha, _ in links}:
        for path in project.repository.changed_paths(linked_sha, sha):
            stem, suffix = posixpath.splitext(posixpath.basename(path))
            if suffix in _SOURCE_SUFFIXES:
                objects.add(stem + ".o")
    return tuple(sorted(objects))


def last_full_links(project: Project, target: Target) -> list[tuple[str, Snapshot]]:
    """Return the commit and snapshot of each binary's newest full link, or nothing unless every binary has one."""
    links = []
    for binary in target.binaries:
        link = _last_full_link(project, target.series, binary)
        if link is None:
            return []
        links.append(link)
    return links


def _last_full_link(project: Project, series: str, binary: str) -> tuple[str, Snapshot] | None:
    for record in project.store.log(series, binary).recent_full_builds():
        if project.repository.find(record.sha):
            snapshot = project.store.snapshot(series, LogEntry.from_record(record))
            if snapshot and snapshot.objects:
                return record.sha, snapshot
    return None
