"""What is in one binary: its totals, its memory regions, and who owns each byte. Nothing here knows about git.

Start with image/, which opens a file and works out its figures on demand. A measurement takes these steps:

1. elf/, linkmap/ and linker_script/ read the inputs.
2. regions/ decides which bytes of which sections occupy each memory region.
3. attribution.py gives each of those bytes one owner. It uses claims.py to divide a section among its symbols,
   sources.py and dwarf/ to find their files, and names.py and paths.py to spell them.
4. grouping/ sums the resulting rows for `--by`, snapshot.py keeps them for later, and diff.py compares two
   snapshots. symbol_diff.py compares two files, and decides how much to work out about them.

figures.py defines the results that these steps share. source_lines.py finds where a symbol or an instruction was
written. references/ serves `footprint why`, and ml/ serves
`footprint model`.
"""
