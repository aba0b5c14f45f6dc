"""Opening a file for measuring: a program, an object file, an archive or a link map.

Start with opening.py, which finds out what a file is and returns an `Image` for each binary in it. image.py has
that class, which works out the figures. archive.py reads `ar` archives, and not_elf_files.py explains why any other
file cannot be measured. ti_coff.py recognises TI's COFF images, and vendor_elf.py corrects the ELF files whose
sections do not show memory as it is. Other packages import all that they need from here.
"""

from footprint.binary.image.image import Image, ReadOptions
from footprint.binary.image.opening import is_archive, open_images, open_program

__all__ = ["Image", "ReadOptions", "is_archive", "open_images", "open_program"]
