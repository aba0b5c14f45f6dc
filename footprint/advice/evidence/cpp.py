"""How a C++ program uses exceptions."""

import re

from footprint.advice.evidence.calls import own_callers
from footprint.advice.subject import Subject

VERBOSE_HANDLER = "_ZN9__gnu_cxx27__verbose_terminate_handlerEv"
THROW_OR_CATCH = r"__cxa_(?:throw|rethrow|allocate_exception|begin_catch|end_catch|free_exception)"
# What code with destructors to run needs, although it neither throws nor catches.
CLEAN_UP = (
    r"__g(?:xx|cc)_personality_v0|__aeabi_unwind_cpp_pr[012]"
    r"|__cxa_end_cleanup|_Unwind_Resume|__cxa_call_unexpected"
)
# These come with the code for throwing, and run at start-up whether or not it is called.
CONSTRUCTORS = r"_GLOBAL__sub_I_(?:_ZN9__gnu_cxx9__freeresEv|eh_alloc|__cxa_get_globals_fast|eh_globals)"

_STANDARD_TEMPLATE = re.compile(r"_ZZ?N?K?(?:S[tabsiod]|9__gnu_cxx)|__clang_call_terminate")


def is_from_standard_header(subject: Subject, node: int) -> bool:
    """Return whether a function is an instance of the library's templates. These obey -fno-exceptions and -fno-rtti."""
    return bool(_STANDARD_TEMPLATE.match(subject.linked_name(node)))


def throws_or_catches(subject: Subject) -> bool:
    """Return whether the user's own code has a `throw` or a `catch`, or walks the stack."""
    routines = rf"{THROW_OR_CATCH}|_Unwind_(?:Backtrace|ForcedUnwind)|_ZSt17(?:current|rethrow)_exception.*"
    is_imported = re.compile(rf"(?:{routines}|backtrace|pthread_cancel|pthread_exit)(?:@.*)?").fullmatch
    if subject.is_hosted and any(
        not symbol.section and is_imported(symbol.name) for symbol in subject.elf.symbols
    ):
        return True
    return any(
        not is_from_standard_header(subject, node) for node in own_callers(subject, subject.named(routines))
    )


def library_throws(subject: Subject) -> set[int]:
    """Return the functions of libstdc++ that throw on behalf of its templates and of `new`."""
    nodes = subject.named(
        r"_ZSt\d+__throw_\w+|_Zn[wa][jm]|__cxa_guard_acquire|__cxa_throw_bad_array_new_length"
    )
    throws = (
        subject.named("__cxa_throw|_ZSt20__throw_out_of_rangePKc") if subject.named("__cxa_throw") else set()
    )
    return {
        node
        for node in nodes
        if subject.is_toolchains(node) and not throws.isdisjoint(subject.graph.edges[node])
    }
