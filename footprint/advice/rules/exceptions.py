"""Unwind tables and the code for exceptions, in a program that neither throws nor catches."""

from collections.abc import Iterator

from footprint.advice.evidence import cpp
from footprint.advice.evidence.calls import as_cut, caller_places, chain_through, count_calls, own_callers
from footprint.advice.finding import Finding, FlagChange
from footprint.advice.fixes import describe_flags
from footprint.advice.savings import Saving, together
from footprint.advice.subject import Subject
from footprint.binary.figures import UNWIND_TABLES

NAME = "exceptions"

_UNWINDER = "_Unwind_RaiseException|__gnu_Unwind_RaiseException"
_UNWINDER_PARTS = r"_+(?:gnu_)?Unwind_\w+"
_CLEAN_UP_BYTES = 12  # the calls of destructors before each call that goes on unwinding
_OWN_TABLES_PER_LIBRARY_FUNCTION = 256
_SMALLEST_SAVING = 256
_CHANGE = FlagChange(
    compile=("-fno-unwind-tables", "-fno-asynchronous-unwind-tables"),
    compile_cpp=("-fno-exceptions",),
    sdk_settings={
        "zephyr": "CONFIG_CPP_EXCEPTIONS=n",
        "esp-idf": "CONFIG_COMPILER_CXX_EXCEPTIONS=n",
        "pico-sdk": "set(PICO_CXX_ENABLE_EXCEPTIONS 0)",
    },
)
_OWN_DEFINITIONS = {
    "operator new": "void *{name}(std::size_t size) {{ if (void *p = std::malloc(size)) return p; __builtin_trap(); }}",
    "__cxa_guard_acquire": "// and compile with -fno-threadsafe-statics",
    "__cxa_throw_bad_array_new_length": 'extern "C" void {name}() {{ __builtin_trap(); }}',
}


def find(subject: Subject) -> Iterator[Finding]:
    """libstdc++ itself throws, so flags alone may leave the unwinder in. The fix then replaces those functions.

    On a hosted system, debuggers and profilers read the tables, so only those of C++ destructors are a reason.
    """
    tables = [node for node, piece in enumerate(subject.nodes) if piece.owner.name == UNWIND_TABLES]
    if not tables or subject.sdk == "cargo" or cpp.throws_or_catches(subject):
        return
    if subject.is_hosted:
        if subject.elf.section(".gcc_except_table") and subject.elf.section(".dynamic"):
            yield from _finding(subject, subject.removing(tables, 0.9), {}, set())
        return
    callers = own_callers(subject, subject.named(f"{cpp.CLEAN_UP}|{cpp.THROW_OR_CATCH}"))
    if any(subject.is_ignored(NAME, node) for node in callers):
        return
    unwinder, throwing = subject.named(_UNWINDER), cpp.library_throws(subject)
    needed = (
        subject.named("malloc") if any("new" in subject.nodes[node].owner.name for node in throwing) else ()
    )
    dropped = throwing | subject.named(cpp.CONSTRUCTORS)
    if subject.image.link_map is None:  # these came in the sections of the personality routines
        dropped |= {node for node in subject.named(_UNWINDER_PARTS) if node not in subject.graph.parents}
    gone = subject.linker.freed(dropped=dropped, cut=as_cut(callers), needed=needed)
    if not unwinder <= gone:
        throwing, gone = set(), subject.linker.freed(cut=as_cut(callers))
        tables = [
            node for node in tables if subject.nodes[node].owner.object and not subject.is_toolchains(node)
        ]
    elif not unwinder:  # then they are for a debugger or a crash handler, unless a library brought them
        tables = [node for node in tables if not subject.is_toolchains(node)]
        if subject.sdk in ("esp-idf", "zephyr") or not _are_mostly_own(subject, tables):
            return
    resume = subject.named("__cxa_end_cleanup|_Unwind_Resume")
    clean_ups = {
        node: _CLEAN_UP_BYTES * sum(count_calls(subject, node)[each] for each in resume) for node in callers
    }
    saving = together([subject.removing([*gone, *tables]), subject.shrinking(clean_ups)])
    yield from _finding(subject, saving, callers, throwing)


def _are_mostly_own(subject: Subject, tables: list[int]) -> bool:
    """With no map, tables are the user's if there are too many bytes of them for the library's functions."""
    if subject.image.link_map:
        return True
    in_library = sum(
        1 for node in range(len(subject.nodes)) if subject.is_toolchains(node) and subject.is_code(node)
    )
    return sum(map(subject.size, tables)) > _OWN_TABLES_PER_LIBRARY_FUNCTION * in_library


def _finding(
    subject: Subject, saving: Saving, callers: dict[int, list[int]], throwing: set[int]
) -> Iterator[Finding]:
    if saving.total < _SMALLEST_SAVING:
        return
    needs_flags = bool(callers) or not throwing
    steps = [describe_flags(subject, _CHANGE)] if needs_flags else []
    if throwing:
        steps += ["libstdc++ throws from these functions. Define your own, so that they are left out:"]
        steps += _definitions(subject, throwing)
        callers = own_callers(subject, throwing) or callers
    yield Finding(
        rule=NAME,
        summary="Nothing of yours throws or catches, but there is code or there are tables for exceptions.",
        fix="\n".join(steps),
        to_check="that no library's exception must pass through your code, and no crash handler unwinds the stack",
        saving=saving,
        places=caller_places(subject, callers),
        chain=chain_through(subject, callers),
        flags=None if throwing else _CHANGE,
    )


def _definitions(subject: Subject, throwing: set[int]) -> Iterator[str]:
    """Those that nothing uses came with the others, from the same object file."""
    for node in sorted(throwing):
        if not any(source in subject.graph.parents for source in subject.graph.referrers[node]):
            continue
        name = subject.nodes[node].owner.name
        if name.startswith("std::"):
            yield f"namespace std {{ void {name.removeprefix('std::')} {{ __builtin_trap(); }} }}"
        else:
            name = name.partition("(")[0]
            yield _OWN_DEFINITIONS[name.removesuffix("[]")].format(name=name)
