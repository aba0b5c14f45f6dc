"""The deepest path from each node of a call graph.

Nodes are taken callees first, so each edge is looked at once. Within a cycle:

- tail calls add nothing, so the result is exact;
- a function with a limit on its activations is counted that often, each time with its deepest way back;
- any other cycle has no bound, and the path that is given goes round it at most once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from heapq import heapify, heappop, heappush
from itertools import count
from typing import NamedTuple

from footprint.binary.stack.call_graph import CallEdge, CallNode
from footprint.binary.stack.cycles import (
    EdgeFilter,
    growing_cycles,
    is_guess,
    strong_components,
)
from footprint.binary.stack.result import CallRule, PathStep, StackUnknown
from footprint.binary.stack.unknowns import explain_cycles, explain_problems


class _Route(NamedTuple):
    """A path, as a linked list so that callers share the paths of their callees."""

    depth: int  # of all of it
    node: int
    frame: int
    rule: CallRule | None  # how it calls the rest
    rest: "_Route | None"


_ARRIVED = _Route(0, -1, 0, None, None)  # ends a path that is only a part


class DepthFinder:
    """The deepest path, and all that has no bound, from each node."""

    def __init__(self, nodes: Sequence[CallNode], below_frame_label: str) -> None:
        self._nodes = nodes
        self._below_frame_label = below_frame_label
        self._routes: dict[int, _Route] = {}
        self._unknowns: list[StackUnknown] = []
        self._unknown_bits: dict[int, int] = {}  # for each node, a bit for each unknown that it can reach
        for component in strong_components(nodes, range(len(nodes)), lambda caller, edge: True):
            self._settle(component)

    def path(self, node: int) -> tuple[PathStep, ...]:
        """Return the deepest path that is known from a node."""
        steps: list[PathStep] = []
        rule = None
        for route in _links(self._routes[node]):
            own = self._nodes[route.node]
            if own.owner and route.rest:
                steps.append(PathStep(own.owner.name, own.owner.file, route.frame, rule))
            elif own.owner:
                steps.append(PathStep(own.owner.name, own.owner.file, own.frame, rule))
                if own.below_frame:
                    steps.append(PathStep(self._below_frame_label, None, own.below_frame))
            rule = route.rule
        return tuple(steps)

    def unknowns(self, node: int) -> tuple[StackUnknown, ...]:
        """Return all that a node can reach and that has no bound."""
        bits = bin(self._unknown_bits[node])[:1:-1]
        return tuple(unknown for unknown, bit in zip(self._unknowns, bits, strict=False) if bit == "1")

    def _settle(self, component: list[int]) -> None:
        nodes, first_unknown = self._nodes, len(self._unknowns)
        for number in component:
            self._unknowns += explain_problems(nodes, number)
        if len(component) == 1 and all(edge.callee != component[0] for edge in nodes[component[0]].edges):
            route = self._best_way_out(component[0], lambda edge: self._routes[edge.callee], may_end=True)
            assert route is not None
            self._routes[component[0]] = route
        else:
            self._unknowns += explain_cycles(nodes, component)
            self._settle_cycle(component)
        bits = (1 << len(self._unknowns)) - (1 << first_unknown) if len(self._unknowns) > first_unknown else 0
        for number in component:
            for edge in nodes[number].edges:
                bits |= self._unknown_bits.get(edge.callee, 0)
        self._unknown_bits.update(dict.fromkeys(component, bits))

    def _best_way_out(
        self, number: int, route_after: Callable[[CallEdge], _Route | None], *, may_end: bool
    ) -> _Route | None:
        node = self._nodes[number]
        best = _Route(node.frame + node.below_frame, number, node.frame, None, None) if may_end else None
        for edge in node.edges:
            rest = route_after(edge)
            if rest and (best is None or edge.depth + rest.depth > best.depth):
                best = _Route(edge.depth + rest.depth, number, edge.depth, edge.rule, rest)
        return best

    def _settle_cycle(self, component: list[int]) -> None:
        nodes = self._nodes
        limited = {number: most for number in component if (most := nodes[number].most_activations)}
        leaving = self._deepest(component, limited, into_limited=None, may_leave=True)
        returning = (
            self._deepest(component, limited, into_limited=_ARRIVED, may_leave=False) if limited else {}
        )
        if not limited:
            self._routes.update(leaving)
            return
        # Every activation but the last goes round again. Choose the last for which leaving gains the most.
        ways_round = {number: returning.get(number, _ARRIVED) for number in limited}
        last = max(limited, key=lambda number: leaving[number].depth - ways_round[number].depth)
        inside = leaving[last]
        for number in sorted(limited, key=lambda number: number != last):
            for _ in range(limited[number] - (number == last)):
                inside = _joined(ways_round[number], inside)
        self._routes.update(self._deepest(component, limited, into_limited=inside, may_leave=True))
        self._routes.update(dict.fromkeys(limited, inside))

    def _deepest(
        self, component: list[int], limited: dict[int, int], *, into_limited: _Route | None, may_leave: bool
    ) -> dict[int, _Route]:
        """Return each node's deepest path, where a call to a limited function goes on with `into_limited`."""
        nodes, inside = self._nodes, set(component)
        routes: dict[int, _Route] = {}

        def is_open(caller: int, edge: CallEdge) -> bool:
            return edge.callee in inside and edge.callee not in limited

        # A guess that closes a cycle is no evidence of depth, so a lower bound does without it.
        cycle_of = {
            number: index
            for index, cycle in enumerate(growing_cycles(nodes, component, is_open))
            for number in cycle
        }

        def is_followed(caller: int, edge: CallEdge) -> bool:
            is_in_cycle = caller in cycle_of and cycle_of[caller] == cycle_of.get(edge.callee)
            return is_open(caller, edge) and not (is_in_cycle and is_guess(nodes, caller, edge))

        def route_after(caller: int, edge: CallEdge) -> _Route | None:
            if edge.callee not in inside:
                return self._routes[edge.callee] if may_leave else None
            if edge.callee in limited:
                return into_limited
            return routes.get(edge.callee) if is_followed(caller, edge) else None

        for part in strong_components(nodes, component, is_followed):
            ways_out = [
                self._best_way_out(number, partial(route_after, number), may_end=may_leave) for number in part
            ]
            routes.update(self._spread(part, [route for route in ways_out if route], is_followed))
        return routes

    def _spread(self, part: list[int], ways_out: list[_Route], is_followed: EdgeFilter) -> dict[int, _Route]:
        """Hand the deepest ways out of a cycle back to their callers in it, passing no node twice."""
        callers: dict[int, list[tuple[int, CallEdge]]] = defaultdict(list)
        for caller in part:
            for edge in self._nodes[caller].edges:
                if is_followed(caller, edge):
                    callers[edge.callee].append((caller, edge))
        order = count()
        queue = [(-route.depth, next(order), route) for route in ways_out]
        heapify(queue)
        routes: dict[int, _Route] = {}
        while queue:
            route = heappop(queue)[2]
            if route.node in routes:
                continue
            routes[route.node] = route
            for caller, edge in callers[route.node]:
                if caller not in routes:
                    longer = _Route(edge.depth + route.depth, caller, edge.depth, edge.rule, route)
                    heappush(queue, (-longer.depth, next(order), longer))
        return routes


def _links(route: _Route | None) -> Iterator[_Route]:
    while route and route is not _ARRIVED:
        yield route
        route = route.rest


def _joined(first: _Route, rest: _Route) -> _Route:
    for link in reversed(list(_links(first))):
        rest = link._replace(depth=link.frame + rest.depth, rest=rest)
    return rest
