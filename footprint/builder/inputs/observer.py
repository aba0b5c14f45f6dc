"""Running commands under the tracer, and collecting what it saw.

`builder.driver` gives each observed build a `Trace`, and runs its commands with `Trace.execute`.
"""

import marshal
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from footprint.builder import process
from footprint.builder.flags.request import EDITOR, FlagRequest
from footprint.builder.inputs import syscalls
from footprint.builder.process import CommandResult

_TRACER = Path(__file__).with_name("tracer.py")
_PROBE_SECONDS = 60


@dataclass(frozen=True)
class ProgramRun:
    """One program that a command started, and the absolute paths that it named, as it spelt them."""

    parent: int | None  # the index in `Trace.runs` of the program that forked it
    program: bytes
    arguments: Sequence[bytes]
    opened: set[bytes]  # for reading or listing, or to run them; they need not exist
    looked_at: set[bytes]  # only asked about
    written: set[bytes]

    @property
    def name(self) -> str:
        """The program's file name."""
        return os.fsdecode(os.path.basename(self.program))


@dataclass
class Trace:
    """All that some commands did with files. Each call of `execute` adds to it."""

    runs: list[ProgramRun] = field(default_factory=list)
    written: dict[bytes, int] = field(default_factory=dict)  # with how many runs had started by then
    moved: set[bytes] = field(default_factory=set)  # renamed, or given a second name
    links: dict[bytes, bytes] = field(default_factory=dict)  # symbolic links that were made, with their text
    sockets: set[bytes] = field(default_factory=set)  # each is a struct sockaddr
    has_escaped: bool = False  # something went unseen
    is_disturbed: bool = False  # a program needed ptrace or setuid, which do not work under the tracer
    flag_notes: list[list[str]] = field(default_factory=list)  # see `builder.flags.editor`

    def execute(
        self,
        command: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        timeout: float,
        log: Callable[[bytes], None] | None = None,
        on_output: Callable[[bytes], None] | None = None,
        flags: FlagRequest | None = None,
    ) -> CommandResult:
        """Run a command as `process.execute` does, and observe it. Its compilers get the `flags`."""
        machine = platform.machine()
        request = {
            "command": list(command),
            "env": {**env, "PWD": str(cwd)},
            "calls": syscalls.call_table(machine),
            "filter": syscalls.seccomp_filter(machine),
            "flags": flags.as_plain_data() if flags else None,
            "editor": str(EDITOR),
        }
        with tempfile.TemporaryFile() as exchange:
            marshal.dump(request, exchange)
            exchange.seek(0)
            # The tracer gets footprint's own variables, because a target's could keep Python from starting.
            tracer = [sys.executable, "-I", "-S", str(_TRACER), str(exchange.fileno())]
            finished = process.execute(
                tracer,
                cwd=cwd,
                env=os.environ,
                timeout=timeout,
                log=log,
                on_output=on_output,
                shown_as=command,
                pass_descriptors=[exchange.fileno()],
            )
            exchange.seek(0)
            try:
                self._add(marshal.loads(exchange.read()))
            except (EOFError, ValueError, KeyError):  # it was killed, or was not allowed to trace
                self.has_escaped = True
        return replace(finished, program=command[0])

    def _add(self, report: Mapping[str, Any]) -> None:
        first = len(self.runs)
        for parent, *rest in report["runs"]:
            self.runs.append(ProgramRun(None if parent is None else first + parent, *rest))
        self.written = {path: first + count for path, count in report["written"].items()} | self.written
        self.moved |= report["moved"]
        self.links |= report["links"]
        self.sockets |= report["sockets"]
        self.flag_notes += report["flag_notes"]
        self.has_escaped |= report["has_escaped"]
        self.is_disturbed |= report["is_disturbed"]


def why_unobservable() -> str | None:
    """Return why builds cannot be observed here, or None if they can."""
    if os.environ.get("FOOTPRINT_OBSERVE") == "0":
        return "FOOTPRINT_OBSERVE is 0"
    if sys.platform != "linux" or platform.machine() not in syscalls.MACHINES:
        return "that takes Linux on x86-64 or AArch64"
    return None if _tracer_works() else "this system allows no ptrace or seccomp, or is older than Linux 5.3"


@cache
def _tracer_works() -> bool:
    """Observe a command that looks for one file, and see whether that shows."""
    trace, path = Trace(), "/footprint-probe"
    trace.execute(["/bin/sh", "-c", f"test -e {path}"], cwd=Path("/"), env={}, timeout=_PROBE_SECONDS)
    return not trace.has_escaped and any(path.encode() in run.looked_at for run in trace.runs)
