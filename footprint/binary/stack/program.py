"""The `Program` class: a linked program's functions and constant data, by address."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, count
from operator import itemgetter
from typing import Any

from footprint.binary import elf as abi
from footprint.binary.attribution import Piece
from footprint.binary.dwarf.call_frames import CallFrames
from footprint.binary.figures import PADDING, Owner
from footprint.binary.image import Image
from footprint.binary.names import split_name
from footprint.binary.references.address_space import DATA, Span
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.references.machines.operation import Flow
from footprint.binary.references.relocations import loader_slots
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.processors.registry import create_processor
from footprint.binary.stack.values import ARGUMENT, Arithmetic, ByteOf, Loaded, Origin, Value, alternatives

# Sections that are marked writable only so that a loader can fill them in, or because a script mixes them with data.
_CONSTANT_SECTION = re.compile(
    r"\.(?:s?rodata|data\.rel\.ro|got|(?:preinit|init|fini)_array|[cd]tors)(?:\.|$)"
)
# Code that builds or removes its caller's frame, and so is part of that caller.
_FRAME_HELPER = re.compile(
    r"__riscv_(?:save|restore)_\d+|__prologue_saves__|__epilogue_restores__|(?:push|pop)_r8_r11"
)
# Compilers take these never to return, even where a stub for one does.
_NEVER_RETURNS = re.compile(
    r"_?_?exit|_Exit|abort|__stack_chk_fail|__assert(?:_func|_fail)?|_?longjmp|_Unwind_Resume"
    r"|__cxa_(?:(?:re)?throw|end_cleanup)|_ZSt9terminatev|_ZSt\d+__throw_\w+"
)
_VENDOR_LABELS = (
    "??",
    "$C$",
)  # IAR's and TI's compilers give the labels in a function the type of a function
_WAYS_OUT = (Flow.RETURN, Flow.INDIRECT_JUMP, Flow.INVALID)
_EXCEPTION_TABLES = (".gcc_except_table", ".ARM.extab")
_MOST_JUMPS_FOLLOWED = 4
_LONGEST_HELPER = 1024  # bytes
MNEMONIC_OF_FORM = itemgetter(6)


def is_cold_part(piece: Piece) -> bool:
    """Return whether a piece holds the unlikely paths of a function, which the compiler has moved away."""
    return ".cold" in piece.owner.suffix


class Program:
    """What the stack analysis asks about a program, whichever function it is looking at."""

    def __init__(self, image: Image, graph: ReferenceGraph) -> None:
        self.image = image
        self.graph = graph
        self.space = graph.space
        self.elf = graph.space.elf
        self.processor = create_processor(self.space)
        self.arithmetic = Arithmetic(8 * self.processor.pointer_size)
        self.loader_slots = loader_slots(self.space)
        self.serial_numbers = count()
        self.returned_by: dict[Value, int] = {}  # the function whose call gave each of these UNNAMED values
        self.functions = dict(self._find_functions())
        self._frame_helpers = self._find_frame_helpers()
        # A jump to one of these leaves one function for another.
        self.function_starts = {address for address in self.functions if not self.is_frame_helper(address)}
        self._constants: dict[tuple[int, int, bool], int | None] = {}
        self._listings: dict[int, Listing] = {}  # by the address at which decoding began
        self._forms: dict[int, list[Any] | None] = {}
        self._returns: dict[int, bool] = {}

    # Functions

    def _find_functions(self) -> Iterator[tuple[int, Owner]]:
        """Yield each function. A local label in assembly is none, and neither is the cold part of a function."""
        starts = set()
        for piece in self.space.pieces:
            if piece.owner.is_label or self.space.mode_at(piece, piece.start) == DATA:
                continue
            symbol = piece.symbol
            is_local_label = symbol and symbol.type == abi.STT_NOTYPE and symbol.binding == abi.STB_LOCAL
            is_rest_of_symbol = symbol and symbol.address != piece.start
            starts.add(piece.start)
            is_local_label = is_local_label or piece.owner.name.startswith(_VENDOR_LABELS)
            if not (is_local_label or is_rest_of_symbol or is_cold_part(piece)):
                yield piece.start, piece.owner
        for symbol in self.elf.symbols:  # those that lie inside another, as in libgcc's assembly
            if symbol.type == abi.STT_FUNC and symbol.section > 0 and symbol.address not in starts:
                piece_around = self.code_piece_at(symbol.address)
                if piece_around and ".cold" not in symbol.name and not symbol.name.startswith(_VENDOR_LABELS):
                    starts.add(symbol.address)
                    yield symbol.address, Owner(*split_name(symbol.name), piece_around.owner.file)

    @cached_property
    def code_pieces(self) -> list[Piece]:
        """The pieces that start with code."""
        pieces = self.space.pieces
        if self.space.has_overlays:
            return list(filter(None, (self.code_piece_at(piece.start) for piece in pieces)))
        return [piece for piece in pieces if self.space.mode_at(piece, piece.start) != DATA]

    def piece_at(self, address: int) -> Piece | None:
        """Return the piece that holds an address."""
        number = self.space.piece_at(address)
        return None if number is None else self.space.pieces[number]

    def code_piece_at(self, address: int) -> Piece | None:
        """Return the piece that holds an address, if there is code at it."""
        piece = self.piece_at(address)
        return piece if piece and self.space.mode_at(piece, address) != DATA else None

    @cached_property
    def names_at(self) -> dict[int, list[str]]:
        """The linked names of all symbols at each address, also of those outside the image, such as a ROM's."""
        names: dict[int, list[str]] = {}
        for symbol in self.elf.symbols:
            is_name = symbol.name and not symbol.name.startswith(("$", ".L"))
            if is_name and symbol.section and symbol.type not in (abi.STT_FILE, abi.STT_SECTION):
                is_absolute = symbol.section == abi.ABSOLUTE
                address = self.space.without_thumb_bit(symbol.address) if is_absolute else symbol.address
                names.setdefault(address, []).append(symbol.name)
        return names

    def owner_at(self, address: int) -> Owner:
        """Return the name and the file of the code that starts at an address, wherever that is."""
        if address in self.functions:
            return self.functions[address]
        piece = self.code_piece_at(address)
        file = piece.owner.file if piece else None
        if address in self.names_at:
            return Owner(*split_name(self.names_at[address][0]), file)
        if piece and not piece.owner.is_label:
            return Owner(f"{piece.owner.name}+{address - piece.start:#x}", file=file)
        return Owner(f"{address:#x}", file=file)

    def starts_function(self, address: int) -> bool:
        """Return whether a jump to an address leaves one function for another."""
        return address in self.function_starts

    def is_frame_helper(self, address: int) -> bool:
        """Return whether an address is in code that saves or restores registers for its caller."""
        return address in self._frame_helpers

    def _find_frame_helpers(self) -> set[int]:
        starts = [address for address, owner in self.functions.items() if _FRAME_HELPER.fullmatch(owner.name)]
        pieces = filter(None, map(self.piece_at, starts))
        return {address for piece in pieces for address in range(piece.start, piece.end)[:_LONGEST_HELPER]}

    def listing_at(self, address: int) -> Listing | None:
        """Return the listing that has the instruction at an address, or None if there is no code."""
        if address in self._listings:
            return self._listings[address]
        piece = self.code_piece_at(address)
        if piece is None:
            return None
        if piece.start not in self._listings:
            spans = [span for span in self.space.spans(piece) if span.mode != DATA and span.content]
            self._listings[piece.start] = Listing(self.processor, piece, spans)
        listing = self._listings[piece.start]
        if listing.has_instruction_at(address):
            return listing
        if not listing.spans:
            return None
        # Decoding from the start lost step at data that nothing marks, or x86 code jumps over a prefix.
        span = listing.span_at(address)
        rest = Span(address, span.content[address - span.start :], span.mode)
        self._listings[address] = Listing(self.processor, piece, [rest])
        return self._listings[address]

    def forms_at(self, address: int) -> list[Any] | None:
        """Return the Thumb forms of the piece that starts at an address, or None if it takes a listing."""
        if address not in self._forms:
            piece = self.piece_at(address)
            self._forms[address] = self.processor.forms(piece) if piece and piece.start == address else None
        return self._forms[address]

    @cached_property
    def mnemonics_of_forms(self) -> set[str]:
        """The mnemonics in all the code that has forms."""
        forms = filter(None, (self.forms_at(piece.start) for piece in self.code_pieces))
        return set(map(MNEMONIC_OF_FORM, chain.from_iterable(forms)))

    def after_padding(self, address: int) -> int:
        """Return the address at which a padding piece ends, or the same address if it is in none."""
        piece = self.piece_at(address)
        return piece.end if piece and piece.owner.name == PADDING else address

    def may_return(self, address: int, jumps_followed: int = 0) -> bool:
        """Return whether a call to an address may come back. It does not if the function has no way out."""
        if address not in self._returns:
            if jumps_followed > _MOST_JUMPS_FOLLOWED:
                return True
            self._returns[address] = self._has_way_out(address, jumps_followed)
        return self._returns[address]

    def is_named_as_never_returning(self, addresses: Iterable[int | None]) -> bool:
        """Return whether one of these functions is called `exit` or the like. A program's own may still return."""
        return not self._named_as_never_returning.isdisjoint(addresses)

    @cached_property
    def _named_as_never_returning(self) -> set[int]:
        is_named = _NEVER_RETURNS.fullmatch
        return {address for address, names in self.names_at.items() for name in names if is_named(name)}

    def _has_way_out(self, address: int, jumps_followed: int) -> bool:
        if address in self._named_as_never_returning:
            return False
        if (forms := self.forms_at(address)) and self.processor.ends_in_return(forms):
            return True
        listing = self.listing_at(address)
        if listing is None or address not in self.functions:
            return True
        piece = listing.piece
        for index in reversed(listing.landmarks):  # a return is usually last
            if not listing.instructions[index][1]:
                continue
            step = listing.step(index)
            if step.flow in _WAYS_OUT:
                return True
            if step.target is None or step.flow is Flow.CALL or piece.start <= step.target < piece.end:
                continue
            if step.is_subroutine or self.may_return(step.target, jumps_followed + 1):
                return True
        return self._may_run_past_end(listing, jumps_followed)

    def _may_run_past_end(self, listing: Listing, jumps_followed: int) -> bool:
        last = len(listing.instructions) - 1
        if listing.instructions[last][0] < listing.piece.end:
            return False  # it ends in a literal pool
        while last and (not listing.instructions[last][1] or self.processor.is_padding(listing, last)):
            last -= 1
        step = listing.step(last)
        if step.flow is Flow.CALL and step.target is not None:
            return self.may_return(step.target, jumps_followed + 1)
        return bool(step.condition) or step.flow not in (Flow.JUMP, Flow.TRAP)

    @cached_property
    def call_frames(self) -> CallFrames:
        """The call-frame information, which may be in the debug file."""
        return CallFrames(self.elf)

    @cached_property
    def has_landing_pads(self) -> bool:
        """Whether exceptions can lead to code that no branch leads to."""
        has_table = any(section.size for section in self.elf.sections if section.name in _EXCEPTION_TABLES)
        return has_table or any("personality" in owner.name for owner in self.functions.values())

    # Data

    def read(self, address: int, size: int, is_signed: bool = False) -> int | None:
        """Return the number that is at an address when the program starts, if the file has it."""
        if address in self.loader_slots.addresses:
            return self.loader_slots.addresses[address]
        piece = self.piece_at(address)
        if piece is None or address in self.loader_slots.imports or address in self.loader_slots.resolvers:
            return None
        content = self.space.read(piece.section, address, address + size)
        if len(content) != size:
            return None
        return int.from_bytes(content, self.space.byte_order, signed=is_signed)

    def read_constant(self, address: int, size: int, is_signed: bool = False) -> int | None:
        """Return the number at an address, if it can never change."""
        key = address, size, is_signed
        if key not in self._constants:
            piece = self.piece_at(address)
            is_constant = piece is not None and self.is_constant(piece) and address not in self.empty_tables
            self._constants[key] = self.read(address, size, is_signed) if is_constant else None
        return self._constants[key]

    def is_constant(self, piece: Piece) -> bool:
        """Return whether nothing writes to a piece. The map tells, where a script mixes constants and variables."""
        if not piece.section.has_contents:
            return False
        if not piece.section.flags & abi.SHF_WRITE or self.space.mode_at(piece, piece.start) != DATA:
            return True
        name = self.space.input_sections.at(piece.start) or piece.section.name
        is_vtable = piece.symbol is not None and piece.symbol.name.startswith("_ZTV")
        return is_vtable or bool(_CONSTANT_SECTION.match(name))

    @cached_property
    def marked_tables(self) -> list[range]:
        """The tables that a linker script puts together, such as __init_array_start to __init_array_end."""
        markers = self.space.markers
        ends = [
            (start, markers.get(re.sub("start|begin", ending, name), -1))
            for name, start in markers.items()
            if "start" in name or "begin" in name
            for ending in ("end", "stop")
        ]
        return [range(start, end) for start, end in ends if start <= end]

    @cached_property
    def empty_tables(self) -> set[int]:
        """The addresses of such tables that are empty, and so of whatever happens to follow them."""
        return {
            table.start
            for table in self.marked_tables
            if not table and not self.is_function_pointer(self.read(table.start, self.processor.pointer_size))
        }

    @cached_property
    def referenced_addresses(self) -> set[int]:
        """Every address that code or data refers to."""
        return {reference.address for reference in self.graph.references}

    def are_in_one_array(self, first: int, second: int) -> bool:
        """Return whether a pointer may move from one address to the other: from before an array to after it."""
        low, high = sorted(map(self.processor.data_address, (first, second)))
        for piece in (self.piece_at(low), self.piece_at(high)):
            if piece and self.space.mode_at(piece, piece.start) == DATA:
                if piece.start <= low and high <= piece.end:
                    return True
                if high == piece.start and high - low <= piece.end - piece.start:
                    return True
        if low in self.empty_tables or high in self.empty_tables:
            return True
        return any(table.start <= low and high <= table.stop for table in self._tables_of_functions)

    @cached_property
    def _tables_of_functions(self) -> list[range]:
        """Those of `marked_tables` that start with a function's address. Others may be whole sections."""
        size = self.processor.pointer_size
        return [
            table for table in self.marked_tables if self.is_function_pointer(self.read(table.start, size))
        ]

    def is_function_pointer(self, value: Value) -> bool:
        """Return whether a value is a constant that points to a function of this program."""
        return isinstance(value, int) and self.processor.function_at(value) in self.functions

    def are_functions(self, *values: Value) -> bool:
        """Return whether each of these values is null or points to a function."""
        options = [option for value in values for option in alternatives(value)]
        return all(option == 0 or self.is_function_pointer(option) for option in options)

    def may_be_callback(self, value: Value) -> bool:
        """Return whether a value is a constant, an argument, a result or a copied pointer. Its stores are noted."""
        if isinstance(value, ByteOf):
            value = value.value
        if isinstance(value, Loaded):
            return value.size == self.processor.pointer_size
        if isinstance(value, Origin):
            return value.kind == ARGUMENT or value in self.returned_by
        return isinstance(value, (int, frozenset))
