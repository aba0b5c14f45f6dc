"""How large an input may be. docs/limits.md lists these for users.

Readers call `require` before they allocate or loop, so that a damaged or enormous file is refused at once.
"""

from footprint.errors import InputError

MIB = 1 << 20

BINARY_BYTES = 4096 * MIB
TEXT_BYTES = 512 * MIB
CONFIG_BYTES = 1 * MIB
DECOMPRESSED_BYTES = 512 * MIB
SNAPSHOT_BYTES = 256 * MIB
RECORD_BYTES = 16 * MIB
MODEL_TABLES = 200_000
SECTIONS = 1_000_000
SEGMENTS = 10_000
COMPARISONS = 5_000_000  # each section is compared with each segment, and with each region
SYMBOLS = 2_000_000
NAME_BYTES = 1 * MIB
ALL_NAMES_BYTES = 256 * MIB
# Demangled names may take EXPANSION times the bytes of the mangled ones, plus EXPANSION_BYTES.
EXPANSION = 32
EXPANSION_BYTES = 4 * MIB
NESTING = 100
# In the maps of Keil, IAR and TI.
MAP_REGIONS = 2_000
MAP_LINE_CHARACTERS = 64 * 1024


def require(amount: int, limit: int, where: object, what: str) -> None:
    """Raise an error if `amount` is over `limit`. `where` names the file, and `what` the unit, such as "bytes"."""
    if amount > limit:
        raise InputError(f"{where}: {amount:,} {what} is over footprint's limit of {limit:,}")
