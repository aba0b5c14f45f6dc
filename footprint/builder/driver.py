"""Running one build: get the sources, make an empty output folder, and run the target's commands.

`run_build` takes a `BuildJob` and yields a `Build`, whose files exist until the `with` block ends.
`builder.binaries`, `tune` and `init` read those files, and may run further commands among them.

Whether a build runs in the user's tree or in a private checkout is decided by `measure.placement`. The driver
only obeys `BuildJob.in_place`.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path

from footprint import progress
from footprint.builder.ccache.settings import without_ccache
from footprint.builder.checkout import PrivateCheckout, build_dir_in, checkout_in
from footprint.builder.diagnosis import Failure, Stage, diagnose
from footprint.builder.environment import command_environment
from footprint.builder.flags.path_wrappers import PathWrappers
from footprint.builder.flags.request import FlagNotes, FlagRequest
from footprint.builder.inputs.contents import Inputs
from footprint.builder.inputs.observer import Trace
from footprint.builder.jobs import BuildHost, BuildJob
from footprint.builder.kept_paths import KeptPaths
from footprint.builder.observation import Observation
from footprint.builder.process import CommandResult, execute
from footprint.builder.redact_paths import remove_private_paths
from footprint.config.target import Command, Placeholders, expand, expand_text
from footprint.files import OwnFolder
from footprint.git.decoy import disguise_commit
from footprint.resources import packaged_path

_SERIES_LENGTH_IN_LOG_NAME = 80
_PROGRESS_LINE_BYTES = 300


@contextmanager
def run_build(job: BuildJob, host: BuildHost) -> Iterator["Build"]:
    """Run a job's build, and yield it while its folders exist. A build that fails is yielded too."""
    target = job.target
    kept = KeptPaths(target, host.root, host.cache)
    revision = job.sha[:8] if job.sha else "the working tree"
    with (
        host.cache.workspace() as workspace,
        PrivateCheckout(job, host, workspace) as checkout,
        progress.task(f"{target.series} at {revision}") as task,
    ):
        build = Build(job, host, workspace=workspace, task=task)
        if not job.in_place:
            build.set_up_private_checkout(checkout, kept)
        binaries = [build.path(template) for template in target.binaries.values()]
        build.preexisting_binaries = {path for path in binaries if path.exists()}

        build.run_stage(target.build, "build")

        is_sound = build.observation.end_build()
        inputs = build.inputs()
        read = looked_at = None
        if inputs:  # to ask whether a submodule's folder exists is not yet to look into it
            looked_at = inputs.touched - (checkout.gaps.submodules.keys() - inputs.listed)
            read = inputs.opened | inputs.pointers_outside
        if build.was_disturbed:
            job = replace(job, observe=False)
        elif kept.needs_doubtful_copies(build.failure):
            job = replace(job, borrow_doubtful=True)
        elif not is_sound:
            progress.logger.info("ccache may have missed a header that the build made; building again")
        elif not checkout.demand_needed_submodules(build.failure, looked_at=looked_at):
            if refusal := checkout.refusal(build.failure, read=read, looked_at=looked_at):
                build.failure, build.cut_short = build.without_private_paths(refusal), True
            if job.in_place:
                kept.record_pins_in_user_tree()
            elif build.failure is None and target.keep and not (job.flags and job.flags.changes):
                kept.save(workspace.subfolder(build.source_dir), compiled=build.observation.compiled_files())
            yield build
            return
    with run_build(job, host) as build:  # again, without what stood in its way
        yield build


class Build:
    """One build: its folders, its log, and how it has gone so far."""

    def __init__(self, job: BuildJob, host: BuildHost, *, workspace: OwnFolder, task: progress.Task) -> None:
        self.job = job
        self.host = host
        self._workspace = workspace
        self._task = task

        self.source_dir = host.root if job.in_place else checkout_in(workspace.root, host.root)
        self.build_dir = build_dir_in(workspace.root)
        workspace.make_folder(self.build_dir)
        self._logs = host.cache.folder("logs")
        self.log = self._logs.root / _log_name(job)

        self.observation = Observation(
            job, host, workspace=workspace, source_dir=self.source_dir, build_dir=self.build_dir
        )
        self._path_wrappers = PathWrappers(workspace)
        self.failure: Failure | None = None
        self.cut_short = False  # the build was killed or never began, so none of its files can be trusted
        self.preexisting_binaries: set[Path] = (
            set()
        )  # binaries that existed before the build, such as committed ones
        # The values of the {placeholders} in the target's commands and paths.
        self.placeholders = {
            "source_dir": str(self.source_dir),
            "build_dir": str(self.build_dir),
            "repo_dir": str(host.root),
            "preset_dir": str(packaged_path("targets")),
            "folder": job.target.folder,
            "jobs": str(host.processors),
            "target": job.target.name,
            "arch": job.target.arch,
            "build_type": job.target.build_type,
        }

    def path(self, template: str) -> Path:
        """Return a configured path with its placeholders filled in. A relative one starts at the sources."""
        return self.source_dir / expand_text(template, self.placeholders)

    def set_up_private_checkout(self, checkout: PrivateCheckout, kept: KeptPaths) -> None:
        """Put the job's sources into the workspace, and run the target's `setup` commands there."""
        if failure := checkout.prepare(kept):
            self.failure = self.without_private_paths(failure)
            self.cut_short = True
            self._append_to_log(f"{failure.message}\n".encode(errors="replace"))
            return
        if self.job.as_decoy:
            disguise_commit(self.source_dir)
        self.run_stage(self.job.target.setup, "setup")
        kept.note_what_setup_made()

    def inputs(self) -> Inputs | None:
        """Return what the observed commands have read so far, or None if that is not known."""
        return self.observation.inputs(command_environment(self.job.target, self.placeholders))

    @property
    def was_disturbed(self) -> bool:
        """Whether a command needed what the tracer takes away, so that the build must be repeated without it."""
        trace = self.observation.trace
        if trace is None or not trace.is_disturbed:
            return False
        progress.logger.warning(
            "%s uses ptrace or a setuid program, so it is built without observation", self.job.target.series
        )
        return True

    def run_stage(self, commands: Sequence[Command], stage: Stage) -> None:
        """Run commands in order until one fails, and record that in `failure`.

        Nothing runs if an earlier stage has failed. The target's `timeout` is for all the commands together.
        """
        deadline = time.monotonic() + self.job.target.timeout
        folder = self.job.target.working_folder(self.source_dir) if stage == "build" else self.source_dir
        if not self.failure and not folder.is_dir():
            self.failure = Failure(stage, f"there is no folder {self.job.target.folder}")
        for command in commands:
            if self.failure:
                return
            finished = self.execute(
                command,
                timeout=deadline - time.monotonic(),
                setup=stage == "setup",
                trace=self.observation.trace,
                folder=folder,
                flags=self.job.flags if stage == "build" else None,
            )
            if not finished.ok:
                self.failure = self.diagnose(finished, stage)
                self.cut_short = stage != "build" or finished.was_killed

    def execute(
        self,
        command: Command,
        binary: Path | None = None,
        timeout: float | None = None,
        setup: bool = False,
        trace: Trace | None = None,
        folder: Path | None = None,
        flags: FlagRequest | None = None,
    ) -> CommandResult:
        """Run a configured command in `folder` or the source folder, and add its output to the build's log.

        `binary` is the value of {binary}. `timeout` is in seconds, and defaults to the target's. A `setup`
        command runs without ccache. With a `trace`, the command is observed, and what it did is added there.
        The compilers that it starts get the `flags`.
        """
        target = self.job.target
        values: Placeholders = {
            **self.placeholders,
            "vars": [
                f"{name}={expand_text(value, self.placeholders)}" for name, value in target.vars.items()
            ],
            "options": [expand_text(option, self.placeholders) for option in target.options],
            "binaries": list(target.binaries),
            "binary": str(binary) if binary else None,
        }
        env = self._setup_variables() if setup else self._build_variables
        if flags and not trace:
            env = self._path_wrappers.add_to(env, flags)
        run = partial(trace.execute, flags=flags) if trace else execute
        return run(
            expand(command, values) or list(command),
            cwd=folder or self.source_dir,
            env=env,
            timeout=target.timeout if timeout is None else timeout,
            log=self._append_to_log,
            on_output=self._show_last_line,
        )

    @cached_property
    def flag_notes(self) -> FlagNotes:
        """What became of the job's flags. The build must have ended."""
        trace = self.observation.trace
        return FlagNotes(trace.flag_notes if trace else self._path_wrappers.notes())

    def diagnose(self, finished: CommandResult, stage: Stage) -> Failure:
        """Return why a command of this build failed, in a form that may be stored."""
        return self.without_private_paths(diagnose(finished, stage, self.job.target.timeout))

    def without_private_paths(self, failure: Failure) -> Failure:
        """Return the failure without this machine's paths, which must not get into the store."""
        labels: dict[object, str] = {self.source_dir: ".", self.host.root: ".", self.build_dir: "{build_dir}"}
        return replace(
            failure,
            message=remove_private_paths(failure.message, labels),
            tail=remove_private_paths(failure.tail, labels),
        )

    def _setup_variables(self) -> dict[str, str]:
        return without_ccache(command_environment(self.job.target, self.placeholders))

    @cached_property
    def _build_variables(self) -> dict[str, str]:
        """The environment of every command after `setup`. It is made late, because it depends on the sources."""
        env = command_environment(self.job.target, self.placeholders)
        if self.job.lean:
            env["FOOTPRINT_LEAN"] = " ".join(self.job.lean)
        return self.observation.with_ccache(env)

    def _append_to_log(self, output: bytes) -> None:
        self._logs.append(self.log, output)

    def _show_last_line(self, output: bytes) -> None:
        lines = output[-_PROGRESS_LINE_BYTES:].decode("utf-8", "replace").strip().splitlines()
        if lines:
            self._task.detail(lines[-1])


def _log_name(job: BuildJob) -> str:
    series = job.target.series[:_SERIES_LENGTH_IN_LOG_NAME]
    revision = job.sha[:8] if job.sha else "worktree"
    return f"{datetime.now():%Y%m%d-%H%M%S-%f}-{series}-{revision}.log"
