"""Asking `footprint why`, for its tests."""

import shutil

from tests.binary.why_builds import build_for
from tests.support import footprint, write

# Keeps a function separate: not inlined, cloned or merged.
NOIPA = "#define NOIPA __attribute__((noipa))\n"


def why(path, symbol, *options):
    """Return the JSON of `footprint why`."""
    return footprint("why", path, symbol, "--format", "json", *options).json


def chain(path, symbol):
    """Return the names in the chain from a root to a symbol."""
    return [link["name"] for link in why(path, symbol)["chain"]]


def firmware(machine, source, *flags, folder="."):
    """Build C source for a machine of why_builds.py, and return the ELF file."""
    write(folder, {"main.c": NOIPA + source})
    return build_for(folder, machine, "main.c", *flags)


def referrers(path, symbol):
    """Return the names of all that refer to a symbol."""
    return {referrer["name"] for referrer in why(path, symbol)["referrers"]}


def retained_names(path, symbol):
    """Return the names of the symbols that would go with one. Labels such as [strings] are left out."""
    return {row["name"] for row in why(path, symbol)["rows"] if not row["name"].startswith("[")}


def without_map(path):
    """Return a copy of an ELF file in a folder of its own."""
    (path.parent / "alone").mkdir()
    return shutil.copy(path, path.parent / "alone" / "copy.elf")
