"""Running a project's commands so that none of their processes outlives footprint."""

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

# It leads the command's process group, and ends that group when its input closes: at once, even when
# footprint is killed outright.
_WATCHDOG = ["/bin/sh", "-c", "trap '' INT TERM HUP; read -r _; kill -s KILL 0"]
_HEAD_BYTES, _TAIL_BYTES = 4 * limits.MIB, limits.MIB
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2

stopping = threading.Event()  # set to end the commands of every thread


class Stopped(FootprintError):
    """Another thread was interrupted."""


@dataclass(frozen=True)
class CommandResult:
    program: str
    status: int | None  # None when it timed out
    output: str  # of a very long one, the start and the end

    @property
    def ok(self) -> bool:
        return self.status == 0


class _Output:
    """Keeps the start and the end of any amount of output, and writes them to the log."""

    def __init__(self, log: Callable[[bytes], None] | None, heading: str) -> None:
        self._log = log
        self._head, self._tail = bytearray(), bytearray()
        self._dropped = 0
        self._write(f"$ {heading}\n".encode("utf-8", "replace"))

    def add(self, chunk: bytes) -> None:
        if len(self._head) < _HEAD_BYTES:
            self._head += chunk
            self._write(chunk)
            return
        self._tail += chunk
        if (excess := len(self._tail) - _TAIL_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def finish(self) -> str:
        rest = (f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b"") + self._tail
        self._write(rest)
        return (self._head + rest).decode("utf-8", "replace")

    def _write(self, data: bytes) -> None:
        if self._log and data:
            self._log(data)


def execute(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    log: Callable[[bytes], None] | None = None,
    on_output: Callable[[bytes], None] | None = None,
) -> CommandResult:
    """Run a command to its end or its timeout, with standard error merged into standard output."""
    output = _Output(log, shlex.join(command))
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        _WATCHDOG, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as watchdog:
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env={**env, "PWD": str(cwd)},
                stdin=quiet,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=watchdog.pid,
            )
        except OSError as error:
            cause = "command not found" if isinstance(error, FileNotFoundError) else error.strerror
            output.add(f"{command[0]}: {cause}\n".encode("utf-8", "replace"))
            return CommandResult(command[0], 127, output.finish())
        with process:
            try:
                status = _follow(process, output, time.monotonic() + timeout, on_output)
            finally:
                _end_group(watchdog.pid, process)
    return CommandResult(command[0], status, output.finish())


def _follow(
    process: "subprocess.Popen[bytes]",
    output: _Output,
    deadline: float,
    on_output: Callable[[bytes], None] | None,
) -> int | None:
    assert process.stdout
    poller = select.poll()
    poller.register(process.stdout, select.POLLIN)
    is_open = True
    ended_at = None
    while (now := time.monotonic()) < deadline:
        if stopping.is_set():
            raise Stopped("interrupted")
        if ended_at is None and process.poll() is not None:
            ended_at = now
        if not is_open:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(_POLL_SECONDS)
        elif poller.poll(_POLL_SECONDS * 1000) and (ended_at is None or now - ended_at < _GRACE_SECONDS):
            chunk = os.read(process.stdout.fileno(), 1 << 16)
            is_open = bool(chunk)
            output.add(chunk)
            if on_output:
                on_output(chunk)
        elif ended_at is not None:
            break  # a daemon that it started still holds the pipe
    return process.poll()


def _end_group(group: int, process: "subprocess.Popen[bytes]") -> None:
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
