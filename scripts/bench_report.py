#!/usr/bin/env python3
"""The size of the release review for many long logs, and its time beside `footprint trend` on the same logs."""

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
from footprint.store import records, size_csv, snapshots
from footprint.store.records import Record, SeriesParts

COMPONENTS = ("radio", "kernels", "drivers", "interpreter", "shell", "crypto")
START = datetime(2023, 1, 1)
# Making a snapshot for each row would take far longer than the review, so rows take turns with this many.
SNAPSHOTS = 7


def make_repository(folder: Path, commits: int) -> list[str]:
    stream = ""
    for number in range(commits):
        message = f"{COMPONENTS[number % 6]}: handle one more case in the path that change {number} is about"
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


def write_snapshots(folder: Path, symbols: int, chance: random.Random) -> list[str]:
    rows = []
    for number in range(symbols):
        part = COMPONENTS[number % 6]
        name = f"{part}::Module{number}<std::vector<unsigned char>>::process(Context const&, unsigned long)"
        owner = Owner(name, file=f"src/{part}/group{number % 7}/module{number % 200}.cc")
        rows.append(Row(owner, ".text", "FLASH", int(chance.lognormvariate(4, 1.2)) + 2))
    folder.mkdir(parents=True)
    names = []
    for _ in range(SNAPSHOTS):
        for index in chance.sample(range(symbols), min(symbols, 30)):
            rows[index] = rows[index]._replace(size=rows[index].size + chance.randrange(4, 200))
        used = sum(row.size for row in rows)
        name, content = snapshots.encode(Snapshot(Sizes(used), (region("FLASH", used),), tuple(rows)))
        (folder / name).write_bytes(content)
        names.append(name)
    return names


def region(name: str, used: int) -> Region:
    return Region(name, 0, 1 << 20, used, used, 0, 0)


def write_series(folder: Path, shas: list[str], symbols: int, chance: random.Random) -> None:
    """Every row changes every figure, and one in twelve is a step. With no symbols, the six columns alone."""
    names = write_snapshots(folder / "snapshots", symbols, chance) if symbols else []
    parts = {f"component:{name}@{place}": 20_000 for name in COMPONENTS for place in ("FLASH", "RAM")}
    blank = Record(START, "", None, START, SeriesParts(folder.name), "full", Environment("bench"))
    table, lines = [size_csv.HEADER.encode()], []
    for number, sha in enumerate(shas):
        parts = {name: size + chance.randint(-20, 30) for name, size in parts.items()}
        parts[chance.choice(list(parts))] += chance.randrange(600, 3000) * (chance.random() < 1 / 12)
        flash, ram = (sum(size for name, size in parts.items() if end in name) for end in ("@FLASH", "@RAM"))
        date, data = START + timedelta(days=number), chance.randrange(400, 500)
        sizes = Sizes(flash - data, data, ram - data)
        run = {"arena": chance.randrange(9000, 9200), "ticks": chance.randrange(80_000, 80_400)}
        record = replace(
            blank,
            date=date,
            sha=sha,
            sizes=sizes,
            metrics={"region:FLASH": flash, "region:RAM": ram, **run, **parts},
            regions=(region("FLASH", flash), region("RAM", ram)),
            snapshot=names[number % SNAPSHOTS] if names else None,
            components_id="bench",
        )
        table.append(size_csv.Dialect().encode(size_csv.SizeRow(date, sha, sizes)))
        lines.append(records.encode(record))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "app.csv").write_bytes(b"".join(table))
    if symbols:
        (folder / "app.jsonl").write_bytes(b"".join(lines))


def make_project(folder: Path, series: int, commits: int, symbols: int) -> None:
    shas = make_repository(folder, commits)
    for number in range(series):
        write_series(folder / "logs" / f"board{number:02}", shas, symbols, random.Random(number))


def seconds_for(folder: Path, *arguments: str) -> float:
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "footprint", *arguments], cwd=folder, capture_output=True)
    if done.returncode > 1:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=50)
    parser.add_argument("--commits", type=int, default=1000)
    parser.add_argument("--symbols", type=int, default=2000, help="in each snapshot; 0 for six-column logs")
    parser.add_argument("--output", type=Path, help="keep the page here")
    parser.add_argument("--size-only", action="store_true", help="do not run trend")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_project(folder, chosen.series, chosen.commits, chosen.symbols)
        page = (chosen.output or folder / "report.html").resolve()
        seconds = seconds_for(folder, "report", "--output", str(page))
        shape = f"{chosen.series} series of {chosen.commits:,} commits, {chosen.symbols:,} symbols"
        print(f"{shape}: {page.stat().st_size / 1e6:.2f} MB in {seconds:.0f} s", flush=True)
        if not chosen.size_only:
            print(f"{seconds / seconds_for(folder, 'trend', '--all'):.2f} times the time of `trend --all`")


if __name__ == "__main__":
    main()
