"""The TFLM kernels in a program, told by their Register_ functions, and the flash that each one costs."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from footprint.binary.image import Image
from footprint.binary.ml.operators import is_known, is_variant, operator_of, parser_of
from footprint.binary.references.graph import Graph
from footprint.binary.references.lookup import names_in

_REGISTER = re.compile(r"(tflite::(?:\w+::)*)Register_([A-Z][A-Z0-9_]*)\(\)")


class Registration(NamedTuple):
    call: str  # as C++
    is_variant: bool
    piece: int


def registrations(image: Image) -> dict[str, list[Registration]]:
    """By operator."""
    found: dict[str, list[Registration]] = {}
    for name in names_in(image, "Register_"):
        if parts := _REGISTER.fullmatch(name.shown):
            found.setdefault(operator_of(parts[2]), []).append(
                Registration(parts[0], is_variant(parts[2]), name.piece)
            )
    return found


def usage(linked: Collection[str], wanted: Collection[str]) -> tuple[dict[str, bool | None], list[str]]:
    """Whether the models use each linked kernel, and their operators that have none."""

    def letters(name: str) -> str:
        return re.sub("[^a-z0-9]", "", name.lower())

    wanted_letters, linked_letters = set(map(letters, wanted)), set(map(letters, linked))
    missing = [operator for operator in wanted if letters(operator) not in linked_letters]
    # A kernel of the project's own may be registered under any name.
    return {
        operator: True
        if letters(operator) in wanted_letters
        else None
        if missing and not is_known(operator)
        else False
        for operator in linked
    }, missing


class Costs:
    def __init__(self, image: Image, graph: Graph, linked: dict[str, list[Registration]]) -> None:
        self._graph = graph

        def node(piece: int) -> int:
            return graph.node(piece, image.pieces[piece].start)

        parsers = {
            name.shown.partition("(")[0].lower(): node(name.piece) for name in names_in(image, "Parse")
        }
        # TFLite's parser of all operators keeps every one of theirs, whatever is registered.
        if any(name.startswith("tflite::parseopdata") for name in parsers):
            parsers = {}
        self._entries = {
            operator: {node(each.piece) for each in functions}
            | ({parsers[parser_of(operator)]} if parser_of(operator) in parsers else set())
            for operator, functions in linked.items()
        }

    def of(self, operators: Iterable[str]) -> int:
        """The flash that goes when these operators leave the resolver."""
        leaving = set(operators)
        dropped = {node for operator in leaving for node in self._entries[operator]}
        dropped -= {node for operator in self._entries.keys() - leaving for node in self._entries[operator]}
        nodes = [self._graph.nodes[node] for node in self._graph.retained(dropped)]
        return sum(node.end - node.start for node in nodes if node.section.has_contents)
