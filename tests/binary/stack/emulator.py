"""Runs a Thumb or RISC-V program under unicorn, and records how low its stack pointer goes."""

from bisect import bisect_right
from typing import NamedTuple

from elftools.elf.elffile import ELFFile
from unicorn import (
    UC_ARCH_ARM,
    UC_ARCH_RISCV,
    UC_HOOK_CODE,
    UC_MODE_MCLASS,
    UC_MODE_RISCV32,
    UC_MODE_THUMB,
    Uc,
)
from unicorn.arm_const import UC_ARM_REG_SP
from unicorn.riscv_const import UC_RISCV_REG_GP, UC_RISCV_REG_SP, UC_RISCV_REG_TP

from footprint.binary.names import split_name

MEMORIES = (0, 0x0800_0000, 0x1000_0000, 0x2000_0000)
MEMORY_SIZE = 0x10_0000
STACK_TOP = 0x2000_0000 + MEMORY_SIZE
MOST_INSTRUCTIONS = 5_000_000


class Run(NamedTuple):
    depth: int
    took_path: bool  # each function of the path was called by the one before, while that was on the path


def run(elf, path=()):
    """Run from `start` until `_exit`. `path` has the names of a chain of calls to watch for."""
    with open(elf, "rb") as stream:
        file = ELFFile(stream)
        is_arm = file["e_machine"] == "EM_ARM"
        machine = (
            Uc(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS) if is_arm else Uc(UC_ARCH_RISCV, UC_MODE_RISCV32)
        )
        for address in MEMORIES:
            machine.mem_map(address, MEMORY_SIZE)
        for segment in file.iter_segments("PT_LOAD"):
            machine.mem_write(segment["p_vaddr"], segment.data())
        symbols = list(file.get_section_by_name(".symtab").iter_symbols())
    addresses = {symbol.name: symbol["st_value"] for symbol in symbols}
    functions = [symbol for symbol in symbols if symbol["st_info"]["type"] == "STT_FUNC"]
    watcher = _PathWatcher(functions, path)

    register = UC_ARM_REG_SP if is_arm else UC_RISCV_REG_SP
    machine.reg_write(register, STACK_TOP)
    if not is_arm:
        machine.reg_write(UC_RISCV_REG_GP, addresses.get("__global_pointer$", 0))
        machine.reg_write(UC_RISCV_REG_TP, addresses.get("__tls_base", 0))
    lowest, has_ended, end = STACK_TOP, False, addresses["_exit"] & ~1

    def on_instruction(machine, address, size, _):
        nonlocal lowest, has_ended
        lowest = min(lowest, machine.reg_read(register))
        watcher.see(address)
        if address == end:
            has_ended = True
            machine.emu_stop()

    machine.hook_add(UC_HOOK_CODE, on_instruction)
    machine.emu_start(addresses["start"], 0xFFFF_FFF0, count=MOST_INSTRUCTIONS)
    assert has_ended, f"{elf} did not reach _exit"
    return Run(STACK_TOP - lowest, watcher.took_path)


class _PathWatcher:
    def __init__(self, functions, path):
        self.names = {}
        for symbol in functions:
            self.names.setdefault(symbol["st_value"] & ~1, set()).add(split_name(symbol.name)[0])
        self.starts = sorted(self.names)
        self.path, self.took_path = list(path), False
        self.places = {}  # for the latest call of each function, its place on the path or None
        self.previous = None

    def see(self, address):
        if address in self.names:
            caller = self.previous and self.starts[bisect_right(self.starts, self.previous) - 1]
            before = -1 if self.previous is None else self.places.get(caller)
            if caller != address or self.previous is None:
                is_next = before is not None and self.path[before + 1 : before + 2] in [
                    [name] for name in self.names[address]
                ]
                self.places[address] = before + 1 if is_next else None
                self.took_path |= is_next and before + 2 == len(self.path)
        self.previous = address
