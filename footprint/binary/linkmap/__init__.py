"""Link maps (`-Wl,-Map=FILE`) of GNU ld and lld.

A map adds what the ELF file lacks: the region table, and the object file that each byte came from. After a link
that overflowed, it is all that is left. Start with contents.py, the `LinkMap` that every parser returns.

| file            | answers                                                       |
|-----------------|---------------------------------------------------------------|
| locate.py       | Where is a binary's map?                                      |
| reader.py       | Which parser reads this text?                                 |
| gnu.py, lld.py  | What does this linker's map say?                              |
| matching.py     | Does this map belong to this ELF file?                        |
| sections.py     | Which sections does a map imply, where the ELF file has none? |
"""
