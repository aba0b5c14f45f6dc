"""Small maps in the formats of armlink, IAR and TI, each with its format's traps, and images to go with them.

Those linkers cannot be installed, so the samples were written for these tests. test_vendor_maps_shared.py has real ones.
"""

import struct
from typing import NamedTuple

RULE = "=" * 78
KEIL = f"""Component: ARM Compiler 5.06 update 7 (build 960) Tool: armlink [4d3601]

{RULE}

Image Symbol Table

    Local Symbols

    Symbol Name                              Value     Ov Type        Size  Object(Section)

    ..\\src\\größe.c                           0x00000000   Number         0  main.o ABSOLUTE
    RESET                                    0x08000000   Section       64  startup.o(RESET)
    i.main                                   0x08000040   Section        0  main.o(i.main)
    count                                    0x20000100   Data           2  main.o(.data)
    STACK                                    0x20000148   Section      512  startup.o(STACK)

    Global Symbols

    Symbol Name                              Value     Ov Type        Size  Object(Section)

    __cxa_finalize                            - Undefined Weak Reference
    __Vectors                                0x08000000   Data           4  startup.o(RESET)
    main                                     0x08000041   Thumb Code    40  main.o(i.main)
    __aeabi_memcpy                           0x08000071   Thumb Code     0  memcpya.o(.text)
    Filter::step(int, int)                   0x10000001   Thumb Code    32  filter.o(fast)
    table                                    0x20000000   Data         256  main.o(.data)
    ring                                     0x20000104   Data          65  main.o(.bss)

{RULE}

Memory Map of the image

  Image Entry point : 0x08000041

  Load Region LR_IROM1 (Base: 0x08000000, Size: 0x000001d4, Max: 0x00010000, ABSOLUTE, COMPRESSED[0x000000e8])

    Execution Region ER_IROM1 (Exec base: 0x08000000, Load base: 0x08000000, Size: 0x000000b0, Max: 0x00010000, ABSOLUTE)

    Exec Addr    Load Addr    Size         Type   Attr      Idx    E Section Name        Object

    0x08000000   0x08000000   0x00000040   Data   RO            3    RESET               startup.o
    0x08000040   0x08000040   0x00000030   Code   RO            9  * i.main              main.o
    0x08000070   0x08000070   0x0000001e   Code   RO           40    .text               mc_w.l(memcpya.o)
    0x0800008e   0x0800008e   0x00000002   PAD
    0x08000090   0x08000090   0x00000020   Data   RO           41    Region$$Table       anon$$obj.o

    Execution Region RW_CCM (Exec base: 0x10000000, Load base: 0x080000b0, Size: 0x00000020, Max: 0x00001000, ABSOLUTE)

    Exec Addr    Load Addr    Size         Type   Attr      Idx    E Section Name        Object

    0x10000000   0x080000b0   0x00000020   Code   RO           20    fast                filter.o

    Execution Region RW_IRAM1 (Exec base: 0x20000000, Load base: 0x080000d0, Size: 0x00000348, Max: 0x00002000, ABSOLUTE, COMPRESSED[0x00000018])

    Exec Addr    Load Addr    Size         Type   Attr      Idx    E Section Name        Object

    0x20000000   COMPRESSED   0x00000102   Data   RW           10    .data               main.o
    0x20000102   COMPRESSED   0x00000002   PAD
    0x20000104        -       0x00000041   Zero   RW           11    .bss                main.o
    0x20000145   COMPRESSED   0x00000003   PAD
    0x20000148        -       0x00000200   Zero   RW            1    STACK               startup.o

    Execution Region ARM_LIB_HEAP (Exec base: 0x20002000, Load base: 0x080000e8, Size: 0x00000100, Max: 0x00000100, ABSOLUTE)

    Exec Addr    Load Addr    Size         Type   Attr      Idx    E Section Name        Object

    0x20002000        -       0x00000100   Zero   RW            2    ARM_LIB_HEAP.bss    anon$$obj.o

    Execution Region RW_IRAM2 (Exec base: 0x20010000, Load base: 0x080000e8, Size: 0x00000000, Max: 0x00000400, ABSOLUTE, UNINIT)

    **** No section assigned to this execution region ****

{RULE}

Image component sizes

      Code (inc. data)   RO Data    RW Data    ZI Data      Debug   Object Name

        32          0          0          0          0        100   filter.o
        48          8          0        258         65        300   main.o
         0          0         64          0        512        200   startup.o

    ----------------------------------------------------------------------
        80          8         96        260        836        600   Object Totals
         0          0         32          0        256          0   (incl. Generated)
         0          0          0          2          3          0   (incl. Padding)

      Code (inc. data)   RO Data    RW Data    ZI Data      Debug   Library Member Name

        30          0          0          0          0         68   memcpya.o

      Code (inc. data)   RO Data    RW Data    ZI Data      Debug   Library Name

        30          0          0          0          0         68   mc_w.l

{RULE}

      Code (inc. data)   RO Data    RW Data    ZI Data      Debug

       112          8         96        260        836        668   Grand Totals
       112          8         96         24        836        668   ELF Image Totals (compressed)
       112          8         96         24          0          0   ROM Totals

{RULE}

    Total ROM Size (Code + RO Data + RW Data)        232 (   0.23kB)

{RULE}
"""

STARS = "*" * 79
IAR = f"""{"#" * 79}
#
# IAR ELF Linker V9.30.1.335/W64 for ARM                  01/Jan/2024  12:00:00
#
{"#" * 79}

{STARS}
*** PLACEMENT SUMMARY
***

"A0":  place at address 0x800'0000 {{ ro section .intvec }};
"P1":  place in [from 0x800'0000 to 0x800'ffff] {{ ro }};
define block CSTACK with size = 1K, alignment = 8 {{ }};
"P2":  place in [from 0x1fff'f000 to 0x1fff'ffff] |
                [from 0x2000'1000 to 0x2000'1fff] {{
          rw, block HEAP }};
"A1":  place at end of [0x2000'1000-0x2000'1fff] {{ block CSTACK }};

  Section            Kind         Address    Size  Object
  -------            ----         -------    ----  ------
"A0":                                        0x40
  .intvec            ro code   0x800'0000    0x40  startup.o [1]
                             - 0x800'0040    0x40

"P1":                                       0x44c
  .text              ro code   0x800'0040    0x2e  main.o [1]
  .text              ro code   0x800'0070     0xa  cexit.o [2]
  .a_section_with_a_very_long_name
                     const     0x800'007c   0x400  font.o [1]
  Initializer bytes  const     0x800'047c    0x10  <for P2-1>
                             - 0x800'048c   0x44c

"P2", part 1 of 2:                          0x104
  P2-1                        0x1fff'f000   0x102  <Init block>
    .data            inited   0x1fff'f000   0x102  main.o [1]
                            - 0x1fff'f102   0x102

"P2", part 2 of 2:                           0x41
  .bss               zero     0x1fff'f104    0x41  main.o [1]
                            - 0x1fff'f145    0x41

"A1":                                       0x400
  CSTACK                      0x2000'1c00   0x400  <Block>
    CSTACK           uninit   0x2000'1c00   0x400  <Block tail>
                            - 0x2000'2000   0x400

Absolute sections:                            0x4
  .noinit            uninit   0x4000'0000     0x4  main.o [1]
                            - 0x4000'0004     0x4

Unused ranges:

         From           To    Size
         ----           --    ----
   0x800'048c   0x800'ffff  0xfb74

{STARS}
*** ENTRY LIST
***

Entry                       Address   Size  Type      Object
-----                       -------   ----  ----      ------
CSTACK$$Base            0x2000'1c00          --   Gb  - Linker created -
Font::glyphs_of_the_large_display()::table
                         0x800'007c  0x400  Data  Lc  font.o [1]
ROM_start {{Abs}}          0x800'0000         Data  Gb  command line/config [3]
__vector_table           0x800'0000         Data  Gb  startup.o [1]
_exit                    0x800'0071         Code  Gb  cexit.o [2]
main                     0x800'0041   0x28  Code  Gb  main.o [1]
ring                    0x1fff'f104   0x41  Data  Gb  main.o [1]
table                   0x1fff'f000  0x100  Data  Gb  main.o [1]

[1] = C:\\Users\\Jörg\\my project\\Debug\\Obj
[2] = rt7M_tl.a

    122 bytes of readonly  code memory
  1'042 bytes of readonly  data memory
  1'347 bytes of readwrite data memory (+ 4 absolute)

Errors: none
Warnings: none
"""

C2000 = f"""{STARS}
             TMS320C2000 Linker PC v22.6.1
{STARS}
>> Linked Mon Jan  1 12:00:00 2024

OUTPUT FILE NAME:   <größe.out>
ENTRY POINT SYMBOL: "main"  address: 00080000

MEMORY CONFIGURATION

         name            origin    length      used     unused   attr    fill
----------------------  --------  ---------  --------  --------  ----  --------
PAGE 0:
  RAML0                 00008000   00000800  00000010  000007f0  RWIX
  FLASHA                00080000   00002000  00000058  00001fa8  RWIX
  RESET                 003fffc0   00000002  00000000  00000002  RWIX

PAGE 1:
  RAML0                 00008000   00000800  00000121  000006df  RWIX
  ADC                   00007100   00000080  0000001e  00000062  RWIX

SECTION ALLOCATION MAP

 output                                  attributes/
section   page    origin      length       input sections
--------  ----  ----------  ----------   ----------------
.text      0    00080000    00000040
                  00080000    00000020     main.obj (.text:main)
                  00080020    00000007     main.obj (.text:helper)
                  00080027    00000001     --HOLE-- [fill = 0]
                  00080028    00000010     rts2800.lib : exit.c.obj (.text)
                  00080038    00000008                 : boot.asm.obj (.text) [fill = 0]

.TI.ramfunc
*          0    00080048    00000010     RUN ADDR = 00008000
                  00080048    00000010     flash.obj (.TI.ramfunc)

.cinit     0    00080058    00000008
                  00080058    00000008     (.cinit..data.load) [load image, compression = lzss]

.reset     0    003fffc0    00000002     DSECT
                  003fffc0    00000002     rts2800.lib : boot.asm.obj (.reset)

.data      1    00008000    00000021     UNINITIALIZED
                  00008000    00000020     main.obj (.data)
                  00008020    00000001     (.common:flag)

.stack     1    00008100    00000100     UNINITIALIZED
                  00008100    00000100     --HOLE--

AdcRegsFile
*          1    00007100    0000001e     UNINITIALIZED
                  00007100    0000001e     registers.obj (AdcRegsFile)

MODULE SUMMARY

       Module        code   ro data   rw data
       ------        ----   -------   -------
       Grand Total:  95     8         319

GLOBAL SYMBOLS: SORTED ALPHABETICALLY BY Name

page  address   name
----  -------   ----
0     00080000  .text
0     0008002a  C$$EXIT
0     00008000  Flash_init
0     00008000  RamfuncsRunStart
abs   00080030  __STACK_SIZE
0     00080028  abort
0     0008002c  exit
0     00080000  main
1     00008000  table

[9 symbols]
"""

SAMPLES = {"armlink": KEIL, "iar": IAR, "ti": C2000}


class Part(NamedTuple):
    """A section of an image. `flags` has w and x as readelf shows them, and 0 for one with no content."""

    name: str
    address: int
    size: int
    flags: str = ""
    load: int | None = None


class Defined(NamedTuple):
    name: str
    address: int
    size: int
    part: int  # counted from 1
    is_function: bool = False


def elf(parts, symbols, *, comment="", machine=40):
    """Return a 32-bit program with a segment for each section that has content."""
    names = bytearray(b"\0")

    def named(name):
        names.extend(name.encode() + b"\0")
        return len(names) - len(name.encode()) - 1

    stored = [part for part in parts if "0" not in part.flags]
    start = 52 + 32 * len(stored)
    body, segments, headers = bytearray(), b"", [bytes(40)]

    def add(name, kind, content, *, flags=0, address=0, size=None, link=0):
        size = len(content) if size is None else size
        headers.append(
            struct.pack(
                "<10I",
                named(name),
                kind,
                flags,
                address,
                start + len(body),
                size,
                link,
                1,
                1,
                16 * bool(link),
            )
        )
        body.extend(content)

    for part in parts:
        flags = 2 | ("w" in part.flags) | 4 * ("x" in part.flags)
        if part in stored:
            load = part.address if part.load is None else part.load
            segments += struct.pack(
                "<8I", 1, start + len(body), part.address, load, part.size, part.size, 5, 1
            )
        content = bytes(0x80 + index % 7 for index in range(part.size)) if part in stored else b""
        add(part.name, 1 if content else 8, content, flags=flags, address=part.address, size=part.size)
    add(".comment", 1, comment.encode() + b"\0")
    table = bytes(16) + b"".join(
        struct.pack("<IIIBBH", named(one.name), one.address, one.size, 0x11 + one.is_function, 0, one.part)
        for one in symbols
    )
    add(".symtab", 2, table, link=len(headers) + 1)
    add(".strtab", 3, names + b".strtab\0")
    fields = (
        2,
        machine,
        1,
        0,
        52,
        start + len(body),
        0,
        52,
        32,
        len(stored),
        40,
        len(headers),
        len(headers) - 1,
    )
    header = b"\x7fELF\1\1\1".ljust(16, b"\0") + struct.pack("<HHIIIIIHHHHHH", *fields)
    return header + segments + body + b"".join(headers)


def coff(parts):
    """Return the headers of a TI COFF file for the C2000, whose sizes are in words."""
    header = struct.pack("<HH12xHHH", 0xC2, len(parts), 0, 0, 0x9D)
    return header + b"".join(
        struct.pack("<8sIII28x", part.name.encode(), part.address, part.load or part.address, part.size // 2)
        for part in parts
    )


IMAGES = {
    "armlink": (
        [
            Part("ER_IROM1", 0x8000000, 0xB0, "x"),
            Part("RW_CCM", 0x10000000, 0x20, "x", load=0x80000B0),
            Part("RW_IRAM1", 0x20000000, 0x18, "w", load=0x80000D0),
            Part("RW_IRAM1", 0x20000104, 0x244, "w0"),
            Part("ARM_LIB_HEAP", 0x20002000, 0x100, "w0"),
        ],
        [
            Defined("main", 0x8000041, 40, 1, is_function=True),
            Defined("table", 0x20000000, 256, 3),
            Defined("ring", 0x20000104, 65, 4),
        ],
        {"comment": "Component: ARM Compiler 5.06 Tool: armlink [4d3601]"},
    ),
    "iar": (
        [
            Part("A0", 0x8000000, 0x40, "x"),
            Part("P1", 0x8000040, 0x44C, "x"),
            Part("P2 rw", 0x1FFFF000, 0x104, "w0"),
            Part("P2 zi", 0x1FFFF104, 0x41, "w0"),
            Part("A1", 0x20001C00, 0x400, "w0"),
            Part("Absolute sections", 0x40000000, 4, "w0"),
        ],
        [Defined("main", 0x8000041, 40, 2, is_function=True), Defined("table", 0x1FFFF000, 256, 3)],
        {"comment": "IAR ELF Linker V9.30.1.335/W64 for ARM"},
    ),
    "ti": (
        [
            Part(".text", 0x80000, 0x80, "x"),
            Part(".TI.ramfunc", 0x8000, 0x20, "x", load=0x80048),
            Part(".cinit", 0x80058, 0x10),
            Part(".data", 0x8000, 0x42, "w0"),
            Part(".stack", 0x8100, 0x200, "w0"),
            Part("AdcRegsFile", 0x7100, 0x3C, "w0"),
        ],
        [Defined("main", 0x80000, 20, 1, is_function=True), Defined("table", 0x8000, 32, 4)],
        {"machine": 141},
    ),
}


def image(linker):
    parts, symbols, options = IMAGES[linker]
    return elf(parts, symbols, **options)
