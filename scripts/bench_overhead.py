"""footprint's own cost: starting, many files, long logs.

python scripts/bench_overhead.py
"""

import itertools
import random
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from timing import measure

from footprint.binary.figures import Sizes
from footprint.store import record_json
from footprint.store.size_csv import HEADER, LogLayout, SizeRow
from footprint.store.store import Store

FOOTPRINT = [sys.executable, "-m", "footprint"]


def system_binaries(count: int) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    paths = sorted(path for path in Path("/usr/bin").iterdir() if path.is_file() and not path.is_symlink())
    return list(itertools.islice(itertools.cycle(filter(is_elf, paths)), count))


def long_log(root: Path, rows: int, binary: Path) -> None:
    """A repository whose log has this many rows with their records, the last of them for HEAD."""
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    subprocess.run(["git", "init", "--quiet", root], check=True)
    subprocess.run(
        ["git", *identity, "commit", "--quiet", "--allow-empty", "-m", "Start"], cwd=root, check=True
    )
    measure(
        [*FOOTPRINT, "log", binary, "--target", "board", "--name", "app", "--data-dir", "log"], root, runs=1
    )
    log = Store(root / "log").log("board", "app")
    newest = log.entries()[0].record
    assert newest and newest.sizes
    dice, text = random.Random(1), 100_000
    with log.csv.open("wb") as csv, log.jsonl.open("wb") as jsonl:
        csv.write(HEADER.encode())
        for number in range(rows - 1):
            text += dice.choice([0] * 150 + [8, -8, 40] * 16 + [900, -900])
            sizes, date = Sizes(text, 512, 4096), datetime(2010, 1, 1) + timedelta(hours=number)
            metrics = {**newest.metrics, **sizes.as_metrics()}
            record = replace(
                newest,
                sha=dice.randbytes(20).hex(),
                date=date,
                measured_at=date,
                sizes=sizes,
                metrics=metrics,
                snapshot=None,
            )
            csv.write(LogLayout().encode(SizeRow(date, record.sha, sizes)))
            jsonl.write(record_json.encode(record))
        csv.write(LogLayout().encode(SizeRow(newest.date, newest.sha, newest.sizes)))
        jsonl.write(record_json.encode(newest))


def main() -> None:
    files = system_binaries(1000)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def compare(what: str, ours: list[str | Path], peer: str, theirs: list[str | Path]) -> None:
            pairs = [(measure(ours, folder, 1)[0], measure(theirs, folder, 1)[0]) for _ in range(7)]
            mine, other = map(min, zip(*pairs, strict=True))
            print(f"{what}: {mine:.3f} s, {mine / other:.2f}x {peer} ({other:.3f} s)", flush=True)

        compare(
            "size, one file",
            [*FOOTPRINT, "size", files[0]],
            "import pandas",
            [sys.executable, "-c", "import pandas"],
        )
        compare("size, 1,000 files", [*FOOTPRINT, "size", *files], "GNU size", ["size", *files])
        results = []
        for rows in (10_000, 100_000):
            root = folder / str(rows)
            long_log(root, rows, files[0])
            trend = measure(
                [*FOOTPRINT, "trend", "--data-dir", "log", "--output", folder / "charts"], root, runs=2
            )
            log = measure(
                [*FOOTPRINT, "log", files[0], "--target", "board", "--name", "app", "--data-dir", "log"], root
            )
            results.append((trend[0], log[0]))
            print(
                f"{rows:,} rows: trend {trend[0]:.2f} s in {trend[1] >> 20} MiB, log {log[0]:.2f} s",
                flush=True,
            )
        print(
            f"ten times the rows: trend {results[1][0] / results[0][0]:.2f}x, log {results[1][1] / results[0][1]:.2f}x"
        )


if __name__ == "__main__":
    main()
