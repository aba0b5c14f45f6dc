"""The destructors of static objects, which firmware that never exits never runs."""

import re
from collections.abc import Iterator

from footprint.advice.evidence.calls import as_cut, chain_through, own_callers
from footprint.advice.finding import Finding, FlagChange
from footprint.advice.fixes import describe_flags
from footprint.advice.subject import Subject

NAME = "static-destructors"

_DESTRUCTOR = re.compile(r"_Z\w+D[12]Ev|_*(?:ZL\d+)?__tcf_\w+|__cxx_global_array_dtor")
_SMALLEST_SAVING = 128
_FOR_CLANG = FlagChange(compile_cpp=("-fno-c++-static-destructors",))
_FOR_GCC = """\
GCC has no flag for this. Construct each such object in storage that has no destructor:
alignas(Type) static char storage[sizeof(Type)];
Type &object = *new (storage) Type(arguments);  // with #include <new>"""


def find(subject: Subject) -> Iterator[Finding]:
    """A destructor is registered where its address is taken by a function that calls `__cxa_atexit`."""
    registering = own_callers(subject, subject.named("__(?:aeabi|cxa)_atexit"))
    if not registering or subject.is_hosted or own_callers(subject, subject.named("exit")):
        return
    destructors = {
        (source, target)
        for source in registering
        for target, edge in subject.graph.edges[source].items()
        if not edge.is_branch and _DESTRUCTOR.fullmatch(subject.linked_name(target))
    }
    if any(subject.is_ignored(NAME, node) for pair in destructors for node in pair):
        return
    gone = subject.linker.freed(cut=as_cut(registering) | destructors)
    if sum(map(subject.size, gone)) < _SMALLEST_SAVING:
        return
    is_clang = any("clang" in line for line in subject.elf.comment)
    yield Finding(
        rule=NAME,
        summary="Static objects have destructors, which would run only if the program ended.",
        fix=describe_flags(subject, _FOR_CLANG) if is_clang else _FOR_GCC,
        to_check="that main never returns, or that nothing relies on the destructors when it does",
        saving=subject.removing(gone),
        places=tuple(
            subject.place(target, detail=f"registered by {subject.nodes[source].owner.name}")
            for source, target in sorted(destructors)
        ),
        chain=chain_through(subject, registering),
        flags=_FOR_CLANG if is_clang else None,
    )
