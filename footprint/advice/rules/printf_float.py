"""A printf or scanf that can convert floating-point numbers, although no format asks for one."""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.advice.evidence import formats
from footprint.advice.finding import Finding, FlagChange
from footprint.advice.fixes import describe_flags
from footprint.advice.subject import Subject
from footprint.binary.elf import EM_AVR

NAME = "printf-float"

_SDK_SETTINGS = {
    "printf": {"zephyr": "CONFIG_NEWLIB_LIBC_FLOAT_PRINTF=n", "riot": "Take printf_float out of USEMODULE."},
    "scanf": {"zephyr": "CONFIG_NEWLIB_LIBC_FLOAT_SCANF=n", "riot": "Take scanf_float out of USEMODULE."},
}
_AVR_INTEGER_PARTS = r"__ultoa_invert|fputc|strnlen(?:_P)?|__(?:prologue_saves|epilogue_restores)__"
_AVR_INTEGER_PRINTF = 980  # the size of avr-libc's usual vfprintf
_PICOLIBC_INTEGER_SHARE = 0.45  # of the size of its vfprintf for doubles


class _Support(NamedTuple):
    """One library's code for floats, and how to leave it out."""

    function: str  # printf or scanf
    nodes: set[int]
    change: FlagChange
    replacement: float = 0  # the bytes that come in its place
    loses_long_long: bool = False


def find(subject: Subject) -> Iterator[Finding]:
    """Any text that looks like such a format keeps the rule silent, and so does a format that cannot be seen."""
    for function, nodes, change, replacement, loses_long_long in _supports(subject):
        if not nodes:
            continue
        family = formats.PRINTF if function == "printf" else formats.SCANF
        is_called = bool(subject.named(family)) or any(subject.graph.referrers[node] for node in nodes)
        if is_called and formats.may_need_floats(subject, function):
            continue
        if loses_long_long and any(formats.find_formats(subject, formats.LONG_LONG)):
            continue
        if any(subject.is_ignored(NAME, node) for node in nodes):
            continue
        is_avr = subject.elf.machine == EM_AVR
        gone = subject.linker.freed(dropped=nodes, needed=subject.named(_AVR_INTEGER_PARTS) if is_avr else ())
        reason = "none of its formats has %f, %e, %g or %a" if is_called else "nothing calls it"
        yield Finding(
            rule=NAME,
            summary=f"{function} can convert floats, but {reason}.",
            fix=describe_flags(subject, change),
            to_check="that no format is put together at run time, or comes from outside" if is_called else "",
            saving=subject.adding(subject.removing(gone), code=replacement),
            places=tuple(subject.place(node, subject.size(node)) for node in sorted(nodes)),
            flags=change,
        )


def _supports(subject: Subject) -> Iterator[_Support]:
    for function, settings in _SDK_SETTINGS.items():
        symbol = f"_{function}_float"
        yield _Support(
            function, subject.named(symbol), FlagChange(remove=(f"-u {symbol}",), sdk_settings=settings)
        )

    if subject.sdk == "pico-sdk":
        setting = "target_compile_definitions(YOUR_TARGET PRIVATE PICO_PRINTF_SUPPORT_FLOAT=0)"
        change = FlagChange(compile=("-DPICO_PRINTF_SUPPORT_FLOAT=0",), sdk_settings={"pico-sdk": setting})
        yield _Support("printf", subject.named("_[ef]toa"), change)
    elif subject.named("_ntoa_format|_out_rev"):  # Marco Paland's printf, from which pico-sdk's comes
        change = FlagChange(compile=("-DPRINTF_DISABLE_SUPPORT_FLOAT",))
        yield _Support("printf", subject.named("_[ef]toa"), change)

    engines = subject.named("__[df]toa_engine")
    users = {source for engine in engines for source in subject.graph.referrers[engine]}
    cores = users & subject.named("(?:__[df]_)?vfprintf")
    if subject.elf.machine == EM_AVR:
        change = FlagChange(remove=("-lprintf_flt",), sdk_settings={"riot": _SDK_SETTINGS["printf"]["riot"]})
        yield _Support("printf", cores, change, _AVR_INTEGER_PRINTF)
    else:
        flag = ("-DPICOLIBC_INTEGER_PRINTF_SCANF",)
        change = FlagChange(
            compile=flag,
            link=flag,
            sdk_settings={"zephyr": "CONFIG_PICOLIBC_IO_FLOAT=n\nCONFIG_CBPRINTF_FP_SUPPORT=n"},
        )
        size = _PICOLIBC_INTEGER_SHARE * sum(map(subject.size, cores))
        yield _Support("printf", cores, change, size, loses_long_long=True)
