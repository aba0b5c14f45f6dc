"""What the configuration says about reading a binary."""

from dataclasses import dataclass

DEFAULT_RESERVED = ("*heap*", "*stack*")


@dataclass(frozen=True)
class Memory:
    """One line of a region table."""

    name: str
    origin: int
    length: int

    @property
    def end(self) -> int:
        return self.origin + self.length


@dataclass(frozen=True)
class Component:
    name: str
    patterns: tuple[str, ...]


@dataclass(frozen=True)
class BinaryRules:
    reserved: tuple[str, ...] = DEFAULT_RESERVED
    memories: tuple[Memory, ...] = ()
    components: tuple[Component, ...] = ()
