"""The `Listing` class: the instructions of one piece of code, indexed for the walker."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from footprint.binary.attribution import Piece
from footprint.binary.references.address_space import Span
from footprint.binary.stack.effects import BRANCH, JUMP, NOT_UNDERSTOOD, InstructionStep

if TYPE_CHECKING:
    from footprint.binary.stack.processors.processor import Processor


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
            if self.instructions and self.instructions[-1][0] == span.start:
                self.instructions.pop()  # only a mapping symbol lies between, so the code does not stop
            self.instructions += processor.instructions(span)
        self.landmarks = processor.find_landmarks(self.instructions)
        self.steps: list[InstructionStep | None] = [None] * len(self.instructions)  # those translated so far
        self.conditions = processor.find_conditions(self)  # by index; those that Thumb's IT makes conditional

    @cached_property
    def index_of(self) -> dict[int, int]:
        """The index of the instruction at each address."""
        return dict(zip(map(itemgetter(0), self.instructions), count()))

    def step(self, index: int) -> InstructionStep:
        """Return what an instruction does."""
        step = self.steps[index]
        if step is None:
            step = self._processor.translate(self, index) if self.instructions[index][1] else NOT_UNDERSTOOD
            self.steps[index] = step
        return step

    def has_instruction_at(self, address: int) -> bool:
        """Return whether an instruction, and not an end mark, starts at an address."""
        index = 0 if self.spans and address == self.instructions[0][0] else self.index_of.get(address)
        return index is not None and self.instructions[index][1] > 0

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
    def landmark_steps(self) -> list[InstructionStep]:
        """What each landmark does."""
        return list(map(self.step, self.landmarks))

    @cached_property
    def labels(self) -> set[int]:
        """The addresses to which its branches and jumps lead."""
        return {
            step.target
            for step in self.landmark_steps
            if step.target is not None and (step.flow is BRANCH or step.flow is JUMP)
        }
