"""The C library's formatted or buffered input and output, where one call is all that uses it."""

from collections.abc import Iterator

from footprint.advice.evidence import formats
from footprint.advice.evidence.calls import is_one_call, own_callers
from footprint.advice.evidence.one_call import describe_call, without_calls
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject

NAME = "stdio"

_STREAMS = r"f?put[sc]|putchar|f?get[sc]|getchar|f(?:write|read|flush|open|close)|setv?buf|perror"
_OUTPUT_FIX = "Take the call out, or send the text straight to the device, and convert any number by hand."
_INPUT_FIX = "Read and convert the text by hand, or with strtol."


def find(subject: Subject) -> Iterator[Finding]:
    """A lone scanf counts even beside many calls of printf, since the two share little."""
    if subject.is_hosted:
        return
    for family in (f"{formats.PRINTF}|{formats.SCANF}|{_STREAMS}", formats.SCANF):
        callers = own_callers(subject, filter(subject.is_toolchains, subject.named(family)))
        if is_one_call(subject, callers):
            call = describe_call(subject, callers)
            yield from without_calls(
                subject,
                NAME,
                callers,
                summary=f"Much of stdio is there for {call}.",
                fix=_INPUT_FIX if "scanf" in call or "get" in call.partition(",")[0] else _OUTPUT_FIX,
                to_check="that the text comes out the same, or is not needed",
            )
            return
