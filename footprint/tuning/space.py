"""The configurations that a search may try."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from footprint.config.schema import TuneKnob, TuneSection

# Variables with their values, sorted by name. One that is absent keeps the target's own value.
Config = tuple[tuple[str, str], ...]


def config_of(variables: Mapping[str, str]) -> Config:
    return tuple(sorted(variables.items()))


@dataclass(frozen=True)
class Knob:
    name: str
    values: tuple[Config, ...]  # the first is the baseline's
    retunes: tuple[Config, ...] = ((),)

    @classmethod
    def of(cls, knob: TuneKnob) -> "Knob":
        values = (config_of({knob.name: each} if isinstance(each, str) else each) for each in knob.values)
        retunes = [((knob.retune.name, each),) for each in knob.retune.values] if knob.retune else [()]
        return cls(knob.name, tuple(dict.fromkeys(values)), tuple(dict.fromkeys(retunes)))

    @cached_property
    def settings(self) -> list[Config]:
        """Every value with every value of the companion."""
        return [config_of(dict(value + retune)) for value in self.values for retune in self.retunes]

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset(name for setting in self.settings for name, _ in setting)

    def setting_in(self, config: Config) -> Config:
        return tuple(pair for pair in config if pair[0] in self.variables)

    def turned(self, config: Config, setting: Config) -> Config:
        others = {name: value for name, value in config if name not in self.variables}
        return config_of(others | dict(setting))


@dataclass(frozen=True)
class Space:
    knobs: tuple[Knob, ...]
    scale: Knob | None = None
    reference: Config | None = (
        None  # what to change in the baseline to get the build that loss is measured from
    )

    @classmethod
    def of(cls, section: TuneSection) -> "Space":
        scale = None
        if swept := section.scale:
            step = 1 if swept.last >= swept.first else -1
            numbers = range(swept.first, swept.last + step, step)
            scale = Knob(swept.name, tuple(((swept.name, str(number)),) for number in numbers))
        reference = None if section.reference is None else config_of(section.reference)
        return cls(tuple(map(Knob.of, section.knobs)), scale, reference)

    @property
    def starts(self) -> list[Config]:
        """Every knob at its first value, with each value of the scale."""
        start = config_of(dict(pair for knob in self.knobs for pair in knob.settings[0]))
        return [self.scale.turned(start, value) for value in self.scale.values] if self.scale else [start]

    @property
    def dials(self) -> tuple[Knob, ...]:
        return (*self.knobs, self.scale) if self.scale else self.knobs

    @property
    def variables(self) -> frozenset[str]:
        return frozenset(name for dial in self.dials for name in dial.variables)
