"""Opening the other ELF files that a binary leads to: its debug file, and its split DWARF."""

import mmap
from pathlib import Path

from footprint import limits
from footprint.binary.elf.abi import MAGIC
from footprint.binary.elf.reader import Elf
from footprint.errors import InputError
from footprint.text.read import LFS_POINTER, file_size


def open_elf(path: Path) -> Elf:
    """Map an ELF file into memory. Raises `InputError` if it is missing, unreadable, damaged or something else."""
    try:
        size = file_size(path)
        if not path.is_file():
            raise InputError(f"{path}: is a pipe or a device, not a file")
        limits.require(size, limits.BINARY_BYTES, where=path, what="bytes")
        with path.open("rb") as file:
            head = file.read(len(LFS_POINTER))
            if head == LFS_POINTER:
                raise InputError(f"{path}: is a Git LFS pointer, not the file itself; run `git lfs pull`")
            if not head.startswith(MAGIC):
                raise InputError(f"{path}: is not an ELF file")
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    elf = Elf(data, str(path))
    elf.path = path
    return elf
