"""Signs in the code itself of how far it was optimised, for a file that does not record its flags."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import PurePosixPath
from typing import NamedTuple

from footprint.advice.evidence.processor import is_from_llvm
from footprint.advice.subject import Subject
from footprint.binary.elf import EM_ARM, EM_AVR, EM_RISCV, EM_X86_64
from footprint.binary.references.address_space import THUMB


class _Prologue(NamedTuple):
    """At -O0, each function sets up a frame pointer, and at once stores its arguments through it."""

    frame: bytes
    store: bytes


_PROLOGUES = {
    EM_ARM: _Prologue(rb"(?:..){1,5}?.\xaf", rb"[\x38\x78\xb8\xf8][\x60-\x67]|[\x02\x03][\x00\x46]"),
    EM_RISCV: _Prologue(
        rb"(?:..){2,6}?(?:[\x00\x20\x40\x60\x80\xa0\xc0\xe0][\x00-\x1f]|\x13\x04[\x01\x11\x81].)",
        rb"\x23[\x20-\x3f]\xa4[\xf0-\xff]|\xaa\x87",
    ),
    EM_X86_64: _Prologue(rb"(?:\xf3\x0f\x1e\xfa)?\x55\x48\x89\xe5", rb".{0,8}?\x89\x7d"),
    EM_AVR: _Prologue(
        rb"(?:..){2,20}?\xcd\xb7\xde\xb7", rb"(?:..){0,7}?[\x68-\x6f\x88-\x8f\x98-\x9f][\x83\x87\x8b]"
    ),
}
# Clang needs no frame pointer: it stores the first argument through sp, and soon loads it again.
_CLANG_THUMB_PROLOGUE = _Prologue(rb"(?:..){0,4}?[\x80-\xff]\xb0", rb"(.)\x90(?:..){0,12}?\1[\x98-\x9b]")
_PROLOGUE_BYTES = 64
_THUMB_NOPS = (b"\x00\xbf", b"\xc0\x46")
_FEWEST_SIGNS = 3


def levels_from_code(subject: Subject, functions: Sequence[int]) -> dict[int, str]:
    """Return -O0 or -O2 for each function whose file shows it. -O3 looks like -O2."""
    files: dict[str, list[int]] = defaultdict(list)
    for node in functions:
        owner = subject.nodes[node].owner
        files[owner.object or owner.file or ""].append(node)
    levels = dict.fromkeys(_aligned_for_speed(subject, files), "-O2")
    prologues = [prologue for machine, prologue in _PROLOGUES.items() if machine == subject.elf.machine]
    if subject.elf.machine == EM_ARM and is_from_llvm(subject.elf):
        prologues.append(_CLANG_THUMB_PROLOGUE)
    for nodes, prologue in product(files.values(), prologues):
        levels |= dict.fromkeys(_unoptimised(subject, nodes, prologue), "-O0")
    return levels


def _unoptimised(subject: Subject, functions: Sequence[int], prologue: _Prologue) -> list[int]:
    """A frame pointer alone may be -fno-omit-frame-pointer, so many of the functions must store an argument too."""
    frame = re.compile(prologue.frame, re.DOTALL)
    store = re.compile(b"%s(?:%s)" % prologue, re.DOTALL)
    starts = {node: subject.content(node)[:_PROLOGUE_BYTES] for node in functions}
    framed = [node for node in functions if frame.match(starts[node])]
    stores = sum(1 for node in framed if store.match(starts[node]))
    is_unoptimised = stores >= 2 and 5 * stores >= 2 * len(framed) and 2 * len(framed) > len(functions)
    return framed if is_unoptimised else []


def _aligned_for_speed(subject: Subject, files: Mapping[str, Sequence[int]]) -> list[int]:
    """From -O2, GCC pads Thumb functions with a NOP to a multiple of 4 bytes. At -Os, half of them are unaligned.

    A file whose functions all end in literals shows neither. It is taken to be like the padded files of its archive
    or folder.
    """
    if subject.elf.machine != EM_ARM or not all(
        line.startswith(("GCC", "Linker")) for line in subject.elf.comment
    ):
        return []
    padded: dict[str, int] = defaultdict(int)
    candidates: dict[str, list[int]] = defaultdict(list)
    for file, nodes in files.items():
        pieces = [subject.nodes[node] for node in nodes]
        if any(subject.space.mode_at(piece, piece.start) != THUMB for piece in pieces):
            continue
        nops = sum(1 for node in nodes if _is_padded(subject, node))
        unaligned = sum(1 for piece in pieces if piece.start % 4)
        if 8 * unaligned <= nops:
            folder = file.partition("(")[0] if file.endswith(")") else str(PurePosixPath(file).parent)
            padded[folder] += nops
            candidates[folder] += nodes
    return [node for folder, nodes in candidates.items() if padded[folder] >= _FEWEST_SIGNS for node in nodes]


def _is_padded(subject: Subject, function: int) -> bool:
    """At any level, a NOP may follow the last function of a file's .text."""
    piece = subject.nodes[function]
    if piece.end % 4 != 2 or subject.space.read(piece.section, piece.end, piece.end + 2) not in _THUMB_NOPS:
        return False
    if part := subject.linker.input_section(function):
        return part.name != ".text" or part.address + part.size > piece.end + 2
    following = subject.space.piece_at(piece.end + 2)
    return following is not None and subject.space.pieces[following].owner.file == piece.owner.file
