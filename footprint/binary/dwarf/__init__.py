"""DWARF debug data, read only to find the source file that each function and variable was compiled from.

Start with units.py, whose `DebugInfo` class `binary.sources` calls. code_ranges.py finds the code of each
compilation unit, variables.py finds variables by address, and entries.py has what both need from an entry.
compression.py checks compressed sections before they are inflated.

The parsing is done by pyelftools, which is slow to import, so units.py is imported only when it is needed.
pyelftools types most of DWARF loosely. Its objects are `Any` in here, and none of them leaves the package.
"""
