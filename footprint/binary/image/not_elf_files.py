"""Recognising files that are not ELF, so that the error can say what a file is and what to do about it.

opening.py passes in the first bytes of a file or archive member that it cannot measure.
"""

import re
from typing import NamedTuple

from footprint.errors import InputError
from footprint.text.read import LFS_POINTER


class _ForeignFormat(NamedTuple):
    pattern: bytes  # a regular expression for the start of the file
    description: str
    advice: str


_USE_THE_ELF = "pass the ELF file that it was made from"
_USE_THE_FIRMWARE = "pass the firmware that holds it"
_ELF_ONLY = "footprint reads ELF only"
# The first match wins, and the last matches any file that is not empty.
_FORMATS = [
    _ForeignFormat(re.escape(LFS_POINTER), "a Git LFS pointer", "run `git lfs pull`"),
    _ForeignFormat(
        rb"\xfe\xed\xfa[\xce\xcf]|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe", "a Mach-O file", _ELF_ONLY
    ),
    _ForeignFormat(rb"MZ", "a Windows PE file", _ELF_ONLY),
    _ForeignFormat(rb"\0asm", "a WebAssembly module", _ELF_ONLY),
    _ForeignFormat(rb"(?:\xef\xbb\xbf)?\s*:[0-9A-Fa-f]{10}", "an Intel HEX image", _USE_THE_ELF),
    _ForeignFormat(rb"S[0-3][0-9A-Fa-f]{8}", "a Motorola S-record image", _USE_THE_ELF),
    _ForeignFormat(rb"UF2\n", "a UF2 image", _USE_THE_ELF),
    _ForeignFormat(rb"....TFL3", "a TFLite model", "`footprint model` reads it"),
    # A flatbuffer starts with a small offset, whose zeros tell it from text.
    _ForeignFormat(rb"..\0\0ET\d\d", "an ExecuTorch program (.pte)", _USE_THE_FIRMWARE),
    _ForeignFormat(rb"..\0\0FT\d\d", "the tensor data of an ExecuTorch program (.ptd)", _USE_THE_FIRMWARE),
    _ForeignFormat(rb"\x1f\x8b|PK\x03\x04|\xfd7zXZ|\x28\xb5\x2f\xfd", "a compressed file", "unpack it first"),
    _ForeignFormat(rb"#!", "a script", _ELF_ONLY),
    _ForeignFormat(rb"[^\x00-\x08\x0e-\x1a]+\Z", "a text file", "pass the ELF file that the linker wrote"),
    _ForeignFormat(rb".", "a raw binary image or other data", _USE_THE_ELF),
]
_BITCODE_MAGIC = b"BC\xc0\xde"
_WRAPPED_BITCODE_MAGIC = b"\xde\xc0\x17\x0b"


def is_bitcode(head: bytes) -> bool:
    """Return whether a file starts like LLVM bitcode, which `clang -flto` writes in place of an object file."""
    return head.startswith((_BITCODE_MAGIC, _WRAPPED_BITCODE_MAGIC))


def not_elf_error(name: str, head: bytes) -> InputError:
    """Return the error for a file that is not ELF, naming the format that its first bytes suggest."""
    for pattern, description, advice in _FORMATS:
        if re.match(pattern, head, re.DOTALL):
            return InputError(f"{name}: is {description}, not an ELF file; {advice}")
    return InputError(f"{name}: is empty, not an ELF file")
