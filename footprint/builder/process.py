"""Running a project's commands so that none of their processes outlives footprint.

`builder.driver` and `builder.environment` call `execute`. It runs a command in a process group of its own,
collects the output, and kills the whole group when the command ends, times out or is interrupted.
"""

import contextlib
import os
import select
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from footprint import limits
from footprint.errors import FootprintError
from footprint.system import require_posix

# The watchdog leads the command's process group, and kills that group when its standard input closes. That
# happens at once even when footprint is killed outright.
_WATCHDOG = ["/bin/sh", "-c", "trap '' INT TERM HUP; read -r _; kill -s KILL 0"]
# How much is kept of the start and the end of a command's output.
_HEAD_BYTES = 4 * limits.MIB
_TAIL_BYTES = limits.MIB
_READ_BYTES = 64 * 1024
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2  # for a command to obey SIGTERM, and for output that follows its exit
_STATUS_CANNOT_START = 127  # as a shell reports a missing command

stopping = threading.Event()  # set it to end the commands of every thread


class Stopped(FootprintError):
    """A command was ended because `stopping` was set: another thread failed or was interrupted."""


@dataclass(frozen=True)
class CommandResult:
    """How a command ended, and what it printed."""

    program: str
    status: int | None  # the exit status; minus the signal's number if one ended it; None if it timed out
    output: str  # only the start and the end, if it was very long

    @property
    def ok(self) -> bool:
        """Whether the command exited with status 0."""
        return self.status == 0

    @property
    def was_killed(self) -> bool:
        """Whether a signal or the timeout ended the command."""
        return self.status is None or self.status < 0


class _BoundedOutput:
    """Keeps the start and the end of any amount of output, and writes them to the log."""

    def __init__(self, log: Callable[[bytes], None] | None, command_line: str) -> None:
        self._log = log
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped_bytes = 0
        self._write_to_log(f"$ {command_line}\n".encode("utf-8", "replace"))

    def add(self, chunk: bytes) -> None:
        """Take more output. The start is logged at once; the end has to wait for `finish`."""
        if len(self._head) < _HEAD_BYTES:
            self._head += chunk
            self._write_to_log(chunk)
            return
        self._tail += chunk
        excess = len(self._tail) - _TAIL_BYTES
        if excess > 0:
            del self._tail[:excess]
            self._dropped_bytes += excess

    def finish(self) -> str:
        """Log the end of the output, and return all that was kept."""
        ending = bytes(self._tail)
        if self._dropped_bytes:
            ending = f"\n[{self._dropped_bytes:,} bytes left out]\n".encode() + ending
        self._write_to_log(ending)
        return (self._head + ending).decode("utf-8", "replace")

    def _write_to_log(self, data: bytes) -> None:
        if self._log and data:
            self._log(data)


def execute(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    log: Callable[[bytes], None] | None = None,
    on_output: Callable[[bytes], None] | None = None,
    *,
    shown_as: Sequence[str] | None = None,
    pass_descriptors: Sequence[int] = (),
) -> CommandResult:
    """Run a command until it ends or `timeout` seconds pass, with standard error merged into standard output.

    `log` gets the command line and the output that is kept. `on_output` gets all output, as it arrives. A program
    that cannot be started gives a result with status 127, as in a shell. Raises `Stopped` if `stopping` is set.
    `shown_as` is the command line for the log, if `command` is only a wrapper around it.
    """
    require_posix()
    program = command[0]
    output = _BoundedOutput(log, shlex.join(shown_as or command))
    with subprocess.Popen(
        _WATCHDOG,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as watchdog:
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env={**env, "PWD": str(cwd)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=watchdog.pid,
                pass_fds=pass_descriptors,
            )
        except OSError as error:
            cause = "command not found" if isinstance(error, FileNotFoundError) else error.strerror
            output.add(f"{program}: {cause}\n".encode("utf-8", "replace"))
            return CommandResult(program, _STATUS_CANNOT_START, output.finish())
        with process:
            try:
                deadline = time.monotonic() + timeout
                status = _read_until_exit(process, output, deadline=deadline, on_output=on_output)
            finally:
                _kill_group(watchdog.pid, process)
    return CommandResult(program, status, output.finish())


def _read_until_exit(
    process: "subprocess.Popen[bytes]",
    output: _BoundedOutput,
    *,
    deadline: float,
    on_output: Callable[[bytes], None] | None,
) -> int | None:
    """Collect a process's output, and return its status, or None if it is still running at the deadline.

    The pipe may close before the process exits, and it may stay open afterwards, held by a daemon that the
    process started. So after the exit, reading stops at the first pause, or at the end of the grace period.
    """
    assert process.stdout
    poller = select.poll()
    poller.register(process.stdout, select.POLLIN)
    pipe_is_open = True
    exited_at = None
    while (now := time.monotonic()) < deadline:
        if stopping.is_set():
            raise Stopped("interrupted")
        if exited_at is None and process.poll() is not None:
            exited_at = now
        if not pipe_is_open:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(_POLL_SECONDS)
            continue

        is_readable = poller.poll(_POLL_SECONDS * 1000)  # in milliseconds
        if exited_at is not None and (not is_readable or now - exited_at >= _GRACE_SECONDS):
            break
        if is_readable:
            chunk = os.read(process.stdout.fileno(), _READ_BYTES)
            pipe_is_open = bool(chunk)
            output.add(chunk)
            if on_output:
                on_output(chunk)
    return process.poll()


def _kill_group(group: int, process: "subprocess.Popen[bytes]") -> None:
    """Give a command that is still running a moment to clean up, then kill every process of its group."""
    try:
        if process.poll() is None:
            os.killpg(group, signal.SIGTERM)
            process.wait(_GRACE_SECONDS)
    except (subprocess.TimeoutExpired, ProcessLookupError):
        pass
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
        process.kill()  # in case it left the group
