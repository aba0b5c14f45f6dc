"""Run-time type information, in a program with no `dynamic_cast` and no `typeid`."""

import re
from collections.abc import Iterator

from footprint.advice.evidence import cpp
from footprint.advice.evidence.calls import own_callers
from footprint.advice.finding import Finding, FlagChange
from footprint.advice.fixes import describe_flags
from footprint.advice.subject import Subject
from footprint.binary.elf import EM_ARM, EM_RISCV, EM_X86_64

NAME = "rtti"

_USES = (
    r"__dynamic_cast|__cxa_bad_(?:typeid|cast)|_ZNKSt9type_info(?:eq|4name|6before|9hash_code|7__equal)\w*"
)
# `typeid(*p)` refers to nothing. But libstdc++ then compares the first letter of the type's name with "*".
_READS_NAME = {
    EM_ARM: rb"[\x40-\x7f]\x68(?:..){0,4}?[\x00-\x3f]\x78(?:..){0,4}?\x2a",
    EM_RISCV: rb"[\x13\x93].\xa0\x02",
    EM_X86_64: rb"\x80[\x38-\x3f]\x2a",
}
_CHANGE = FlagChange(
    compile_cpp=("-fno-rtti",),
    sdk_settings={
        "zephyr": "CONFIG_CPP_RTTI=n",
        "esp-idf": "CONFIG_COMPILER_CXX_RTTI=n",
        "pico-sdk": "set(PICO_CXX_ENABLE_RTTI 0)",
    },
)


def find(subject: Subject) -> Iterator[Finding]:
    """Only vtables, other type information and the library's templates may refer to a type's information."""
    information = {node for node in subject.named(r"_ZTI\w+") if not subject.is_toolchains(node)}
    if not information or _is_used(subject) or any(subject.is_ignored(NAME, node) for node in information):
        return
    users = own_callers(subject, subject.named(r"_ZTI\w+"))
    if any(subject.is_code(node) and not cpp.is_from_standard_header(subject, node) for node in users):
        return
    yield Finding(
        rule=NAME,
        summary="Classes have run-time type information, but no dynamic_cast or typeid was found.",
        fix=describe_flags(subject, _CHANGE),
        to_check="that it compiles, and that no prebuilt library uses dynamic_cast or typeid on your classes",
        saving=subject.dropping(information),
        places=tuple(subject.place(node) for node in sorted(information)),
        flags=_CHANGE,
    )


def _is_used(subject: Subject) -> bool:
    """A cast in the library's templates counts too: `dynamic_pointer_cast` does not compile without RTTI."""
    is_use = re.compile(rf"(?:{_USES})(?:@.*)?").fullmatch
    if subject.is_hosted and any(is_use(symbol.name) for symbol in subject.elf.symbols):
        return True
    if cpp.throws_or_catches(subject) or own_callers(subject, subject.named("__dynamic_cast")):
        return True
    if not all(
        cpp.is_from_standard_header(subject, node) for node in own_callers(subject, subject.named(_USES))
    ):
        return True
    pattern = _READS_NAME.get(subject.elf.machine)
    functions = (node for node in subject.own_functions if not cpp.is_from_standard_header(subject, node))
    return pattern is not None and any(
        re.search(pattern, subject.content(node), re.DOTALL) for node in functions
    )
