"""What leaves a call graph without a bound, with all that a setting for it would need."""

from collections.abc import Iterable, Iterator, Sequence

from footprint.binary.stack.call_graph import CallEdge, CallNode
from footprint.binary.stack.cycles import EdgeFilter, growing_cycles, is_guess
from footprint.binary.stack.names import short_name
from footprint.binary.stack.result import StackUnknown, UnknownCause

_MOST_NAMES_IN_CYCLE = 12  # of a recursion's way back


def explain_problems(nodes: Sequence[CallNode], number: int) -> Iterator[StackUnknown]:
    """Yield what is unknown in one function. A setting replaces the targets of all its indirect calls at once."""
    node = nodes[number]
    for cause, address in node.problems.items():
        assert node.owner is not None
        groups = [nodes[edge.callee] for edge in node.edges if nodes[edge.callee].owner is None]
        known = [edge.callee for group in groups for edge in group.edges]
        yield StackUnknown(
            name=node.owner.name,
            file=node.owner.file,
            cause=cause,
            address=address,
            candidates=_setting_names(nodes, known, avoiding=()) if cause is UnknownCause.NO_TARGET else (),
            known_frame=node.frame,
        )


def explain_cycles(nodes: Sequence[CallNode], component: Sequence[int]) -> Iterator[StackUnknown]:
    """Yield what must be settled in a component: first real recursion, then the cycles that only guesses close."""
    limited = {number for number in component if nodes[number].most_activations}

    def is_open(caller: int, edge: CallEdge) -> bool:
        return edge.callee not in limited

    def is_certain(caller: int, edge: CallEdge) -> bool:
        return is_open(caller, edge) and not is_guess(nodes, caller, edge)

    for cycle in list(growing_cycles(nodes, component, is_certain)):
        for head, way_back in _heads(nodes, cycle, is_certain).items():
            limited.add(head)
            yield _unknown(nodes, head, UnknownCause.RECURSION, cycle=_names(nodes, way_back))
    for cycle in growing_cycles(nodes, component, is_open):
        yield from _guessed_cycles(nodes, set(cycle))


def _heads(nodes: Sequence[CallNode], cycle: Sequence[int], keep: EdgeFilter) -> dict[int, list[int]]:
    """Return functions of which every cycle has one, each with a way back to it. They end a search's back edges."""
    inside, heads = set(cycle), dict[int, list[int]]()
    path, seen = [cycle[-1]], {cycle[-1]: 0}
    pending = [iter(nodes[cycle[-1]].edges)]
    while path:
        for edge in pending[-1]:
            if edge.callee not in inside or not keep(path[-1], edge):
                continue
            position = seen.get(edge.callee)
            if position is None:
                seen[edge.callee] = len(path)
                path.append(edge.callee)
                pending.append(iter(nodes[edge.callee].edges))
                break
            if position < len(path) and path[position] == edge.callee:
                head = edge.callee if nodes[edge.callee].owner else path[-1]
                heads.setdefault(head, path[position : position + 2 * _MOST_NAMES_IN_CYCLE])
        else:
            path.pop()
            pending.pop()
    return heads


def _guessed_cycles(nodes: Sequence[CallNode], cycle: set[int]) -> Iterator[StackUnknown]:
    names: dict[tuple[int, ...], tuple[tuple[str, ...], tuple[str, ...]]] = {}
    for number in sorted(cycle):
        groups = tuple(edge.callee for edge in nodes[number].edges if nodes[edge.callee].owner is None)
        is_in_cycle = any(edge.rule.is_guess and edge.callee in cycle for edge in nodes[number].edges)
        if nodes[number].owner is None or not is_in_cycle:
            continue
        if groups not in names:
            edges = [edge for group in groups for edge in nodes[group].edges]
            back = [edge.callee for edge in edges if edge.rule.is_guess and edge.callee in cycle]
            leading_back = set(back)
            onward = [edge.callee for edge in edges if edge.callee not in leading_back]
            names[groups] = _names(nodes, back), _setting_names(nodes, onward, avoiding=back)
        back_names, candidates = names[groups]
        yield _unknown(nodes, number, UnknownCause.GUESSED_CYCLE, cycle=back_names, candidates=candidates)


def _setting_names(
    nodes: Sequence[CallNode], numbers: Iterable[int], avoiding: Iterable[int]
) -> tuple[str, ...]:
    """Return the shortest names that mean these functions and none of the others."""
    taken = {short_name(owner.name) for number in avoiding if (owner := nodes[number].owner)}
    full = (owner.name for number in numbers if (owner := nodes[number].owner))
    return tuple(sorted({name if short_name(name) in taken else short_name(name) for name in full}))


def _names(nodes: Sequence[CallNode], numbers: Iterable[int]) -> tuple[str, ...]:
    names = dict.fromkeys(short_name(owner.name) for number in numbers if (owner := nodes[number].owner))
    return tuple(names)


def _unknown(
    nodes: Sequence[CallNode],
    number: int,
    cause: UnknownCause,
    *,
    cycle: tuple[str, ...],
    candidates: tuple[str, ...] = (),
) -> StackUnknown:
    owner = nodes[number].owner
    assert owner is not None
    return StackUnknown(owner.name, owner.file, cause, cycle=cycle, candidates=candidates)
