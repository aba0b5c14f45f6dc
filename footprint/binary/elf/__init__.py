"""Reading ELF files: their sections, symbols, and text, data and bss totals.

Start with reader.py, whose `Elf` class is the file. It reads its tables with symbol_table.py and string_table.py.
abi.py has the constants and records, and totals.py the counting rule of GNU `size`. debug_file.py finds the separate
file of a stripped binary, and mapping.py opens it. Other packages import all that they need from here.
"""

from footprint.binary.elf.abi import *  # noqa: F403
from footprint.binary.elf.debug_file import attach_debug_file as attach_debug_file
from footprint.binary.elf.reader import Bytes as Bytes
from footprint.binary.elf.reader import Elf as Elf
