"""The configurations that a search may try: the knobs, the scale and the reference of the [tune] section.

`plan` makes the `SearchSpace` from the section, and `search` walks through it. Nothing here builds anything.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from footprint.config.schema import TuneKnob, TuneScale, TuneSection

# Build variables as (name, value) pairs, sorted by name so that they can be a dictionary's key. They describe a
# whole configuration, or one knob's part of it. A variable that is absent keeps the target's own value.
Variables = tuple[tuple[str, str], ...]
NO_VARIABLES: Variables = ()


def sorted_variables(variables: Mapping[str, str]) -> Variables:
    """Return the variables of a dictionary in the form that the search uses."""
    return tuple(sorted(variables.items()))


@dataclass(frozen=True)
class Knob:
    """One choice that the search makes.

    A *value* may set one variable, several or none. A knob with `retune` also has a companion variable, such as
    the offset that goes with a bit width. A *setting* is one value together with one value of the companion.
    """

    name: str
    values: tuple[Variables, ...]  # the first is the baseline's
    companion_values: tuple[Variables, ...] = (NO_VARIABLES,)

    @classmethod
    def from_section(cls, knob: TuneKnob) -> "Knob":
        """Return the knob for one entry of `knobs`, without any repeated values."""
        values = []
        for value in knob.values:
            variables = {knob.name: value} if isinstance(value, str) else value
            values.append(sorted_variables(variables))
        companion_values = [NO_VARIABLES]
        if companion := knob.retune:
            companion_values = [sorted_variables({companion.name: value}) for value in companion.values]
        return cls(knob.name, tuple(dict.fromkeys(values)), tuple(dict.fromkeys(companion_values)))

    @classmethod
    def from_scale(cls, scale: TuneScale) -> "Knob":
        """Return the scale as a knob with every integer from `from` to `to`, counting up or down."""
        step = 1 if scale.last >= scale.first else -1
        numbers = range(scale.first, scale.last + step, step)
        return cls(scale.name, tuple(sorted_variables({scale.name: str(number)}) for number in numbers))

    @cached_property
    def settings(self) -> list[Variables]:
        """Every value with every value of the companion. The first is the baseline's."""
        return [
            sorted_variables(dict(value + companion_value))
            for value in self.values
            for companion_value in self.companion_values
        ]

    @cached_property
    def variable_names(self) -> frozenset[str]:
        """The names of all variables that this knob can set, its companion included."""
        return frozenset(name for setting in self.settings for name, _ in setting)

    def setting_in(self, configuration: Variables) -> Variables:
        """Return the part of a configuration that belongs to this knob."""
        return tuple((name, value) for name, value in configuration if name in self.variable_names)

    def apply(self, setting: Variables, to: Variables) -> Variables:
        """Return the configuration `to`, with this knob's part of it replaced by `setting`."""
        others = {name: value for name, value in to if name not in self.variable_names}
        return sorted_variables(others | dict(setting))


@dataclass(frozen=True)
class SearchSpace:
    """Everything that the search may vary."""

    knobs: tuple[Knob, ...]
    scale: Knob | None = None
    # What to change in the baseline to get the build that loss is measured from. None means the baseline itself.
    reference: Variables | None = None

    @classmethod
    def from_section(cls, section: TuneSection) -> "SearchSpace":
        """Return the space that a [tune] section describes."""
        knobs = tuple(Knob.from_section(knob) for knob in section.knobs)
        scale = Knob.from_scale(section.scale) if section.scale else None
        if section.reference is None:
            return cls(knobs, scale)
        return cls(knobs, scale, sorted_variables(section.reference))

    @property
    def starting_points(self) -> list[Variables]:
        """The configurations that may become the baseline: every knob at its first value, with each scale value."""
        first_values: dict[str, str] = {}
        for knob in self.knobs:
            first_values.update(knob.settings[0])
        start = sorted_variables(first_values)
        if self.scale is None:
            return [start]
        return [self.scale.apply(value, to=start) for value in self.scale.values]

    @property
    def knobs_and_scale(self) -> tuple[Knob, ...]:
        """The knobs, followed by the scale if there is one."""
        if self.scale is None:
            return self.knobs
        return (*self.knobs, self.scale)

    @property
    def variable_names(self) -> frozenset[str]:
        """The names of all variables that the knobs and the scale can set."""
        return frozenset(name for knob in self.knobs_and_scale for name in knob.variable_names)
