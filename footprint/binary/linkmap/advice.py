"""How to get a link map from each toolchain."""

_GNU = "link with -Wl,-Map=FILE"
_BY_LINKER = {
    "armlink": "tick Linker Listing under Options for Target > Listing, or link with "
    "--map --symbols --info=sizes --list=FILE",
    "iar": "tick Generate linker map file under Options > Linker > List, or link with --map FILE",
    "ti": "link with --map_file=FILE, as Code Composer Studio does by default",
}
_ANY_LINKER = (
    "a map comes from -Wl,-Map=FILE (GCC, Clang), --map --list=FILE (Keil), --map (IAR) or --map_file (TI)"
)


def how_to_get_map(linker: str | None) -> str:
    """Return what to do, for a linker as `Image.linker` names it. One that leaves no name is GNU ld."""
    return _BY_LINKER.get(linker or "", _GNU)


def how_any_linker_writes_map() -> str:
    """Return the options of all toolchains, for when nothing shows which one the user has."""
    return _ANY_LINKER
