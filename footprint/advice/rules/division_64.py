"""64-bit division, which a 32-bit or smaller processor does with a routine from libgcc."""

from collections.abc import Iterator

from footprint.advice.arithmetic import after, library_fixes
from footprint.advice.evidence.calls import as_cut, caller_places, chain_through, own_callers
from footprint.advice.evidence.processor import is_thumb_1
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject

NAME = "division-64"

_ROUTINES = r"__aeabi_u?ldivmod|__u?(?:div|mod)di3|__u?divmoddi4"
_ROUTINES_32 = r"__aeabi_u?idiv(?:mod)?|__u?divsi3"
_ROUTINE_32_BYTES = 276  # __udivsi3 for the Cortex-M0
_FIX = "In each of these functions, divide 32-bit values, or shift where the divisor is a power of two."
_MOST_CALLERS = 5  # more have chosen it


def find(subject: Subject) -> Iterator[Finding]:
    """Report it only if the user's code is all that needs it. A C library's printf may divide too."""
    routines = set(filter(subject.is_toolchains, subject.named(_ROUTINES)))
    callers = own_callers(subject, routines)
    if not 0 < len(callers) <= _MOST_CALLERS or any(subject.is_ignored(NAME, node) for node in callers):
        return
    needed = subject.named(_ROUTINES_32)
    added = _ROUTINE_32_BYTES if is_thumb_1(subject.elf) and not needed else 0
    for first in library_fixes(subject, routines):
        gone = subject.linker.freed(dropped=first.dropped, cut=as_cut(callers), needed=needed | first.needed)
        if routines <= gone:
            finding = Finding(
                rule=NAME,
                summary="64-bit division is done in software.",
                fix=_FIX + (f" With shifts alone, it saves {added} B more." if added else ""),
                to_check="that the values fit in 32 bits",
                saving=subject.adding(subject.removing(gone), code=added),
                places=caller_places(subject, callers),
                chain=chain_through(subject, callers),
            )
            yield after(first.finding, finding)
            return
