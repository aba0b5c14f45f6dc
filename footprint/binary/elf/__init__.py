"""Reading ELF files: their sections, symbols, and text, data and bss totals.

Start with reader.py, whose `Elf` class is the file. abi.py has the constants and records, and totals.py the
counting rule of GNU `size`. Other packages import all that they need from here.
"""

from footprint.binary.elf.abi import *  # noqa: F403
from footprint.binary.elf.reader import Bytes as Bytes
from footprint.binary.elf.reader import Elf as Elf
