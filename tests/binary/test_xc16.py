"""XC16's map, whose program memory has three bytes for every two addresses and shares addresses with data."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.binary.image.image import Image, ReadOptions
from footprint.binary.linkmap.reader import parse_map
from footprint.errors import InputError
from tests.binary.oracles import measure, rows_named
from tests.support import footprint, write

MAP = r"""
"program" Memory  [Origin = 0x200, Length = 0x5600]

section                    address   length (PC units)   length (bytes) (dec)
-------                    -------   -----------------   --------------------
.text                        0x200               0x600           0x900  (2304)
.text                        0x800                0x20            0x30  (48)
.const                       0x820                 0x8             0xc  (12)

                 Total "program" memory used (bytes):          0x93c  (2364) 7%


"data" Memory  [Origin = 0x800, Length = 0x800]

section                    address      alignment gaps    total length  (dec)
-------                    -------      --------------    -------------------
.nbss                        0x800                   0            0x20  (32)

                 Total "data" memory used (bytes):           0x20  (32) 1%

Memory Configuration

Name             Origin             Length             Attributes
data             0x000800           0x000800           a !xr
reset            0x000000           0x000004
program          0x000200           0x005600           xr
data             0x000800           0x000800           a !xr
*default*        0x000000           0xffffffff

Linker script and memory map

.reset            0x000000          0x4
                  0x000000          0x4 LONG 0x40200

.text             0x000200        0x600
 .libc.big        0x000200        0x600 c:/program files (x86)/xc16/lib\libc-elf.a(big.eo)
                  0x000200                  _big
OUTPUT(dist/a.elf elf32-pic30)

.debug_pubtypes   0x000210         0x30
 .debug_pubtypes  0x000210         0x30 main.o

.nbss               0x0800         0x20
 .nbss              0x0800         0x20 main.o
                    0x0800                  _samples

.const              0x8820          0x8 load address 0x000820
 .const             0x8820          0x8 main.o
                    0x8820                  _limits

.text             0x000800         0x20
 .text            0x000800         0x20 main.o
                  0x000800                  _main
                  0x000818                  _tick
"""


@pytest.mark.parametrize("heading", ['"{}"', "{}"], ids=["newer", "older"])
def test_regions_and_rows_are_in_the_bytes_that_the_report_gives(heading):
    text = MAP
    for name in ("program", "data"):
        text = text.replace(
            f'"{name}" Memory', heading.format(name if '"' in heading else name.title()) + " Memory"
        )
    write(".", {"fw.map": text})
    found = measure("fw.map")
    keys = ("used", "occupied", "length", "kind")
    assert {name: [region[key] for key in keys] for name, region in found["regions"].items()} == {
        "program": [2364, 2364, 33024, "flash"],
        "data": [32, 32, 2048, "ram"],
        "reset": [6, 6, 6, "flash"],
    }
    assert rows_named(found, "_main") == [("program", "main.o", 36)]
    assert rows_named(found, "_limits") == [("program", "main.o", 12)]
    assert rows_named(found, "_samples") == [("data", "main.o", 32)]
    assert rows_named(found, "_big") == [("program", "libc-elf.a(big.eo)", 2304)]
    assert "three for every two addresses" in footprint("size", "fw.map").out


def test_a_report_without_its_total_is_refused():
    with pytest.raises(InputError, match="line 2"):
        parse_map(MAP.replace('Total "program"', ""), "map")


@given(
    st.lists(st.tuples(st.integers(0, len(MAP) - 1), st.sampled_from(["", " ", "\n", "f", "9"])), max_size=8)
)
def test_damage_is_refused_or_still_adds_up(edits):
    characters = list(MAP)
    for position, replacement in edits:
        characters[position] = replacement
    with contextlib.suppress(InputError):
        image = Image("damaged", None, parse_map("".join(characters), "damaged"), ReadOptions())
        assert sum(row.size for row in image.rows) == sum(region.occupied for region in image.regions)
