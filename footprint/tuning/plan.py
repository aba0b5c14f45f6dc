"""The [tune] section and the command line, resolved into one binary and what to try on it."""

import re
from dataclasses import dataclass, replace

from footprint.config.locate import CONFIG_NAME
from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.config.target import Command, Target, validate_variables
from footprint.errors import InputError
from footprint.progress import logger
from footprint.tuning.judge import Judge
from footprint.tuning.space import Space

_LESS_IS_BETTER = re.compile(
    r"(?<![a-z])(?:err|error|loss|r?mse|mae|latency|time|cycles|ms|us)(?![a-z])", re.I
)


@dataclass(frozen=True)
class Plan:
    target: Target  # with one binary
    space: Space
    judge: Judge
    evaluate: Command | None
    validate: Command | None

    @property
    def binary(self) -> str:
        return next(iter(self.target.binaries))

    @property
    def validates_reference(self) -> bool:
        return bool(self.validate and self.judge.losses)


def plan_of(settings: Settings, selection: Selection) -> Plan:
    source, section = settings.path or settings.root / CONFIG_NAME, settings.file.tune
    if section is None:
        raise InputError(f"{source}: no [tune] section; `footprint tune --suggest` writes one to start from")
    if not section.knobs and not section.scale:
        raise InputError(f"{source}: tune needs `knobs` or a `scale`, or there is nothing to try")
    space = Space.of(section)
    try:
        for config in (*(each for dial in space.dials for each in dial.settings), space.reference or ()):
            validate_variables(dict(config))
    except InputError as error:
        raise InputError(f"{source}: tune: {error}") from None
    if fixed := sorted(space.variables & set(selection.vars)):
        raise InputError(
            f"--var {fixed[0]}: the search sets this variable; to fix it, give its knob one value"
        )
    selection = replace(
        selection,
        targets=selection.targets or ([section.target] if section.target else ()),
        binaries=selection.binaries or ([section.binary] if section.binary else ()),
    )
    target, *others = settings.targets(selection)
    for kind, names in (
        ("target", [target.name, *(each.name for each in others)]),
        ("binary", target.binaries),
    ):
        if len(names) > 1:
            raise InputError(f"{source}: set tune.{kind} or give --{kind} once: one of {', '.join(names)}")
    maximize = section.scale.maximize if section.scale else ()
    judge = Judge(section.minimize, section.limits, maximize, source=str(source))
    for name in filter(_LESS_IS_BETTER.search, judge.losses):
        logger.warning(
            "%s: tune.limits.%s: max_loss limits a fall and allows any rise; if less is better, use max",
            source,
            name,
        )
    return Plan(target, space, judge, section.evaluate, section.validate_command)
