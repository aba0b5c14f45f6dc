"""Linker scripts in the language of GNU ld, which lld reads too.

footprint takes two things from a script: the region table in its MEMORY block, and the regions that its SECTIONS
block names for each output section. Start with contents.py, the result, and reader.py, which produces it.
tokens.py splits the text, expressions.py evaluates origins and lengths, and sections.py reads SECTIONS.
"""
