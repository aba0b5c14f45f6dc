"""What to tell a user whose rows lack their files, in the words of their toolchain."""

from collections.abc import Sequence

from footprint.binary.elf import ET_REL
from footprint.binary.figures import PADDING, RESERVED, Row
from footprint.binary.image import Image
from footprint.binary.linkmap.advice import how_to_get_map

SHARE_WORTH_A_NOTE = 0.25
_DEBUG_OPTIONS = {
    "armlink": "tick Debug Information under Options for Target > Output",
    "iar": "tick Generate debug information under Options > C/C++ Compiler > Output",
}


def note_on_missing_files(image: Image, rows: Sequence[Row]) -> str | None:
    """Return how to get the files, if a good part of the bytes has none. Padding, heaps and stacks never have one."""
    counted = [row for row in rows if row.owner.name not in (PADDING, RESERVED)]
    total = sum(row.size for row in counted)
    is_stripped = image.elf is not None and image.elf.is_stripped
    missing = sum(
        row.size for row in counted if not row.owner.file and (is_stripped or not row.owner.is_label)
    )
    if not missing or missing < total * SHARE_WORTH_A_NOTE:
        return None
    return f"{missing / total:.0%} of the bytes have no file. {_remedy(image)}"


def how_to_get_debug_data(image: Image) -> str:
    """Return what to do so that the binary has DWARF, as an order that can start a sentence."""
    elf = image.elf
    if elf is None:
        return "Pass the ELF file, built with debug data"
    if elf.is_stripped:
        return "Pass the file as it was before strip, or name that with --debug-file"
    if any(line.startswith("rustc") for line in elf.comment):
        return "Set debug = true in Cargo.toml's profile"
    return _capitalised(_DEBUG_OPTIONS.get(image.linker or "", "compile with -g"))


def _remedy(image: Image) -> str:
    debug_data = how_to_get_debug_data(image)
    get_map = f"{how_to_get_map(image.linker)}, and keep the map beside the binary or pass it with --map"
    if image.elf is None:
        return f"The map does not name their objects, as after link-time optimisation. {debug_data}."
    if image.elf.type == ET_REL:
        return f"{debug_data}."
    if image.link_map:
        return (
            "The map does not name their objects, as when one command compiles and links, or after link-time "
            f"optimisation. {debug_data}; debug data takes no room on the device."
        )
    if image.debug_info:
        return f"Only part of the code has debug data. {debug_data}; for libraries, {get_map}."
    return f"{debug_data}, or {get_map}. Neither takes room on the device."


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
