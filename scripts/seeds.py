"""Playing many seeds of one of the tests' random scenarios. Importing this puts the tests on the path."""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Protocol

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.conftest import GIT_IDENTITY


class Played(Protocol):
    """What came of one seed."""

    @property
    def seed(self) -> int: ...

    @property
    def faults(self) -> Sequence[object]: ...

    def story(self) -> str: ...


def play_in_a_folder(seed: int, play: Callable[[int, Path], Played], keep: Path | None) -> Played:
    if keep:
        return play(seed, Path(tempfile.mkdtemp(prefix=f"seed-{seed}-", dir=keep)).resolve())
    with tempfile.TemporaryDirectory() as folder:
        return play(seed, Path(folder).resolve())


def print_counts(title: str, counters: list[Counter[str]]) -> None:
    print(title)
    for name, count in sorted(sum(counters, Counter()).items()):
        print(f"{count:8,}  {name}")


def play_seeds(
    play: Callable[[int, Path], Played], *, description: str, count: int, counters: Mapping[str, str]
) -> int:
    """Play the seeds that the command line asks for, `count` by default, and return the exit status.

    `counters` has the title of each table to print, and the attribute of a result that holds its counts.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "count", nargs="?", type=int, default=count, metavar="N", help=f"how many seeds ({count})"
    )
    parser.add_argument("--first", type=int, default=1, metavar="SEED", help="the first seed (1)")
    parser.add_argument("--jobs", type=int, metavar="N", help="seeds at once (one for each processor)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the repositories in this folder")
    options = parser.parse_args()
    if options.count < 1:
        parser.error("N must be at least 1")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GITLAB_", "CI_", "GIT_")):
            del os.environ[name]
    os.environ.update(GIT_IDENTITY)

    started = time.monotonic()
    results = []
    seeds = range(options.first, options.first + options.count)
    with ProcessPoolExecutor(options.jobs) as pool:
        for played in pool.map(partial(play_in_a_folder, play=play, keep=options.keep), seeds):
            results.append(played)
            if played.faults:
                print(played.story(), flush=True)
            if sys.stderr.isatty():
                print(f"{len(results)}/{options.count}", end="\r", file=sys.stderr)

    for title, attribute in counters.items():
        print_counts(title, [getattr(played, attribute) for played in results])
    failed = [played.seed for played in results if played.faults]
    print(
        f"{len(results) - len(failed)} of {len(results)} seeds hold, in {time.monotonic() - started:.0f} s."
    )
    if failed:
        print("Failed seeds:", *failed)
    return 1 if failed else 0
