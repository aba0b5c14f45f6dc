"""Where the user's code calls into a library."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from footprint.advice.evidence.once import once_per_subject
from footprint.advice.finding import Place
from footprint.advice.subject import Subject
from footprint.binary.references.reference import Reference


@once_per_subject
def _references_by_piece(subject: Subject) -> dict[int, list[Reference]]:
    by_piece = defaultdict(list)
    for reference in subject.graph.references:
        by_piece[reference.source].append(reference)
    return by_piece


def references_from(subject: Subject, node: int) -> list[Reference]:
    """Return each reference that a symbol makes. The graph has only one edge for all to the same target."""
    piece = subject.nodes[node]
    number = subject.space.piece_at(piece.start, prefer=piece.section)
    return [] if number is None else _references_by_piece(subject).get(number, [])


def count_calls(subject: Subject, caller: int) -> Counter[int]:
    """Return the number of places at which a function calls each other."""
    branches = (reference for reference in references_from(subject, caller) if reference.is_branch)
    return Counter(subject.graph.node_at(reference.target, reference.address) for reference in branches)


def is_library(subject: Subject, node: int) -> bool:
    """Return whether a node is the toolchain's, or an SDK's replacement for one of those, or a veneer."""
    owner = subject.nodes[node].owner
    return subject.is_toolchains(node) or owner.is_label or owner.name.startswith("__wrap_")


def own_callers(subject: Subject, targets: Iterable[int]) -> dict[int, list[int]]:
    """Return the user's symbols that refer straight to some of the targets, each with those targets."""
    callers: dict[int, list[int]] = defaultdict(list)
    for target in sorted(targets):
        for source in subject.graph.referrers[target]:
            if not is_library(subject, source):
                callers[source].append(target)
    return dict(sorted(callers.items()))


def as_cut(callers: dict[int, list[int]]) -> set[tuple[int, int]]:
    """Return the references of `own_callers` as `Linker.freed` takes them."""
    return {(caller, target) for caller, targets in callers.items() for target in targets}


def is_one_call(subject: Subject, callers: dict[int, list[int]]) -> bool:
    """Return whether these are one call, in a function that is not a wrapper which others call in several places."""
    if len(callers) != 1:
        return False
    ((node, targets),) = callers.items()
    if not subject.is_code(node) or sum(max(count_calls(subject, node)[target], 1) for target in targets) > 1:
        return False
    return sum(count_calls(subject, source)[node] for source in subject.graph.referrers[node]) <= 1


def caller_places(subject: Subject, callers: dict[int, list[int]]) -> tuple[Place, ...]:
    """Return each caller with what it calls."""

    def names(targets: Collection[int]) -> str:
        return ", ".join(sorted({subject.nodes[target].owner.name for target in targets}))

    return tuple(subject.place(node, detail=f"calls {names(targets)}") for node, targets in callers.items())


def chain_through(subject: Subject, callers: dict[int, list[int]]) -> tuple[Place, ...]:
    """Return the shortest chain from a root through one of the callers into the library."""
    reached = [node for node in callers if node in subject.graph.parents]
    if not reached:
        return ()
    caller = min(reached, key=lambda node: len(subject.graph.chain(node)))
    return (*subject.chain(caller), subject.place(callers[caller][0]))
