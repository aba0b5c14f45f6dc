"""The timed events that TFLM's MicroProfiler prints, and which of them are operators.

`console_log` and `event_tables` produce these types, and `inferences` divides them into inferences.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

COUNTER_RANGE = 1 << 32  # the tick counter is a uint32

# MicroProfiler sets an event's end one tick before its start until EndEvent is called.
_NEVER_ENDED = COUNTER_RANGE - 1
# Setup, and totals such as KeywordRunNIerations(10).
_SETUP_OR_TOTAL = re.compile(
    r"tflite::|Tflite|Initialize|(?i:setup|init|allocate_?tensors|invoke|inference|total)\b|.*\(\d+\)$"
)


@dataclass(frozen=True)
class Event:
    """Something that was timed. The tag is an operator's name, or whatever the application chose."""

    tag: str
    ticks: int

    @classmethod
    def from_printed(cls, tag: str, ticks: int) -> "Event":
        """Return the event for a printed tag and count. Some versions print the unsigned counter with %d."""
        if ticks < 0:
            ticks %= COUNTER_RANGE
        return cls(tag.strip(), ticks)

    @property
    def is_between_inferences(self) -> bool:
        """Whether the tag names setup or a total, which cannot be part of an inference."""
        return bool(_SETUP_OR_TOTAL.match(self.tag))

    @property
    def is_operator(self) -> bool:
        """Whether the event's ticks count towards an inference's time."""
        is_nested = self.tag.startswith("Decompress")  # its operator's ticks include it
        return not (self.is_between_inferences or is_nested or self.ticks == _NEVER_ENDED)


@dataclass(frozen=True)
class EventBlock:
    """Events that were printed together: consecutive "took" lines, or one `LogCsv` table."""

    line: int
    events: tuple[Event, ...]
    starts_inference: bool  # True if it is known not to continue the block before it

    @cached_property
    def operators(self) -> tuple[Event, ...]:
        """The events that are operators, in order."""
        return tuple(event for event in self.events if event.is_operator)


@dataclass(frozen=True)
class TagTable:
    """A table printed by `LogTicksPerTagCsv`: the sum of each tag's events, and then the total."""

    line: int
    rows: tuple[Event, ...]
    total: int

    @property
    def has_operators(self) -> bool:
        """Whether the table times an inference, and not only the setup."""
        return any(row.is_operator for row in self.rows)


def total_ticks(events: Iterable[Event]) -> int:
    """Return the sum of the events' ticks, whether they are operators or not."""
    return sum(event.ticks for event in events)
