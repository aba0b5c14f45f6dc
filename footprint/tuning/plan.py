"""The [tune] section and the command line, resolved into one binary and what to try on it.

`tune` calls `make_plan` first, so that the mistakes which need no build to be seen are reported at once.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from footprint.config.locate import CONFIG_NAME
from footprint.config.schema import TuneSection
from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.config.target import Command, Target, validate_variables
from footprint.errors import InputError
from footprint.measure.advice import build_system_of
from footprint.progress import logger
from footprint.tuning.objective import Objective
from footprint.tuning.space import SearchSpace, build_variables

# Words in a metric's name which suggest that lower is better, so that `max_loss` is the wrong limit for it.
_LESS_IS_BETTER = re.compile(
    r"(?<![a-z])(?:err|error|loss|r?mse|mae|latency|time|cycles|ms|us)(?![a-z])", re.IGNORECASE
)


@dataclass(frozen=True)
class TunePlan:
    """What to build, what to vary, and how to judge the trials."""

    target: Target  # with exactly one binary
    space: SearchSpace
    objective: Objective
    evaluate: Command | None
    validate: Command | None
    build_system: str | None = None  # a preset's name, for the wording of the answer

    @property
    def binary(self) -> str:
        """The name of the binary that is tuned."""
        return next(iter(self.target.binaries))

    @property
    def validates_reference(self) -> bool:
        """Whether `validate` may have to run on the reference too, which costs one more build."""
        return bool(self.validate and self.objective.max_loss_metrics)


def make_plan(settings: Settings, selection: Selection) -> TunePlan:
    """Return the plan for a project. --target and --binary override the keys of the same name in [tune]."""
    path = settings.path or settings.root / CONFIG_NAME
    section = settings.file.tune
    if section is None:
        raise InputError(f"{path}: no [tune] section; `footprint tune --suggest` writes one to start from")
    if not section.knobs and not section.scale:
        raise InputError(f"{path}: tune needs `knobs` or a `scale`, or there is nothing to try")
    space = SearchSpace.from_section(section)
    _check_variables(space, selection, path)
    target = _choose_target(settings, selection, section, path)

    maximize = section.scale.maximize if section.scale else ()
    objective = Objective(section.minimize, section.limits, maximize=maximize, config_path=str(path))
    for name in objective.max_loss_metrics:
        if _LESS_IS_BETTER.search(name):
            logger.warning(
                "%s: tune.limits.%s: max_loss limits a fall and allows any rise; if less is better, use max",
                path,
                name,
            )
    return TunePlan(
        target,
        space,
        objective,
        evaluate=section.evaluate,
        validate=section.validate_command,
        build_system=build_system_of(settings, target),
    )


def _check_variables(space: SearchSpace, selection: Selection, path: Path) -> None:
    """Refuse a variable that cannot be passed to a build, or that --var sets as well."""
    try:
        for knob in space.knobs_and_scale:
            for setting in knob.settings:
                validate_variables(build_variables(setting))
        validate_variables(dict(space.reference or ()))
    except InputError as error:
        raise InputError(f"{path}: tune: {error}") from None
    if set_twice := space.variable_names & set(selection.vars):
        raise InputError(
            f"--var {min(set_twice)}: the search sets this variable; to hold it fixed, give its knob one value"
        )


def _choose_target(settings: Settings, selection: Selection, section: TuneSection, path: Path) -> Target:
    if section.target and not selection.targets:
        selection = replace(selection, targets=[section.target])
    if section.binary and not selection.binaries:
        selection = replace(selection, binaries=[section.binary])
    targets = settings.targets(selection)
    _require_only_one("target", [target.name for target in targets], path)
    _require_only_one("binary", targets[0].binaries, path)
    return targets[0]


def _require_only_one(kind: str, names: Collection[str], path: Path) -> None:
    if len(names) > 1:
        raise InputError(f"{path}: set tune.{kind} or pass --{kind} once: one of {', '.join(names)}")
