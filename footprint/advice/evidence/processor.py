"""What the ELF file's header and attributes say about the processor and the compiler."""

import re

from footprint.binary.elf import EM_ARM, EM_RISCV, Elf

_TAG_CPU_ARCH, _TAG_FP_ARCH = 6, 10
_TEXT_TAGS = (4, 5, 67)
_ARMV6_M_AND_V8_M_BASELINE = (11, 12, 16)
_FILE_ATTRIBUTES = re.compile(rb"aeabi\0\x01.{4}", re.DOTALL)
_RISCV_WITH_F = re.compile(rb"rv(?:32|64)[a-z0-9_]*_(?:f|zfinx)\d")


def is_from_llvm(elf: Elf) -> bool:
    """Return whether Clang or rustc compiled any of the program. Its libraries may still be from GCC."""
    return any("clang" in line or line.startswith("rustc") for line in elf.comment)


def has_fpu(elf: Elf) -> bool:
    """Return whether the program was built to use an Arm or RISC-V FPU."""
    if elf.machine == EM_RISCV:
        section = elf.section(".riscv.attributes")
        return bool(section and _RISCV_WITH_F.search(elf.contents(section)))
    return bool(_arm_attribute(elf, _TAG_FP_ARCH))


def is_thumb_1(elf: Elf) -> bool:
    """Return whether the processor is a Cortex-M0, M0+ or M23, which have few 32-bit instructions."""
    return _arm_attribute(elf, _TAG_CPU_ARCH) in _ARMV6_M_AND_V8_M_BASELINE


def _arm_attribute(elf: Elf, wanted: int) -> int | None:
    """Return one of the first attributes. They are in order of their tags, but for those that hold text."""
    section = elf.section(".ARM.attributes") if elf.machine == EM_ARM else None
    content = elf.contents(section) if section else b""
    start = _FILE_ATTRIBUTES.search(content)
    position = start.end() if start else len(content)
    while position + 1 < len(content):
        tag = content[position]
        if tag in _TEXT_TAGS:
            position = content.find(b"\0", position + 1) + 1 or len(content)
        elif tag == wanted:
            return content[position + 1]
        elif tag > wanted:
            break
        else:
            position += 2
    return None
