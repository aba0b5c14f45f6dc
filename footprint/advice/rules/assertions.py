"""`assert`: its checks with their strings, and the C library's handler, which prints with stdio."""

import re
from collections.abc import Iterator

from footprint.advice.evidence.calls import as_cut, caller_places, chain_through, count_calls, own_callers
from footprint.advice.evidence.formats import texts_of
from footprint.advice.finding import Finding, FlagChange
from footprint.advice.fixes import describe_flags
from footprint.advice.savings import together
from footprint.advice.subject import Subject

NAME = "assert"

_HANDLERS = "__assert(?:_func|_fail|_no_args)?|_assert_(?:failure|panic)|assert_post_action"
_PATH = re.compile(rb"[^\s%]+\.(?:c|cc|cpp|cxx|h|hh|hpp)")
_EXPRESSION = re.compile(rb"[\w.!*(>\[\]-]+|[^\n]*[\w)\]] ?(?:[=!<>]=|[<>]|&&?|\|\|) ?[\w(!*'\"-][^\n]*")
_FUNCTION_NAME = re.compile(r"__(?:func|PRETTY_FUNCTION|FUNCTION)__")
_CHECK_BYTES = 8  # a comparison, a branch and a call
_ARGUMENT_BYTES = 10  # the line and the expression
_FUNCTION_BYTES = 12  # the file and the function, which a function's checks share
_SMALLEST_SAVING = 256

_CHANGE = FlagChange(
    compile=("-DNDEBUG",),
    sdk_settings={
        "zephyr": "CONFIG_ASSERT=n",
        "esp-idf": "CONFIG_COMPILER_OPTIMIZATION_ASSERTIONS_DISABLE=y",
        "riot": "CFLAGS += -DNDEBUG",
    },
)
_OWN_HANDLER = """\
Define this in a C file, so that the library's is left out:
void __assert_func(const char *file, int line, const char *function, const char *expression) { __builtin_trap(); }"""


def find(subject: Subject) -> Iterator[Finding]:
    """Yield the two fixes apart. A handler of one's own keeps the checks, and serves the library's asserts too."""
    handlers = subject.named(_HANDLERS)
    callers = own_callers(subject, handlers)
    callers = {node: called for node, called in callers.items() if node not in handlers}
    if any(subject.is_ignored(NAME, node) for node in handlers):
        return
    if callers and not any(subject.is_ignored(NAME, node) for node in callers):
        yield from _without_checks(subject, callers)
    newlibs = set(filter(subject.is_toolchains, subject.named("__assert_func")))
    gone = subject.linker.freed(dropped=newlibs)
    if subject.named("fi?printf") & gone and sum(map(subject.size, gone)) >= 2 * _SMALLEST_SAVING:
        yield Finding(
            rule=NAME,
            summary="The C library's handler for a failed assert brings in stdio to print its message.",
            fix=_OWN_HANDLER,
            to_check="that nobody reads the message of a failed assert",
            saving=subject.removing(gone),
            chain=subject.chain(min(newlibs)),
            related=subject.names(newlibs),
        )


def _without_checks(subject: Subject, callers: dict[int, list[int]]) -> Iterator[Finding]:
    graph, cut, code = subject.graph, as_cut(callers), {}
    for caller, called in callers.items():
        texts = dict(texts_of(subject, caller))
        paths = [address for address, text in texts.items() if _PATH.fullmatch(text)]
        expressions = [
            address
            for address, text in texts.items()
            if paths and address not in paths and _EXPRESSION.fullmatch(text)
        ]
        strings = {
            graph.node_at(subject.space.piece_at(address) or 0, address) for address in (*paths, *expressions)
        }
        names = {
            node for node in graph.edges[caller] if _FUNCTION_NAME.search(subject.nodes[node].owner.name)
        }
        cut |= {(caller, node) for node in strings | names}
        # At -Os, a function's checks share one call.
        count = max(
            sum(count_calls(subject, caller)[handler] for handler in called),
            len(strings - names) - len(paths),
        )
        code[caller] = count * _CHECK_BYTES + (count * _ARGUMENT_BYTES + _FUNCTION_BYTES if paths else 0)
    saving = together([subject.removing(subject.linker.freed(cut=cut)), subject.shrinking(code)])
    if saving.total >= _SMALLEST_SAVING:
        yield Finding(
            rule=NAME,
            summary=f"assert is on, in {len(callers)} of the functions; the estimate for their checks is rough.",
            fix=describe_flags(subject, _CHANGE),
            to_check="that no assert has a side effect, and that the firmware may run on where one would have failed",
            saving=saving,
            places=caller_places(subject, callers),
            chain=chain_through(subject, callers),
            flags=_CHANGE,
        )
