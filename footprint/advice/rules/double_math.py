"""Arithmetic on `double` in software, which is seldom meant beside an FPU for `float`."""

from collections.abc import Iterator

from footprint.advice.arithmetic import LibraryFix, after, library_fixes
from footprint.advice.evidence import formats
from footprint.advice.evidence.calls import as_cut, caller_places, chain_through, own_callers
from footprint.advice.evidence.processor import has_fpu
from footprint.advice.finding import Finding, FlagChange
from footprint.advice.subject import Subject

NAME = "double-math"

_WIDEN = "__aeabi_f2d|__extendsfdf2"
_ROUTINES = (
    rf"{_WIDEN}|__aeabi_(?:c?d(?:add|r?sub|mul|div|neg|r?cmp\w+|2f|2u?[il]z)|u?[il]2d)"
    r"|__(?:add|sub|mul|div)df3|__(?:neg|eq|ne|lt|le|gt|ge|cmp|unord)df2|__truncdfsf2|__fix(?:uns)?df[sd]i"
    r"|__float(?:un)?[sd]idf"
)
_LIBM = (
    r"a?(?:sin|cos|tan)h?|atan2|exp(?:2|m1)?|log(?:2|10|1p)?|pow|sqrt|cbrt|hypot"
    r"|floor|ceil|trunc|l?round|l?rint|fmod|fabs|fm(?:in|ax)"
)
_OPERATIONS = ("add", "sub", "mul", "div")
# The size of the routines for float, as a share of those for double.
_LIBM_SHARE, _TRIGONOMETRY_SHARE, _ROUTINES_SHARE = 0.62, 0.8, 0.43
_SHARE_FOR_CALLS = 0.08  # with no FPU, libm calls a routine for each operation
_MOST_CALLERS_WITHOUT_FPU = 3  # more have chosen it
_SMALLEST_SAVING = 256
_CHANGE = FlagChange(compile=("-fsingle-precision-constant",))


def find(subject: Subject) -> Iterator[Finding]:
    """Report it only if the routines would go. printf takes a float as a double, and may compute with it.

    Where an SDK wraps the routines, as pico-sdk does, they are in ROM and cost little.
    """
    routines = _of_library(subject, _ROUTINES)
    if not routines or subject.named("__wrap___aeabi_dmul|__wrap___muldf3"):
        return
    callers = own_callers(subject, routines | _of_library(subject, _LIBM))
    if not callers or any(subject.is_ignored(NAME, node) for node in callers):
        return
    if len(callers) > _MOST_CALLERS_WITHOUT_FPU and not has_fpu(subject.elf):
        return
    for first in library_fixes(subject, routines):
        if finding := _finding(subject, callers, first):
            yield after(first.finding, finding)
            return


def _finding(subject: Subject, callers: dict[int, list[int]], first: LibraryFix) -> Finding | None:
    """Return what float would save beyond what the first fix does."""
    routines, libm, fpu = _of_library(subject, _ROUTINES), _of_library(subject, _LIBM), has_fpu(subject.elf)
    widen = subject.named(_WIDEN)
    prints = subject.named(formats.PRINTF) and any(formats.find_formats(subject, formats.FLOAT))
    needed = first.needed | subject.named("__errno") | (widen if prints else set())
    gone = subject.linker.freed(dropped=first.dropped, cut=as_cut(callers), needed=needed) - first.dropped
    arithmetic = {node for routine in routines for node in subject.linker.companions(routine)} & gone
    if not arithmetic:
        return None
    share = _TRIGONOMETRY_SHARE if subject.named("__kernel_rem_pio2") & gone else _LIBM_SHARE
    share += 0 if fpu else _SHARE_FOR_CALLS
    added = sum(map(subject.size, gone - subject.linker.reach(routines))) * share
    if not fpu:
        added += sum(map(subject.size, arithmetic - _with_float_twin(subject, arithmetic))) * _ROUTINES_SHARE
    saving = subject.adding(subject.removing(gone), code=added)
    if saving.total < _SMALLEST_SAVING:
        return None
    called = sorted(
        {subject.nodes[node].owner.name for targets in callers.values() for node in targets if node in libm}
    )
    steps = ["In each of these functions, use float in place of double, and write constants as 0.5f."]
    if called:
        steps.append(f"Call {', '.join(f'{name}f in place of {name}' for name in called)}.")
    steps.append(
        "-Wdouble-promotion shows each place. -fsingle-precision-constant changes all constants at once."
    )
    is_promotion = fpu and not called and all(not widen.isdisjoint(targets) for targets in callers.values())
    return Finding(
        rule=NAME,
        summary="double is computed in software" + (", although the FPU could do float." if fpu else "."),
        fix="\n".join(steps),
        to_check="that float's 7 digits are enough",
        saving=saving,
        places=caller_places(subject, callers),
        chain=chain_through(subject, callers),
        flags=_CHANGE if is_promotion else None,
    )


def _of_library(subject: Subject, names: str) -> set[int]:
    return set(filter(subject.is_toolchains, subject.named(names)))


def _with_float_twin(subject: Subject, arithmetic: set[int]) -> set[int]:
    """Return the routines that need no new one in their place, since that for float is already linked."""
    lacking = [name for name in _OPERATIONS if not subject.named(f"__aeabi_f{name}|__{name}sf3")]
    if len(lacking) == len(_OPERATIONS):
        return set()
    routines = (node for name in lacking for node in subject.named(f"__aeabi_d{name}|__{name}df3"))
    return arithmetic.difference(*map(subject.linker.companions, routines))
