"""Sections that step over others, regions that are windows on one memory, and XC32's figures."""

import random
import subprocess

import pytest

from footprint.binary.image import ReadOptions, open_images
from tests.binary.oracles import ARM, link, linker_usage, measure, rows_named
from tests.support import footprint, sh


def image_of(path, script=None):
    (image,) = open_images(path, ReadOptions(linker_script=script))
    return image


def memories(path):
    return [(memory.name, memory.used, memory.length) for memory in image_of(path).physical_memories]


def figure(path, name):
    return {region.name: getattr(region, name) for region in image_of(path).regions}


def both(elf):
    return [elf, elf.with_suffix(".map")]


def program(**sizes):
    """Return sources with an array of each size, in an input section of its name. Those in bss have no content."""
    text = ".global reset\n.set reset, 0\n"
    for name, size in sizes.items():
        flags = '"aw", %nobits' if "bss" in name else '"ax"' if "text" in name else '"a"'
        text += f".section .{name}, {flags}\n.global {name}_array\n.type {name}_array, %object\n"
        text += f".size {name}_array, {size}\n{name}_array: .space {size}\n"
    return {"main.S": text}


def script(regions, *statements):
    table = " ".join(f"{name} : ORIGIN = {origin}, LENGTH = {length}" for name, origin, length in regions)
    return f"ENTRY(reset) MEMORY {{ {table} }} SECTIONS {{ {' '.join(statements)} }}"


def put(name, region):
    return f".{name} {'(NOLOAD)' * ('bss' in name)} : {{ *(.{name}) }} > {region}"


SHARED_WINDOW = [("CODE", 0x42000000, "1M"), ("CONST", 0x3C000000, "1M"), ("EXT", 0x3C000000, "1M")]


@pytest.mark.parametrize("name", [".ext.dummy", ".skip"])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_spacer_holds_no_bytes_and_hides_none(tmp_path, name, is_first):
    spacer = [f"{name} (NOLOAD) : {{ . += SIZEOF(.rodata); . = ALIGN(64K); }} > EXT", put("ext_bss", "EXT")]
    contents = [put("text", "CODE"), put("rodata", "CONST")]
    text = script(SHARED_WINDOW, *(spacer + contents if is_first else contents + spacer))
    old = link(tmp_path / "old", program(text=100, rodata=3000, ext_bss=5000), script=text)
    new = link(tmp_path / "new", program(text=100, rodata=7000, ext_bss=5000), script=text)
    for path in both(old):
        measured = measure(path)  # which holds text, data, bss and used to the toolchain's
        assert figure(path, "occupied") == {"CODE": 100, "CONST": 3000, "EXT": 5000}
        assert figure(path, "kind") == {"CODE": "flash", "CONST": "flash", "EXT": "ram"}
        assert name not in [row["name"] for row in measured["section"]]
        assert memories(path) == []  # flash and RAM share the addresses, but are two memories
    for before, after in zip(both(old), both(new), strict=True):
        rows = footprint("diff", before, after, "--format", "json").json["rows"]
        assert [(row["name"], row["delta"]) for row in rows] == [("rodata_array", 4000)]

    old.with_suffix(".map").unlink()
    assert sum(figure(old, "occupied").values()) == 8100
    regions = image_of(old, old.with_name("link.ld")).regions
    assert [region.occupied for region in regions] == [100, 3000, 5000]


def test_a_spacer_is_known_in_a_stripped_file_with_no_map(tmp_path):
    spacer = ".skip (NOLOAD) : { . += 64K; } > EXT"
    text = script(SHARED_WINDOW, put("text", "CODE"), put("rodata", "CONST"), spacer, put("ext_bss", "EXT"))
    elf = link(tmp_path, program(text=100, rodata=3000, ext_bss=5000), script=text)
    elf.with_suffix(".map").unlink()
    sh("arm-none-eabi-strip", elf)
    assert figure(elf, "occupied") == {"flash": 3100, "ram": 5000}


def test_empty_sections_that_step_over_nothing_still_count(tmp_path):
    text = script(
        [("FLASH", 0, "64K"), ("RAM", 0x20000000, "32K")],
        put("text", "FLASH"),
        ".mailbox (NOLOAD) : { . += 256; } > RAM",
        put("bss", "RAM"),
        ".end_dummy (NOLOAD) : { . += 32; } > RAM",
        ".stack_dummy (NOLOAD) : { . += 1K; } > RAM",
    )
    elf = link(tmp_path, program(text=256, bss=64), script=text)
    for path in both(elf):
        assert measure(path)["regions"]["RAM"]["occupied"] == 256 + 64 + 32 + 1024
        assert memories(path) == []


@pytest.mark.parametrize("name", [".dram.dummy", ".skip"])
def test_ram_on_two_buses_counts_once(tmp_path, name):
    regions = [("FLASH", 0x42000000, "1M"), ("IRAM", 0x40380000, "64K"), ("DRAM", 0x3FC80000, "64K")]
    spacer = f"{name} (NOLOAD) : {{ . += SIZEOF(.fast_text); }} > DRAM"
    text = script(regions, put("text", "FLASH"), put("fast_text", "IRAM"), spacer, put("bss", "DRAM"))
    elf = link(tmp_path, program(text=100, fast_text=6000, bss=2000), script=text)
    for path in both(elf):
        measure(path)
        assert figure(path, "occupied") == {"FLASH": 100, "IRAM": 6000, "DRAM": 2000}
        assert memories(path) == [("IRAM+DRAM", 8000, 65536)]


def test_ram_that_is_only_partly_on_both_buses(tmp_path):
    regions = [("IRAM", 0x40374000, "80K"), ("DRAM", 0x3FC88000, "96K")]
    spacer = ".dram.dummy (NOLOAD) : { . += SIZEOF(.text) - 16K; } > DRAM"
    text = script(regions, put("text", "IRAM"), spacer, put("bss", "DRAM"))
    for path in both(link(tmp_path, program(text=20000, bss=2000), script=text)):
        assert memories(path) == [("IRAM+DRAM", 22000, (16 + 96) * 1024)]


@pytest.mark.parametrize("seed", range(5))
def test_overlapping_regions_count_each_address_once(tmp_path, seed):
    choose = random.Random(seed)
    base = 0x20000000
    regions, sizes, statements, offered, taken = [], {}, [], set(), set()
    for index in range(3):
        # Each region reaches into the next, but its content does not.
        origin, length, size = base + 4096 * index, choose.randrange(4097, 20000), choose.randrange(1, 3000)
        regions.append((f"RAM{index}", origin, length))
        sizes[f"bss{index}"] = size
        statements.append(put(f"bss{index}", f"RAM{index}"))
        offered |= set(range(origin, origin + length))
        taken |= set(range(origin, origin + size))
    text = script([("FLASH", 0, "4K"), *regions], put("text", "FLASH"), *statements)
    elf = link(tmp_path, program(text=8, **sizes), script=text)
    (memory,) = image_of(elf, elf.with_name("link.ld")).physical_memories
    assert (memory.used, memory.length, memory.free) == (len(taken), len(offered), len(offered - taken))


def test_a_memory_is_named_after_the_region_that_holds_the_others(tmp_path):
    regions = [("FLASH", 0, "4K"), ("RAM", 0x20000000, "64K"), ("RETAINED", 0x2000F000, "4K")]
    text = script(regions, put("text", "FLASH"), put("bss", "RAM"), put("kept_bss", "RETAINED"))
    for path in both(link(tmp_path, program(text=8, bss=1000, kept_bss=200), script=text)):
        assert memories(path) == [("RAM", 1200, 65536)]


def test_a_heap_that_fills_its_region_is_free_in_the_memory(tmp_path):
    regions = [("FLASH", 0, "4K"), ("RAM", 0x20000000, "64K"), ("SRAM0", 0x20000000, "64K")]
    heap = ".heap (NOLOAD) : { . = ABSOLUTE(ORIGIN(RAM) + 63K); } > RAM .stack (NOLOAD) : { . += 1K; } > RAM"
    text = script(regions, put("text", "FLASH"), put("bss", "RAM"), heap)
    for size in (1000, 3000):
        for path in both(link(tmp_path / str(size), program(text=8, bss=size), script=text)):
            assert figure(path, "free")["RAM"] == 0
            assert memories(path) == [("RAM+SRAM0", size + 1024, 65536)]


def test_a_section_at_a_fixed_address_past_a_region_is_no_overflow(tmp_path):
    regions = [("BOOT", 0x1FC00000, 1152), ("FLASH", 0, "4K")]
    text = script(regions, put("boot", "BOOT"), ".stub 0x1fc00480 : { *(.stub) }", put("text", "FLASH"))
    expected = {"BOOT": 912, "FLASH": 8, "[no region]": 44}
    for path in both(link(tmp_path / "gap", program(boot=912, stub=44, text=8), script=text)):
        assert figure(path, "used") == expected
    # With no gap to go by, the ELF file shows that the link succeeded.
    full = link(tmp_path / "full", program(boot=1152, stub=44, text=8), script=text)
    assert figure(full, "used") == expected | {"BOOT": 1152}


def test_a_real_overflow_that_starts_at_the_end_of_a_region_is_still_one(tmp_path):
    text = script([("BOOT", 0x1FC00000, 1152)], put("boot", "BOOT"), put("stub", "BOOT"))
    link(tmp_path, program(boot=1152), script=text)
    (tmp_path / "main.S").write_text(program(boot=1152, stub=44)["main.S"])
    command = [*ARM, "-nostdlib", "-T", "link.ld", "main.S", "-Wl,-Map=fw.map", "-o", "fw.elf"]
    failed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "overflowed by 44 bytes" in failed.stderr
    assert figure(tmp_path / "fw.map", "overflow") == {"BOOT": 44}


PIC32 = [
    ("kseg0_program_mem", 0x9D000000, "512K"),
    ("kseg1_boot_mem", 0xBFC00000, 0x490),
    ("debug_exec_mem", 0x9FC00490, 0x760),
    ("config0", 0xBFC02FFC, 4),
    ("kseg0_data_mem", 0x80000000, "128K"),
]


def fixed(name, address, output=None):
    return f'"{output or "." + name}" {address:#x} {"(NOLOAD)" * ("bss" in name)} : {{ *(.{name}) }}'


@pytest.mark.parametrize("table_name", [".dinit", ".dinit%7"])
def test_xc32s_regions_are_sums_and_its_segments_are_one_memory(tmp_path, table_name):
    text = script(
        PIC32,
        fixed("reset_text", 0xBFC00000),
        fixed("vector_text", 0xBFC00380),
        fixed("debug_text", 0xBFC00480, "._debug_exception"),  # across the end of the region
        fixed("fence_bss", 0x9FC00490, "reserve_boot_0x1fc00490_kseg0"),
        fixed("text", 0x9D000000),
        fixed("dinit", 0x9D001000, table_name),
        fixed("bss", 0x80000000),
        fixed("coherent_bss", 0xA0000100),
        fixed("stack_bss", 0x80002000, ".bss.tcpip_stack"),
    )
    sizes = {"reset_text": 400, "vector_text": 16, "debug_text": 44, "fence_bss": 4720, "text": 1000}
    sizes |= {"dinit": 48, "bss": 200, "coherent_bss": 4096, "stack_bss": 100}
    for path in both(link(tmp_path, program(**sizes), script=text)):
        used = {name: size for name, size in figure(path, "used").items() if size}
        assert used == {
            "kseg0_program_mem": 1048,
            "kseg1_boot_mem": 416,
            "kseg0_data_mem": 4396,
            "[no region]": 44,
        }
        assert not any(figure(path, "reserved").values())
        assert memories(path) == [
            ("program_mem", 1048, 524288),
            ("boot_mem", 416, 0x490),
            ("data_mem", 4396, 131072),
        ]
        result = footprint("size", path, "--by", "symbol", "--format", "json")
        assert not result.err
        rows = {"symbol": result.json["binaries"][0]["rows"]}
        assert [(row[0], row[2]) for row in rows_named(rows, "coherent_bss_array")] == [
            ("kseg0_data_mem", 4096)
        ]


def test_kseg0_and_kseg1_under_gnu_ld_keep_its_figures_and_count_once(tmp_path):
    regions = [PIC32[0], PIC32[-1], ("kseg1_data_mem", 0xA0000000, "128K")]
    spacer = ".uncached_dummy (NOLOAD) : { . += SIZEOF(.bss); } > kseg1_data_mem"
    statements = [
        put("text", PIC32[0][0]),
        put("bss", "kseg0_data_mem"),
        spacer,
        put("dma_bss", "kseg1_data_mem"),
    ]
    elf = link(tmp_path, program(text=8, bss=1000, dma_bss=500), script=script(regions, *statements))
    for path in both(elf):
        assert figure(path, "used") == linker_usage(elf.with_name("usage.txt").read_text())
        assert memories(path) == [("program_mem", 8, 524288), ("data_mem", 1500, 131072)]
