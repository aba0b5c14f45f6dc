"""Naming a file that is no ELF for what it is."""

import re

from footprint.errors import InputError
from footprint.text.read import LFS_POINTER

_USE_THE_ELF = "give the ELF file that it was made from"
_ELF_ONLY = "footprint reads ELF only"
_KINDS = [
    (re.escape(LFS_POINTER), "a Git LFS pointer", "run `git lfs pull`"),
    (rb"\xfe\xed\xfa[\xce\xcf]|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe", "a Mach-O file", _ELF_ONLY),
    (rb"MZ", "a Windows PE file", _ELF_ONLY),
    (rb"\0asm", "a WebAssembly module", _ELF_ONLY),
    (rb"(?:\xef\xbb\xbf)?\s*:[0-9A-Fa-f]{10}", "an Intel HEX image", _USE_THE_ELF),
    (rb"S[0-3][0-9A-Fa-f]{8}", "a Motorola S-record image", _USE_THE_ELF),
    (rb"UF2\n", "a UF2 image", _USE_THE_ELF),
    (rb"....TFL3", "a TFLite model", "`footprint model` reads it"),
    (rb"\x1f\x8b|PK\x03\x04|\xfd7zXZ|\x28\xb5\x2f\xfd", "a compressed file", "unpack it first"),
    (rb"#!", "a script", _ELF_ONLY),
    (rb"[^\x00-\x08\x0e-\x1a]+\Z", "a text file", _ELF_ONLY),
    (rb".", "a raw binary image or other data", _USE_THE_ELF),
]


def is_bitcode(head: bytes) -> bool:
    return head.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))


def not_elf(name: str, head: bytes) -> InputError:
    for pattern, kind, advice in _KINDS:
        if re.match(pattern, head, re.DOTALL):
            return InputError(f"{name}: is {kind}, not an ELF file; {advice}")
    return InputError(f"{name}: is empty, not an ELF file")
