"""The 8-bit AVR.

Flash, RAM and EEPROM each count from 0, and a pointer to a function counts words. An ELF file keeps them apart by
putting RAM at 0x800000 and EEPROM at 0x810000, but a 16-bit number in the program does not say which it means.

| question                                        | module         |
|-------------------------------------------------|----------------|
| Which bytes of flash are code?                  | `layout`       |
| What is the instruction at an address?          | `instructions` |
| Which numbers does a function form, and why?    | `numbers`      |
| What could a number point to?                   | `memories`     |
| Which addresses does a function use?            | `addresses`    |
| Which pointers does some data hold?             | `pointers`     |
"""
