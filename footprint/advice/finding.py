"""The `Finding` class: one way to get bytes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from footprint.advice.savings import Saving


class Risk(StrEnum):
    """Whether a fix can change what the firmware does."""

    NONE = "none"
    CHECK = "check"


@dataclass(frozen=True)
class Place:
    """A function or a variable that a finding is about."""

    symbol: str
    file: str | None = None
    line: int | None = None
    size: int | None = None  # what the finding saves here
    detail: str = ""  # such as "calls __aeabi_dmul"


@dataclass(frozen=True)
class FlagChange:
    """A fix that needs no edit of the code, and so can be tried by a wrapper around the compiler."""

    compile: tuple[str, ...] = ()  # added last to each compilation of C or C++
    compile_cpp: tuple[str, ...] = ()  # the same, for C++ alone
    link: tuple[str, ...] = ()
    remove: tuple[
        str, ...
    ] = ()  # each is one argument, or two with a space between, as in "-u _printf_float"
    # The same fix in the settings of an SDK, by the name that `Subject.sdk` has for it
    sdk_settings: Mapping[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Finding:
    """What was found, where, how to fix it, and what that would save."""

    rule: str
    summary: str  # one sentence
    fix: str  # exactly what to change, for this toolchain and build system
    saving: Saving
    to_check: str = ""  # empty if the fix cannot change what the firmware does
    places: tuple[Place, ...] = ()  # largest first
    chain: tuple[Place, ...] = ()  # from a root through the user's own code, to the first library symbol
    flags: FlagChange | None = None
    related: tuple[str, ...] = ()  # other symbols that it is about, such as the original of a copy

    @property
    def symbols(self) -> list[str]:
        """The names of its places, and then of what is related."""
        names = [place.symbol for place in self.places]
        return names + [name for name in dict.fromkeys(self.related) if name not in names]

    @property
    def risk(self) -> Risk:
        """A fix has a risk if there is anything to check."""
        return Risk.CHECK if self.to_check else Risk.NONE
