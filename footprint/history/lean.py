"""What a lean build has to compile: what the last full link used, and what changed since."""

import posixpath

from footprint.binary.snapshot import Snapshot
from footprint.config.target import Target
from footprint.history.project import Project
from footprint.history.records import Entry
from footprint.progress import notices

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".S", ".s")


def last_full_links(project: Project, target: Target) -> list[tuple[str, Snapshot]]:
    """The commit and snapshot of each binary's newest full link; nothing unless every binary has one."""
    links = []
    for binary in target.binaries:
        records = project.store.log(target.series, binary).recent_records_with('"lean":false')
        entries = (Entry.of(each) for each in records if each.sizes and project.repository.find(each.sha))
        snapshots = ((entry.sha, project.store.snapshot(target.series, entry)) for entry in entries)
        if (link := next(((sha, each) for sha, each in snapshots if each and each.objects), None)) is None:
            return []
        links.append(link)
    return links


def lean_objects(project: Project, target: Target, sha: str) -> tuple[str, ...]:
    """File names of objects, or nothing where the build has to be a full one."""
    if not target.can_lean:
        notices.warning("the target %s cannot restrict its sources, so --lean builds all of it", target.name)
        return ()
    links = last_full_links(project, target)
    changed = {
        path for old in {old for old, _ in links} for path in project.repository.changed_paths(old, sha)
    }
    stems = (posixpath.splitext(posixpath.basename(path)) for path in changed)
    fresh = {stem + ".o" for stem, suffix in stems if suffix in _SOURCE_SUFFIXES}
    return tuple(sorted(fresh.union(*(snapshot.objects for _, snapshot in links))))
