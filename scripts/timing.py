"""Timing a command for the benchmarks."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_SECONDS_BETWEEN_SAMPLES = 0.005


class Cost(NamedTuple):
    """What one run of a command took, with the processes that it started."""

    seconds: float
    cpu_seconds: float
    memory: int  # in bytes, at the peak


def measure(
    command: Sequence[str | Path], cwd: Path | None = None, runs: int = 3, statuses: Sequence[int] = (0, 1)
) -> tuple[float, int]:
    """The best wall time in seconds, and the peak memory in bytes. Status 1 means flagged, and is fine."""
    best = min(run_once(command, cwd, statuses=statuses) for _ in range(runs))
    return best.seconds, best.memory


def compare(commands: Sequence[Sequence[str | Path]], cwd: Path, runs: int) -> list[Cost]:
    """Each command's best times, and the sum of its processes' peak memory.

    The commands take turns, so that other work on the machine slows them alike. The first run of each is not timed:
    it fills the caches, and is watched for its memory.
    """
    memories = [run_once(command, cwd, statuses=[0], sums_memory=True).memory for command in commands]
    rounds = [[run_once(command, cwd, statuses=[0]) for command in commands] for _ in range(runs)]
    return [
        Cost(min(cost.seconds for cost in costs), min(cost.cpu_seconds for cost in costs), memory)
        for memory, *costs in zip(memories, *rounds, strict=True)
    ]


def run_once(
    command: Sequence[str | Path], cwd: Path | None, *, statuses: Sequence[int], sums_memory: bool = False
) -> Cost:
    """Run a command. The memory is that of its largest process, unless the slower `sums_memory` is set."""
    # An installed package has its bytecode, so let the first run write it.
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
    }
    peaks: dict[int, int] = {}  # by process id
    with tempfile.TemporaryFile("w+", errors="replace") as error_file:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=error_file)
        while True:
            ended, status, usage = os.wait4(process.pid, os.WNOHANG if sums_memory else 0)
            if ended:
                break
            _note_peaks(process.pid, peaks)
            time.sleep(_SECONDS_BETWEEN_SAMPLES)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        error_file.seek(0)
        errors = error_file.read()
    if process.returncode not in statuses or "Traceback" in errors:
        raise SystemExit(f"{command[:4]} failed:\n{errors[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, max(usage.ru_maxrss << 10, sum(peaks.values())))


def _note_peaks(process_id: int, peaks: dict[int, int]) -> None:
    """Read from Linux's /proc the peak so far of a process and its descendants. Shared pages count for each."""
    try:
        status = Path(f"/proc/{process_id}/status").read_text()
        children = [path.read_text() for path in Path(f"/proc/{process_id}/task").glob("*/children")]
    except OSError:  # it has just ended
        return
    if kibibytes := status.partition("VmHWM:")[2].split()[:1]:
        peaks[process_id] = int(kibibytes[0]) << 10
    for child in " ".join(children).split():
        _note_peaks(int(child), peaks)
