"""Timing a command for the benchmarks."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

THIS_VERSION = Path(__file__).resolve().parent.parent


def footprint_in(checkout: Path) -> list[str]:
    """The command that runs the footprint of a checkout, whichever one is installed."""
    if not (checkout / "footprint/cli/main.py").is_file():
        raise SystemExit(f"{checkout} is not a checkout of footprint")
    return ["env", f"PYTHONPATH={checkout.resolve()}", sys.executable, "-P", "-m", "footprint"]


def measure(
    command: Sequence[str | Path], cwd: Path | None = None, runs: int = 3, statuses: Sequence[int] = (0, 1)
) -> tuple[float, int]:
    """The best wall time in seconds, and the peak memory in bytes. Status 1 means flagged, and is fine."""
    # An installed package has its bytecode, so let the first run write it.
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
    }
    results = []
    for _ in range(runs):
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        assert process.stderr
        errors = process.stderr.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses or "Traceback" in errors:
            raise SystemExit(f"{command[:4]} failed:\n{errors[-2000:]}")
        results.append((time.perf_counter() - started, usage.ru_maxrss << 10))
    return min(results)
