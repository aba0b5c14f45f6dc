"""A part of the C library that is in the program for the sake of one call."""

from footprint.advice.evidence.calls import as_cut, caller_places, chain_through
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject

_SMALLEST_SAVING = 256  # less is not worth an edit


def without_calls(
    subject: Subject,
    rule: str,
    callers: dict[int, list[int]],
    *,
    summary: str,
    fix: str,
    to_check: str,
) -> list[Finding]:
    """Return the finding for taking these calls out, if all that they call would go and that is worth an edit."""
    if not callers or any(subject.is_ignored(rule, node) for node in callers):
        return []
    cut = as_cut(callers)
    gone = subject.linker.freed(cut=cut)
    if any(target not in gone for _, target in cut) or sum(map(subject.size, gone)) < _SMALLEST_SAVING:
        return []
    places, chain = caller_places(subject, callers), chain_through(subject, callers)
    return [Finding(rule, summary, fix, subject.removing(gone), to_check, places=places, chain=chain)]


def describe_call(subject: Subject, callers: dict[int, list[int]]) -> str:
    """Return a phrase for the one call: "one call of malloc, in init"."""
    ((caller, (target, *_)),) = callers.items()
    called = subject.nodes[target].owner.name.removeprefix("__wrap_")
    return f"one call of {called}, in {subject.nodes[caller].owner.name}"
