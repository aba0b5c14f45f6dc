"""Turning the trace of a finished build into its `Inputs`, while the build's files still exist."""

import ipaddress
import os
import socket
import stat
import struct
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from footprint.builder.inputs import outside
from footprint.builder.inputs.contents import Inputs
from footprint.builder.inputs.git_questions import GitUse, is_git, question_of
from footprint.builder.inputs.observer import ProgramRun, Trace
from footprint.builder.inputs.paths import PathResolver, is_system_state, is_within
from footprint.builder.inputs.variables import named_variables
from footprint.git import lfs

# These ask about a file only for its existence and its date, never for its size.
_BUILD_TOOLS = ("make", "gmake", "ninja", "cargo")
# What these do not find is a header, or a folder of the include path.
_PREPROCESSORS = ("cc1", "clang")
# Local services that know nothing of a build's files: names, users, logging and credentials.
_HARMLESS_SOCKETS = (b"nscd", b"systemd", b"/sss/", b"/dev/log", b"dbus", b"avahi", b"ssh", b"credential")
_NAME_SERVER_PORT = 53


@dataclass(frozen=True)
class BuildPlaces:
    """The folders of one build, without links in their paths."""

    source_dir: str
    git_dirs: Sequence[str]  # of the repository in `source_dir`
    own_dirs: Sequence[str]  # footprint's: the workspace, the cache and the presets


@dataclass(frozen=True)
class Unseen:
    """What a build depends on although it did not touch it, because ccache stood in for the compiler."""

    files: Collection[str] = ()
    absent: Collection[str] = ()
    on_the_way: Collection[str] = ()  # links and folders


def summarise(
    trace: Trace,
    resolver: PathResolver,
    *,
    places: BuildPlaces,
    env: Mapping[str, str],
    unseen: Unseen,
    command_lines: str,
    tool_variables: Collection[str] = (),
) -> Inputs:
    """Return a build's inputs.

    `env` has its variables, without those that footprint adds for ccache. `command_lines` has the target's commands.
    `tool_variables` are those that its tools read although no script names them.
    """
    runs, git = _without_questions_to_git(trace, resolver, places)
    named = _union(run.opened for run in runs)
    moved, written = resolver.resolve_all(trace.moved), resolver.resolve_all(trace.written)
    opened = resolver.resolve_all(named) | moved | set(unseen.files)
    examined = resolver.resolve_all(_union(run.looked_at for run in runs if run.name not in _BUILD_TOOLS))
    looked_for = resolver.resolve_all(_union(run.looked_at for run in runs if run.name in _BUILD_TOOLS))
    looked_for |= {*unseen.absent, *map(os.path.dirname, written)}
    folders = {path for path in opened if os.path.isdir(path)}

    def relative(paths: Iterable[str]) -> frozenset[str]:
        inside = (path for path in paths if _is_source(path, places))
        return frozenset(path[len(places.source_dir) + 1 :] for path in inside)

    # What git reads outside is its own configuration, and the objects that a private checkout borrows.
    only_git = resolver.resolve_all(_union(run.opened | run.looked_at for run in runs if is_git(run)))
    only_git -= resolver.resolve_all(_union(run.opened for run in runs if not is_git(run)))
    # ccache and Python may go by a file's size and date instead of reading it.
    vouched_for = resolver.resolve_all(_union(run.looked_at for run in runs if run.name.startswith("python")))
    vouched_for = {path for path in vouched_for if path.endswith(".py")}
    vouched_for |= resolver.resolve_all(_union(run.looked_at for run in runs if is_ccache(run, resolver)))
    found = _OutsidePaths(places, written=written, left_out=only_git)
    found.sort(read=opened | (vouched_for - _folders_among(vouched_for)), sought=examined | looked_for)
    searched = _union(run.looked_at for run in runs if run.name.startswith(_PREPROCESSORS))
    found.add_missing_include_folders(resolver.resolve_all(searched) | set(unseen.absent))
    found.add_markers(examined | looked_for | opened)
    on_the_way = resolver.on_the_way | set(unseen.on_the_way)
    found.add_links(on_the_way)
    read_outside = found.environment & opened
    read = {path for path in opened - written if _is_source(path, places)} | read_outside
    environment = outside.Outside.describe(
        found.environment,
        programs=_programs(named, found, resolver, env),
        variables=named_variables(read, command_lines=command_lines) | set(tool_variables),
        env=env,
    )

    return Inputs(
        opened=relative((opened - folders) | (written - _folders_among(written))),
        examined=relative(examined | on_the_way),
        looked_for=relative(looked_for | written),
        listed=relative(folders),
        moved=relative(moved),
        made=relative(written),
        git=git,
        outside=environment,
        pointers_outside=frozenset(path for path in read_outside if lfs.is_pointer(Path(path))),
        system_files={path: size_and_date(path) for path in sorted(found.system)},
        blind_spot=blind_spot(trace),
    )


def size_and_date(path: str) -> str:
    """Return what tells two versions of a file apart without reading it."""
    try:
        status = os.stat(path)
    except OSError:
        return outside.ABSENT
    return f"{status.st_size} {status.st_mtime_ns}"


class _OutsidePaths:
    """Sorts the paths outside the repository into the environment, the system's files, and the rest."""

    def __init__(self, places: BuildPlaces, *, written: set[str], left_out: set[str]) -> None:
        self._excluded = [places.source_dir, *places.git_dirs, *places.own_dirs]
        self._written = written
        self._left_out = left_out
        self.environment: set[str] = set()
        self.system: set[str] = set()

    def sort(self, *, read: set[str], sought: set[str]) -> None:
        """Take the paths that were read, and those that were only asked about."""
        for path in filter(self._is_outside, read | sought):
            try:
                mode = os.stat(path).st_mode
            except OSError:
                if outside.could_shadow(path) and os.path.dirname(path) not in self._written:
                    self.environment.add(path)
                continue
            if path not in read:
                continue
            if stat.S_ISREG(mode):
                (self.environment if outside.is_environment(path) else self.system).add(path)
            elif stat.S_ISDIR(mode) and outside.is_sdk_folder(path) and not self._has_outputs(path):
                self.environment.add(path)

    def add_missing_include_folders(self, searched: set[str]) -> None:
        """A compiler drops such a folder at its start, and then looks for no header in it."""
        for path in filter(self._is_outside, searched):
            if outside.could_be_in_an_sdk(path) and not os.path.lexists(path):
                self.environment.add(path)

    def add_markers(self, sought: set[str]) -> None:
        """Add the files that the build asked about in an SDK, present or not. It read something from any SDK."""
        is_sdk = cache(lambda folder: outside.is_sdk_folder(folder) and not self._has_outputs(folder))
        sdk_folders = set(filter(is_sdk, _folders_above(filter(os.path.isfile, self.environment))))
        for path in filter(self._is_outside, sought - self.environment):
            in_an_sdk = not sdk_folders.isdisjoint(_folders_above([path]))
            if in_an_sdk and outside.could_be_in_an_sdk(path) and not os.path.isdir(path):
                self.environment.add(path)

    def add_links(self, on_the_way: set[str]) -> None:
        """Add the links that lead into the environment, such as `current` beside an SDK's versions."""
        reached = self.environment | _folders_above(self.environment)
        for path in filter(self._is_outside, on_the_way):
            if (
                os.path.islink(path)
                and outside.could_be_in_an_sdk(path)
                and os.path.realpath(path) in reached
            ):
                self.environment.add(path)

    def _is_outside(self, path: str) -> bool:
        if path in self._written or path in self._left_out or is_system_state(path):
            return False
        return not any(is_within(path, folder) for folder in self._excluded)

    def _has_outputs(self, folder: str) -> bool:
        """A folder above the build's own is listed only on the way to it, as by `pwd`."""
        holds_the_build = any(is_within(own, folder) for own in self._excluded)
        return holds_the_build or any(os.path.dirname(path) == folder for path in self._written)


def _without_questions_to_git(
    trace: Trace, resolver: PathResolver, places: BuildPlaces
) -> tuple[list[ProgramRun], GitUse]:
    """Return the runs whose files are inputs, and the most that the others asked git."""
    runs = []
    uses = {GitUse.NONE}
    answering: set[int] = set()
    for index, run in enumerate(trace.runs):
        if run.parent in answering:  # git runs filters and further commands to find its answer
            answering.add(index)
            continue
        candidates = run.opened if is_git(run) else (path for path in run.opened if b".git" in path)
        in_repository = [
            path
            for path in map(resolver.resolve, candidates)
            if any(is_within(path, folder) for folder in places.git_dirs) and not os.path.isdir(path)
        ]
        if in_repository and is_git(run) and (use := question_of(run)) is not GitUse.NONE:
            uses.add(use)
            answering.add(index)
            continue
        if in_repository and not is_git(run):  # a library, or `cat .git/HEAD`
            uses.add(GitUse.VERSION)
        runs.append(run)
    return runs, max(uses, key=list(GitUse).index)


def _programs(
    named: set[bytes], found: _OutsidePaths, resolver: PathResolver, env: Mapping[str, str]
) -> set[str]:
    """Return the names under which the build took a program of its environment from a folder on PATH."""
    on_path = {os.path.normpath(folder) for folder in env.get("PATH", os.defpath).split(os.pathsep)}
    names = set()
    for path in named:
        folder, name = os.path.split(os.fsdecode(path))
        if os.path.normpath(folder) in on_path and resolver.resolve(path) in found.environment:
            names.add(name)
    return names


def blind_spot(trace: Trace) -> str | None:
    """Return why the traced commands may have inputs that the trace does not show, or None."""
    if trace.has_escaped:
        return "a program of the build could not be followed"
    if any(map(_is_local_service, trace.sockets)):
        return "the build talks to a service on this machine, such as Docker, which may read files for it"
    return None


def _is_local_service(address: bytes) -> bool:
    (family,) = struct.unpack_from("H", address.ljust(2, b"\0"))
    if family == socket.AF_UNIX:
        return not any(word in address for word in _HARMLESS_SOCKETS)
    host = {socket.AF_INET: address[4:8], socket.AF_INET6: address[8:24]}.get(family, b"")
    if len(host) not in (4, 16):
        return False
    return ipaddress.ip_address(host).is_loopback and int.from_bytes(address[2:4]) != _NAME_SERVER_PORT


def is_ccache(run: ProgramRun, resolver: PathResolver) -> bool:
    """Return whether a run is of ccache, which may have been started under a compiler's name."""
    return os.path.basename(resolver.resolve(run.program)) == "ccache"


def _is_source(path: str, places: BuildPlaces) -> bool:
    if not is_within(path, places.source_dir):
        return False
    # CI services want their cache inside the checkout; a private checkout lies inside the cache.
    inner = (
        folder for folder in (*places.git_dirs, *places.own_dirs) if is_within(folder, places.source_dir)
    )
    return not any(is_within(path, folder) for folder in inner)


def _folders_among(paths: Iterable[str]) -> set[str]:
    return set(filter(os.path.isdir, paths))


def _folders_above(paths: Iterable[str]) -> set[str]:
    folders = set()
    for path in paths:
        while (path := os.path.dirname(path)) not in folders:
            folders.add(path)
    return folders


def _union(sets: Iterable[set[bytes]]) -> set[bytes]:
    return set().union(*sets)
