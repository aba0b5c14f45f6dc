"""The Debian and Ubuntu packages that hold the programs which builds need."""

import re

# By how a program's name starts. The CI jobs' images have the first group and lack the second.
_USUAL = {
    r"(?:cc|gcc|C)$": "gcc",
    r"(?:c\+\+|g\+\+|CXX)$": "g++",
    r"(?:ar|ld|as|objcopy|size)$": "binutils",
    r"python3?$": "python3",
    **{f"{name}$": name for name in ("make", "git", "curl", "wget", "unzip", "patch")},
}
_EXTRA = {
    "arm-none-eabi-": "gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib",
    "riscv64-unknown-elf-": "gcc-riscv64-unknown-elf",
    r"aarch64-linux-gnu-[cg]\+\+": "g++-aarch64-linux-gnu",
    "aarch64-linux-gnu-": "gcc-aarch64-linux-gnu",
    "avr-": "gcc-avr avr-libc",
    "clang": "clang lld",
    "cmake$": "cmake ninja-build",
    "ninja$": "ninja-build",
    "qemu-system-arm$": "qemu-system-arm",
    "xxd$": "xxd",
}


def packages_of(program: str) -> list[str]:
    return _look_up(program, _USUAL | _EXTRA)


def packages_for_ci(program: str) -> list[str]:
    """Only those that a CI job has to install."""
    return _look_up(program, _EXTRA)


def _look_up(program: str, table: dict[str, str]) -> list[str]:
    return next((packages.split() for start, packages in table.items() if re.match(start, program)), [])
