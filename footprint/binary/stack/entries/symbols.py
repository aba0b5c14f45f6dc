"""The `Symbols` class: a program's symbols by name, and its variables by address."""

from footprint.binary.elf import ABSOLUTE, STT_FILE, STT_FUNC, STT_SECTION, Symbol
from footprint.binary.stack.program import Program


class Symbols:
    """Names are as linked, but without a suffix such as .constprop.0 or that of a function's static variable."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._by_name: dict[str, list[Symbol]] = {}
        for symbol in program.elf.symbols:
            if symbol.section and symbol.name and symbol.type != STT_FILE:
                name = symbol.name.partition(".")[0] or symbol.name
                self._by_name.setdefault(name, []).append(symbol)

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def named(self, name: str) -> list[Symbol]:
        """Return all symbols of a name. Several files may each have a static one."""
        return self._by_name.get(name, [])

    def value(self, name: str) -> int | None:
        """Return the address of a symbol, or the number that an absolute one stands for."""
        return next((symbol.address for symbol in self.named(name)), None)

    def number(self, name: str) -> int | None:
        """Return the value of an absolute symbol, which is how a linker script or Kconfig records a number."""
        return next((symbol.address for symbol in self.named(name) if symbol.section == ABSOLUTE), None)

    def functions(self, *names: str) -> list[int]:
        """Return the functions in the image that have one of these names."""
        symbols = (symbol for name in names for symbol in self.named(name) if symbol.section > 0)
        addresses = (symbol.address for symbol in symbols if ".cold" not in symbol.name)
        return list(dict.fromkeys(filter(self._program.code_piece_at, addresses)))

    def variable_at(self, address: int) -> Symbol | None:
        """Return the variable that holds an address."""
        piece = self._program.piece_at(address)
        symbol = piece.symbol if piece else None
        if symbol is None or symbol.type in (STT_FUNC, STT_SECTION):
            return None
        return symbol if symbol.address <= address < symbol.address + symbol.size else None
