"""Each region's kind, and the stacks and heaps that count as reserved."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footprint.binary.image import ReadOptions, open_images
from footprint.binary.regions.kinds import find_kinds
from footprint.binary.regions.ranges import common, covered, merge
from footprint.config.rules import DEFAULT_RESERVED, BinaryRules, Memory
from tests.binary.oracles import SCRIPT, link, measure, rows_named
from tests.support import sh, shared

PROGRAM = "int counter = 1, zeroed; const int table[8] = {1}; void reset(void) { zeroed = table[counter]; }"


def image_of(path, reserved=DEFAULT_RESERVED):
    (image,) = open_images(path, ReadOptions(rules=BinaryRules(reserved=reserved)))
    return image


def kinds(path):
    return {region.name: region.kind for region in image_of(path).regions}


def alone(elf):
    """Return a copy of the ELF file with no map beside it."""
    copy = elf.with_name("alone.elf")
    copy.write_bytes(elf.read_bytes())
    return copy


NAMES = {
    "flash": "FLASH ER_IROM1 LR_IROM1 m_flash_config drom0_0_seg iram0_2_seg irom_seg kseg0_program_mem "
    "kseg1_boot_mem_4B0 FRAM MRAM QSPI_FLASH MFlash512 FLASHA INFOA EEPROM_IN_FLASH",
    "ram": "RAM SRAM1 RW_IRAM1 CCMRAM DTCMRAM SRAM_ITC ITCM iram0_0_seg dram0_0_seg extern_ram_seg rtc_slow_seg "
    "lp_reserved_seg kseg1_data_mem RAMLS0 RamLoc32 SDRAM ps7_ddr_0 BKPSRAM",
    "other": "eeprom fuse lock signature user_signatures OPTION_BYTES OTP UICR config_BFC0FFC0 config2 sfrs "
    "configsfrs IDT_LIST BCR_CONFIG PERIPHERAL_8BIT",
}


@pytest.mark.parametrize("attributes", ["rwx", "rx", "rw", ""])
def test_the_name_of_an_empty_region_outweighs_its_attributes(attributes):
    expected = {name: kind for kind, names in NAMES.items() for name in names.split()}
    table = [Memory(name, index << 12, 1 << 12, attributes) for index, name in enumerate(expected)]
    assert find_kinds(table, running={}, stored={}) == expected


def test_a_kind_that_the_map_states_wins():
    assert find_kinds([Memory("RAM", 0, 16, kind="flash")], running={}, stored={}) == {"RAM": "flash"}


def test_contents_and_neighbours_tell_where_names_do_not(tmp_path):
    script = SCRIPT.replace("FLASH (rx)", "FLASH (rwx)").replace(
        "32K }",
        """32K
        PARAMS (rwx) : ORIGIN = 0x08020000, LENGTH = 2K
        MAILBOX (rwx) : ORIGIN = 0x20010000, LENGTH = 1K
        ASSETS (r) : ORIGIN = 0x90000000, LENGTH = 1M
        FRAMES (rw) : ORIGIN = 0xc0000000, LENGTH = 1M
        ODD : ORIGIN = 0x60000000, LENGTH = 1M
        EEPROM (rw) : ORIGIN = 0x08080000, LENGTH = 1K }""",
    )
    script = script.replace("FLASH", "A").replace("> RAM", "> B").replace(" RAM ", " B ")
    script = script.replace("  .bss", "  .eeprom : { KEEP(*(.eeprom)) } > EEPROM\n  .bss")
    source = PROGRAM + '__attribute__((section(".eeprom"))) int saved = 3;'
    elf = link(tmp_path, {"main.c": source}, script=script)
    expected = {"A": "flash", "B": "ram", "PARAMS": "flash", "MAILBOX": "ram", "ASSETS": "flash"}
    expected |= {"FRAMES": "ram", "ODD": "other", "EEPROM": "other"}
    assert kinds(elf) == kinds(elf.with_suffix(".map")) == expected
    assert kinds(alone(elf)) == {"flash": "flash", "ram": "ram"}


@pytest.mark.parametrize("name", ["MAIN", "ROM"])
def test_an_image_that_is_all_in_ram_has_no_flash(tmp_path, name):
    sections = " ".join(f".{part} : {{ *(.{part}*) }} > {name}" for part in ("text", "rodata", "data", "bss"))
    script = (
        f"ENTRY(reset) MEMORY {{ {name} (rx) : ORIGIN = 0x1000, LENGTH = 64K }} SECTIONS {{ {sections} }}"
    )
    elf = link(tmp_path, {"main.c": PROGRAM}, script=script)
    assert kinds(elf) == kinds(elf.with_suffix(".map")) == {name: "ram"}


def with_section(statement):
    return SCRIPT.replace("  .bss", f"  {statement} > RAM\n  .bss")


def space(section, size, symbol="", *, is_global=True):
    """Return assembly for an input section without content, which a symbol may cover."""
    text = f'.section "{section}", "aw", %nobits\n.balign 8\n'
    if symbol:
        text += (
            f".global {symbol}\n" * is_global
            + f".type {symbol}, %object\n.size {symbol}, {size}\n{symbol}:\n"
        )
    return text + f".space {size}\n"


def reserved_in_ram(path, **options):
    return next(region.reserved for region in image_of(path, **options).regions if region.kind == "ram")


@pytest.fixture(scope="module")
def zephyr(tmp_path_factory):
    arrays = [
        space(".noinit.WEST_TOPDIR/zephyr/kernel/init.c.0", 1024, "z_main_stack"),
        space(".noinit.WEST_TOPDIR/zephyr/kernel/init.c.1", 320, "z_idle_stacks", is_global=False),
        space(
            ".noinit.WEST_TOPDIR/zephyr/kernel/mempool.c.kheap_buf__system_heap", 2048, "kheap__system_heap"
        ),
        space(".noinit.WEST_TOPDIR/app/main.c.0", 512, "_k_thread_stack_blink"),
        space(".noinit.WEST_TOPDIR/app/main.c.1", 768, "radio_stack_area", is_global=False),
        space(".noinit.WEST_TOPDIR/app/main.c.2", 256, "stack_trace"),
        space(".noinit.WEST_TOPDIR/app/main.c.3", 8, "saved_stack"),
        space(".bss.ble_stack", 400, "ble_stack"),
        space(".bss.ucHeap", 4096, "ucHeap"),
    ]
    files = {"main.c": PROGRAM, "arrays.S": "".join(arrays)}
    return link(
        tmp_path_factory.mktemp("zephyr"), files, script=with_section("noinit (NOLOAD) : { *(.noinit.*) }")
    )


def test_zephyrs_stacks_and_heaps_are_reserved_and_keep_their_rows(zephyr):
    measured = measure(zephyr)
    expected = 1024 + 320 + 2048 + 512 + 768
    assert measured["regions"]["RAM"]["reserved"] == reserved_in_ram(alone(zephyr)) == expected
    assert [size for _, _, size in rows_named(measured, "z_main_stack")] == [1024]
    assert not rows_named(measured, "[reserved]")
    assert not any("lower bound" in note for note in image_of(zephyr).notes)


def test_a_map_alone_says_how_much_of_noinit_it_cannot_name(zephyr):
    link_map = zephyr.with_suffix(".map")
    assert reserved_in_ram(link_map) == 1024 + 320 + 2048 + 512
    assert any("lower bound" in note and "768 bytes" in note for note in image_of(link_map).notes)


def test_the_reserved_globs_choose_among_variables_too(zephyr):
    assert reserved_in_ram(zephyr, reserved=()) == 0
    assert reserved_in_ram(zephyr, reserved=("*heap*",)) == 2048
    for path in (zephyr, zephyr.with_suffix(".map")):
        assert reserved_in_ram(path, reserved=("symbol:uc*",)) == 4096


def test_input_sections_that_are_stacks_and_heaps_are_reserved(tmp_path):
    areas = space("STACK", 1024, "Stack_Mem") + space("HEAP", 512) + space(".bss.stack_depth", 128)
    script = with_section("RW_IRAM1 (NOLOAD) : { *(.bss.stack_depth) *(HEAP) *(STACK) }")
    elf = link(tmp_path, {"main.c": PROGRAM, "startup.S": areas}, script=script)
    for path in (elf, elf.with_suffix(".map")):
        assert measure(path)["regions"]["RAM"]["reserved"] == 1536
    measured = measure(elf)
    assert [
        size for _, _, size in rows_named(measured, "Stack_Mem") + rows_named(measured, "[reserved]")
    ] == [1024, 512]


def test_blocks_between_base_and_limit_symbols_are_reserved(tmp_path):
    blocks = " ".join(
        f'"{name}$$Base" = .; . += {size}; "{name}$$Limit" = .;'
        for name, size in [("CSTACK", 2048), ("BUFFERS", 300), ("HEAP", 256)]
    )
    elf = link(tmp_path, {"main.c": PROGRAM}, script=with_section(f"P2 (NOLOAD) : {{ {blocks} }}"))
    assert reserved_in_ram(elf) == reserved_in_ram(alone(elf)) == 2304
    assert sum(size for _, _, size in rows_named(measure(elf), "[reserved]")) == 2304
    sh("arm-none-eabi-strip", alone(elf))
    assert reserved_in_ram(elf.with_name("alone.elf")) == 0


def test_the_shared_zephyr_map_gives_its_figures():
    entries = json.loads(shared("data/maps/expected.json").read_text())
    (entry,) = [entry for entry in entries if entry["file"].startswith("zephyr/")]
    measured = measure(shared(f"data/maps/{entry['file']}"))
    for region in entry["figures"]["regions"]:
        found = measured["regions"][region["name"]]
        assert (found["origin"], found["length"]) == (region["origin"], region["length"])
    for symbol in entry["figures"]["symbols"]:
        assert [size for _, _, size in rows_named(measured, symbol["name"])] == [symbol["size"]]
    # .msp_stack and .heap, and the stacks of two partitions, the idle thread and the non-secure agent.
    assert measured["regions"]["RAM"]["reserved"] == 0x800 + 0x1000 + 0x800 + 0x500 + 0x100 + 0x400
    assert kinds(shared(f"data/maps/{entry['file']}")) == {"FLASH": "flash", "RAM": "ram"}


RANGES = st.builds(range, st.integers(0, 60), st.integers(0, 60))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(RANGES), RANGES, RANGES)
def test_ranges_behave_like_sets_of_addresses(ranges, first, second):
    addresses = sorted({address for part in ranges for address in part})
    assert [address for part in merge(ranges) for address in part] == addresses
    assert covered(ranges) == len(addresses)
    assert set(common(first, second)) == set(first) & set(second)
