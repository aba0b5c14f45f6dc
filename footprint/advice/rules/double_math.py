"""Arithmetic on `double` in software, which is seldom meant beside an FPU for `float`."""

from collections.abc import Iterator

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
_FLOAT_ROUTINES = "__aeabi_f(?:add|mul)|__(?:add|mul)sf3"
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
    routines = set(filter(subject.is_toolchains, subject.named(_ROUTINES)))
    if not routines or subject.named("__wrap___aeabi_dmul|__wrap___muldf3"):
        return
    libm = set(filter(subject.is_toolchains, subject.named(_LIBM)))
    callers = own_callers(subject, routines | libm)
    fpu = has_fpu(subject.elf)
    if not callers or any(subject.is_ignored(NAME, node) for node in callers):
        return
    if len(callers) > _MOST_CALLERS_WITHOUT_FPU and not fpu:
        return
    widen = subject.named(_WIDEN)
    prints = subject.named(formats.PRINTF) and any(formats.find_formats(subject, formats.FLOAT))
    gone = subject.linker.freed(
        cut=as_cut(callers), needed=subject.named("__errno") | (widen if prints else set())
    )
    arithmetic = {node for routine in routines for node in subject.linker.companions(routine)} & gone
    if not arithmetic:
        return
    share = _TRIGONOMETRY_SHARE if subject.named("__kernel_rem_pio2") & gone else _LIBM_SHARE
    share += 0 if fpu else _SHARE_FOR_CALLS
    added = sum(map(subject.size, gone - subject.linker.reach(routines))) * share
    if not fpu and not subject.named(_FLOAT_ROUTINES):
        added += sum(map(subject.size, arithmetic)) * _ROUTINES_SHARE
    saving = subject.adding(subject.removing(gone), code=added)
    if saving.total < _SMALLEST_SAVING:
        return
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
    yield Finding(
        rule=NAME,
        summary="double is computed in software" + (", although the FPU could do float." if fpu else "."),
        fix="\n".join(steps),
        to_check="that float's 7 digits are enough",
        saving=saving,
        places=caller_places(subject, callers),
        chain=chain_through(subject, callers),
        flags=_CHANGE if is_promotion else None,
    )
