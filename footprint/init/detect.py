"""From a project's files to its first configuration.

`run.init` calls `draft_configuration`. The presets say which files mark their build systems. What the files
cannot show, such as the programs that the build makes, comes from `trial_build`.
"""

from dataclasses import replace
from pathlib import Path

from footprint.config import presets
from footprint.config.target import validate_name, validate_variables
from footprint.errors import InputError
from footprint.init.components import draft_components
from footprint.init.draft import DEFAULT_TARGET_NAME, Draft, ExampleBudget, TargetDraft
from footprint.init.locate import find_project
from footprint.init.request import InitRequest
from footprint.init.targets import find_targets
from footprint.init.trial_build import TrialBuild, run_trial_build
from footprint.progress import logger


def draft_configuration(root: Path, start: Path, request: InitRequest, jobs: int | None) -> Draft:
    """Return all that can be found out about the project at `root`.

    `start` is the folder in which to look for a build system first. A preset that needs no configuration, as
    TFLM's does not, is used without a trial build.
    """
    target = TargetDraft(
        preset=None,
        name=validate_name(request.name or DEFAULT_TARGET_NAME, "target"),
        vars=validate_variables(request.variables),
        options=request.options,
    )
    project = find_project(root, start, request.preset)
    if project is None and request.preset:
        raise InputError(
            f"--preset {request.preset}: {root} has no {presets.load(request.preset).detect[-1]}"
        )
    if project is None:
        logger.warning(
            "found no Makefile, CMakeLists.txt, meson.build, Cargo.toml or platformio.ini; "
            "fill in `build` and `binaries`"
        )
        return Draft([replace(target, options=())])
    folder, name = project
    preset = presets.load(name)
    if request.options and not any("{options}" in line for line in preset.defaults.build or ()):
        raise InputError(f"the preset {name} takes no --option; use --var")
    target = replace(
        target,
        preset=name,
        folder=folder.relative_to(root).as_posix(),
        expected_binaries=preset.usual_binaries,
    )
    targets = find_targets(root, target, request)
    if preset.default_target:
        return Draft([replace(target, name=request.name or preset.default_target)])

    trials = [
        run_trial_build(root, each, jobs) if each.needs_trial_build else TrialBuild(each) for each in targets
    ]
    trials = _without_hopeless_targets(trials)
    files_read = None
    if all(trial.files_read is not None for trial in trials):
        files_read = {path for trial in trials for path in trial.files_read or ()}
    return Draft(
        targets=[trial.target for trial in trials],
        components=draft_components(root, target, files_read),
        example_budget=next((trial.budget for trial in trials if trial.budget), ExampleBudget()),
    )


def _without_hopeless_targets(trials: list[TrialBuild]) -> list[TrialBuild]:
    """Leave out a target with no binaries if another has some, since it would stop every command."""
    hopeless = [trial for trial in trials if not (trial.target.binaries or trial.target.expected_binaries)]
    if len(hopeless) == len(trials):
        return trials
    for trial in hopeless:
        logger.warning("%s made no program, so it is left out", trial.target.name)
    return [trial for trial in trials if trial not in hopeless]
