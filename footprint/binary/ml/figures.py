"""What `model` reports. docs/models.md defines the figures."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Tensor:
    name: str
    type: str
    shape: tuple[int, ...]
    size: int | None  # unknown for strings and resources
    constant: bool  # stored in the model; the others live in the arena


@dataclass(frozen=True)
class Model:
    size: int
    weights: int
    names: int
    metadata: int
    operators: Mapping[str, int]  # in order of first use
    custom_operators: frozenset[str]
    tensors: tuple[Tensor, ...]  # largest first
    symbol: str | None = None
    address: int | None = None
    file: str | None = None  # of a model that is not embedded

    @property
    def graph(self) -> int:
        return self.size - self.weights - self.removable

    @property
    def removable(self) -> int:
        return self.names + self.metadata


@dataclass(frozen=True)
class Kernel:
    operator: str
    size: int | None  # flash that only it needs; unknown where the code cannot be read
    used: bool | None


@dataclass(frozen=True)
class Arena:
    symbol: str
    size: int
    used: int | None = None

    @property
    def gain(self) -> int | None:
        return None if self.used is None else self.size - self.used


@dataclass(frozen=True)
class ModelReport:
    models: tuple[Model, ...] = ()
    kernels: tuple[Kernel, ...] = ()  # largest first
    arenas: tuple[Arena, ...] = ()
    unused_size: int | None = None  # of all unused kernels together, with what they share
    shared_size: int | None = None  # code that several kernels need, and nothing else
    resolver: tuple[str, ...] = ()  # lines of C++
    arena_used: int | None = None
    notes: tuple[str, ...] = ()
