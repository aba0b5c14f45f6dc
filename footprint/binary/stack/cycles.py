"""The cycles of a call graph."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from footprint.binary.stack.call_graph import CallEdge, CallNode

EdgeFilter = Callable[[int, CallEdge], bool]  # takes the caller's number too


def strong_components(
    nodes: Sequence[CallNode], members: Iterable[int], keep: EdgeFilter
) -> Iterator[list[int]]:
    """Yield the sets of nodes that can all reach each other, callees first. Each ends with the node met first.

    This is Tarjan's algorithm, without recursion because a chain of calls can be long.
    """
    order: dict[int, int] = {}
    lowest: dict[int, int] = {}  # only for the nodes that are still in `waiting`
    waiting: list[int] = []
    for root in members:
        if root in order:
            continue
        order[root] = lowest[root] = len(order)
        waiting.append(root)
        path = [(root, iter(nodes[root].edges))]
        while path:
            caller, edges = path[-1]
            for edge in edges:
                callee = edge.callee
                if not keep(caller, edge):
                    continue
                if callee not in order:
                    order[callee] = lowest[callee] = len(order)
                    waiting.append(callee)
                    path.append((callee, iter(nodes[callee].edges)))
                    break
                if callee in lowest:
                    lowest[caller] = min(lowest[caller], order[callee])
            else:
                path.pop()
                if lowest[caller] < order[caller]:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[caller])
                    continue
                component = [waiting.pop()]
                while component[-1] != caller:
                    component.append(waiting.pop())
                for member in component:
                    del lowest[member]
                yield component


def growing_cycles(
    nodes: Sequence[CallNode], members: Collection[int], keep: EdgeFilter
) -> Iterator[list[int]]:
    """Yield the components in which the stack can grow. A cycle of tail calls is only a loop."""
    inside = set(members)

    def keep_inside(caller: int, edge: CallEdge) -> bool:
        return edge.callee in inside and keep(caller, edge)

    for component in strong_components(nodes, reversed(list(members)), keep_inside):
        own = set(component)
        edges = ((caller, edge) for caller in component for edge in nodes[caller].edges)
        if any(edge.depth and edge.callee in own and keep(caller, edge) for caller, edge in edges):
            yield component


def is_guess(nodes: Sequence[CallNode], caller: int, edge: CallEdge) -> bool:
    """Return whether an edge leads from the targets of an indirect call to one that it may never reach."""
    return nodes[caller].owner is None and edge.rule.is_guess
