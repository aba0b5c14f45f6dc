"""The deepest path of random call graphs, against trying every path."""

from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from footprint.binary.figures import Owner
from footprint.binary.stack.call_graph import CallEdge, CallNode
from footprint.binary.stack.depth import DepthFinder
from footprint.binary.stack.result import CallRule, UnknownCause

ENDLESS = float("inf")


@st.composite
def graphs(draw):
    """Functions, of which some have a limit on their activations, with calls and tail calls."""
    count = draw(st.integers(1, 6))
    nodes = []
    for number in range(count):
        frame = draw(st.integers(1, 50))
        callees = draw(st.lists(st.integers(0, count - 1), max_size=3, unique=True))
        edges = [
            CallEdge(callee, draw(st.sampled_from([0, 1, frame])), CallRule.DIRECT) for callee in callees
        ]
        limit = draw(st.sampled_from([None, None, 1, 3]))
        nodes.append(CallNode(Owner(f"f{number}"), frame, edges=edges, most_activations=limit))
    return nodes


def true_depth(nodes):
    """Follow every path that keeps to the limits. One that still grows when it is long has no end."""

    @cache
    def deepest(number, active, steps_left):
        node = nodes[number]
        if node.most_activations:
            if active[number] == node.most_activations:
                return -ENDLESS
            active = (*active[:number], active[number] + 1, *active[number + 1 :])
        calls = [
            edge.depth + deepest(edge.callee, active, steps_left - 1) for edge in node.edges if steps_left
        ]
        return max([node.frame, *calls])

    longest = len(nodes) * (1 + sum(node.most_activations or 0 for node in nodes))
    return deepest(0, (0,) * len(nodes), longest)


def can_grow_for_ever(nodes):
    def reachable(start, through_limits):
        found, pending = {start}, [start]
        while pending:
            for edge in nodes[pending.pop()].edges:
                if edge.callee not in found and (through_limits or not nodes[edge.callee].most_activations):
                    found.add(edge.callee)
                    pending.append(edge.callee)
        return found

    free = [number for number in reachable(0, True) if not nodes[number].most_activations]
    calls = [(number, edge.callee) for number in free for edge in nodes[number].edges if edge.depth]
    return any(callee in free and number in reachable(callee, False) for number, callee in calls)


@settings(max_examples=400)
@given(graphs())
def test_a_bound_is_never_too_small_and_is_exact_with_one_limit(nodes):
    depths = DepthFinder(nodes, "")
    assert bool(depths.unknowns(0)) == can_grow_for_ever(nodes)
    if depths.unknowns(0):
        return
    depth = sum(step.frame for step in depths.path(0))
    assert depth >= true_depth(nodes)
    if sum(bool(node.most_activations) for node in nodes) <= 1:
        assert depth == true_depth(nodes)


@settings(max_examples=200)
@given(graphs())
def test_limiting_the_functions_that_are_named_gives_a_bound(nodes):
    for unknown in DepthFinder(nodes, "").unknowns(0):
        assert unknown.cause is UnknownCause.RECURSION
        nodes[int(unknown.name[1:])].most_activations = 2
    assert not DepthFinder(nodes, "").unknowns(0)


def test_a_long_chain_of_calls():
    count = 20_000
    nodes = [CallNode(Owner(f"f{n}"), 8, edges=[CallEdge(n + 1, 8, CallRule.DIRECT)]) for n in range(count)]
    path = DepthFinder([*nodes, CallNode(Owner("leaf"), 4)], "").path(0)
    assert sum(step.frame for step in path) == 8 * count + 4
