"""What the configuration says about reading a binary: its regions, reserved sections and components.

`settings` makes a `BinaryRules` for each target, and the `binary` package applies it. These are plain classes,
kept apart from `schema` so that measuring a single file need not import pydantic.
"""

from dataclasses import dataclass, field
from typing import Literal

DEFAULT_RESERVED = ("*heap*", "*stack*")


@dataclass(frozen=True)
class Memory:
    """One line of a region table, as in a linker script's MEMORY command."""

    name: str
    origin: int
    length: int
    attributes: str = field(default="", compare=False)  # such as rx or w!x, if the table gives them
    kind: Literal["flash", "ram", "other"] | None = field(default=None, compare=False)  # if the map states it

    @property
    def end(self) -> int:
        """Return the first address after the region."""
        return self.origin + self.length


@dataclass(frozen=True)
class Component:
    """A named part of the firmware, such as "radio", from the `[components]` table."""

    name: str
    patterns: tuple[str, ...]  # for source files and objects, or with "symbol:" in front, for symbols


@dataclass(frozen=True)
class StackRules:
    """A target's `[stack]` table: what the binary itself cannot tell. Each pair starts with a function's name."""

    size: int | str | None = None  # of the main stack: bytes, or the name of its symbol or section
    tasks: tuple[tuple[str, int | str], ...] = ()  # each task's stack, given like `size`
    calls: tuple[tuple[str, tuple[str, ...]], ...] = ()  # where the function's indirect calls can go
    recursion: tuple[tuple[str, int], ...] = ()  # the most activations at once
    frames: tuple[tuple[str, int], ...] = ()  # for code outside the image, or a dynamic frame
    interrupts: tuple[str, ...] = ()  # handlers besides those that are found
    interrupt_levels: int = 1  # how many can nest
    # The names whose setting is a preset's. It serves many programs, so it need not match anything in this one.
    optional: frozenset[str] = frozenset()


@dataclass(frozen=True)
class BinaryRules:
    """All of the configuration that affects how a binary's bytes are counted and grouped."""

    reserved: tuple[str, ...] = DEFAULT_RESERVED  # globs for heaps and stacks; see binary/regions/reserved.py
    memories: tuple[Memory, ...] = ()  # the target's `regions`
    components: tuple[Component, ...] = ()  # the first that matches wins
    stack: StackRules = StackRules()
