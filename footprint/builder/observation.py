"""Observing one build, and using ccache as far as that observation makes it safe.

`builder.driver` gives each `Build` an `Observation`. A build is in one of three states:

| the build                                          | its inputs       | ccache                                  |
|----------------------------------------------------|------------------|-----------------------------------------|
| is observed                                        | from its trace   | guarded by the trace                    |
| reads what an earlier one did: it is a decoy, or   | the earlier ones | may use guarded results, and adds none  |
|   differs only in git's answer                     |                  |                                         |
| cannot be observed                                 | unknown          | preprocesses every source               |
"""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from footprint.builder.ccache.guard import CcacheGuard
from footprint.builder.ccache.hits import HitCounter
from footprint.builder.ccache.settings import C_COMPILER, find_ccache, with_ccache, without_ccache
from footprint.builder.ccache.unobserved import unobserved_variables
from footprint.builder.inputs.contents import Inputs
from footprint.builder.inputs.observer import Trace, why_unobservable
from footprint.builder.inputs.paths import PathResolver
from footprint.builder.inputs.summary import BuildPlaces, Unseen, summarise
from footprint.builder.jobs import BuildHost, BuildJob
from footprint.files import OwnFolder
from footprint.git.repository import Repository
from footprint.ids import fingerprint
from footprint.progress import logger
from footprint.resources import packaged_path

_OTHER_TRANSLATOR = re.compile(r"(?:.*-)?(?:ccache|as|ld|ld\.\w+|rustc)(?:-[\d.]+)?")


class Observation:
    """What is seen of one build. `trace` is None if its commands are to run unobserved."""

    def __init__(
        self, job: BuildJob, host: BuildHost, *, workspace: OwnFolder, source_dir: Path, build_dir: Path
    ) -> None:
        self._job = job
        self._host = host
        self._workspace = workspace
        self._source_dir = source_dir
        target_key = fingerprint(host.root.name, job.target.name, job.environment.toolchain_id)
        self._hits = HitCounter(target_key, cache=host.cache.root, workspace=workspace.root)
        self._wants_ccache = not (job.target.ccache == "off" or job.from_scratch or self._hits.is_futile)
        self._guard = CcacheGuard(
            host.cache.folder("ccache"), target_key=target_key, source_dir=source_dir, build_dir=build_dir
        )
        self._guard_has_begun = False
        self._summary: tuple[int, Inputs] | None = None  # with the number of runs that it covers
        self._resolver = PathResolver({})

        obstacle = why_unobservable()
        if obstacle:
            logger.warning(
                "builds are not observed, because %s; every commit is built unless it changes only `ignore` paths",
                obstacle,
            )
        self._is_guarded = job.observe and not obstacle
        self.trace = Trace() if self._is_guarded and self._needs_trace() else None
        if job.flags and self.trace is None:  # the wrappers on PATH would hide the flags from ccache
            self._wants_ccache = False

    def with_ccache(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return a build's variables with ccache set up, or turned off. The sources must be in place."""
        target = self._job.target
        ccache = find_ccache(env) if self._wants_ccache else None
        if ccache is None:
            return without_ccache(env)
        # ccache hashes the compiler's driver, but not its assembler.
        salt = self._job.environment.toolchain_id
        variables = None
        if not self._is_guarded:
            variables = unobserved_variables(self._source_dir, target.ignore)
        elif begun := self._guard.begin(is_observed=self.trace is not None):
            self._guard_has_begun = True
            salt, variables = begun
            if self.trace:
                self._hits.note_results_added()
            else:
                variables |= self._hits.expect_hits()
        if variables is None:
            return without_ccache(env)
        settings = with_ccache(
            env,
            ccache=ccache,
            as_launcher=target.ccache == "launcher",
            cache=self._host.cache,
            workspace=self._workspace,
            salt=f"{'guarded' if self._guard_has_begun else 'unobserved'} {salt}",
        )
        return settings | variables

    def end_build(self) -> bool:
        """Note that the build's commands have ended. Returns False if ccache may have given it a stale object."""
        self._resolver = PathResolver(self.trace.links if self.trace else {})
        self._hits.end()
        return not self._guard_has_begun or self._guard.end(self.trace, self._resolver)

    def inputs(self, env: Mapping[str, str]) -> Inputs | None:
        """Return what the commands so far have read, if that is known. `env` has their variables, without ccache's."""
        trace = self.trace
        if trace is None:
            return self._job.known_inputs
        if not trace.runs:  # the checkout failed, or the only command was killed
            return None
        if self._summary is None or self._summary[0] != len(trace.runs):
            unseen = self._guard.unseen() if self._guard_has_begun else Unseen()
            target = self._job.target
            command_lines = "\n".join(map(" ".join, (*target.setup, *target.build, target.run)))
            inputs = summarise(
                trace,
                self._resolver,
                places=self._places(),
                env=env,
                unseen=unseen,
                command_lines=command_lines,
                tool_variables=target.tool_variables,
            )
            self._summary = len(trace.runs), inputs
        return self._summary[1]

    def compiled_files(self) -> set[str]:
        """Return the files among the sources that a compiler, an assembler or a linker was seen to write."""
        runs = self.trace.runs if self.trace else ()
        translators = (
            run for run in runs if C_COMPILER.fullmatch(run.name) or _OTHER_TRANSLATOR.fullmatch(run.name)
        )
        written = (path for run in translators for path in run.written)
        prefix = f"{self._source_dir.resolve()}/"
        return {
            path.removeprefix(prefix)
            for path in self._resolver.resolve_all(written)
            if path.startswith(prefix)
        }

    def _needs_trace(self) -> bool:
        """Known inputs spare the trace, except in a workspace's first build, which has to fill ccache for it."""
        if self._job.known_inputs is None:
            return True
        uses_ccache = self._wants_ccache and shutil.which("ccache") is not None
        return uses_ccache and self._guard.workspace_is_new and not self._job.as_decoy

    def _places(self) -> BuildPlaces:
        git_dirs = [self._source_dir / ".git"]
        if self._job.in_place:
            git_dirs.append(Repository(self._source_dir).common_dir)
        own_dirs = [self._workspace.root.parent, self._host.cache.root, packaged_path("targets")]
        return BuildPlaces(
            source_dir=str(self._source_dir.resolve()),
            git_dirs=[str(folder.resolve()) for folder in git_dirs],
            own_dirs=[str(folder.resolve()) for folder in own_dirs],
        )
