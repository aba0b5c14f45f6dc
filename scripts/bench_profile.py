#!/usr/bin/env python3
"""Shows that the time to read GPU traces grows linearly with their number.

It times `runtime.profile` on 1,500 generated traces and on 150, and `pandas.read_csv` on the 1,500. The results
are quoted in docs/runtime.md.
"""

import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas

from footprint.runtime.profile import profile

HEADER = """==1== NVPROF is profiling process 1, command: ./app
==1== Profiling result:
"Start","Duration","Grid X","Block X","Size","Throughput","Device","Stream","Name","Correlation_ID"
s,us,,,KB,MB/s,,,,
"""
FEW, MANY = 150, 1500  # traces
TRIALS_PER_LAYER = 50
REPEATS = 5


def write_traces(folder: Path) -> list[Path]:
    """Write the traces and return their paths.

    Each has nine copies and four kernels, as one layer of a small network does.
    """
    noise = random.Random(0)
    paths = [
        folder / f"trace_l{index // TRIALS_PER_LAYER}_{index % TRIALS_PER_LAYER}.csv" for index in range(MANY)
    ]
    for path in paths:
        rows = [
            f'1.0,{noise.uniform(1, 9):f},,,20.0,548.2,"GPU","7","[CUDA memcpy HtoD]",{n}' for n in range(9)
        ]
        rows += [
            f'2.0,{noise.uniform(10, 99):f},8,256,,,"GPU","7","k{n}<float, int=4>()",{n}' for n in range(4)
        ]
        path.write_text(HEADER + "\n".join(rows) + "\n")
    return paths


def read_with_footprint(paths: list[Path]) -> None:
    """Read, group and summarise the traces, as `footprint profile` does."""
    groups = profile(paths, labels=["*_l{layer}_{trial}.csv"]).groups
    assert sum(group.trial_count for group in groups) == len(paths)


def read_with_pandas(paths: list[Path]) -> None:
    """Load the traces into one DataFrame, without nvprof's messages and its row of units."""
    pandas.concat(pandas.read_csv(path, skiprows=[0, 1, 3]) for path in paths)


def best_seconds(work: Callable[[list[Path]], None], paths: list[Path]) -> float:
    """Return the least processor time that the work takes in several runs."""
    times = []
    for _ in range(REPEATS):
        started = time.process_time()
        work(paths)
        times.append(time.process_time() - started)
    return min(times)


def main() -> None:
    """Print the time for all the traces, and how it compares with the other two."""
    with tempfile.TemporaryDirectory() as folder:
        paths = write_traces(Path(folder))
        few = best_seconds(read_with_footprint, paths[:FEW])
        many = best_seconds(read_with_footprint, paths)
        with_pandas = best_seconds(read_with_pandas, paths)
    print(f"{MANY:,} traces: {many:.2f} s of processor time")
    print(f"{many / few:.1f}× the time of {FEW} (linear is {MANY // FEW}×, quadratic {(MANY // FEW) ** 2}×)")
    print(f"{many / with_pandas:.2f}× the time of pandas.read_csv and concat, which compute nothing")


if __name__ == "__main__":
    main()
