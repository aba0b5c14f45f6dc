"""The TFLM kernels in a program, and the flash that each one costs.

A kernel is recognised by its `tflite::Register_...()` function, which returns pointers to the kernel's code. So the
kernel's cost is what that function retains in the graph of `binary.references`. `report` calls this module, and
`operators` supplies TFLM's naming rules.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from footprint.binary.image import Image
from footprint.binary.ml.operators import is_known_operator, is_variant, parser_name, registered_operator
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.references.lookup import symbol_names

_REGISTER_FUNCTION = re.compile(r"tflite::(?:\w+::)*Register_(?P<kernel>[A-Z][A-Z0-9_]*)\(\)")
_PARSER_OF_ALL_OPERATORS = "tflite::parseopdata"


class Registration(NamedTuple):
    """One linked Register_ function."""

    call: str  # as C++, such as tflite::Register_CONV_2D_INT8()
    is_variant: bool  # it registers a special form of the kernel, such as one for int8 only
    piece: int


# The Register_ functions in a program, by the name that their operator has in a model.
LinkedKernels = Mapping[str, list[Registration]]


class KernelUsage(NamedTuple):
    """How the linked kernels compare with the operators of the models."""

    used: dict[str, bool | None]  # for each linked kernel; None if it cannot be told
    missing: list[str]  # the operators that have no kernel


def find_kernels(image: Image) -> LinkedKernels:
    """Return a program's Register_ functions, by operator."""
    kernels: dict[str, list[Registration]] = {}
    for name in symbol_names(image, containing="Register_"):
        if match := _REGISTER_FUNCTION.fullmatch(name.demangled):
            registration = Registration(name.demangled, is_variant(match["kernel"]), name.piece)
            kernels.setdefault(registered_operator(match["kernel"]), []).append(registration)
    return kernels


def match_kernels(linked: Collection[str], needed: Collection[str]) -> KernelUsage:
    """Compare the operators of the linked kernels with those that the models need, ignoring case and punctuation.

    A project may register a kernel of its own under any name. So while some operator has no kernel, one that TFLM
    does not know might be serving it, and is not called unused.
    """
    needed_names, linked_names = set(map(_normalize, needed)), set(map(_normalize, linked))
    missing = [operator for operator in needed if _normalize(operator) not in linked_names]
    used: dict[str, bool | None] = {}
    for operator in linked:
        if _normalize(operator) in needed_names:
            used[operator] = True
        elif missing and not is_known_operator(operator):
            used[operator] = None
        else:
            used[operator] = False
    return KernelUsage(used, missing)


def _normalize(operator: str) -> str:
    return re.sub("[^a-z0-9]", "", operator.lower())


class KernelCosts:
    """Works out the flash that goes when operators are taken out of the resolver.

    The resolver refers to two things for each operator: its Register_ function, and the parser of its options.
    """

    def __init__(self, image: Image, graph: ReferenceGraph, linked: LinkedKernels) -> None:
        self._graph = graph
        parsers = _find_parsers(image)
        self._entry_nodes: dict[str, set[int]] = {}
        for operator, registrations in linked.items():
            pieces = [registration.piece for registration in registrations]
            if parser_name(operator) in parsers:
                pieces.append(parsers[parser_name(operator)])
            self._entry_nodes[operator] = {
                graph.node_at(piece, image.pieces[piece].start) for piece in pieces
            }

    def flash_freed_by(self, operators: Iterable[str]) -> int:
        """Return the flash that only these operators need."""
        nodes = [self._graph.nodes[number] for number in self._graph.retained(self.entry_nodes(operators))]
        return sum(node.end - node.start for node in nodes if node.section.has_contents)

    def entry_nodes(self, operators: Iterable[str]) -> set[int]:
        """Return what the resolver refers to for these operators alone. A parser that another operator shares stays."""
        removed = set(operators)
        dropped: set[int] = set()
        still_needed: set[int] = set()
        for operator, entry_nodes in self._entry_nodes.items():
            if operator in removed:
                dropped |= entry_nodes
            else:
                still_needed |= entry_nodes
        return dropped - still_needed


def _find_parsers(image: Image) -> dict[str, int]:
    """Return the piece of each option parser that could be dropped, by its name in lower case."""
    parsers = {}
    for name in symbol_names(image, containing="Parse"):
        function, _, _ = name.demangled.partition("(")
        parsers[function.lower()] = name.piece
    # TFLite's ParseOpData calls every operator's parser, so all of them stay, whatever is registered.
    if any(function.startswith(_PARSER_OF_ALL_OPERATORS) for function in parsers):
        return {}
    return parsers
