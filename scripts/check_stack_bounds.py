#!/usr/bin/env python3
"""Set the bounds of `footprint stack` against the depths that generated programs reach under an emulator.

It fails if a bound is missing, below the measured depth, or over a tenth above it although its path was taken.
docs/stack-bounds.md has the figures.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.binary.stack.family import Outcome, check


def fault_in(outcome: Outcome) -> str | None:
    if outcome.unknowns:
        return f"no bound: {', '.join(outcome.unknowns[:4])}"
    if outcome.bound < outcome.measured:
        return "FALSE BOUND"
    if outcome.took_path and outcome.bound > 1.1 * outcome.measured:
        return "loose"
    return None


def summarise(title: str, outcomes: list[Outcome]) -> None:
    excess = [outcome.bound / outcome.measured - 1 for outcome in outcomes]
    if excess:
        print(
            f"{title}: {len(excess)} programs, {excess.count(0)} exact; above the measured depth by "
            f"{min(excess):.1%} at least, {statistics.median(excess):.1%} in the median, {max(excess):.1%} at most"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=120, help="how many programs")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep each program")
    arguments = parser.parse_args()

    outcomes = []
    with tempfile.TemporaryDirectory() as temporary:
        for seed in range(arguments.first, arguments.first + arguments.count):
            outcome = check(seed, Path(arguments.keep or temporary, str(seed)))
            outcomes.append(outcome)
            taken = "path taken" if outcome.took_path else ""
            print(
                f"{outcome.description:62} {outcome.bound:6} {outcome.measured:6} {taken:10} {fault_in(outcome) or ''}",
                flush=True,
            )
    bounded = [outcome for outcome in outcomes if not outcome.unknowns]
    summarise("path taken", [outcome for outcome in bounded if outcome.took_path])
    summarise("path not taken", [outcome for outcome in bounded if not outcome.took_path])
    print(f"no bound: {len(outcomes) - len(bounded)} programs")
    return int(any(map(fault_in, outcomes)))


if __name__ == "__main__":
    sys.exit(main())
