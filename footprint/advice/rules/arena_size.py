"""A tensor arena that is far larger than what a run used of it."""

from collections.abc import Iterator

from footprint.advice.finding import Finding
from footprint.advice.subject import Subject
from footprint.binary.ml.report import find_arenas

NAME = "arena-size"

# TFLM needs more while it plans the tensors than it reports afterwards.
_MARGIN, _SMALLEST_MARGIN = 0.1, 1024
_ROUNDING = 256
_SMALLEST_SHARE = 0.2  # of the arena, that would go


def find(subject: Subject) -> Iterator[Finding]:
    """The run does not say which arena it used, so only one may be large enough."""
    used = subject.arena_used
    arenas = [arena for arena in find_arenas(subject.image) if arena.size >= used] if used else []
    if not used or len(arenas) != 1:
        return
    (arena,) = arenas
    enough = used + max(int(used * _MARGIN), _SMALLEST_MARGIN)
    enough += -enough % _ROUNDING
    spare = arena.size - enough
    for node, piece in enumerate(subject.nodes if spare >= arena.size * _SMALLEST_SHARE else ()):
        is_arena = piece.owner.name == arena.symbol and subject.size(node) == arena.size
        if is_arena and not subject.is_ignored(NAME, node):
            yield Finding(
                rule=NAME,
                summary=f"The tensor arena has {arena.size:,} B, and a run used {used:,} B.",
                fix=f"Make {arena.symbol} {enough} bytes long.",
                to_check="that the run had every model and the device's kernels, and that AllocateTensors() succeeds",
                saving=subject.shrinking({node: spare}),
                places=(subject.place(node, spare),),
            )
