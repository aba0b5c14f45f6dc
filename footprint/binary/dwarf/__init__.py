"""DWARF debug data, read only to find the source file that each function and variable was compiled from.

Start with units.py, whose `DebugInfo` class `binary.sources` calls. It asks code_ranges.py for the code of each
unit, variables.py for its variables, file_names.py for its files and split.py for its .dwo file. entries.py reads
the units and their entries, with abbreviations.py, forms.py and cursor.py, from the bytes that sections.py gives.

pyelftools reads neither split DWARF nor zstd, and it parses every entry that it passes. Here the entries that are
not wanted are stepped over.
"""
