"""The `Listing` class: the instructions of one piece of code, indexed for the walker."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from footprint.binary.attribution import Piece
from footprint.binary.references.address_space import Span
from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack.effects import NOTHING, Step

if TYPE_CHECKING:
    from footprint.binary.stack.processors.processor import Processor

_JUMPS = (Flow.BRANCH, Flow.JUMP)


class Listing:
    """The instructions of a piece, as its processor's decoder gives them, each known by its index.

    Wherever the code stops, at data or at the piece's end, there is an end mark: an instruction of size 0.
    A landmark is an end mark, or an instruction that may change the flow of control or the stack pointer. Most
    functions can be understood from those alone, so the others are not even translated.
    """

    def __init__(self, processor: "Processor", piece: Piece, spans: Sequence[Span]) -> None:
        self.piece = piece
        self.spans = spans
        self._processor = processor
        self.instructions: list[Any] = []
        for span in spans:
            self.instructions += processor.instructions(span)
        self.index_of = {instruction[0]: index for index, instruction in enumerate(self.instructions)}
        self.landmarks = processor.find_landmarks(self.instructions)
        self._steps: list[Step | None] = [None] * len(self.instructions)

    def step(self, index: int) -> Step:
        """Return what an instruction does."""
        step = self._steps[index]
        if step is None:
            step = self._processor.translate(self, index) if self.instructions[index][1] else NOTHING
            self._steps[index] = step
        return step

    def next_landmark(self, index: int) -> int:
        """Return the first landmark at or after an instruction."""
        return self.landmarks[bisect_left(self.landmarks, index)]

    def has_instruction_at(self, address: int) -> bool:
        """Return whether an instruction, and not an end mark, starts at an address."""
        return address in self.index_of and self.instructions[self.index_of[address]][1] > 0

    def skip_padding(self, index: int) -> int:
        """Return the first instruction at or after this one that does something, or else the end mark."""
        while self.instructions[index][1] and self._processor.is_padding(self, index):
            index += 1
        return index

    def content(self, index: int) -> bytes:
        """Return an instruction's bytes."""
        address, size = self.instructions[index][:2]
        span = self.span_at(address)
        return span.content[address - span.start : address - span.start + size]

    def span_at(self, address: int) -> Span:
        """Return the span of code that holds an address."""
        if len(self.spans) == 1:
            return self.spans[0]
        return self.spans[bisect_left(self.spans, address + 1, key=lambda span: span.start) - 1]

    @cached_property
    def labels(self) -> set[int]:
        """The addresses to which its branches and jumps lead."""
        steps = map(self.step, self.landmarks)
        return {step.target for step in steps if step.flow in _JUMPS and step.target is not None}

    @cached_property
    def conditions(self) -> dict[int, str]:
        """The condition of each instruction that an earlier one makes conditional, as Thumb's IT does."""
        return self._processor.find_conditions(self)
