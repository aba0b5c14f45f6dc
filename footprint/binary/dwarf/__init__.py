"""DWARF debug data, read to find the source file of each function and variable, and the types of pointers.

Start with units.py, whose `DebugInfo` class `binary.sources` calls. It asks code_ranges.py for the code of each
unit, variables.py for its variables, file_names.py for its files and split.py for its .dwo file. entries.py reads
the units and their entries, with abbreviations.py, forms.py and cursor.py, from the bytes that sections.py gives.
relocation.py completes those bytes in an object file. lines.py and definitions.py serve `binary.source_lines`, and
types.py and call_frames.py serve `binary.stack`.

pyelftools reads neither split DWARF nor zstd, and it parses every entry that it passes. Here the entries that are
not wanted are stepped over.
"""
