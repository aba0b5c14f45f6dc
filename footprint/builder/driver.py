"""One build: sources, an empty folder, the target's commands."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from footprint import progress
from footprint.builder.cache import Cache
from footprint.builder.ccache import with_ccache, without_ccache
from footprint.builder.checkout import copy_working_tree
from footprint.builder.diagnosis import Failure, Stage, diagnose
from footprint.builder.environment import command_environment
from footprint.builder.jobs import BuildHost, BuildJob
from footprint.builder.kept_paths import KeptPaths
from footprint.builder.privacy import remove_private_paths
from footprint.builder.process import CommandResult, execute
from footprint.builder.traces import Traces
from footprint.config.target import Command, Placeholders, expand, expand_text
from footprint.files import OwnFolder
from footprint.git.errors import GitError
from footprint.git.private_clone import check_out
from footprint.git.repository import Repository
from footprint.resources import packaged_path


def checkout_in(workspace: Path, root: Path) -> Path:
    """The checkout has a parent of its own, for tools that put a workspace around it."""
    return workspace / "src" / (root.name if re.fullmatch(r"\w[\w.+-]*", root.name, re.ASCII) else "source")


def private_path_lengths(root: Path, cache: Cache) -> Traces:
    """The traces of a private build that holds every path."""
    workspace = cache.workspace_path(0)
    return Traces(len(bytes(checkout_in(workspace, root))), len(bytes(workspace / "build")))


class Build:
    """A build and its folders, which last until the `built` block ends."""

    def __init__(
        self, job: BuildJob, site: BuildHost, workspace: OwnFolder, in_place: bool, task: progress.Task
    ) -> None:
        self.job, self.site, self.in_place, self._task = job, site, in_place, task
        self.workspace = workspace
        target = job.target
        self.source_dir = site.root if in_place else checkout_in(workspace.root, site.root)
        self.build_dir = workspace.root / "build"
        workspace.make_folder(self.build_dir)
        label = f"{datetime.now():%Y%m%d-%H%M%S-%f}-{target.series[:80]}-{(job.sha or 'worktree')[:8]}"
        self._logs = site.cache.folder("logs")
        self.log = self._logs.root / f"{label}.log"
        self.failure: Failure | None = None
        self.cut_short = False  # the build was ended, or never began, so no file of it can be trusted
        self.found_before: set[Path] = set()  # binaries that were committed, not built
        self.places = {
            "source_dir": str(self.source_dir),
            "build_dir": str(self.build_dir),
            "preset_dir": str(packaged_path("targets")),
            "folder": target.folder,
            "jobs": str(site.processors),
            "target": target.name,
            "arch": target.arch,
            "build_type": target.build_type,
        }

    @cached_property
    def _env(self) -> dict[str, str]:
        """Made for the first command after `setup`, because ccache's guards read the sources."""
        job = self.job
        env = command_environment(job.target, self.places)
        env |= {"FOOTPRINT_LEAN": " ".join(job.lean)} if job.lean else {}
        toolchain_id = job.environment.toolchain_id
        return with_ccache(env, job.target, self.site.cache, self.workspace, self.source_dir, toolchain_id)

    def path(self, template: str) -> Path:
        return self.source_dir / expand_text(template, self.places)

    def execute(
        self, command: Command, binary: Path | None = None, timeout: float | None = None, setup: bool = False
    ) -> CommandResult:
        """Run a command of the configuration in the checkout, with its placeholders filled in."""
        target = self.job.target
        values: Placeholders = {
            **self.places,
            "vars": [f"{name}={expand_text(value, self.places)}" for name, value in target.vars.items()],
            "binaries": list(target.binaries),
            "binary": str(binary) if binary else None,
        }
        words = expand(command, values) or list(command)
        seconds = target.timeout if timeout is None else timeout
        env = without_ccache(command_environment(target, self.places)) if setup else self._env
        return execute(words, self.source_dir, env, seconds, self._add_to_log, self._show)

    def diagnose(self, finished: CommandResult, stage: Stage) -> Failure:
        return self.scrubbed(diagnose(finished, stage, self.job.target.timeout))

    def scrubbed(self, failure: Failure) -> Failure:
        folders: dict[object, str] = {
            self.source_dir: ".",
            self.site.root: ".",
            self.build_dir: "{build_dir}",
        }
        return replace(
            failure,
            message=remove_private_paths(failure.message, folders),
            tail=remove_private_paths(failure.tail, folders),
        )

    def run_stage(self, commands: Sequence[Command], stage: Stage) -> None:
        deadline = time.monotonic() + self.job.target.timeout
        for command in commands:
            if self.failure:
                return
            if not (
                finished := self.execute(command, None, deadline - time.monotonic(), stage == "setup")
            ).ok:
                self.failure = self.diagnose(finished, stage)
                self.cut_short = stage != "build" or finished.status is None or finished.status < 0

    def _add_to_log(self, output: bytes) -> None:
        self._logs.append(self.log, output)

    def _show(self, chunk: bytes) -> None:
        if lines := chunk[-300:].decode("utf-8", "replace").strip().splitlines():
            self._task.detail(lines[-1])


@contextmanager
def run_build(job: BuildJob, site: BuildHost) -> Iterator[Build]:
    target = job.target
    kept = KeptPaths(target, site.root, site.cache)
    in_place = job.in_place
    description = f"{target.series} at {job.sha[:8] if job.sha else 'the working tree'}"
    with site.cache.workspace() as workspace, progress.task(description) as task:
        build = Build(job, site, workspace, in_place, task)
        if not in_place:
            _prepare_checkout(build, kept)
        build.found_before = {path for path in map(build.path, target.binaries.values()) if path.exists()}
        build.run_stage(target.build, "build")
        if in_place:
            kept.stale_in_user_tree()  # notes the pins of what the build has just fetched
        elif build.failure is None:
            kept.save(workspace.subfolder(build.source_dir))
        yield build


def _prepare_checkout(build: Build, kept: KeptPaths) -> None:
    source = Repository(build.site.root)
    checkout = build.workspace.subfolder(build.source_dir)
    try:
        if build.job.sha:
            check_out(source, build.job.sha, checkout)
        else:
            copy_working_tree(source, checkout)
    except GitError as error:
        build.failure, build.cut_short = build.scrubbed(Failure("checkout", str(error), retry=True)), True
        return
    kept.restore(checkout)
    build.run_stage(build.job.target.setup, "setup")
