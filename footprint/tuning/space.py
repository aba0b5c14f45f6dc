"""The configurations that a search may try: the knobs, the scale and the reference of the [tune] section.

`plan` makes the `SearchSpace` from the section, and `search` walks through it. Nothing here builds anything.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from footprint.advice.finding import FlagChange
from footprint.builder.flags.request import ToolchainFlags
from footprint.config.schema import TuneKnob, TuneScale, TuneSection

# Build variables as (name, value) pairs, sorted by name so that they can be a dictionary's key. They describe a
# whole configuration, or one knob's part of it. A variable that is absent keeps the target's own value.
Variables = tuple[tuple[str, str], ...]
NO_VARIABLES: Variables = ()


# A knob with `flags` sets a variable with this prefix, which no build gets. Its value spells the flags out, so
# that a saved trial serves only the same flags.
FLAGS_PREFIX = "flags:"


def flags_variable(name: str, flags: ToolchainFlags) -> tuple[str, str]:
    """Return the variable that stands for a knob's flags in a configuration."""
    change = flags.change
    parts = {
        "compile": change.compile,
        "C++": change.compile_cpp,
        "link": change.link,
        "remove": change.remove,
        "with": (flags.toolchain,) if flags.toolchain else (),
    }
    return FLAGS_PREFIX + name, ", ".join(
        f"{part} {' '.join(words)}" for part, words in parts.items() if words
    )


def build_variables(configuration: Variables) -> dict[str, str]:
    """Return those of a configuration's variables that the build gets."""
    return {name: value for name, value in configuration if not name.startswith(FLAGS_PREFIX)}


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
    flags: ToolchainFlags | None = None

    @classmethod
    def from_flags(cls, name: str, flags: ToolchainFlags) -> "Knob":
        """Return the knob that builds without these flags, or with them."""
        return cls(name, (NO_VARIABLES, (flags_variable(name, flags),)), flags=flags)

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
        if given := knob.flags:
            change = FlagChange(
                compile=given.compile, compile_cpp=given.compile_cpp, link=given.link, remove=given.remove
            )
            plain = cls.from_flags(knob.name, ToolchainFlags(change, given.toolchain))
            return replace(plain, companion_values=tuple(dict.fromkeys(companion_values)))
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
    def has_flags(self) -> bool:
        """Whether any knob changes the compiler's flags directly."""
        return any(knob.flags for knob in self.knobs)

    def flags_in(self, configuration: Variables) -> dict[str, ToolchainFlags]:
        """Return the flags that a configuration turns on, by their knobs' names and in their order."""
        names = dict(configuration)
        return {
            knob.name: knob.flags for knob in self.knobs if knob.flags and FLAGS_PREFIX + knob.name in names
        }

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
