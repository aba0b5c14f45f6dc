"""Link maps: those of GNU ld, lld, gold, mold, armlink, IAR and TI.

A map adds what the ELF file lacks: the region table, and the object file that each byte came from. It can also be
measured alone. Start with contents.py, the `LinkMap` that every reader returns.

| file                              | answers                                                              |
|-----------------------------------|----------------------------------------------------------------------|
| locate.py, advice.py              | Where is a binary's map, and how does the user get one?              |
| reader.py, other_formats.py       | Which reader takes this text? If none, what is it?                   |
| gnu.py, lld.py, gold.py, mold.py  | What does this linker's map say?                                     |
| armlink/, iar/, ti/               | The same, for linkers whose maps state how full each region is       |
| matching.py                       | Does this map belong to this ELF file?                               |
| sections.py                       | Which sections does a map imply, where the ELF file has none?        |
| stated_sections.py                | Which sections does a map state, and which are they in the ELF file? |
| elf_marks.py                      | Which linker made an ELF file that has no map?                       |
"""
