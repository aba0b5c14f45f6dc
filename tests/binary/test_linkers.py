"""The maps of GNU ld, lld, gold and mold, against the programs that those linkers make."""

import contextlib
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint import limits
from footprint.binary.image.image import Image, ReadOptions
from footprint.binary.linkmap.contents import Inclusion
from footprint.binary.linkmap.reader import parse_map
from footprint.errors import InputError
from tests.binary.oracles import ARM, SCRIPT, linker_usage, measure, rows_named
from tests.support import footprint, need, sh, write

LINKERS = {"gnu": "ld.bfd", "lld": "ld.lld-19", "gold": "ld.gold", "mold": "mold"}
SOURCES = {
    "main.c": """
        int counter = 3; char ring[96]; __thread int seeded = 1, other = 2; const char *volatile shown;
        int scale(int);
        void reset(void) { shown = "starting up"; ring[counter] = scale(seeded + other); }""",
    "scale.c": "const short steps[24] = {1}; int scale(int x) { return steps[x]; }",
}
COMPILE = ["-Os", "-fno-pic", "-fno-asynchronous-unwind-tables", "-ffunction-sections", "-fdata-sections"]
GOLD_SCRIPT = SCRIPT.replace("  .bss", "  .tdata : { *(.tdata*) } > RAM AT> FLASH\n  .bss")


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    need("gcc", "ar", *LINKERS.values())
    folder = tmp_path_factory.mktemp("objects")
    write(folder, SOURCES)
    sh("gcc", *COMPILE, "-c", *SOURCES, cwd=folder)
    sh("ar", "rc", "libscale.a", "scale.o", cwd=folder)
    return folder


def link_command(linker, output, *flags):
    inputs = ["main.o", "libscale.a"]
    return [LINKERS[linker], "-e", "reset", *inputs, *flags, f"-Map={output}.map", "-o", f"{output}.elf"]


@pytest.fixture(scope="module", params=list(LINKERS))
def linked(request, objects):
    """A linker's name, and its program with the map beside it."""
    sh(*link_command(request.param, request.param), cwd=objects)
    return request.param, objects / f"{request.param}.elf"


@pytest.fixture(scope="module")
def map_text(linked):
    return linked[1].with_suffix(".map").read_text()


def sizes_from_nm(elf, tool="nm"):
    rows = (line.split() for line in sh(tool, "-S", elf).splitlines())
    return {row[3]: int(row[1], 16) for row in rows if len(row) == 4}


def region_figures(measured):
    return {name: (region["used"], region["occupied"]) for name, region in measured["regions"].items()}


def test_the_map_names_the_linker_and_each_symbols_object(linked):
    linker, elf = linked
    assert footprint("size", elf).err == ""
    found = measure(elf)
    assert found["linker"] == linker
    assert rows_named(found, "steps") == [("flash", "libscale.a(scale.o)", 48)]
    assert rows_named(found, "ring") == [("ram", "main.o", 96)]
    # Only GNU ld says whose strings it merged.
    strings = ("flash", "main.o" if linker == "gnu" else None, len("starting up") + 1)
    assert rows_named(found, "[strings]") == [strings]


def test_a_map_alone_gives_the_programs_regions_and_symbols(linked):
    linker, elf = linked
    alone = measure(elf.with_suffix(".map"))
    assert (alone["linker"], alone["text"]) == (linker, None)
    assert region_figures(alone) == region_figures(measure(elf))
    expected = sizes_from_nm(elf)
    for name in ("reset", "scale", "steps", "counter", "ring", "seeded", "other"):
        assert {size for _, _, size in rows_named(alone, name)} == {expected[name]}, name


def test_a_program_with_no_map_names_a_linker_that_left_its_mark(linked):
    linker, elf = linked
    Path("fw.elf").write_bytes(elf.read_bytes())
    assert measure("fw.elf")["linker"] == (None if linker == "gnu" else linker)


def test_the_map_of_another_link_is_not_used(linked, objects):
    linker, elf = linked
    sh(*link_command(linker, Path.cwd() / "other", "-Ttext=0x900000"), cwd=objects)
    Path("other.elf").write_bytes(elf.read_bytes())
    assert "does not belong" in footprint("size", "other.elf").err


@pytest.mark.parametrize("linker", ["lld", "mold"])
def test_a_thumb_function_starts_at_an_even_address(linker):
    need(ARM[0], LINKERS[linker])
    source = '__attribute__((section(".ramfunc"), noipa)) int fast(int x) { return x * 77; }\n'
    write(".", {"a.c": source + "int reset(int x) { return fast(x) + 1; }"})
    sh(*ARM, "-Os", "-ffunction-sections", "-c", "a.c")
    sh(LINKERS[linker], "-m", "armelf_linux_eabi", "-e", "reset", "a.o", "-Map=fw.map", "-o", "fw.elf")
    alone, expected = measure("fw.map"), sizes_from_nm("fw.elf", "arm-none-eabi-nm")
    for name in ("fast", "reset"):
        assert rows_named(alone, name) == [("flash", "a.o", expected[name])]


def test_gold_fills_the_scripts_regions_as_its_segments_do(objects):
    write(".", {"link.ld": GOLD_SCRIPT})
    here = Path.cwd()
    sh(*link_command("gold", here / "fw", "-T", here / "link.ld"), cwd=objects)
    segments = [
        [int(field, 16) for field in line.split()[2:6]]
        for line in sh("readelf", "-lW", "fw.elf").splitlines()
        if line.split()[:1] == ["LOAD"]
    ]
    expected = {
        "FLASH": max(stored + size for _, stored, size, _ in segments if size) - 0x08000000,
        "RAM": max(address + size for address, _, _, size in segments) - 0x20000000,
    }
    for file in ("fw.elf", "fw.map"):
        regions = measure(file, "--linker-script", "link.ld")["regions"]
        assert {name: region["used"] for name, region in regions.items()} == expected

    write(".", {"link.ld": GOLD_SCRIPT.replace("128K", "16"), "fw.elf": None})
    failed = subprocess.run(
        link_command("gold", here / "fw", "-T", here / "link.ld"), cwd=objects, capture_output=True
    )
    assert b"overflows" in failed.stderr
    assert "pass --linker-script" in footprint("size", "fw.elf", status=2).err
    flash = measure("fw.map", "--linker-script", "link.ld")["regions"]["FLASH"]
    assert flash["free"] == 16 - expected["FLASH"]


@pytest.mark.parametrize("linker", ["gnu", "gold"])
@pytest.mark.parametrize("language", ["fr", "ja", "uk", "vi"])
def test_a_translated_map_gives_the_same_files(linker, language, objects):
    write(".", {"link.ld": GOLD_SCRIPT})
    here = Path.cwd()
    for name, chosen in (("english", "en"), ("translated", language)):
        command = link_command(linker, here / name, "-T", here / "link.ld")
        sh(*command, cwd=objects, env={"LC_ALL": "C.UTF-8", "LANGUAGE": chosen})
    if Path("translated.map").read_bytes().isascii():
        pytest.skip("needs the translations of binutils")
    english, translated = (
        measure(f"{name}.map", "--linker-script", "link.ld") for name in ("english", "translated")
    )
    assert translated["regions"] == english["regions"]
    for name in ("reset", "steps", "counter", "ring"):
        assert rows_named(translated, name) == rows_named(english, name) != []
    (inclusion,) = parse_map(Path("translated.map").read_text("utf-8"), "map").inclusions
    assert inclusion == Inclusion("libscale.a(scale.o)", "main.o", "scale")


def test_a_map_from_windows_reads_the_same(linked, map_text):
    folder = r"C:\Program Files (x86)\My Tools\lib"
    windows = re.sub(r"(?=libscale\.a|main\.o)", lambda _: folder + "\\", map_text).replace("\n", "\r\n")
    write(".", {"fw.elf": linked[1].read_bytes(), "fw.map": windows})
    for file in ("fw.elf", "fw.map"):
        assert rows_named(measure(file), "steps") == [("flash", "libscale.a(scale.o)", 48)]
    if linked[0] in ("gnu", "gold"):
        (inclusion,) = parse_map(windows, "map").inclusions
        assert inclusion == Inclusion(rf"{folder}\libscale.a(scale.o)", rf"{folder}\main.o", "scale")


def test_absolute_symbols_are_those_that_do_not_depend_on_a_place(objects):
    write(
        ".",
        {"link.ld": "CHIP_ID = 0x32 + 1;\n" + GOLD_SCRIPT.replace("{ *(.data ", "{ _sdata = .; *(.data ")},
    )
    here = Path.cwd()
    sh(*link_command("gnu", here / "fw", "-T", here / "link.ld", "--defsym=IDF_TARGET_X=0"), cwd=objects)
    absolute = re.findall(r"^(\w+) A (\w+)", sh("nm", "fw.elf"), re.MULTILINE)
    assert len(absolute) == 2
    found = parse_map(Path("fw.map").read_text(), "map").absolute_symbols
    assert found == {name: int(value, 16) for value, name in absolute}


def test_local_symbols_in_a_newer_map_are_named_plainly():
    text = """
*default*        0x00000000         0xffffffff

.text           0x00001000       0x20
 .text          0x00001000       0x20 a.o
                0x00001010                reset
                0x00001000        (local) helper
                0x00001008        (local) $d
OUTPUT(fw.elf elf32-littlearm)
"""
    write(".", {"fw.map": text})
    assert {row["name"]: row["size"] for row in measure("fw.map")["symbol"]} == {"helper": 16, "reset": 16}


def test_an_xtensa_function_is_as_large_as_its_symbol_without_its_literals():
    need("xtensa-lx106-elf-gcc")
    script = SCRIPT.replace("*(.text .text.*)", "*(.literal .literal.* .text .text.*)")
    write(".", {"a.c": "volatile int x; void reset(void) { x = 0x12345678; }", "link.ld": script})
    flags = [
        "-Os",
        "-ffunction-sections",
        "-nostdlib",
        "-T",
        "link.ld",
        "-Wl,-Map=fw.map,--print-memory-usage",
    ]
    sh("xtensa-lx106-elf-gcc", "-Os", "-ffunction-sections", "-c", "a.c")
    usage = linker_usage(sh("xtensa-lx106-elf-gcc", *flags, "a.o", "-o", "fw.elf"))
    size = sizes_from_nm("fw.elf")["reset"]
    for file in ("fw.elf", "fw.map"):
        found = measure(file)
        assert rows_named(found, "reset") == [("FLASH", "a.o", size)]
        assert rows_named(found, "[constants]") == [("FLASH", "a.o", usage["FLASH"] - size)]


@given(st.data())
def test_a_map_that_is_cut_among_its_sections_is_refused(map_text, data):
    last_loaded = map_text.rindex(" ring\n")
    with pytest.raises(InputError, match="cut short"):
        parse_map(
            map_text[: map_text.index("\n", data.draw(st.integers(map_text.index(" reset"), last_loaded)))],
            "map",
        )


def test_two_maps_in_one_file_are_refused(map_text):
    with pytest.raises(InputError, match="several links"):
        parse_map(map_text + map_text, "map")


@pytest.mark.parametrize("width", [30, 45, 50])
def test_a_wrapped_map_is_refused(map_text, width):
    lines = map_text.splitlines()
    wrapped = "\n".join(
        line[start : start + width] for line in lines for start in range(0, len(line) or 1, width)
    )
    with pytest.raises(InputError):
        parse_map(wrapped, "map")


def test_a_map_without_its_indentation_is_refused(linked, map_text):
    indentation = "(?<= ) +" if linked[0] in ("lld", "mold") else "(?m)^ +"
    flattened = re.sub(indentation, "", map_text)
    with pytest.raises(InputError):
        parse_map(flattened, "map")


@given(st.data())
def test_damage_is_refused_or_still_adds_up(map_text, data):
    characters = list(map_text)
    edits = st.tuples(
        st.integers(0, len(characters) - 1), st.sampled_from(["", " ", "\n", "f", "9", "0x", "(", "*"])
    )
    for position, replacement in data.draw(st.lists(edits, min_size=1, max_size=8)):
        characters[position] = replacement
    with contextlib.suppress(InputError):
        image = Image("damaged", None, parse_map("".join(characters), "damaged"), ReadOptions())
        assert sum(row.size for row in image.rows) == sum(region.occupied for region in image.regions)


def test_too_many_sections_are_refused(map_text, monkeypatch):
    monkeypatch.setattr(limits, "SECTIONS", 3)
    with pytest.raises(InputError, match="sections is over footprint's limit of 3"):
        parse_map(map_text, "map")


@pytest.mark.parametrize(
    "text",
    [
        "VMA Size Align Out In Symbol\n0 4 1 .text\n0 4 1         " + ":(" * 400_000,
        " ** a 0x0 0x1\n" + " ** b" + " " * 800_000 + "0x0x?\n",
        " ** a" * 200_000,
    ],
    ids=["mold", "gold", "nearly gold"],
)
def test_long_lines_do_not_backtrack(text):
    """A quadratic regular expression would need hours for these."""
    with pytest.raises(InputError):
        parse_map(text, "map")
