"""Reasons to read a `ModelReport` with care.

`find_models` and `report` put these into `ModelReport.notes`, and `render.views.model` words them.
"""

from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True)
class UnreadableModel:
    """An embedded model is damaged, so its operators are unknown."""

    address: int
    cause: str  # the message of the `DamagedModel` error


@dataclass(frozen=True)
class MissingKernels:
    """The models use operators for which no linked kernel was found."""

    operators: tuple[str, ...]


@dataclass(frozen=True)
class UnmatchedArenaUse:
    """A run's arena use cannot be assigned to one arena, because none or several are large enough."""

    used: int
    arenas_large_enough: int


@dataclass(frozen=True)
class UnsupportedOperators:
    """The models use built-in operators that TFLM's resolver cannot add."""

    operators: tuple[str, ...]


@dataclass(frozen=True)
class ExecuTorchProgram:
    """The binary holds an ExecuTorch program, whose operators and tensors are not read."""

    address: int
    symbol: str | None  # the one that it lies in
    size: int | None  # that symbol's


class KernelCaveat(Enum):
    """Why something about the kernels is unknown."""

    MODELS_INCOMPLETE = auto()  # there is no model, or one is damaged, so any kernel may be in use
    NO_REGISTER_FUNCTIONS = auto()  # TFLM is linked, but no kernel was found
    NO_REFERENCE_GRAPH = auto()  # the kernels' sizes cannot be worked out


ModelNote = (
    UnreadableModel
    | MissingKernels
    | UnsupportedOperators
    | ExecuTorchProgram
    | UnmatchedArenaUse
    | KernelCaveat
)
