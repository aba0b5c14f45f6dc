"""64-bit division, which a 32-bit or smaller processor does with a routine from libgcc."""

from collections.abc import Iterator

from footprint.advice.finding import Finding
from footprint.advice.subject import Subject

NAME = "division-64"

_ROUTINES = r"__aeabi_u?ldivmod|__u?(?:div|mod)di3|__u?divmoddi4"


def find(subject: Subject) -> Iterator[Finding]:
    """Report it only if the user's code is all that needs it. A C library's printf may divide too."""
    routines = subject.named(_ROUTINES)
    callers = {caller for routine in routines for caller in subject.graph.referrers[routine]} - routines
    callers -= subject.graph.retained(routines)
    if not callers or any(subject.is_toolchains(node) or subject.is_ignored(NAME, node) for node in callers):
        return
    places = [subject.place(caller) for caller in sorted(callers)]
    yield Finding(
        rule=NAME,
        summary="64-bit division is done in software.",
        fix="In each of these functions, divide 32-bit values, or shift where the divisor is a power of two.",
        to_check="that the values fit in 32 bits",
        saving=subject.dropping(routines),
        places=tuple(places),
        chain=subject.chain(min(routines, key=lambda node: len(subject.graph.chain(node)))),
    )
