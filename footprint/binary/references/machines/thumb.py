"""A quicker way through Thumb code, which is nearly all of Arm firmware.

It finds exactly what `ArmDecoder` finds, which is the one to read first. But it does the commonest instructions in
one loop over their forms (`thumb_forms`), and calls a handler only for the others. tests/binary/test_thumb.py
compares the two.
"""

from collections.abc import Sequence
from struct import Struct
from weakref import WeakKeyDictionary

from footprint.binary.records import new_record
from footprint.binary.references.address_space import THUMB, AddressSpace, Span
from footprint.binary.references.machines.arm import ArmDecoder
from footprint.binary.references.machines.decoder import DecodedText, Instruction
from footprint.binary.references.machines.thumb_forms import (
    ACCESS,
    ADD_CONSTANT,
    ADD_REGISTER,
    ADDRESS_MASK,
    BRANCH,
    CALL,
    FORGET,
    JUMP,
    LAST_IDLE,
    LITERAL,
    OTHER,
    PADDING,
    RETURN,
    Form,
    FormReader,
    texts_of,
)
from footprint.binary.references.machines.tracker import AddressUse, RegisterValue, UseKind

_WORD = Struct("<I")
_ABSOLUTE, _MEMORY_ACCESS, _OFFSET = UseKind.ABSOLUTE, UseKind.MEMORY_ACCESS, UseKind.OFFSET
_BRANCH = UseKind.BRANCH
# The decoders of one program share what they have learnt.
_READERS: WeakKeyDictionary[AddressSpace, FormReader] = WeakKeyDictionary()


class ThumbDecoder(ArmDecoder):
    """Follows addresses through 32-bit Arm code, and leaves whatever is not plain little-endian Thumb to its base."""

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        self._is_little_endian = space.byte_order == "little"
        self._reader = _READERS.setdefault(space, FormReader())

    def decode_span(self, span: Span) -> list[DecodedText]:
        forms = self.forms(span)
        return super().decode_span(span) if forms is None else texts_of(forms, span.start)

    def forms(self, span: Span) -> list[Form] | None:
        """Return the forms of a span's instructions, or None if it has to be disassembled where it lies."""
        return self._reader.read(span.content) if span.mode == THUMB and self._is_little_endian else None

    def decode_function(self, spans: Sequence[Span]) -> None:
        self._start_function(range(spans[0].start, spans[-1].end))
        for span in spans:
            forms = self.forms(span)
            if forms is None:
                self.apply_span(span)
            else:
                self.mode = THUMB
                self._apply_forms(span, forms)

    def _apply_forms(self, span: Span, forms: Sequence[Form]) -> None:
        # The loop runs for every instruction of the program, hence its length and the local names.
        record, literals, at_label = self.uses.append, self.literals, self._registers_at_label
        registers, falls_through, following, end = self.registers, self.falls_through, span.start, span.end
        pool_start, pool = self.space.bytes_from(following)
        # Until a branch, or a literal among the code, every instruction simply runs after the one before.
        is_straight = not (self._block_has_ended or at_label) and literals.isdisjoint(
            range(following & ~3, end, 4)
        )
        for size, kind, rd, rn, rm, number, mnemonic, operands in forms:
            address = following
            following += size
            if not is_straight:
                if kind == PADDING or address & ~3 in literals:
                    continue
                if self._block_has_ended or address in at_label:
                    self.start_block(address)
                    registers = self.registers

            if kind <= LAST_IDLE:
                falls_through = True
                if not registers:
                    continue
                value = None if kind == FORGET else registers.get(rn)
                if kind == ADD_REGISTER:
                    other = registers.get(rm)
                    value = None if value and other else value or other
                    if value and value[2] is None:
                        value = None
                elif value is None:
                    pass
                elif kind == ACCESS:
                    target, base = (value[0] + number) & ADDRESS_MASK, value[2]
                    record(
                        new_record(
                            AddressUse, (address, target, _MEMORY_ACCESS, target if base is None else base)
                        )
                    )
                    value = None
                elif kind == ADD_CONSTANT:
                    target, base, value = (value[0] + number) & ADDRESS_MASK, value[2], None
                    if base is not None:
                        record(new_record(AddressUse, (address, target, _OFFSET, base)))
                        value = new_record(RegisterValue, (target, _OFFSET, base))
                if value:
                    registers[rd] = value
                elif rd in registers:
                    del registers[rd]
            elif kind == LITERAL:
                falls_through = True
                literal = ((address + 4) & ~3) + number
                target = literal & ADDRESS_MASK
                record(new_record(AddressUse, (address, target, _MEMORY_ACCESS, target)))
                literals.add(literal)
                is_straight = is_straight and literal >= end
                is_near = 0 <= literal - pool_start <= len(pool) - 4
                word = (
                    _WORD.unpack_from(pool, literal - pool_start)[0]
                    if is_near
                    else self.space.word_at(literal)
                )
                if word is None:
                    registers.pop(rd, None)
                else:
                    record(new_record(AddressUse, (address, word, _ABSOLUTE, word)))
                    registers[rd] = new_record(RegisterValue, (word, _ABSOLUTE, word))
            elif kind == RETURN:
                self._block_has_ended, falls_through, is_straight = True, False, False
            elif kind == OTHER:
                self.falls_through = True
                self.apply(Instruction(address, size, mnemonic, operands.split(", ")))
                falls_through, is_straight = self.falls_through, False
            elif kind != PADDING:
                falls_through = kind == BRANCH
                target = (address + number) & ADDRESS_MASK
                if target not in self._extent:
                    record(new_record(AddressUse, (address, target, _BRANCH, target)))
                elif target > address:
                    at_label[target] = registers | at_label.get(target, {})
                    is_straight = False
                if kind == CALL:
                    registers.pop("r0", None)
                    registers.pop("r1", None)
                elif kind == JUMP:
                    self._block_has_ended, is_straight = True, False
        self.falls_through = falls_through
