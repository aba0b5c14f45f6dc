"""From a name in the configuration or on the command line to the functions that it means."""

from collections import defaultdict
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from footprint.binary.elf import ABSOLUTE
from footprint.binary.names import split_name
from footprint.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from footprint.binary.stack.program import Program

_ANONYMOUS = "(anonymous namespace)"


def short_name(name: str) -> str:
    """Return a C++ function's name without its parameters, as in `Sensor::read`. It stands for all overloads."""
    if not name.endswith((")", ") const")):
        return name
    depth = 0
    for index in range(name.rindex(")"), 0, -1):
        depth += {")": 1, "(": -1}.get(name[index], 0)
        if not depth:
            return name[:index]
    return name


class FunctionNames:
    """The functions of a program by name: as linked, demangled, or without parameters, and with any suffix."""

    def __init__(self, program: "Program") -> None:
        self._program = program

    @cached_property
    def _addresses(self) -> dict[str, set[int]]:
        program = self._program
        addresses: dict[str, set[int]] = defaultdict(set)
        for address, owner in program.functions.items():
            for name in (owner.name, short_name(owner.name), *program.names_at.get(address, ())):
                addresses[name].add(address)
                addresses[name.replace(f"{_ANONYMOUS}::", "")].add(address)
        for symbol in program.elf.symbols:
            if symbol.section == ABSOLUTE and symbol.address:
                for name in (symbol.name, split_name(symbol.name)[0]):
                    addresses[name].add(program.space.without_thumb_bit(symbol.address))
        return addresses

    def find(self, pattern: str) -> set[int]:
        """Return the functions that a name, a glob, FILE:NAME or 0xADDRESS means."""
        if pattern in self._addresses:
            return self._addresses[pattern]
        if pattern.startswith("0x"):
            try:
                return {self._program.space.without_thumb_bit(int(pattern, 16))}
            except ValueError:
                return set()
        if "+0x" in pattern:
            name, _, offset = pattern.rpartition("+")
            return {start + distance for start in self.find(name) for distance in self.find(offset)}
        file, colon, name = pattern.partition(":")
        if colon and "." in file and not name.startswith(":"):
            return {address for address in self.find(name) if self._is_in_file(address, file)}
        if "*" not in pattern and "?" not in pattern:
            return set()
        matches = (addresses for name, addresses in self._addresses.items() if fnmatchcase(name, pattern))
        return {
            address for addresses in matches for address in addresses if address in self._program.functions
        }

    def _is_in_file(self, address: int, file: str) -> bool:
        own = self._program.owner_at(address).file
        return own is not None and PurePosixPath(own).match(file)

    def hint(self, pattern: str) -> str:
        """Return the end of an error message that offers a similar name, if there is one."""
        names = [short_name(owner.name) for owner in self._program.functions.values()]
        similar = get_close_matches(pattern, names, n=1)
        return did_you_mean(pattern, similar) if similar else "; it may have been inlined or removed"

    def require_functions(self, pattern: str) -> list[int]:
        """Return the functions in the image that a name means, in address order. It is an error if there are none."""
        found = sorted(filter(self._program.code_piece_at, self.find(pattern)))
        if not found:
            raise InputError(f"{self._program.image.name}: has no function {pattern!r}{self.hint(pattern)}")
        return found
