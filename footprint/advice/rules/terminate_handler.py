"""libstdc++'s handler for `std::terminate`, which prints the exception's type and so needs a demangler."""

from collections.abc import Iterator

from footprint.advice.evidence.cpp import VERBOSE_HANDLER
from footprint.advice.finding import Finding
from footprint.advice.savings import Saving, together
from footprint.advice.subject import Subject
from footprint.binary.figures import UNWIND_TABLES

NAME = "terminate-handler"

_TABLES_DENSITY = 0.6  # the demangler has large functions, and no landing pads
_FIX = """\
Define this in a C++ file, so that the library's is left out:
namespace __gnu_cxx { void __verbose_terminate_handler() { __builtin_trap(); } }"""


def find(subject: Subject) -> Iterator[Finding]:
    """`std::set_terminate` does not help, because the default handler is still linked."""
    demangler = subject.named("__cxa_demangle")
    for handler in subject.named(VERBOSE_HANDLER):
        if not demangler.isdisjoint(subject.graph.edges[handler]) and not subject.is_ignored(NAME, handler):
            yield Finding(
                rule=NAME,
                summary="libstdc++'s verbose terminate handler brings in a demangler and stdio.",
                fix=_FIX,
                to_check="that nobody reads its message about an uncaught exception",
                saving=_saving(subject, handler),
                places=(subject.place(handler),),
                chain=subject.chain(handler),
            )


def _saving(subject: Subject, handler: int) -> Saving:
    """The code takes its share of the unwind tables with it."""
    gone = subject.linker.freed(dropped=[handler])
    code = {node: subject.size(node) for node in range(len(subject.nodes)) if subject.is_code(node)}
    share = sum(code.get(node, 0) for node in gone) / sum(code.values())
    tables = [node for node, piece in enumerate(subject.nodes) if piece.owner.name == UNWIND_TABLES]
    return together([subject.removing(gone), subject.removing(tables, share * _TABLES_DENSITY)])
