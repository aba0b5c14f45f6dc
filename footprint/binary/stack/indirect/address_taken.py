"""The functions whose address is taken, which are all that an unknown pointer can lead to.

The reference graph would rather miss a pointer than invent one. Here it is the other way round, so data is searched
again, for any word that equals a function's address.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property

from footprint.binary.attribution import Piece
from footprint.binary.elf import EM_ARM, EM_AVR, EM_RISCV, EM_XTENSA, SHF_EXECINSTR, STB_LOCAL, STT_FUNC
from footprint.binary.figures import CONSTANTS, DYNAMIC_LINKING
from footprint.binary.references.address_space import DATA, THUMB, THUMB_BIT
from footprint.binary.references.machines.avr.memories import is_round
from footprint.binary.references.pointers import TINY_NUMBER_LIMIT, is_common_number
from footprint.binary.references.reference import Reference
from footprint.binary.references.relocations import emitted_relocation_tables
from footprint.binary.references.roots import RootKind
from footprint.binary.stack.indirect.immediates import (
    LARGEST_NUMBER,
    arm_tiny_numbers,
    avr_pairs,
    riscv_small_numbers,
)
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import UnknownCause
from footprint.binary.stack.values import ByteOf, Value, alternatives
from footprint.binary.stack.walker import FunctionWalks

_TFLITE_MARK = b"TFL3"  # after the first word of a model, whose weights hold no pointer
_REACH_OF_LI = 2048
_TRAMPOLINE_SIZE = 4
_WORD_FORMATS = {2: "H", 4: "I", 8: "Q"}
_NUMBER_FINDERS = {EM_ARM: arm_tiny_numbers, EM_AVR: avr_pairs, EM_RISCV: riscv_small_numbers}
_LONGEST_CALL = 4  # from the instruction that has a call's relocation to the one that jumps


class AddressTakers:
    """Who takes the address of each function."""

    def __init__(self, program: Program, walks: FunctionWalks) -> None:
        self._program = program
        self._walks = walks
        self.by_code: dict[int, set[int]] = defaultdict(set)  # the functions that take it
        self.by_data: dict[int, set[int]] = defaultdict(set)  # the places that hold it
        labels = {number for number, piece in enumerate(program.space.pieces) if piece.owner.is_label}
        for reference in program.graph.references:
            may_be_code = reference.address in program.functions or reference.address - 1 in program.functions
            if not reference.is_branch and (may_be_code or reference.target in labels):
                self._add(reference)
        if not emitted_relocation_tables(program.elf):
            self._search_data()
            self._search_code()

    @cached_property
    def functions(self) -> frozenset[int]:
        """Those that software can call through a pointer. Only the processor reads a vector table."""
        roots, space = self._program.graph.root_pieces, self._program.space
        in_data = {
            function
            for function, places in self.by_data.items()
            if any(roots.get(space.piece_at(place) or 0) is not RootKind.VECTOR_TABLE for place in places)
        }
        return frozenset(in_data.union(self.by_code))

    def _add(self, reference: Reference) -> None:
        program, space = self._program, self._program.space
        target, source = space.pieces[reference.target], space.pieces[reference.source]
        function = space.without_thumb_bit(reference.address)
        is_unnamed_code = target.owner.is_label and space.mode_at(target, function) != DATA
        if function not in program.functions and not (
            is_unnamed_code and self._looks_like_function(function)
        ):
            return
        if self._is_marked_table(function):
            return
        if source.owner.name == DYNAMIC_LINKING and target.owner.name == DYNAMIC_LINKING:
            return
        if space.mode_at(source, source.start) == DATA:
            self.by_data[function].add(reference.place)
        elif (
            reference.is_guessed
            and program.elf.machine == EM_RISCV
            and function < _REACH_OF_LI
            and self._is_coincidence(function, function)
        ):
            return
        elif not self._only_calls(source, reference.place, function):
            self.by_code[function].add(source.start)

    def _is_marked_table(self, address: int) -> bool:
        """Return whether what seems to be a function is a table of them among the code, which a script has named."""
        program, piece = self._program, self._program.piece_at(address)
        if piece is None or piece.symbol is None or piece.symbol.size or piece.symbol.type == STT_FUNC:
            return False
        first = program.read(address, program.processor.pointer_size)
        return first is not None and not is_common_number(first) and program.is_function_pointer(first)

    def _looks_like_function(self, address: int) -> bool:
        """Some linker scripts put constants among the code, where nothing tells them from a function with no symbol."""
        program = self._program
        if program.call_frames.rules(address, address + 1):
            return True
        piece = program.piece_at(address)
        if (
            piece
            and address > self._last_functions.get(piece.section.number, address)
            and self._has_local_functions
        ):
            return False
        code = self._walks.of(address)
        targets = [target for site in code.calls.values() if not site.is_indirect for target in site.targets]
        is_understood = code.problems.keys() <= {UnknownCause.DYNAMIC_FRAME}
        return is_understood and all(
            isinstance(target, int) and program.code_piece_at(target) for target in targets
        )

    @cached_property
    def _last_functions(self) -> dict[int, int]:
        """The address of the last named function of each section."""
        pieces = filter(None, map(self._program.piece_at, sorted(self._program.functions)))
        return {piece.section.number: piece.start for piece in pieces}

    @cached_property
    def _has_local_functions(self) -> bool:
        return any(
            symbol.type == STT_FUNC and symbol.binding == STB_LOCAL for symbol in self._program.elf.symbols
        )

    def _only_calls(self, taker: Piece, place: int, function: int) -> bool:
        """Return whether code needs an address only to call it, as a long call or a veneer does."""
        if taker.start not in self._program.functions:
            return False
        sites = [
            site
            for site in self._walks.of(taker.start).calls.values()
            if function in (self.callees(site.targets) if site.is_indirect else site.targets)
        ]
        if any(not site.is_indirect and 0 <= site.address - place <= _LONGEST_CALL for site in sites):
            return True  # the relocation of a plain call
        return any(site.is_indirect for site in sites) and not self._lets_out(taker.start, function)

    def _lets_out(self, taker: int, function: int) -> bool:
        code = self._walks.with_registers(taker)
        values = [*code.results, *(value for _, value in code.stores)]
        for site in code.calls.values():
            for target, arguments in site.arguments:
                # The register of a long call may be one for arguments, and may still hold it at the next call.
                values += (
                    arguments[:1]
                    if site.is_indirect and target in arguments[1:]
                    else arguments[: 3 if site.is_indirect else None]
                )
        return function in self.callees(values)

    def callees(self, pointers: Iterable[Value]) -> set[int | None]:
        """Return the functions to which the constants among some values point."""
        wholes = [pointer.value if isinstance(pointer, ByteOf) else pointer for pointer in pointers]
        options = [option for pointer in wholes for option in alternatives(pointer)]
        return {self._program.processor.function_at(option) for option in options if isinstance(option, int)}

    def _search_data(self) -> None:
        program, space = self._program, self._program.space
        if not space.has_fixed_addresses:
            return  # each pointer has a relocation
        size, pointers = program.processor.pointer_size, self._functions_by_pointer
        unusual = {pointer for pointer in pointers if not is_common_number(pointer)}
        # Most data has none of the few pairs of bytes that make a pointer lead to the code at all.
        pages = {(pointer >> 16 & 0xFFFF).to_bytes(2, space.byte_order) for pointer in pointers}
        has_page = re.compile(b"|".join(map(re.escape, pages)) if size >= 4 else b"").search
        for piece in space.pieces:
            symbol = piece.symbol
            is_function = symbol and symbol.type == STT_FUNC and piece.start in program.functions
            if is_function and not space.has_overlays:
                continue
            content = space.read(piece.section, piece.start, piece.end)
            if not has_page(content) or content[4:8] == _TFLITE_MARK or not self._may_hold_pointers(piece):
                continue
            for shift in range(min(size, len(content) - size + 1)):
                # A packed struct may have one at any byte, but a small number there is only a coincidence.
                is_aligned = (piece.start + shift) % size == 0 or program.elf.machine == EM_AVR
                for offset, pointer in self._find(content, shift, pointers.keys() if is_aligned else unusual):
                    self.by_data[pointers[pointer]].add(piece.start + offset)

    def _search_code(self) -> None:
        """Find the addresses that instructions load as plain numbers: on an AVR, and near 0 on Arm and RISC-V."""
        program = self._program
        find = _NUMBER_FINDERS.get(program.elf.machine)
        pointers = self._functions_by_pointer if find and program.space.has_fixed_addresses else {}
        limit = TINY_NUMBER_LIMIT if program.elf.machine == EM_ARM else LARGEST_NUMBER
        if not find or min(pointers, default=limit) >= limit:
            return
        for taker in program.functions:
            piece = program.piece_at(taker)
            content = program.space.read(piece.section, taker, piece.end) if piece else b""
            for number in pointers.keys() & set(find(content)):
                function = pointers[number]
                if taker in self.by_code.get(function, ()) or self._is_coincidence(number, function):
                    continue
                if self._lets_out(taker, function):
                    self.by_code[function].add(taker)

    def _is_coincidence(self, number: int, function: int) -> bool:
        """Return whether calls explain a function, and its number is a round one or a variable's address."""
        program = self._program
        if function not in self._called or program.elf.machine == EM_ARM:
            return False
        is_avr = program.elf.machine == EM_AVR
        is_variable = is_avr and program.space.is_symbol_start(program.processor.data_address(number))
        return number < TINY_NUMBER_LIMIT or is_round(number) or is_variable

    @cached_property
    def _called(self) -> set[int]:
        references = self._program.graph.references
        return {each.address for each in references if each.is_branch and not each.is_uncertain}

    def _may_hold_pointers(self, piece: Piece) -> bool:
        space = self._program.space
        is_literal_pool = piece.owner.is_label and piece.section.flags & SHF_EXECINSTR
        is_literal_pool = is_literal_pool and (
            piece.owner.name == CONSTANTS or self._program.processor.decoder.has_shared_literals
        )
        if space.mode_at(piece, piece.start) != DATA:
            # Without mapping symbols, constants that a script puts among the code look like code with no symbol.
            is_unnamed = piece.owner.is_label or self._is_marked_table(piece.start)
            return is_unnamed and self._program.elf.machine not in (EM_AVR, EM_XTENSA)
        return space.can_hold_references(piece) and not is_literal_pool

    @cached_property
    def _functions_by_pointer(self) -> dict[int, int]:
        return dict(self._pointers_to_functions())

    def _pointers_to_functions(self) -> Iterator[tuple[int, int]]:
        program, space = self._program, self._program.space
        if program.elf.machine != EM_AVR:
            yield from ((self._pointer_to(function), function) for function in program.functions if function)
            return
        # Its pointers count words. Start-up code has no type, is never called, and has the commonest small numbers.
        start, end = (space.symbol_address(f"__trampolines_{side}") or 0 for side in ("start", "end"))
        typed = {
            symbol.address for symbol in program.elf.symbols if symbol.type == STT_FUNC and symbol.address
        }
        for address in (*typed, *range(start, end, _TRAMPOLINE_SIZE)):
            function = program.processor.function_at(address // 2)
            if function in program.functions:
                yield address // 2, function

    def _pointer_to(self, function: int) -> int:
        piece = self._program.piece_at(function)
        is_arm = self._program.elf.machine == EM_ARM
        is_thumb = is_arm and piece is not None and self._program.space.mode_at(piece, function) == THUMB
        return function | THUMB_BIT if is_thumb else function

    def _find(self, content: bytes, shift: int, wanted: Set[int]) -> Iterator[tuple[int, int]]:
        size = self._program.processor.pointer_size
        layout = f"{self._program.elf.byte_order}{(len(content) - shift) // size}{_WORD_FORMATS[size]}"
        words = struct.unpack_from(layout, content, shift)
        if not wanted.isdisjoint(words):
            yield from ((shift + index * size, word) for index, word in enumerate(words) if word in wanted)
