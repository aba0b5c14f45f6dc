"""TFLM kernels that the resolver registers, and that no model in the program uses."""

import re
from collections.abc import Collection, Iterator

from footprint.advice.evidence.models import models_for_tflm
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject
from footprint.binary.ml.kernels import KernelCosts, find_kernels, match_kernels
from footprint.binary.ml.operators import (
    builtin_operators,
    is_known_operator,
    resolver_lines,
    resolver_method,
)
from footprint.binary.ml.strip.unpack import UnpackedModel
from footprint.binary.stack.names import short_name

NAME = "unused-kernels"

# Linked names. Each of these functions is in a file with others of its kind.
_REGISTER_AND_PARSE = r"_ZN6tflite\w*\d(?:Register_[A-Z]|Parse[A-Z])\w*"
_MAKES_A_KERNEL = re.compile(r"Register_[A-Z0-9_]+$")
_RESOLVER_OF_ALL = r"_ZN6tflite\w*14AllOpsResolverC\w*"


def find(subject: Subject) -> Iterator[Finding]:
    """Say nothing if the linker keeps what nothing calls, since a kernel would then stay, registered or not."""
    models = [model for _, model in models_for_tflm(subject)]
    if not models or not subject.named(_REGISTER_AND_PARSE) <= subject.graph.parents.keys():
        return
    needed = {name: is_custom for model in models for name, is_custom in _operators(model)}
    linked = find_kernels(subject.image)
    used, missing = match_kernels(linked, needed)
    # An operator with no kernel of its name might be run by any of the others.
    if not all(subject.named(_register_function_of(operator)) for operator in missing):
        return

    graph, pieces = subject.graph, subject.image.pieces
    functions = {
        operator: {graph.node_at(each.piece, pieces[each.piece].start) for each in registrations}
        for operator, registrations in linked.items()
    }
    unused = [
        operator
        for operator, nodes in functions.items()
        if used[operator] is False and not any(subject.is_ignored(NAME, node) for node in nodes)
    ]
    # One kernel may be made from another, and then the resolver is not what keeps that one.
    unused = [operator for operator in unused if not _is_part_of_a_kernel(subject, functions, operator)]
    if not unused:
        return

    costs = KernelCosts(subject.image, graph, linked)
    sizes = {operator: costs.flash_freed_by([operator]) for operator in unused}
    unused.sort(key=lambda operator: (-sizes[operator], operator))
    if subject.named(_RESOLVER_OF_ALL):
        kept = {*needed, *(operator for operator in linked if operator not in unused)}
        custom = {
            operator
            for operator in kept
            if needed.get(operator, operator not in builtin_operators().values())
        }
        fix = "\n".join(["In place of AllOpsResolver:", *resolver_lines(kept, custom, variants={})])
    else:
        fix = f"Take these calls out of the resolver: {', '.join(map(_call_in_resolver, unused))}."
    yield Finding(
        rule=NAME,
        summary=f"No model uses {_listed(unused)}.",
        fix=fix,
        to_check="that the firmware runs no other model, such as one that it loads or gets in an update",
        saving=subject.dropping(costs.entry_nodes(unused)),
        places=tuple(subject.place(min(functions[operator]), size=sizes[operator]) for operator in unused),
        chain=subject.chain(min(functions[unused[0]])),
    )


def _operators(model: UnpackedModel) -> Iterator[tuple[str, bool]]:
    """Yield the name of each operator that the model runs, and whether it is a custom one."""
    codes = model.root.tables("operator_codes")
    for index in {operator.number("opcode_index") for operator in model.in_graphs("operators")}:
        number = max(codes[index].number("builtin_code"), codes[index].number("deprecated_builtin_code"))
        name = builtin_operators().get(number, f"BUILTIN_{number}")
        yield (codes[index].text("custom_code"), True) if name == "CUSTOM" else (name, False)


def _register_function_of(operator: str) -> str:
    """Return a pattern for a project's own function, such as Register_MY_OP or RegisterMyOp, in any namespace."""
    return "(?i).*register_?" + "_?".join(re.findall("[A-Za-z0-9]", operator)) + ".*"


def _is_part_of_a_kernel(subject: Subject, functions: dict[str, set[int]], operator: str) -> bool:
    callers = {caller for node in functions[operator] for caller in subject.graph.referrers[node]}
    names = (short_name(subject.nodes[caller].owner.name) for caller in callers - functions[operator])
    return any(_MAKES_A_KERNEL.search(name) for name in names)


def _call_in_resolver(operator: str) -> str:
    if is_known_operator(operator):
        return f"{resolver_method(operator)}()"
    return f"the AddCustom() with Register_{operator}()"


def _listed(operators: Collection[str]) -> str:
    if len(operators) > 3:
        return f"{len(operators)} of the kernels that are registered"
    return f"the kernel{'s' if len(operators) > 1 else ''} for {', '.join(operators)}"
