#!/usr/bin/env python3
"""Puts `tune` beside an exhaustive search and SeeDot's stop-at-first-failure rule, on real builds.

The space is the three weight matrices of examples/digits: 216 configurations. Each is built once, and every
search then draws on those builds. Give a folder to keep them for another run.
"""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from footprint.builder.executors import open_executor
from footprint.config.schema import TuneLimit
from footprint.config.selection import Selection
from footprint.measure.project import Project
from footprint.tuning.builds import Builds, TuneOptions
from footprint.tuning.judge import Judge
from footprint.tuning.plan import plan_of
from footprint.tuning.search import SearchResult, search
from footprint.tuning.space import Space, config_of
from footprint.tuning.trial import Trial

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "digits"
ALLOWED_LOSSES = (0, 0.5, 1, 1.5, 2)
CONFIRMATION = 1


def prepare(root: Path) -> None:
    shutil.copytree(EXAMPLE, root)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for command in (
        [sys.executable, "-B", "split.py"],
        [*git, "init", "-q"],
        [*git, "add", "-A"],
        [*git, "commit", "-qm", "Add the example"],
    ):
        subprocess.run(command, cwd=root, check=True)


def stop_at_first_failure(findings: SearchResult, builds: Builds) -> tuple[Trial, int]:
    """From the same single-knob trials: each knob's best, largest first, until one breaks the limit."""
    judge, current = findings.judge, findings.baseline
    tried = {current.config, *(turn.trial.config for turn in findings.alone)}
    best = {}
    for turn in sorted(findings.alone, key=lambda each: judge.rank(each.trial)):
        best.setdefault(turn.knob, turn)
    for turn in best.values():
        (trial,) = builds.measure([turn.knob.turned(current.config, turn.setting)], "peer")
        tried.add(trial.config)
        if not judge.accepts(trial):
            break
        current = trial
    return current, len(tried)


def outcome(judge: Judge, trial: Trial, optimum: Trial, count: int, total: int) -> str:
    size = judge.size(trial)
    return f"{size:>6,} {size / judge.size(optimum) - 1:>+7.1%} {count:>4} ({count / total:>5.1%})"


def main(folder: Path) -> None:
    os.environ["FOOTPRINT_CACHE_DIR"] = str(folder / "cache")
    if not (root := folder / "digits").exists():
        prepare(root)
    project = Project.open(root)
    plan = plan_of(project.settings, Selection())
    space = Space(plan.space.knobs[:3], None, plan.space.reference)
    combinations = itertools.product(*(knob.settings for knob in space.knobs))
    configs = [config_of(dict(itertools.chain(*settings))) for settings in combinations]
    with open_executor(root) as executor:
        builds = Builds(project, replace(plan, space=space), executor, TuneOptions())
        everything = builds.measure(configs, "everything")
        print(f"Bytes of flash, excess over the optimum, and builds (share of all {len(configs)}).")
        print("Every search also builds the float reference, which is not counted.\n")
        print(f"{'max_loss':>8}  {'optimum':>7}  {'tune':>27}  {'stop at first failure':>27}")
        for loss in ALLOWED_LOSSES:
            findings = search(
                space, replace(plan.judge, limits={"accuracy": TuneLimit(max_loss=loss)}), builds
            )
            judge = findings.judge
            optimum = min(everything, key=judge.rank)
            ours = outcome(
                judge, findings.candidates[0], optimum, len(findings.trials) + CONFIRMATION, len(configs)
            )
            answer, count = stop_at_first_failure(findings, builds)
            peer = outcome(judge, answer, optimum, count, len(configs))
            print(f"{loss:>8}  {judge.size(optimum):>7,}  {ours}  {peer}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).resolve())
