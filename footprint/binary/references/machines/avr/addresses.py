"""The addresses that AVR code uses.

Calls, jumps, LDS and STS hold a whole address. Any other is a 16-bit number that may be meant for any memory, or
be a plain constant, so it is judged by what the function does with it and by what lies there.
"""

import re
from collections.abc import Iterator, Sequence

from footprint.binary.elf import SHF_EXECINSTR
from footprint.binary.references.address_space import AddressSpace, Span
from footprint.binary.references.machines.avr.instructions import decode_all
from footprint.binary.references.machines.avr.layout import start_up_code
from footprint.binary.references.machines.avr.memories import (
    AvrMemories,
    AvrMemory,
    AvrPointee,
    is_round,
    is_vtable,
)
from footprint.binary.references.machines.avr.numbers import Forming, Number, find_numbers, first_use
from footprint.binary.references.machines.operation import ENDS_OF_BLOCKS, Flow, Operation
from footprint.binary.references.machines.tracker import AddressTracker, UseKind

_E_FLAGS_OFFSET, _EF_AVR_MACH, _E_AVR_MACH_AVRTINY = 36, 0x7F, 100
_SMALLEST_WRAPPING_FLASH = 8192
# libgcc's start-up code, whose numbers are the bounds of sections.
_USES_BOUNDS = re.compile(r"__do_(?:copy_data|clear_bss|global_[cd]tors)")
# Functions whose arguments are no pointers: arithmetic, and the frame's size and return address of -mcall-prologues.
_TAKES_NUMBERS = re.compile(r"__\w+[qhsd][if]\d?|__prologue_saves__|__epilogue_restores__")
_TAKES_EEPROM = re.compile(r"eeprom_|__ee(?:rd|wr|upd)_")
_TAKES_JUMP_TABLE = re.compile(r"__tablejump")
_MEMORY_BY_INSTRUCTION = {"ld": AvrMemory.DATA, "st": AvrMemory.DATA, "lpm": AvrMemory.FLASH}
# As in table[c - 'a'], the number may point this far before its array.
_FARTHEST_BEFORE_ARRAY = 256
_LARGEST_BYTE = 0xFF
_BANK_SIZE = 0x10000


class AvrTracker(AddressTracker):
    """Finds the addresses in AVR code."""

    trusts_unnamed_code = True

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        self._memories = AvrMemories(space)
        self._start_up_code = start_up_code(space.elf)
        self._is_reduced_core = space.elf.data[_E_FLAGS_OFFSET] & _EF_AVR_MACH == _E_AVR_MACH_AVRTINY
        code_end = max(
            (piece.end for piece in space.pieces if piece.section.flags & SHF_EXECINSTR), default=1
        )
        self._flash_size = max(1 << (code_end - 1).bit_length(), _SMALLEST_WRAPPING_FLASH)

    def decode_span(self, span: Span) -> list[Operation]:
        """Return the instructions of some code."""
        return list(decode_all(span.start, span.content, is_reduced_core=self._is_reduced_core))

    def decode_function(self, spans: Sequence[Span]) -> None:
        """Decode the function that these spans make up, and set `uses`, `compared` and `falls_through`."""
        self._start_function(range(spans[0].start, spans[-1].end))
        operations = [
            operation
            for span in spans
            for operation in self.instructions(span)
            if operation.mnemonic != "nop"
        ]
        for operation in operations:
            self._record_whole_address(operation)
        # The parts of the start-up code run on into each other, but the script keeps each one.
        if operations and spans[0].start not in self._start_up_code:
            last = operations[-1]
            may_be_skipped = len(operations) > 1 and operations[-2].mnemonic == "skip"
            self.falls_through = may_be_skipped or last.flow not in (*ENDS_OF_BLOCKS, Flow.CALL)
        if not _USES_BOUNDS.fullmatch(self._name_at(spans[0].start)):
            for number in find_numbers(operations):
                for pointee, kind in self._judge(operations, number):
                    self.record(operations[number.position], pointee.address, kind)

    def _record_whole_address(self, operation: Operation) -> None:
        if operation.mnemonic in ("lds", "sts"):
            if pointee := self._memories.find(AvrMemory.DATA, operation.immediate):
                self.record(operation, pointee.address, UseKind.MEMORY_ACCESS)
        elif operation.target is not None and operation.mnemonic != "skip":
            target = self.branch_target(operation)
            # A weak function that is not there has the address 0, as the vectors do.
            if target or self._name_at(operation.address) == "__bad_interrupt":
                self.record(operation, target, UseKind.BRANCH)

    def branch_target(self, operation: Operation) -> int:
        """Return where an instruction leads. A relative jump may take the short way round the end of the flash."""
        target = operation.target or 0
        return target % self._flash_size if operation.size == 2 else target

    def _name_at(self, address: int) -> str:
        number = self.space.piece_at(address)
        return "" if number is None else self.space.pieces[number].owner.name

    def _judge(self, operations: Sequence[Operation], number: Number) -> Iterator[tuple[AvrPointee, UseKind]]:
        """Yield what a number may point to, and how sure that is."""
        memories, value = self._memories, number.value
        if number.forming is Forming.COMPARED:
            yield from ((pointee, UseKind.LAST_RESORT) for pointee in memories.starts(value))
            return
        use = first_use(operations, number)
        callee = self._name_at(self.branch_target(use)) if use and use.target is not None else ""
        if use and use.mnemonic in _MEMORY_BY_INSTRUCTION:
            yield from self._accessed(number, _MEMORY_BY_INSTRUCTION[use.mnemonic], use.immediate)
        elif use and use.mnemonic == "elpm":  # RAMPZ selects the 64 KiB
            for far_value in range(value, self._flash_size, _BANK_SIZE):
                if data := memories.find(AvrMemory.FLASH, far_value):
                    yield data, UseKind.LIKELY if data.is_start else UseKind.LAST_RESORT
        elif _TAKES_JUMP_TABLE.match(callee):
            table = memories.find(AvrMemory.FLASH, 2 * value)
            if table and (table.piece.owner.is_label or table.is_start):
                yield table, UseKind.LIKELY
        elif use and use.flow in (Flow.INDIRECT_CALL, Flow.INDIRECT_JUMP):
            if (function := memories.find(AvrMemory.FUNCTION, value)) and function.is_start:
                yield function, UseKind.BRANCH
        elif _TAKES_EEPROM.match(callee) and (variable := memories.find(AvrMemory.EEPROM, value)):
            yield variable, UseKind.LIKELY if number.register in (22, 24) else UseKind.LAST_RESORT
        elif _TAKES_NUMBERS.fullmatch(callee) or (use and self._is_arithmetic(use)):
            return
        else:
            yield from self._passed_on(operations, number)

    def _is_arithmetic(self, use: Operation) -> bool:
        """A factor is no address, and neither is what goes into a peripheral's register."""
        if use.mnemonic == "sts":
            return self._memories.find(AvrMemory.DATA, use.immediate) is None
        return use.mnemonic in ("mul", "out")

    def _accessed(
        self, number: Number, memory: AvrMemory, displacement: int
    ) -> Iterator[tuple[AvrPointee, UseKind]]:
        """Judge a number through which memory is read or written."""
        pointee = self._memories.find(memory, number.value)
        if pointee and (pointee.is_start or number.forming is Forming.LOADED):
            is_sure = number.forming is Forming.LOADED or not is_round(number.value)
            yield pointee, UseKind.MEMORY_ACCESS if is_sure else UseKind.LIKELY
            return
        if pointee:
            yield pointee, UseKind.LIKELY
        if number.forming is Forming.LOADED:
            return  # a peripheral's register
        for value in range(number.value + 1, number.value + _FARTHEST_BEFORE_ARRAY):
            for array in self._memories.starts(value):
                if array.memory is memory and not array.piece.owner.is_label:
                    yield array, UseKind.LAST_RESORT

    def _passed_on(
        self, operations: Sequence[Operation], number: Number
    ) -> Iterator[tuple[AvrPointee, UseKind]]:
        """Judge a number whose use is out of sight. It must hit the start of something, or be its only reference."""
        memories, value = self._memories, number.value
        starts = memories.starts(value)
        is_in_ram = any(pointee.memory is AvrMemory.DATA and pointee.piece.symbol for pointee in starts)
        for pointee in starts:
            if pointee.memory is AvrMemory.FUNCTION and number.forming is not Forming.LOADED:
                continue
            is_in_flash = pointee.memory is not AvrMemory.DATA
            is_doubtful = is_round(value) or (is_in_flash and (is_in_ram or value <= _LARGEST_BYTE))
            yield pointee, UseKind.LAST_RESORT if is_doubtful else UseKind.LIKELY
        for memory in (AvrMemory.DATA, AvrMemory.FLASH, AvrMemory.EEPROM):
            around = memories.find(memory, value)
            if (
                around
                and around not in starts
                and not (around.piece.owner.is_label or is_vtable(around.piece))
            ):
                yield around, UseKind.LAST_RESORT
        # The address of data beyond 64 KiB has a third byte, in the next register.
        for third in operations[number.position + 1 : number.position + 2]:
            if (third.mnemonic, third.destination) == ("ldi", number.register + 2) and third.immediate:
                far = memories.find(AvrMemory.FLASH, third.immediate * _BANK_SIZE + value)
                if far and far.is_start:
                    yield far, UseKind.LIKELY
