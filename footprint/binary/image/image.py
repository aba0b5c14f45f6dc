"""The `Image` class: one binary with its link map and linker script, and the figures that follow from them.

opening.py creates images. An image gets its regions from `binary.regions` and its rows from `binary.attribution`.
Each figure is worked out when it is first asked for, and the modules that it needs are imported only then, so
that a plain `footprint size` starts quickly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from footprint import limits
from footprint.binary.elf import ABSOLUTE, ET_REL, STB_LOCAL, Elf, Section
from footprint.binary.figures import PhysicalMemory, Region, Row, Sizes
from footprint.binary.image import vendor_elf
from footprint.binary.linker_script.contents import LinkerScript
from footprint.binary.linkmap.advice import how_to_get_map
from footprint.binary.linkmap.elf_marks import find_linker
from footprint.binary.memories.find import FoundMemories, find_memories, is_esp_elf
from footprint.binary.regions.layout import Layout, lay_out
from footprint.config.rules import BinaryRules, Memory
from footprint.errors import InputError
from footprint.progress import logger

if TYPE_CHECKING:
    from footprint.binary.attribution import Piece
    from footprint.binary.dwarf.units import DebugInfo
    from footprint.binary.linkmap.contents import LinkMap
    from footprint.binary.references.graph import ReferenceGraph

# footprint reads no scatter file, .icf or .cmd file, so only the map gives these linkers' regions.
_LINKERS_WITHOUT_SCRIPT = ("armlink", "iar", "ti")
_EM_DSPIC = 118


@dataclass(frozen=True)
class ReadOptions:
    """What is known about a binary besides the file itself."""

    map: Path | None = None  # the link map that the user named
    linker_script: Path | None = None
    rules: BinaryRules = field(default_factory=BinaryRules)
    roots: Sequence[Path] = ()  # paths are shown relative to these
    other_maps: Sequence[Path] = ()  # tried after any map that lies beside the binary
    debug_file: Path | None = None  # the separate debug file that the user named, or a folder of them
    # Saves a third of the memory: once an ELF file's pieces are known, its map no longer lists input sections.
    is_for_sizes_only: bool = False


class Image:
    """One binary to measure. It is one of three things:

    - an ELF file, with its link map if one was found;
    - a link map alone, which a user passed or a link that overflowed left (`is_from_map_alone`);
    - LLVM bitcode, which has neither, and measures as empty.
    """

    def __init__(
        self,
        name: str,
        elf: Elf | None,
        link_map: "LinkMap | None",
        options: ReadOptions,
        *,
        is_archive_member: bool = False,
    ) -> None:
        self.name = name
        self.elf = elf
        self.link_map = link_map
        self.options = options
        self.is_archive_member = is_archive_member
        self.graph: ReferenceGraph | None = None  # with its instructions, once a snapshot has made it

    @property
    def is_from_map_alone(self) -> bool:
        """Whether there is a link map but no ELF file."""
        return self.elf is None and self.link_map is not None

    @property
    def sizes(self) -> Sizes | None:
        """The text, data and bss totals. A map alone gives None, unless it states them."""
        if self.elf:
            return self.elf.sizes
        return self.link_map.sizes if self.link_map else Sizes()

    @property
    def linker(self) -> str | None:
        """Which linker made it, by the name in the JSON key "linker". None if that is not known."""
        if self.link_map:
            return self.link_map.linker
        return find_linker(self.elf) if self.elf else None

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the figures must know about them."""
        if not (self.link_map or self.memories or is_esp_elf(self.elf)):
            # The other notes need one of those, and working out the layout would slow `size` on many files.
            return self._notes_on_files
        return (*self._notes_on_files, *self.layout.notes, *self._found_memories.notes)

    @property
    def _notes_on_files(self) -> tuple[str, ...]:
        if self.link_map and self.elf:
            return self.link_map.notes
        if self.link_map:
            from footprint.binary.linkmap.sections import guess_notes

            guesses = () if self._stated_map else guess_notes(self.link_map, self._no_load)
            return (*self.link_map.notes, *self.link_map.notes_when_alone, *guesses)
        if self.elf and self.elf.machine == _EM_DSPIC:
            return (
                "XC16's image stores two bytes for each address, so these figures are too large. "
                "Pass its map instead for the linker's own.",
            )
        notes = []
        if self.elf and vendor_elf.bytes_per_address(self.elf) > 1:
            notes.append("The processor counts 16-bit words. Sizes are given in bytes, 2 for each word.")
        if self.linker in _LINKERS_WITHOUT_SCRIPT and not self._is_object_file and not self.memories:
            notes.append(f"The linker's own regions need its map: {how_to_get_map(self.linker)}.")
        return tuple(notes)

    @cached_property
    def sections(self) -> list[Section]:
        """The ELF file's sections, or else those that can be inferred from the map.

        A map that states its layout gives them even where there is an ELF file.
        """
        if stated := self._stated_map:
            from footprint.binary.linkmap.stated_sections import stated_sections

            return stated_sections(stated, self.elf)
        if self.elf:
            return self.elf.sections if self._is_object_file else vendor_elf.sections_in_memory(self.elf)
        if self.link_map is None:
            return []
        from footprint.binary.linkmap.sections import infer_sections

        return infer_sections(self.link_map, self._no_load)

    @cached_property
    def memories(self) -> tuple[Memory, ...]:
        """The region table: from the map, else from the linker script, else from the configuration.

        An object file has none, because it has not been placed in memory yet.
        """
        if self._is_object_file:
            return ()
        if stated := self._stated_map:
            from footprint.binary.regions.stated import as_memory

            with_length = [region for region in stated.stated_regions if region.length is not None]
            return tuple(as_memory(region, stated.bytes_per_address) for region in with_length)
        if self.link_map and self.link_map.memories:
            return self.link_map.memories
        return self._script.memories or self.options.rules.memories

    @cached_property
    def layout(self) -> Layout:
        """How the sections fill the regions. Working this out logs a warning if the two do not agree."""
        pairs = len(self.sections) * len(self.memories)
        limits.require(pairs, limits.COMPARISONS, where=self.name, what="pairs of a section and a region")
        sections = self.sections
        if stated := self._stated_map:
            from footprint.binary.regions.stated import lay_out_as_stated

            return lay_out_as_stated(sections, stated, elf=self.elf, reserved=self.options.rules.reserved)
        if self.link_map and self.memories:
            from footprint.binary.linkmap.sections import with_empty_sections

            sections = with_empty_sections(sections, self.link_map)
        layout = lay_out(
            sections,
            self.memories,
            reserved=self.options.rules.reserved,
            script=self._script,
            lld=bool(self.memories) and self._follows_lld_rules,
            elf=self.elf,
            link_map=self.link_map,
        )
        self._warn_about(layout)
        return layout

    @property
    def regions(self) -> tuple[Region, ...]:
        """The figures of each region. With no region table, these are the default regions flash and ram."""
        return self.layout.regions

    @cached_property
    def physical_memories(self) -> tuple[PhysicalMemory, ...]:
        """The chip's memories, where regions are windows on them. Otherwise there are none.

        Empty ones are included, so that a memory's first bytes are growth and not a new metric.
        """
        return self._found_memories.memories

    @cached_property
    def _found_memories(self) -> FoundMemories:
        return find_memories(self.layout, self.memories, elf=self.elf, link_map=self.link_map)

    @property
    def overflowed(self) -> list[Region]:
        """The regions that are too short for their content."""
        return [region for region in self.regions if region.overflow]

    @cached_property
    def debug_info(self) -> "DebugInfo | None":
        """The DWARF data, which gives the pieces their files and the symbols their lines."""
        from footprint.binary.sources import read_debug_info

        return read_debug_info(self.elf) if self.elf else None

    @cached_property
    def pieces(self) -> "list[Piece]":
        """The address ranges that cover the sections, each with its owner."""
        from footprint.binary.attribution import claim_sections, make_pieces
        from footprint.binary.paths import Roots

        unit = vendor_elf.bytes_per_address(self.elf) if self.elf else 1
        claims = claim_sections(
            [section for section in self.sections if section not in self.layout.spacers],
            elf=self.elf,
            link_map=self.link_map,
            reserved=self.options.rules.reserved,
            unit=unit,
        )
        if self.options.is_for_sizes_only:
            self._forget_input_sections()
        return make_pieces(
            claims, elf=self.elf, debug=self.debug_info, roots=Roots(self.options.roots), unit=unit
        )

    @cached_property
    def rows(self) -> list[Row]:
        """How many bytes each owner has in each section and region."""
        from footprint.binary.attribution import sum_rows

        return sum_rows(self.pieces, self.layout.charges)

    @property
    def _stated_map(self) -> "LinkMap | None":
        """The map, if it says itself where each section is and how full each region is."""
        return self.link_map if self.link_map and self.link_map.stated_regions else None

    @property
    def _no_load(self) -> set[str]:
        return {statement.name for statement in self._script.statements if statement.no_load}

    @property
    def _is_object_file(self) -> bool:
        return self.elf is not None and self.elf.type == ET_REL

    @property
    def _follows_lld_rules(self) -> bool:
        if self.link_map:
            return self.link_map.script_rules == "lld"
        return self.elf is not None and any(" LLD " in line for line in self.elf.comment)

    @cached_property
    def _script(self) -> LinkerScript:
        """The linker script, or an empty one if there is none to use."""
        path = self.options.linker_script
        if not path or self._is_object_file:
            return LinkerScript()
        from footprint.binary.linker_script.reader import read_script

        if self.link_map and self.link_map.memories:
            # The map has the region table, so the script only refines the figures and may be done without.
            try:
                return read_script(path, linked={}, with_table=False)
            except InputError as error:
                logger.warning("%s; the map's regions are filled by address", error)
                return LinkerScript()
        script = read_script(path, linked=self._symbols_visible_to_script(), lld=self._follows_lld_rules)
        if self.elf is None:
            # Attributes choose a region by a section's flags, which a map does not give.
            return replace(script, attributes={})
        return script

    def _forget_input_sections(self) -> None:
        if self.elf and self.link_map:
            _ = self.layout, self._found_memories  # the other figures that need them
            outputs = [replace(section, inputs=[]) for section in self.link_map.sections]
            self.link_map = replace(self.link_map, sections=outputs)

    def _symbols_visible_to_script(self) -> dict[str, int]:
        if self.elf is None:
            return {}
        return {
            symbol.name: symbol.address
            for symbol in self.elf.symbols
            if symbol.section == ABSOLUTE or (symbol.section and symbol.binding != STB_LOCAL)
        }

    def _warn_about(self, layout: Layout) -> None:
        if self.memories and layout.has_default_regions and layout.charges:
            logger.warning(
                "%s: no section lies in the given regions, so the default regions flash and ram are used",
                self.name,
            )
        for region, excess in layout.unreported_overflows.items():
            logger.warning(
                "%s: content ends %s bytes past the end of %s; the linker does not count what is placed by address",
                self.name,
                f"{excess:,}",
                region,
            )
