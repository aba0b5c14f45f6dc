"""Reading Thumb code quickly: each distinct encoding is disassembled and sorted into a `Form` only once.

A program repeats a few thousand encodings over and over. Their text does not depend on where they lie, except that
a branch names its target, and that an IT instruction adds a condition to up to four that follow it. So a branch's
form holds the distance to its target, and an IT block is looked up as a whole. `thumb` runs through the forms.
"""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import capstone

from footprint.binary.references.machines.arm import ArmDecoder
from footprint.binary.references.machines.decoder import DecodedText, Handler, parse_immediate

# The kinds of form, with what each does to the tracked registers. Up to LAST_IDLE, that is nothing unless one is known.
FORGET = 0  # rd is no longer known
ACCESS = 1  # a load into rd, or a store, at rn + number
ADD_REGISTER = 2  # rd = rn + rm
ADD_CONSTANT = 3  # rd = rn + number
COPY = 4  # rd = rn
LAST_IDLE = COPY
LITERAL = 5  # rd = the word at Align(PC, 4) + number
CALL = 6  # to the instruction's address + number, as the next two
BRANCH = 7
JUMP = 8
RETURN = 9
PADDING = 10
OTHER = 11  # left to its handler in `ArmDecoder`

ADDRESS_MASK = 0xFFFFFFFF
_ENCODING = re.compile(rb".[\xe8-\xff]..|..", re.DOTALL)  # 32 bits, or else 16
_REGISTER = r"(?:r\d+|s[blp]|fp|ip|lr)"  # any but the PC
_ONE_ACCESS = re.compile(rf"(?P<rt>{_REGISTER}), \[(?P<rn>\w+)(?:, (?P<offset>#-?\w+))?\]")
_ARITHMETIC = re.compile(
    rf"(?P<rd>{_REGISTER})(?:, (?P<rn>{_REGISTER}))?, (?:(?P<rm>{_REGISTER})|(?P<imm>#-?\w+))"
)
_FIRST_OF_IT = 0xBF


# An instruction, wherever it lies: its size, kind, rd, rn, rm, number, mnemonic, and operands without the target.
# A plain tuple is several times as quick to unpack as a named one.
Form: TypeAlias = tuple[int, int, str, str, str, int, str, str]


class _KnownForms(dict[bytes, Any]):
    """Forms by encoding. Looking up one that is not known gives None, and sets `has_missed`."""

    has_missed = False

    def __missing__(self, encoding: bytes) -> Form | None:
        if encoding[1] >> 3 == 0b11110 and encoding[3] & 0xD0 == 0xD0:
            return _branch_with_link(encoding)  # hardly two are alike
        self.has_missed = True
        return None


class FormReader:
    """Turns little-endian Thumb code into forms, and remembers them."""

    def __init__(self) -> None:
        self._disassembler = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB)
        self._read: dict[bytes, list[Form] | None] = {}  # the stack analysis reads each function again
        self._forms = _KnownForms()
        self._blocks: dict[bytes, list[Form]] = {}  # IT instructions, each with those that it governs

    def read(self, code: bytes) -> list[Form] | None:
        """Return the form of each instruction, or None if any is too unusual to be taken out of its place."""
        if code not in self._read:
            self._read[code] = self._read_anew(code)
        return self._read[code]

    def _read_anew(self, code: bytes) -> list[Form] | None:
        encodings = _ENCODING.findall(code)
        if not encodings or len(code) % 2 or (len(encodings[-1]) == 2 and encodings[-1][1] >= 0xE8):
            return None  # the last one is cut short
        self._forms.has_missed = False
        forms = list(map(self._forms.__getitem__, encodings))
        if self._forms.has_missed and not self._fill_in(encodings, forms):
            return None
        return forms

    def _fill_in(self, encodings: Sequence[bytes], forms: list[Any]) -> bool:
        """Find the forms of IT blocks and of new encodings. Return whether that worked."""
        unknown = []
        end = 0
        for index in [index for index, form in enumerate(forms) if form is None]:
            encoding = encodings[index]
            if index < end:
                continue
            end = index + 1
            if length := _it_block_length(encoding):
                end += length
                if end > len(encodings) or any(map(_it_block_length, encodings[index + 1 : end])):
                    return False
                if block := self._blocks.get(b"".join(encodings[index:end])):
                    forms[index:end] = block
                    continue
            unknown.append((index, end))
        return not unknown or self._decode(encodings, unknown, forms)

    def _decode(
        self, encodings: Sequence[bytes], blocks: Sequence[tuple[int, int]], forms: list[Any]
    ) -> bool:
        """Fill in the forms from each start to each end, with one call of capstone. Return whether that worked."""
        wanted = [index for start, end in blocks for index in range(start, end)]
        texts = list(self._disassembler.disasm_lite(b"".join(encodings[index] for index in wanted), 0))
        if [text[1] for text in texts] != [len(encodings[index]) for index in wanted]:
            return False
        for index, text in zip(wanted, texts, strict=True):
            forms[index] = _form_of(text)
            if forms[index] is None:
                return False
        for start, end in blocks:
            if end == start + 1:
                self._forms[encodings[start]] = forms[start]
            else:
                self._blocks[b"".join(encodings[start:end])] = forms[start:end]
        return True


def texts_of(forms: Sequence[Form], start: int) -> list[DecodedText]:
    """Return the instructions of code that lies at an address, as capstone would give them."""
    texts = []
    address = start
    for size, kind, _, _, _, number, mnemonic, operands in forms:
        if CALL <= kind <= JUMP:
            target = (address + number) & ADDRESS_MASK
            operands = f"{operands}#{hex(target) if target > 9 else target}"
        texts.append((address, size, mnemonic, operands))
        address += size
    return texts


def _it_block_length(encoding: bytes) -> int:
    """Return how many instructions an IT makes conditional, which the lowest bit that is set in its mask tells."""
    mask = encoding[0] & 0xF
    return 5 - (mask & -mask).bit_length() if mask and encoding[1] == _FIRST_OF_IT else 0


def _branch_with_link(encoding: bytes) -> Form:
    """BL, encoding T1: the offset from the PC is S:I1:I2:imm10:imm11:0, where In is NOT(Jn XOR S)."""
    first, second = encoding[0] | encoding[1] << 8, encoding[2] | encoding[3] << 8
    j_bits = (second & 0x2000) << 10 | (second & 0x800) << 11
    high = j_bits - (1 << 24) if first & 0x400 else j_bits ^ 0xC00000
    offset = high + ((first & 0x3FF) << 12 | (second & 0x7FF) << 1)
    return 4, CALL, "", "", "", 4 + offset, "bl", ""


def _form_of(text: DecodedText) -> Form | None:
    """Sort an instruction by what its handler would do. BLX to Arm code has none: its target is aligned."""
    address, size, mnemonic, operands = text
    handler = ArmDecoder.handler_for(mnemonic)
    kind, rd, rn, rm, number = OTHER, "", "", "", 0
    if handler in (ArmDecoder.branch, ArmDecoder.branch_with_link) and "#" in operands:
        operands, _, target = operands.rpartition("#")
        number = int(target, 0) - address
        if handler is ArmDecoder.branch:
            kind = JUMP if mnemonic in ("b", "b.w") else BRANCH
        elif mnemonic.startswith("blx"):
            return None
        else:
            kind = CALL
    else:
        kind, rd, rn, rm, number = _action(handler, mnemonic, operands)
    return size, kind, rd, rn, rm, number, mnemonic, operands


def _action(handler: Handler, mnemonic: str, operands: str) -> tuple[int, str, str, str, int]:
    """Return the kind, rd, rn, rm and number of an instruction that names no target."""
    if handler is ArmDecoder.overwrite_destination:
        return FORGET, operands.partition(", ")[0], "", "", 0
    if handler is ArmDecoder.no_destination:
        return FORGET, "", "", "", 0
    if handler is ArmDecoder.nop:
        return PADDING, "", "", "", 0
    if (mnemonic in ("pop", "pop.w") and operands.endswith("pc}")) or (mnemonic, operands) == ("bx", "lr"):
        return RETURN, "", "", "", 0
    if mnemonic == "pop" and "," not in operands:
        return FORGET, operands.strip("{}"), "", "", 0
    if handler is ArmDecoder.load_or_store and (found := _ONE_ACCESS.fullmatch(operands)):
        offset = parse_immediate(found["offset"] or "0")
        if offset is not None and found["rn"] != "pc":
            return ACCESS, found["rt"] if mnemonic.startswith("ld") else "", found["rn"], "", offset
        if offset is not None and mnemonic in ("ldr", "ldr.w"):
            return LITERAL, found["rt"], "", "", offset
    elif handler is ArmDecoder.mov and (found := _ARITHMETIC.fullmatch(operands)) and not found["rn"]:
        if found["imm"]:
            return FORGET, found["rd"], "", "", 0
        if found["rm"] != found["rd"]:
            return COPY, found["rd"], found["rm"], "", 0
    elif handler is ArmDecoder.add_or_sub and (found := _ARITHMETIC.fullmatch(operands)):
        rd, rn, is_sub = found["rd"], found["rn"] or found["rd"], mnemonic.startswith("sub")
        if found["rm"]:
            return (FORGET, rd, "", "", 0) if is_sub else (ADD_REGISTER, rd, rn, found["rm"], 0)
        if (imm := parse_immediate(found["imm"])) is not None:
            return ADD_CONSTANT, rd, rn, "", -imm if is_sub else imm
    return OTHER, "", "", "", 0
