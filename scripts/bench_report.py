#!/usr/bin/env python3
"""Measure the size of the release review for many long logs, and compare its time with that of `footprint trend`.

The logs are made up and written straight to a temporary project, so nothing is built. docs/report.md quotes the
results, and tests/render/test_report.py uses `make_project` to get a page that is too large.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from footprint.binary.figures import Owner, Region, Row, Sizes
from footprint.binary.snapshot import Snapshot
from footprint.builder.environment import Environment
from footprint.config.rules import Component
from footprint.store import ids, record_json, size_csv, snapshot_files, snapshots
from footprint.store.records import Record, SeriesParts

COMPONENTS = ("radio", "kernels", "drivers", "interpreter", "shell", "crypto")
COMPONENTS_ID = ids.components_id([Component(name, (f"src/{name}/**",)) for name in COMPONENTS])
START = datetime(2023, 1, 1)
# Making a snapshot for each row would take far longer than the review, so the rows cycle through this many.
SNAPSHOTS = 7


def make_repository(folder: Path, commits: int) -> list[str]:
    """Create a repository with one empty commit a day and a footprint.toml. Return the SHAs, oldest first."""
    stream = ""
    for number in range(commits):
        component = COMPONENTS[number % len(COMPONENTS)]
        message = f"{component}: handle one more case in the path that change {number} is about"
        seconds = int((START + timedelta(days=number) - datetime(1970, 1, 1)).total_seconds())
        stream += f"commit refs/heads/main\ncommitter Bench <bench@footprint.invalid> {seconds} +0000\n"
        stream += f"data {len(message)}\n{message}\n"
    git = ["git", "-C", str(folder)]
    subprocess.run([*git, "init", "-q", "-b", "main"], check=True)
    subprocess.run([*git, "remote", "add", "origin", "git@git.example.com:team/firmware.git"], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input=stream.encode(), check=True)
    tables = "".join(f'{name} = ["src/{name}/**"]\n' for name in COMPONENTS)
    budget = '[[budgets]]\nmetric = "FLASH"\nmax = "90%"\nmax_growth = "1K"\n'
    (folder / "footprint.toml").write_text(f'data_dir = "logs"\n[components]\n{tables}{budget}')
    return subprocess.check_output([*git, "rev-list", "--reverse", "main"], text=True).split()


def write_snapshots(folder: Path, symbols: int, rng: random.Random) -> list[str]:
    """Write a few snapshots, in each of which up to 30 symbols have grown. Return their file names."""
    rows = []
    for number in range(symbols):
        component = COMPONENTS[number % len(COMPONENTS)]
        name = (
            f"{component}::Module{number}<std::vector<unsigned char>>::process(Context const&, unsigned long)"
        )
        owner = Owner(name, file=f"src/{component}/group{number % 7}/module{number % 200}.cc")
        size = int(rng.lognormvariate(4, 1.2)) + 2
        rows.append(Row(owner, section=".text", region="FLASH", size=size))
    folder.mkdir(parents=True)
    names = []
    for _ in range(SNAPSHOTS):
        for index in rng.sample(range(symbols), min(symbols, 30)):
            rows[index] = rows[index]._replace(size=rows[index].size + rng.randrange(4, 200))
        used = sum(row.size for row in rows)
        text = snapshots.encode(Snapshot(Sizes(used), (region("FLASH", used),), tuple(rows)))
        file = snapshot_files.encode_whole(text)
        (folder / file.name).write_bytes(file.content)
        names.append(file.name)
    return names


def region(name: str, used: int) -> Region:
    """Return a region of 1 MiB with no gaps."""
    return Region(name, origin=0, length=1 << 20, used=used, occupied=used, reserved=0, elastic=0)


def write_series(folder: Path, shas: list[str], symbols: int, rng: random.Random) -> None:
    """Write a log in which every row changes every figure, and about one row in twelve is a step.

    With no symbols, only the six-column CSV is written, without records or snapshots.
    """
    names = write_snapshots(folder / "snapshots", symbols, rng) if symbols else []
    component_sizes = {
        f"component:{name}@{place}": 20_000 for name in COMPONENTS for place in ("FLASH", "RAM")
    }
    blank = Record(
        date=START,
        sha="",
        sizes=None,
        measured_at=START,
        series=SeriesParts(folder.name),
        method="full",
        environment=Environment("bench"),
    )
    table, lines = [size_csv.HEADER.encode()], []
    for number, sha in enumerate(shas):
        component_sizes = {name: size + rng.randint(-20, 30) for name, size in component_sizes.items()}
        stepped, step = rng.choice(list(component_sizes)), rng.randrange(600, 3000)
        if rng.random() < 1 / 12:
            component_sizes[stepped] += step
        flash = sum(size for name, size in component_sizes.items() if name.endswith("@FLASH"))
        ram = sum(size for name, size in component_sizes.items() if name.endswith("@RAM"))
        date, data = START + timedelta(days=number), rng.randrange(400, 500)
        sizes = Sizes(flash - data, data, ram - data)
        run = {"arena": rng.randrange(9000, 9200), "ticks": rng.randrange(80_000, 80_400)}
        record = replace(
            blank,
            date=date,
            sha=sha,
            sizes=sizes,
            metrics={"region:FLASH": flash, "region:RAM": ram, **run, **component_sizes},
            regions=(region("FLASH", flash), region("RAM", ram)),
            snapshot=names[number % SNAPSHOTS] if names else None,
            components_id=COMPONENTS_ID,
        )
        table.append(size_csv.LogLayout().encode(size_csv.SizeRow(date, sha, sizes)))
        lines.append(record_json.encode(record))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "app.csv").write_bytes(b"".join(table))
    if symbols:
        (folder / "app.jsonl").write_bytes(b"".join(lines))


def make_project(folder: Path, series: int, commits: int, symbols: int) -> None:
    """Create a repository in `folder`, with a log of all its commits for each series."""
    shas = make_repository(folder, commits)
    for number in range(series):
        write_series(folder / "logs" / f"board{number:02}", shas, symbols=symbols, rng=random.Random(number))


def time_footprint(folder: Path, *arguments: str) -> float:
    """Run footprint and return the seconds that it took. Status 1 only means that `trend` flagged growth."""
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "footprint", *arguments], cwd=folder, capture_output=True)
    if done.returncode > 1:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - started


def main() -> None:
    """Make the project, run the commands and print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=50)
    parser.add_argument("--commits", type=int, default=1000)
    parser.add_argument("--symbols", type=int, default=2000, help="in each snapshot; 0 for six-column logs")
    parser.add_argument("--output", type=Path, help="keep the page here")
    parser.add_argument("--size-only", action="store_true", help="do not run trend")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_project(folder, series=options.series, commits=options.commits, symbols=options.symbols)
        page = (options.output or folder / "report.html").resolve()
        seconds = time_footprint(folder, "report", "--output", str(page))
        shape = f"{options.series} series of {options.commits:,} commits, {options.symbols:,} symbols"
        print(f"{shape}: {page.stat().st_size / 1e6:.2f} MB in {seconds:.0f} s", flush=True)
        if not options.size_only:
            print(f"{seconds / time_footprint(folder, 'trend', '--all'):.2f} times the time of `trend --all`")


if __name__ == "__main__":
    main()
