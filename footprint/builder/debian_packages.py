"""The Debian and Ubuntu packages that provide the programs which builds need.

`builder.diagnosis` names them when a program is missing, and `init` installs them in the CI jobs that it writes.
"""

import re

# Each key is a pattern for the start of a program's name, and the first one that matches counts.
# C and CXX are CMake's names for a compiler that it could not find.
_ALREADY_IN_CI_IMAGES = {
    r"(?:cc|gcc|C)$": "gcc",
    r"(?:c\+\+|g\+\+|CXX)$": "g++",
    r"(?:ar|ld|as|objcopy|size)$": "binutils",
    r"python3?$": "python3",
    **{f"{name}$": name for name in ("make", "git", "curl", "wget", "unzip", "patch")},
}
# The jobs install no package that is only recommended, so each line names those that its program needs.
_NOT_IN_CI_IMAGES = {
    "arm-none-eabi-": "gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib",
    "riscv64-unknown-elf-": "gcc-riscv64-unknown-elf",
    r"aarch64-linux-gnu-[cg]\+\+": "g++-aarch64-linux-gnu libc6-dev-arm64-cross",
    "aarch64-linux-gnu-": "gcc-aarch64-linux-gnu libc6-dev-arm64-cross",
    r"arm-linux-gnueabihf-[cg]\+\+": "g++-arm-linux-gnueabihf libc6-dev-armhf-cross",
    "arm-linux-gnueabihf-": "gcc-arm-linux-gnueabihf libc6-dev-armhf-cross",
    r"riscv64-linux-gnu-[cg]\+\+": "g++-riscv64-linux-gnu libc6-dev-riscv64-cross",
    "riscv64-linux-gnu-": "gcc-riscv64-linux-gnu libc6-dev-riscv64-cross",
    "avr-": "gcc-avr avr-libc",
    "clang": "clang lld llvm libclang-rt-dev",
    "llvm-": "llvm",
    "cmake$": "cmake ninja-build",
    "meson$": "meson ninja-build",
    "dtc$": "device-tree-compiler",
    "gperf$": "gperf",
    "ninja$": "ninja-build",
    "qemu-system-arm$": "qemu-system-arm ipxe-qemu",
    "xxd$": "xxd",
}


def packages_providing(program: str) -> list[str]:
    """Return the packages to install for a program, or nothing if it is unknown."""
    return _look_up(program, _ALREADY_IN_CI_IMAGES | _NOT_IN_CI_IMAGES)


def packages_for_ci(program: str) -> list[str]:
    """Return the packages that a CI job must install for a program, or nothing if its image has them."""
    return _look_up(program, _NOT_IN_CI_IMAGES)


def _look_up(program: str, table: dict[str, str]) -> list[str]:
    for pattern, packages in table.items():
        if re.match(pattern, program):
            return packages.split()
    return []
