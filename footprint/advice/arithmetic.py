"""Routines for arithmetic that the user's code shares with a part of the C library that can go too."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from footprint.advice.finding import Finding
from footprint.advice.rules import newlib_nano, printf_float
from footprint.advice.savings import together
from footprint.advice.subject import Subject


class LibraryFix(NamedTuple):
    """A fix that comes first, the nodes that it removes, and those that its replacements still call."""

    finding: Finding | None
    dropped: set[int]
    needed: set[int]


def library_fixes(subject: Subject, routines: set[int]) -> Iterator[LibraryFix]:
    """Yield each fix after which the routines might go. The first is no fix at all.

    printf's code for floats computes with doubles and divides 64-bit numbers. While it is linked, the routines
    stay whatever the user's own code does.
    """
    yield LibraryFix(None, set(), set())
    for rule in (printf_float, newlib_nano):
        for finding in rule.find(subject) if subject.is_wanted(rule.NAME) else ():
            dropped = {stretch.node for stretch, share in finding.saving.shares.items() if share == 1}
            called = {target for node in dropped for target in subject.graph.edges[node]}
            yield LibraryFix(finding, dropped, called - dropped - subject.linker.reach(routines))


def after(first: Finding | None, finding: Finding) -> Finding:
    """Return a finding whose fix and saving take in those of the fix that must come first."""
    if first is None:
        return finding
    return replace(
        finding,
        summary=f"{finding.summary} The estimate includes the fix for {first.rule}, without which it stays.",
        fix=f"{first.fix}\n{finding.fix}",
        to_check=", and ".join(filter(None, [finding.to_check, first.to_check])),
        saving=together([first.saving, finding.saving]),
        flags=None,
    )
