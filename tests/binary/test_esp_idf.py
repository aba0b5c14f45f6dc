"""ESP-IDF's memories, against esp-idf-size on links of our own and on real maps."""

import json
import sys
from pathlib import Path

import pytest
from esp_idf_size import memorymap

from footprint.binary.image import ReadOptions, open_images
from footprint.binary.memories import esp_chips
from tests.binary.oracles import link, linker_usage, rows_named
from tests.support import footprint, shared, write

RISCV = ("riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32")
CHIPS = sorted(path.stem for path in (Path(memorymap.__file__).parent / "chip_info").glob("*.yaml"))

# Laid out like an ESP32-S3: the first 16 KiB of IRAM are not on the data bus, and PSRAM shares flash's addresses.
S3_REGIONS = """
    iram0_0_seg (rx) : org = 0x40374000, len = 0x57700
    iram0_2_seg (rx) : org = 0x42000020, len = 0x7fffe0
    dram0_0_seg (rw) : org = 0x3fc88000, len = 0x53700
    drom0_0_seg (r) : org = 0x3c000020, len = 0x1ffffe0
    rtc_iram_seg (rwx) : org = 0x600fe000, len = 0x2000
    extern_ram_seg (rwx) : org = 0x3c000020, len = 0x1ffffe0
"""
S3_SECTIONS = """
    .rtc.force_fast : { *(.rtc) } > rtc_iram_seg
    .iram0.text : { *(.iram1) } > iram0_0_seg
    .iram0.text_end (NOLOAD) : { . = ALIGN(256); _iram_end = ABSOLUTE(.); } > iram0_0_seg
    _code_in_diram = _iram_end - 0x40378000;
    .dram0.dummy (NOLOAD) : { . += _code_in_diram; } > dram0_0_seg
    .dram0.data : { *(.data) } > dram0_0_seg
    .dram0.bss (NOLOAD) : { *(.bss) } > dram0_0_seg
    .flash.text : { *(.text) } > iram0_2_seg
    .flash_rodata_dummy (NOLOAD) : { . += SIZEOF(.flash.text); . = ALIGN(64K) + 0x20; } > drom0_0_seg
    .flash.appdesc : { *(.desc) } > drom0_0_seg
    .flash.rodata : { *(.rodata) } > drom0_0_seg
    .flash.rodata_noload (NOLOAD) : { *(.log) } > drom0_0_seg
    .ext_ram.dummy (NOLOAD) : { . = ABSOLUTE(ADDR(.flash.rodata_noload)); . = ALIGN(64K); } > extern_ram_seg
    .ext_ram.bss (NOLOAD) : { *(.psram) } > extern_ram_seg
"""
SIZES = {"rtc": 32, "iram1": 20004, "data": 1200, "bss": 3000, "text": 70000, "desc": 256, "rodata": 9000}
SIZES |= {"log": 500, "psram": 40000}


def build(folder, *, chip="esp32s3", regions=S3_REGIONS, sections=S3_SECTIONS, sizes=SIZES):
    source = ".global reset\n.set reset, 0\n"
    for name, size in sizes.items():
        flags = {"bss": '"aw", @nobits', "psram": '"aw", @nobits', "data": '"aw"', "text": '"ax"'}.get(
            name, '"a"'
        )
        source += f".section .{name}, {flags}\n.global {name}_array\n.type {name}_array, @object\n"
        source += f".size {name}_array, {size}\n{name}_array: .space {size}\n"
    script = f"ENTRY(reset) IDF_TARGET_{chip.upper()} = 0; MEMORY {{ {regions} }} SECTIONS {{ {sections} }}"
    return link(folder, {"main.S": source}, compiler=RISCV, script=script)


def image_of(path):
    (image,) = open_images(path, ReadOptions())
    return image


def ours(path):
    memories = image_of(path).physical_memories
    return {memory.name: (memory.used, memory.length) for memory in memories if memory.used}


def espressifs(path, chip=None):
    """Return what `idf.py size` prints for a map, or for an ELF file with its map."""
    description = path.with_name("project_description.json")
    if path.suffix == ".elf":
        description.write_text(json.dumps({"app_elf": path.name, "target": chip}))
    result = memorymap.get(str(path.with_suffix(".map")), load_symbols=False)
    if path.suffix == ".elf":
        description.unlink()
    memorymap.remove_unused(result)
    memorymap.ignore_linker_sizes(result)
    return {
        name: (kind["used"], kind["size"] or None)
        for name, kind in result["memory_types"].items()
        if kind["used"]
    }


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    return build(tmp_path_factory.mktemp("s3"))


def test_an_application_has_espressifs_memories(s3):
    assert ours(s3) == espressifs(s3, "esp32s3")
    assert ours(s3.with_suffix(".map")) == espressifs(s3.with_suffix(".map"))
    assert list(ours(s3)) == ["IRAM", "DIRAM", "Flash Code", "Flash Data", "External RAM", "RTC FAST"]


def test_what_espressifs_tool_leaves_out_is_said(s3):
    assert not image_of(s3).notes
    assert any(
        "32 bytes" in note and ".rtc.force_fast" in note for note in image_of(s3.with_suffix(".map")).notes
    )


@pytest.mark.parametrize("suffix", [".elf", ".map"])
def test_regions_leave_out_the_padding_that_is_in_no_memory(s3, suffix):
    regions = {region.name: region for region in image_of(s3.with_suffix(suffix)).regions}
    linker = linker_usage(s3.with_name("usage.txt").read_text())
    assert regions["drom0_0_seg"].used == regions["drom0_0_seg"].occupied == 9256 < linker["drom0_0_seg"]
    assert regions["extern_ram_seg"].used == regions["extern_ram_seg"].occupied == 40000
    # The code in IRAM does take these addresses, so what is free must be the linker's figure.
    assert (regions["dram0_0_seg"].used, regions["dram0_0_seg"].occupied) == (linker["dram0_0_seg"], 4200)
    assert [name for name, region in regions.items() if region.kind == "flash"] == [
        "iram0_2_seg",
        "drom0_0_seg",
    ]


def test_an_elf_file_with_no_map_gives_the_memories_without_lengths(s3, tmp_path):
    write(tmp_path, {"app.elf": s3.read_bytes()})
    assert ours(tmp_path / "app.elf") == {name: (used, None) for name, (used, _) in ours(s3).items()}


@pytest.mark.parametrize("chip", CHIPS)
def test_every_chip_has_espressifs_memories(tmp_path, chip):
    """Put a region with a section into each of the chip's memories, and onto its second bus where it has one."""
    starts = {start: line for line in esp_chips.read_chip_table(chip) for start in line.addresses}
    regions, sections, sizes = "", "", {}
    for index, (start, line) in enumerate(starts.items()):
        name = "iram0_0_seg" if index == 0 else f"seg{index}"
        regions += f"{name} : org = {start + 0x20}, len = {line.length - 0x100}\n"
        sections += f".part{index}.data : {{ *(.part{index}) }} > {name}\n"
        sizes[f"part{index}"] = 100 + 7 * index
    elf = build(tmp_path, chip=chip, regions=regions, sections=sections, sizes=sizes)
    for path in (elf, elf.with_suffix(".map")):
        assert ours(path) == espressifs(path, chip)
        assert sum(used for used, _ in ours(path).values()) == sum(sizes.values())


def test_without_the_package_a_note_says_what_to_install_and_flash_growth_shows(s3, tmp_path, monkeypatch):
    grown = build(tmp_path, sizes=SIZES | {"rodata": 13000})
    monkeypatch.setitem(sys.modules, "esp_idf_size", None)
    assert ours(s3) == {}
    assert any("pipx install --force '.[esp-idf]'" in note for note in image_of(s3).notes)
    rows = footprint("diff", s3, grown, "--format", "json").json["rows"]
    assert [(row["name"], row["region"], row["delta"]) for row in rows] == [
        ("rodata_array", "drom0_0_seg", 4000)
    ]


def test_a_chip_that_the_package_does_not_know_is_said(tmp_path):
    image = image_of(build(tmp_path, chip="esp32z9"))
    assert image.physical_memories == ()
    assert any("esp32z9" in note and "--upgrade esp-idf-size" in note for note in image.notes)


def test_a_table_that_does_not_fit_the_regions_is_said(tmp_path):
    notes = image_of(build(tmp_path, chip="esp32c6")).notes
    assert any("no memory at iram0_0_seg" in note for note in notes)


@pytest.mark.parametrize(
    "path",
    [
        "CMakeFiles/app.elf.dir/project_elf_src_esp32s3.c.obj",
        r"C:\Espressif\tools\xtensa-esp32s3-elf\lib\crt0.o",
        "/opt/arduino/packages/esp32/tools/sdk/esp32s3/lib/libhal.a",
    ],
)
def test_the_chip_of_an_old_map_is_told_by_its_inputs(s3, tmp_path, path):
    text = s3.with_suffix(".map").read_text().replace("IDF_TARGET_ESP32S3", "unrelated")
    write(tmp_path, {"old.map": text.replace("LOAD main.o", f"LOAD {path}\nLOAD main.o")})
    assert ours(tmp_path / "old.map") == ours(s3.with_suffix(".map"))


@pytest.mark.parametrize("name", ["h21_app", "s3_bootloader", "esp32_legacy_app", "s3_icache_app"])
def test_the_shared_maps_give_their_figures(name):
    entries = json.loads(shared("data/maps/expected.json").read_text())
    (figures,) = [entry["figures"] for entry in entries if entry["file"] == f"esp-idf/{name}.map"]
    path = shared(f"data/maps/esp-idf/{name}.map")
    stated = {kind["name"]: (kind["used"], kind["length"]) for kind in figures["memory_types"]}
    assert ours(path) == stated == espressifs(path)
    (binary,) = footprint("size", path, "--by", "symbol", "--format", "json").json["binaries"]
    table = [(region["name"], region["origin"], region["length"]) for region in binary["regions"]]
    assert table == [(region["name"], region["origin"], region["length"]) for region in figures["regions"]]
    for symbol in figures["symbols"]:
        assert [size for _, _, size in rows_named({"symbol": binary["rows"]}, symbol["name"])] == [
            symbol["size"]
        ]
