#!/usr/bin/env python3
"""Compare `tune` with an exhaustive search and with SeeDot's stop-at-first-failure rule, on real builds.

The space is the three weight matrices of examples/digits: 216 configurations. Each is built once, and every
search then draws on those builds. Pass a folder to keep them for another run. docs/tune.md has the results.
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
from footprint.tuning.options import TuneOptions
from footprint.tuning.plan import make_plan
from footprint.tuning.search import SearchResult, search
from footprint.tuning.space import SearchSpace, Variables, sorted_variables
from footprint.tuning.trial import Trial
from footprint.tuning.trial_builder import TrialBuilder

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "digits"
WEIGHT_KNOB_COUNT = 3  # the example's first knobs are its weight matrices
ALLOWED_LOSSES = (0, 0.5, 1, 1.5, 2)
CONFIRMING_BUILDS = 1  # `tune` makes one clean build after its search


def create_example_repository(root: Path) -> None:
    """Copy the example to `root`, generate its data splits, and commit it all."""
    shutil.copytree(EXAMPLE, root)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for command in (
        [sys.executable, "-B", "split.py"],
        [*git, "init", "-q"],
        [*git, "add", "-A"],
        [*git, "commit", "-qm", "Add the example"],
    ):
        subprocess.run(command, cwd=root, check=True)


def every_configuration(space: SearchSpace) -> list[Variables]:
    """Return every combination of the knobs' settings."""
    combinations = itertools.product(*(knob.settings for knob in space.knobs))
    return [sorted_variables(dict(itertools.chain(*settings))) for settings in combinations]


def stop_at_first_failure(result: SearchResult, builder: TrialBuilder) -> tuple[Trial, int]:
    """Return the answer of SeeDot's rule, and the number of builds that it needs.

    It starts from the same single-knob trials as `tune`, and applies each knob's best setting, largest saving
    first, until one breaks the limit.
    """
    objective, current = result.objective, result.baseline
    tried = {current.variables, *(change.trial.variables for change in result.first_round)}
    best_changes = {}
    for change in sorted(result.first_round, key=lambda change: objective.rank(change.trial)):
        best_changes.setdefault(change.knob, change)
    for knob, change in best_changes.items():
        (trial,) = builder.measure(
            [knob.apply(change.setting, to=current.variables)], "stop at first failure"
        )
        tried.add(trial.variables)
        if not objective.accepts(trial):
            break
        current = trial
    return current, len(tried)


def comparison_row(result: SearchResult, builder: TrialBuilder, all_trials: list[Trial]) -> str:
    """Return the optimum's size, then the size, excess and builds of `tune` and of SeeDot's rule."""
    objective = result.objective
    optimum = objective.size(min(all_trials, key=objective.rank))

    def columns(answer: Trial, build_count: int) -> str:
        size = objective.size(answer)
        return (
            f"{size:>6,} {size / optimum - 1:>+7.1%} {build_count:>4} ({build_count / len(all_trials):>5.1%})"
        )

    tune_columns = columns(result.candidates[0], len(result.trials) + CONFIRMING_BUILDS)
    seedot_columns = columns(*stop_at_first_failure(result, builder))
    return f"{optimum:>7,}  {tune_columns}  {seedot_columns}"


def main(folder: Path) -> None:
    """Print one row for each allowed loss. The example and the cache of its builds are kept in `folder`."""
    os.environ["FOOTPRINT_CACHE_DIR"] = str(folder / "cache")
    root = folder / "digits"
    if not root.exists():
        create_example_repository(root)
    project = Project.open(root)
    plan = make_plan(project.settings, Selection())
    space = SearchSpace(plan.space.knobs[:WEIGHT_KNOB_COUNT], scale=None, reference=plan.space.reference)
    configurations = every_configuration(space)
    with open_executor(root) as executor:
        builder = TrialBuilder(project, replace(plan, space=space), executor=executor, options=TuneOptions())
        all_trials = builder.measure(configurations, "everything")
        print(f"Bytes of flash, excess over the optimum, and builds (share of all {len(configurations)}).")
        print("Every search also builds the float reference, which is not counted.\n")
        print(f"{'max_loss':>8}  {'optimum':>7}  {'tune':>27}  {'stop at first failure':>27}")
        for loss in ALLOWED_LOSSES:
            objective = replace(plan.objective, limits={"accuracy": TuneLimit(max_loss=loss)})
            result = search(space, objective, builder)
            print(f"{loss:>8}  {comparison_row(result, builder, all_trials)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).resolve())
