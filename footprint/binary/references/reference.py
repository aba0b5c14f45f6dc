"""One reference from a piece of a program to another.

`code`, `pointers`, `relocations` and `unwind` find references, and `graph` turns them into edges.
"""

from typing import NamedTuple


class Reference(NamedTuple):
    """The bytes at `place`, in the piece numbered `source`, refer to `address`, in the piece numbered `target`."""

    source: int
    place: int
    target: int
    address: int
    is_branch: bool = False  # a call or a jump
    is_uncertain: bool = False  # it may be a constant, or only a base for reaching other variables
    base: int | None = None  # the address to which an instruction added an offset to reach this one
    is_guessed: bool = False  # from an absolute number in an instruction; relocations replace these
    is_last_resort: bool = False  # so weak a guess that it counts only if nothing else refers to the target
