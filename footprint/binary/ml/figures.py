"""The result of `footprint model`.

`report` works it out, `render.views.model` shows it, and `binary.snapshot` keeps an outline of it. Sizes are in
bytes, and docs/models.md defines them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from footprint.binary.ml.notes import ModelNote


@dataclass(frozen=True)
class Tensor:
    """An input, an output, an intermediate result or a constant of a model."""

    name: str
    type: str
    shape: tuple[int, ...]
    size: int | None  # unknown for strings and resources, and if a dimension is dynamic
    constant: bool  # stored in the model or in an external buffer; the others live in the arena
    external: str | None = None  # the group, usually a file, of the external buffer that holds it


def total_tensor_size(tensors: Iterable[Tensor]) -> int:
    """Return the sum of the sizes that are known."""
    return sum(tensor.size or 0 for tensor in tensors)


@dataclass(frozen=True)
class Model:
    """One TFLite model. `weights`, `graph`, `names` and `metadata` add up to `size`."""

    size: int
    weights: int
    names: int
    metadata: int
    operators: Mapping[str, int]  # how often each is used, in order of first use
    custom_operators: frozenset[str]
    tensors: tuple[Tensor, ...]  # largest first
    external: int = 0  # the bytes of its external buffers, which are no part of `size`
    symbol: str | None = None  # of an embedded model, if it lies in one
    address: int | None = None  # of an embedded model
    file: str | None = None  # of a model that is not embedded

    @property
    def graph(self) -> int:
        """The bytes that are in no other part: operators, shapes, quantization parameters and padding."""
        return self.size - self.weights - self.removable

    @property
    def removable(self) -> int:
        """The bytes that TFLM does not need to run the model."""
        return self.names + self.metadata

    def share(self, part_size: int) -> float:
        """Return a part's size as a fraction of the model's."""
        return part_size / self.size


@dataclass(frozen=True)
class Kernel:
    """The linked code that runs one operator."""

    operator: str
    size: int | None  # the flash that only this kernel needs; unknown without a graph of references
    used: bool | None  # whether a model uses it; None if that cannot be told


@dataclass(frozen=True)
class Arena:
    """A variable that is named as a tensor arena: the memory in which TFLM runs a model."""

    symbol: str
    size: int
    used: int | None = None  # by a run, if this is the only arena that is large enough for it

    @property
    def gain(self) -> int | None:
        """The bytes that the run left unused, or None without a run."""
        return None if self.used is None else self.size - self.used


@dataclass(frozen=True)
class ModelReport:
    """The models, kernels and arenas of one file."""

    models: tuple[Model, ...] = ()
    kernels: tuple[Kernel, ...] = ()  # largest first
    arenas: tuple[Arena, ...] = ()
    unused_size: int | None = None  # of all unused kernels together, with what they share
    shared_size: int | None = None  # the flash that several kernels need, and nothing else does
    resolver: tuple[str, ...] = ()  # lines of C++ that register exactly the models' operators
    arena_used: int | None = None  # by a run, whether or not it could be assigned to an arena
    notes: tuple[ModelNote, ...] = ()

    @property
    def unused_kernels(self) -> tuple[Kernel, ...]:
        """The kernels that are known not to be used by any model."""
        return tuple(kernel for kernel in self.kernels if kernel.used is False)
