"""The flags with which the user's functions were compiled, where the file records them."""

from functools import cached_property

from footprint.advice.evidence.declarations import declarations
from footprint.advice.subject import Subject
from footprint.binary.dwarf import codes


class CompilerFlags:
    """GCC writes its flags into each unit's DW_AT_producer, and -frecord-gcc-switches into a section."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._by_file: dict[tuple[str | None, str | None], list[str] | None] = {}

    def of(self, function: int) -> list[str] | None:
        """Return a function's flags, or None if they are not recorded."""
        owner = self._subject.nodes[function].owner
        key = owner.file, owner.object
        if key not in self._by_file or not owner.file:
            self._by_file[key] = self._from_debug_data(function) or self._from_section
        return self._by_file[key]

    def _from_debug_data(self, function: int) -> list[str] | None:
        debug_info = declarations(self._subject).debug_info
        if debug_info is None:
            return None
        piece = self._subject.nodes[function]
        try:
            units = debug_info.units_with_code_at(piece.end - 1)
            producers = {unit.top.text(codes.DW_AT_producer) for unit in units}
        except codes.DwarfError:
            return None
        return _flags_in(producers.pop()) if len(producers) == 1 else None

    @cached_property
    def _from_section(self) -> list[str] | None:
        """The linker merges the command lines of all units, so they count only if they agree on the level."""
        section = self._subject.elf.section(".GCC.command.line")
        text = self._subject.elf.contents(section).decode(errors="replace") if section else ""
        lines = [line for line in text.split("\0") if line]
        if any(line.startswith("-") for line in lines):  # before GCC 11, each flag is a string of its own
            return None
        recorded = [flags for flags in map(_flags_in, lines) if flags]
        return recorded[0] if len(set(map(optimisation_level, recorded))) == 1 else None


def _flags_in(producer: str) -> list[str] | None:
    """Clang records its flags only if one of them asks for that."""
    flags = [word for word in producer.split() if word.startswith("-")]
    is_command_line = any(flag.endswith(("record-command-line", "record-gcc-switches")) for flag in flags)
    return flags if flags and (is_command_line or producer.startswith(("GNU C", "GNU GIMPLE"))) else None


def optimisation_level(flags: list[str]) -> str:
    """Return the flag that counts, which is the last."""
    return next((flag for flag in reversed(flags) if flag.startswith("-O")), "-O0")
