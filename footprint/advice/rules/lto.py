"""A program that is linked without link-time optimisation, and has much that this would inline."""

from collections import Counter
from collections.abc import Iterator

from footprint.advice.finding import Finding, FlagChange
from footprint.advice.fixes import describe_flags
from footprint.advice.subject import Subject
from footprint.binary.elf import STB_LOCAL

NAME = "lto"

# What went, on real projects, for each function that could be inlined into its only caller.
_BYTES_IN_C, _BYTES_IN_CPP = 26, 45
_SMALLEST_SAVING = 1024
_SMALLEST_SHARE = 0.03
_MOST_NAMED = 20

_CHANGE = FlagChange(
    compile=("-flto",),
    link=("-flto", "-Os"),
    sdk_settings={
        "zephyr": "CONFIG_LTO=y\nCONFIG_ISR_TABLES_LOCAL_DECLARATION=y",
        "riot": "LTO = 1",
        "cargo": "[profile.release]\nlto = true\ncodegen-units = 1",
    },
)


def find(subject: Subject) -> Iterator[Finding]:
    """The evidence is global functions with one call. LTO makes them local, so a program that has it has few.

    ESP-IDF places code by its object file's name, and --wrap does not see calls that LTO has resolved.
    """
    if subject.sdk in ("esp-idf", "pico-sdk") or subject.named(r"__wrap_\w+"):
        return
    if any(symbol.name == "<artificial>" or ".lto_priv." in symbol.name for symbol in subject.elf.symbols):
        return
    functions = [node for node in subject.own_functions if node in subject.graph.parents]
    code = sum(map(subject.size, functions))
    called_once = _called_once(subject, functions)
    each = (
        _BYTES_IN_CPP if subject.linked_name(node).startswith("_Z") else _BYTES_IN_C for node in called_once
    )
    saved = min(sum(each), code / 4)
    if saved < max(_SMALLEST_SAVING, _SMALLEST_SHARE * code):
        return
    yield Finding(
        rule=NAME,
        summary=f"There is no LTO, and {len(called_once)} global functions have one caller; the estimate is rough.",
        fix=describe_flags(subject, _CHANGE),
        to_check=(
            "that it links and runs: what only assembly or the linker script names needs __attribute__((used)), "
            "and inlining can deepen the stack"
        ),
        saving=subject.removing(functions, saved / code),
        flags=_CHANGE,
        related=subject.names(called_once)[:_MOST_NAMED],
    )


def _called_once(subject: Subject, functions: list[int]) -> list[int]:
    graph = subject.graph
    uses: Counter[int] = Counter()
    for reference in graph.references:
        if reference.source != reference.target:
            uses[graph.node_at(reference.target, reference.address)] += 1 if reference.is_branch else 2
    return [
        node
        for node in functions
        if uses[node] == 1
        and (symbol := subject.nodes[node].symbol) is not None
        and symbol.binding != STB_LOCAL
        and node not in graph.roots
        and not subject.is_ignored(NAME, node)
    ]
