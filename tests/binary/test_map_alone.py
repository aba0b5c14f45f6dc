"""What a map of GNU ld says without its ELF file, against the same link with it."""

import json

import pytest

from tests.binary.oracles import link, measure
from tests.binary.test_regions import MAIN, blob, with_sections
from tests.support import footprint, shared, write

NOTHING_TELLS = "The map does not say"


def copied(name, pattern):
    return f"{name} : {{ *({pattern}) }} > RAM AT> FLASH\n"


def figures(measured):
    keys = ("used", "occupied", "reserved")
    return {name: [region[key] for key in keys] for name, region in measured["regions"].items()}


def said_about(path):
    return " ".join(footprint("size", path).out.split())


# Each is the source of more sections, and what the script does with them after .bss.
CASES = {
    "Zephyr's kernel objects": (
        blob("._k_heap.static.pool", "pool", 20, "aw") + blob("._k_stack.static.lifo", "lifo", 24, "aw"),
        copied("k_heap_area", "._k_heap.static.*") + copied("k_stack_area", "._k_stack.static.*"),
    ),
    "copied, and named like a stack": (
        blob(".bt_state", "state", 40, "aw") + blob(".crc", "crc", 4),
        copied(".bt_stack", ".bt_state") + ".crc : { *(.crc) } > FLASH",
    ),
    "thread-local, with no dot": (
        blob(".tbss.current", "current", 4, "awT", "nobits"),
        "tbss : { *(.tbss.*) } > FLASH",
    ),
    "a function named like .bss": (
        blob(".own.clear_bss", "f", 8, "ax"),
        ".text.clear_bss : { *(.own.*) } > FLASH",
    ),
    "a heap whose place is given": ("", ".heap ALIGN(8) : { . += 64; } > RAM\n.stack : { . += 32; } > RAM"),
    "only for tools": (
        blob(".defmt.a", "message", 3, "")
        + blob(".reginfo", "registers", 24, "")
        + blob(".ids", "ids", 9, ""),
        ".defmt 1 (INFO) : { *(.defmt.*) }\n.reginfo 0 : { *(.reginfo) }\n.ids 0 : { *(.ids) }",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_map_alone_gives_the_figures_of_the_elf_file(case, tmp_path):
    source, sections = CASES[case]
    elf = link(tmp_path, {**MAIN, "a.S": source}, script=with_sections(sections))
    assert figures(measure("fw.map")) == figures(measure(elf))
    assert NOTHING_TELLS not in said_about("fw.map")


def test_a_stack_that_the_start_up_code_only_measures_is_left_out_with_a_note(tmp_path):
    script = with_sections(".stack_dummy (NOLOAD) : { *(.stack) } > RAM")
    elf = link(tmp_path, {**MAIN, "crt0.S": blob(".stack", "limit", 2048, "")}, script=script)
    assert figures(measure("fw.map")) == figures(measure(elf))
    assert "2,048 B of .stack_dummy; they are not counted" in said_about("fw.map")
    assert NOTHING_TELLS not in said_about(elf)


def test_a_last_section_that_may_take_flash_gets_a_note_unless_the_script_tells(tmp_path):
    files = {**MAIN, "a.S": blob(".dma", "dma", 100, "aw")}
    stored = figures(measure(link(tmp_path, files, script=with_sections(".dma : { *(.dma) } > RAM"))))
    not_stored = figures(
        measure(link(tmp_path, files, script=with_sections(".dma (NOLOAD) : { *(.dma) } > RAM")))
    )
    assert stored["FLASH"][1] == not_stored["FLASH"][1] + 100
    assert figures(measure("fw.map")) == not_stored
    assert "100 B of initial values for .dma; they are not counted" in said_about("fw.map")
    assert NOTHING_TELLS not in footprint("size", "fw.map", "--linker-script", "link.ld").out


def test_the_stack_that_xc32_lists_takes_no_memory():
    text = r"""
kseg1_data_mem   0xa0000000         0x00010000         w !x
*default*        0x00000000         0xffffffff

OUTPUT(dist/default/production/a.elf elf32-tradlittlemips)

.stack          0xa0000a68      0x400
 .stack         0xa0000a68      0x400 stack

.bss            0xa0000000       0x88
 .bss           0xa0000000       0x88 e:/pic/lib\libc.a(iob.o)
"""
    write(".", {"fw.map": text})
    assert figures(measure("fw.map")) == {"kseg1_data_mem": [0x88, 0x88, 0]}


@pytest.mark.parametrize(
    "name",
    [
        "zephyr/nrf5340_tfm.map",
        "esp-idf/h21_app.map",
        "esp-idf/s3_bootloader.map",
        "esp-idf/esp32_legacy_app.map",
        "esp-idf/s3_icache_app.map",
    ],
)
def test_real_maps_give_their_regions_and_the_sizes_of_their_functions(name):
    entries = json.loads(shared("data/maps/expected.json").read_text())
    (expected,) = (entry["figures"] for entry in entries if entry["file"] == name)
    (found,) = footprint("size", shared(f"data/maps/{name}"), "--by", "symbol", "--format", "json").json[
        "binaries"
    ]
    table = [(region["name"], region["origin"], region["length"]) for region in found["regions"]]
    assert table == [(region["name"], region["origin"], region["length"]) for region in expected["regions"]]
    for symbol in expected["symbols"]:
        (row,) = (row for row in found["rows"] if row["name"] == symbol["name"])
        assert row["size"] == symbol["size"]
        assert row["file"].endswith(symbol["object"])


def test_a_map_against_an_elf_file_shows_only_the_symbols_of_objects_that_changed(tmp_path):
    sources = {
        "m.c": "extern const char table[]; int first(int); int reset(int x) { return first(x) + table[x]; }",
        "same.c": "__attribute__((noipa)) static int hidden(int x) { return x * x; } int first(int x) { return hidden(x) + 1; }",
    }
    old = link(tmp_path / "old", sources | {"t.c": "const char table[100] = {1};"})
    new = link(tmp_path / "new", sources | {"t.c": "const char table[200] = {1};"})
    new.unlink()
    rows = footprint("diff", old, new.with_suffix(".map"), "--format", "json").json["rows"]
    assert [(row["name"], row["delta"]) for row in rows] == [("table", 100)]
