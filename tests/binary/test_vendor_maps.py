"""The maps of armlink, IAR and TI: alone, with their images, and in each version's spelling."""

import random
import re

import pytest

from tests.binary import vendor_samples as samples
from tests.binary.oracles import gnu_size, measure
from tests.binary.vendor_samples import C2000, IAR, IMAGES, KEIL, RULE, SAMPLES, STARS, Part
from tests.support import footprint, sh, write

BY = ("section", "symbol", "file")


def size(path, *options, status=0):
    """Return a file's JSON with the rows of each --by, after checking that they add up."""
    result = {}
    for by in BY:
        (binary,) = footprint("size", path, "--by", by, "--format", "json", *options, status=status).json[
            "binaries"
        ]
        for region in binary["regions"]:
            assert (
                sum(row["size"] for row in binary["rows"] if row["region"] == region["name"])
                == region["occupied"]
            )
        result |= {**binary, by: binary["rows"]}
    return result


def alone(tmp_path, text, status=0):
    (tmp_path / "fw.map").write_text(text, encoding="utf-8")
    return size(tmp_path / "fw.map", status=status)


def refusal(tmp_path, text):
    (tmp_path / "fw.map").write_text(text, encoding="utf-8")
    return footprint("size", tmp_path / "fw.map", status=2).err


def regions(measured, *keys):
    return {region["name"]: tuple(region[key] for key in keys) for region in measured["regions"]}


def totals(measured):
    return measured["text"], measured["data"], measured["bss"]


def rows(measured, region, by="symbol"):
    sums = {}
    for row in measured[by]:
        if row["region"] == region:
            sums[row["name"]] = sums.get(row["name"], 0) + row["size"]
    return sums


def edit(text, old, new):
    assert old in text
    return text.replace(old, new)


def without_listing(text, heading):
    return RULE.join(part for part in text.split(RULE) if heading not in part)


def test_keil_regions_nest_and_each_byte_counts_where_it_takes_room(tmp_path):
    measured = alone(tmp_path, KEIL)
    assert (measured["linker"], totals(measured)) == ("armlink", (208, 260, 836))
    assert regions(measured, "kind", "origin", "length", "used", "occupied", "reserved", "elastic") == {
        "LR_IROM1": ("flash", 0x8000000, 65536, 232, 232, 0, 0),
        "ER_IROM1": ("flash", 0x8000000, 65536, 176, 0, 0, 0),
        "RW_CCM": ("ram", 0x10000000, 4096, 32, 32, 0, 0),
        "RW_IRAM1": ("ram", 0x20000000, 8192, 840, 840, 512, 0),
        "ARM_LIB_HEAP": ("ram", 0x20002000, 256, 256, 256, 256, 0),  # exactly full, but of a fixed size
        "RW_IRAM2": ("ram", 0x20010000, 1024, 0, 0, 0, 0),
    }
    assert rows(measured, "LR_IROM1") == {
        "__Vectors": 4,
        "[section RESET]": 60,
        "main": 40,
        "[constants]": 8,
        "__aeabi_memcpy": 30,
        "[padding]": 2,
        "[initialisers]": 32 + 24,
        "Filter::step(int, int)": 32,
    }
    assert rows(measured, "RW_IRAM1") == {
        "table": 256,
        "count": 2,
        "ring": 65,
        "[padding]": 5,
        "[reserved]": 512,
    }
    assert rows(measured, "LR_IROM1", by="file")["mc_w.l(memcpya.o)"] == 30
    assert any("260 B" in note and "24 B in flash" in note for note in measured["notes"])


def test_keil_before_5_06_has_no_load_addresses(tmp_path):
    old = re.sub(r"Exec base: (\w+), Load base: \w+,", r"Base: \1,", KEIL)
    old = re.sub(r"(?m)^(    0x\w+) +(?:0x\w+|COMPRESSED|-) +(0x)", r"\1   \2", old)
    old = edit(old, "Exec Addr    Load Addr ", "Base Addr")
    old = edit(old, KEIL.splitlines()[0], "ARM Linker, RVCT4.0 [Build 728] for uVision [Standard]")
    assert alone(tmp_path, old) == alone(tmp_path, KEIL)


def test_keil_overlays_keep_their_own_symbols(tmp_path):
    text = edit(KEIL, "Exec base: 0x20010000", "Exec base: 0x10000000")
    text = edit(
        text,
        "Size: 0x00000000, Max: 0x00000400, ABSOLUTE, UNINIT",
        "Size: 0x00000010, Max: 0x00000400, OVERLAY",
    )
    text = edit(
        text,
        "**** No section assigned to this execution region ****",
        "0x10000000 0x080000e8 0x10 Code RO 7 slow b.o",
    )
    text = edit(text, "    table   ", "    other  0x10000001 2 Thumb Code 16  b.o(slow)\n    table   ")
    measured = alone(tmp_path, text)
    assert rows(measured, "RW_IRAM2") == {"other": 16}
    assert rows(measured, "RW_CCM") == {"Filter::step(int, int)": 32}


def test_keil_without_its_symbol_table_names_functions_after_their_sections(tmp_path):
    measured = alone(tmp_path, without_listing(KEIL, "Image Symbol Table"))
    assert rows(measured, "LR_IROM1")["main"] == 48
    assert measured["regions"] == alone(tmp_path, KEIL)["regions"]
    assert any("no symbol table" in note for note in measured["notes"])


def test_keil_without_its_totals_sums_them_and_says_so(tmp_path):
    measured = alone(tmp_path, KEIL[: KEIL.index("Image component sizes")])
    assert totals(measured) == (208, 260, 836)
    assert any("without totals" in note for note in measured["notes"])


def test_keil_without_its_memory_map_has_objects_in_flash_and_ram(tmp_path):
    text = without_listing(KEIL, "Memory Map of the image")
    measured = alone(tmp_path, text)
    assert totals(measured) == (208, 260, 836)
    assert regions(measured, "used", "length") == {"flash": (232, None), "ram": (1096, None)}
    assert rows(measured, "flash", by="file").items() >= {"main.o": 48, "memcpya.o": 30}.items()
    assert "mc_w.l" not in rows(measured, "flash", by="file")
    assert "tick Memory Map" in refusal(tmp_path, text[: text.index("Image component sizes")])


def test_the_object_that_keils_lto_makes_is_no_file(tmp_path):
    first, second = (
        alone(tmp_path, edit(KEIL, "filter.o", f"lto-llvm-{name}.o")) for name in ("1a2b3c", "4d5e6f")
    )
    assert first == second


def test_a_keil_region_that_overflows_is_reported(tmp_path):
    (tmp_path / "fw.map").write_text(
        edit(KEIL, "Size: 0x00000348, Max: 0x00002000", "Size: 0x00000348, Max: 0x00000300")
    )
    assert "RW_IRAM1 overflows by 72 bytes" in footprint("size", tmp_path / "fw.map", status=None).out


def test_iar_regions_are_its_directives(tmp_path):
    measured = alone(tmp_path, IAR)
    assert (measured["linker"], totals(measured)) == ("iar", (1164, 0, 1347))
    assert regions(measured, "kind", "origin", "length", "used", "occupied", "reserved") == {
        "P1": ("flash", 0x8000000, 65536, 1164, 1164, 0),
        "P2": ("ram", 0x1FFFF000, 8192, 1349, 1347, 1024),  # the stack at its end leaves the middle free
        "Absolute sections": ("other", None, None, 4, 4, 0),
    }
    assert rows(measured, "P1") == {
        "__vector_table": 64,
        "main": 40,
        "[section .text]": 6,
        "_exit": 10,
        "Font::glyphs_of_the_large_display()::table": 1024,
        "[padding]": 4,
        "[initialisers]": 16,
    }
    assert rows(measured, "P1", by="file").items() >= {"rt7M_tl.a(cexit.o)": 10, "font.o": 1024}.items()
    assert any("zeroed" in note for note in measured["notes"])


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: (
            re.sub(r"(?<=[0-9a-f])'(?=[0-9a-f]{4})", "", text).replace("'", " ").replace("at address", "at")
        ),
        lambda text: re.sub(
            r"(?m)^(.*(?:code|const|inited|zero|uninit) +0x\S+)( +0x)", r"\1  0x4\2", text
        ).replace("Address    Size  Object", "Address  Alignment  Size  Object"),
        lambda text: edit(text, '"P1":  place', '"P1":\n       place'),
    ],
    ids=["version 6", "alignment column", "label on its own line"],
)
def test_iar_versions_spell_one_link_differently(tmp_path, respell):
    assert alone(tmp_path, respell(IAR)) == alone(tmp_path, IAR)


@pytest.mark.parametrize(
    ("ranges", "length"),
    [
        ("[from 0x800'0000 to 0x800'0fff repeat 4]", 0x4000),
        ("[from 0x800'0000 size 4K repeat 2 displacement 0x1'0000]", 0x2000),
        ("mem:[from 0x800'0000 to 0x800'ffff] - mem:[from 0x800'8000 to 0x800'8fff]", 0xF000),
        ("[from 0x800'0000 to 0x800'0fff] | [from 0x800'2000 to 0x800'1fff]", 0x1000),
    ],
)
def test_iar_ranges(tmp_path, ranges, length):
    measured = alone(tmp_path, edit(IAR, "[from 0x800'0000 to 0x800'ffff]", ranges))
    assert regions(measured, "length", "used")["P1"] == (length, 1164)


def test_iar_directives_that_share_addresses_share_their_free_space(tmp_path):
    more = """"P3":  place in [from 0x800'0000 to 0x800'ffff] { block X };
"NEAR":  place in [from 0x800'0000 to 0x800'0fff] { block Y };
reserve region "monitor" = [from 0x800'ff00 to 0x800'ffff];
define block CSTACK"""
    text = edit(edit(IAR, "define block CSTACK", more), '"P1":   ', '"P1|P3":   ')
    figures = regions(alone(tmp_path, text), "used", "occupied")
    assert "P3" not in figures
    assert (figures["P1"], figures["NEAR"]) == ((1164 + 256, 1100), (1164, 64))


def test_an_iar_block_that_expands_is_elastic(tmp_path):
    measured = alone(tmp_path, edit(IAR, "with size = 1K", "with expanding size"))
    assert regions(measured, "reserved", "elastic")["P2"] == (1024, 1024)


def test_c2000_words_are_given_as_bytes(tmp_path):
    measured = alone(tmp_path, C2000)
    assert (measured["linker"], totals(measured)) == ("ti", (206, 0, 638))
    assert regions(measured, "kind", "origin", "length", "used", "occupied", "reserved") == {
        "RAML0": ("ram", 0x8000, 4096, 32, 32, 0),
        "FLASHA": ("flash", 0x80000, 16384, 176, 176, 0),  # a sum, without the gap after .text
        "RESET": ("flash", 0x3FFFC0, 4, 0, 0, 0),
        "RAML0 (page 1)": ("ram", 0x8000, 4096, 578, 578, 512),
        "ADC": ("other", 0x7100, 256, 60, 60, 0),
    }
    assert rows(measured, "FLASHA") == {
        "main": 64,
        "helper": 14,
        "[padding]": 2,
        "abort": 8,
        "exit": 24,
        "[section .text]": 16,
        "Flash_init": 32,
        "[initialisers]": 16,
    }
    assert rows(measured, "RAML0") == {"Flash_init": 32}
    assert rows(measured, "RAML0 (page 1)") == {"table": 64, "flag": 2, "[reserved]": 512}
    assert rows(measured, "FLASHA", by="file")["rts2800.lib(boot.asm.obj)"] == 16
    assert any("16-bit words" in note for note in measured["notes"])


def test_ti_arm_counts_bytes_and_has_odd_function_addresses(tmp_path):
    measured = alone(
        tmp_path, edit(edit(C2000, "TMS320C2000", "TI ARM Clang"), "0008002c  exit", "0008002d  exit")
    )
    assert totals(measured) == (103, 0, 319)
    assert rows(measured, "FLASHA")["exit"] == 12
    assert not any("words" in note for note in measured["notes"])


def test_an_old_ti_map_has_no_totals_so_its_sections_are_summed(tmp_path):
    measured = alone(
        tmp_path, C2000[: C2000.index("MODULE SUMMARY")] + C2000[C2000.index("GLOBAL SYMBOLS") :]
    )
    assert totals(measured) == (176, 0, 638)
    assert any("states no totals" in note for note in measured["notes"])


def test_the_c55x_counts_code_in_bytes_and_data_in_words(tmp_path):
    text = f"""{STARS}\n  TMS320C55x Linker PC v4.4.1\n{STARS}\nOUTPUT FILE NAME:   <fw.out>\nMEMORY CONFIGURATION
  DARAM    000000c0   0000ff40  00000031  0000ff0f  RWIX
SECTION ALLOCATION MAP
section   page  orgn(bytes) orgn(words) len(bytes) len(words)   input sections
.bss         0   [ 000000c0 ]  00000060          *   00000010   UNINITIALIZED
                 [ 000000c0 ]  00000060          *   00000010   main.obj (.bss)
.text        0     000000e1  [ 00000070+] 00000011          *
                   000000e1  [ 00000070+] 00000011          *   main.obj (.text)
GLOBAL SYMBOLS: SORTED ALPHABETICALLY BY Name
byte addr   word addr   name
000000e1                _main
            00000060    _ring
[2 symbols]
"""
    assert rows(alone(tmp_path, text), "DARAM") == {"_ring": 32, "_main": 17}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            edit(KEIL, "Image component", "Error: L6406E: No space in execution regions.\nImage component"),
            "L6406E",
        ),
        (edit(IAR, "Errors: none", "Error[Lp011]: section placement failed\nErrors: 1"), "Lp011"),
        (
            edit(C2000, "00080058    00000008\n", "00000000    00000008     FAILED TO ALLOCATE\n"),
            ".cinit, of 16 B",
        ),
    ],
    ids=list(SAMPLES),
)
def test_the_map_of_a_failed_link_is_refused_for_it_lacks_what_did_not_fit(tmp_path, text, cause):
    error = refusal(tmp_path, text)
    assert "this link failed" in error and cause in error


PLACES = {
    "armlink": ("Objects/fw.axf", "Listings/fw.map"),
    "iar": ("Debug/Exe/fw.out", "Debug/List/fw.map"),
    "ti": ("Debug/fw.out", "Debug/fw.map"),
}


def project(folder, linker, content=None):
    image, link_map = (folder / name for name in PLACES[linker])
    for path, data in ((image, content or samples.image(linker)), (link_map, SAMPLES[linker].encode())):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return image, link_map


@pytest.mark.parametrize("linker", SAMPLES)
def test_an_image_finds_its_map_where_the_ide_puts_it_and_has_the_same_regions(tmp_path, linker):
    image, link_map = project(tmp_path, linker)
    measured = size(image)
    assert measured["regions"] == size(link_map)["regions"]
    assert [(*totals(measured), measured["total"])] == gnu_size(image)
    found = {row["name"]: row["size"] for row in measured["symbol"]}
    assert (found["main"], found["table"]) == (40, 64 if linker == "ti" else 256)
    assert any("The map's own are" in note for note in measured["notes"])


@pytest.mark.parametrize("folder", ["lst", "LIST", "Objects/Listing"])
def test_a_listing_folder_may_be_in_any_usual_case_and_inside_the_images_folder(tmp_path, folder):
    image, link_map = project(tmp_path, "armlink")
    regions = size(link_map)["regions"]
    link_map.parent.rename(tmp_path / folder)
    assert size(image)["regions"] == regions


@pytest.mark.parametrize("linker", SAMPLES)
@pytest.mark.parametrize("change", ["section", "address"])
def test_a_stale_map_is_not_used(tmp_path, linker, change):
    parts, symbols, options = IMAGES[linker]
    if change == "section":
        parts = [parts[0]._replace(size=parts[0].size - 4), *parts[1:]]
    else:
        symbols = [symbols[0]._replace(address=symbols[0].address + 2), *symbols[1:]]
    image, _ = project(tmp_path, linker, samples.elf(parts, symbols, **options))
    result = footprint("size", image, "--format", "json")
    assert "this map does not belong to" in result.err
    assert set(regions(result.json["binaries"][0])) == {"flash", "ram"}


def test_what_a_tool_adds_after_the_link_is_noted(tmp_path):
    parts, symbols, options = IMAGES["iar"]
    image, _ = project(
        tmp_path, "iar", samples.elf([*parts, Part("Fill1", 0x800048C, 5000)], symbols, **options)
    )
    measured = size(image)
    assert regions(measured, "used")["P1"] == (1164,)
    assert any("5,000 B that were added" in note for note in measured["notes"])


def test_a_keil_image_with_no_map_counts_compressed_data_in_full_in_ram(tmp_path):
    (tmp_path / "fw.axf").write_bytes(samples.image("armlink"))
    measured = measure(tmp_path / "fw.axf")
    assert {name: region["used"] for name, region in measured["regions"].items()} == {
        "flash": 232,
        "ram": 1128,
    }
    assert rows(measured, "ram")["table"] == 256
    assert any("Options for Target" in note for note in measured["notes"])


def test_a_c2000_image_with_no_map_does_not_take_its_sections_for_overlays(tmp_path):
    parts = [
        Part(".text", 0x80000, 0x80, "x"),
        Part(".const", 0x80040, 0x20),
        Part(".bss", 0x8000, 0x10, "w0"),
    ]
    (tmp_path / "fw.out").write_bytes(samples.elf(parts, IMAGES["ti"][1][:1], machine=141))
    measured = size(tmp_path / "fw.out")
    assert regions(measured, "used") == {"flash": (160,), "ram": (16,)}
    assert rows(measured, "flash")["main"] == 40
    assert any("16-bit words" in note for note in measured["notes"])


def test_a_coff_image_is_measured_by_its_map(tmp_path):
    parts = IMAGES["ti"][0]
    image, link_map = project(tmp_path, "ti", samples.coff(parts))
    measured = size(image)
    assert (measured["regions"], measured["symbol"]) == (size(link_map)["regions"], size(link_map)["symbol"])
    assert any("COFF" in note for note in measured["notes"])

    image.write_bytes(samples.coff([parts[0]._replace(size=0x82), *parts[1:]]))
    assert ".text has another size" in footprint("size", image, status=2).err
    link_map.unlink()
    error = footprint("size", image, status=2).err
    assert "is a TI COFF file" in error and "--map_file" in error


@pytest.mark.parametrize("seed", range(5))
def test_each_object_of_a_random_link_gets_its_bytes_in_every_format(tmp_path, seed):
    chance = random.Random(seed)
    address, inputs, expected = 0x1000, [], {}
    for _ in range(chance.randint(1, 40)):
        name, length, gap = (
            f"unit {chance.randrange(6)}.o",
            chance.randrange(2, 3000, 2),
            chance.choice([0, 2]),
        )
        inputs.append((address, length, name, gap))
        expected[name] = expected.get(name, 0) + length
        address += length + gap
    total = address - 0x1000
    keil = f"""Tool: armlink\nMemory Map of the image\nLoad Region ROM (Base: 0x1000, Size: {total:#x}, Max: 0x100000)
Execution Region ER (Base: 0x1000, Size: {total:#x}, Max: 0x100000)\n"""
    iar = f"""{IAR[: IAR.index('"A0"')]}"ROM": place in [from 0x1000 to 0xf'ffff] {{ ro }};
Section Kind Address Size Object\n"ROM": {total:#x}\n"""
    ti = f"""{C2000[: C2000.index("PAGE 0")].replace("TMS320C2000", "MSP430")}ROM 00001000 00100000 {total:08x}
SECTION ALLOCATION MAP\n.text 0 00001000 {total:08x}\n"""
    for start, length, name, gap in inputs:
        keil += f"{start:#x} {length:#x} Code RO 1 .text {name}\n{start + length:#x} {gap:#x} PAD\n"
        iar += f".text ro code {start:#x} {length:#x} {name} [1]\n"
        ti += f"{start:08x} {length:08x} {name} (.text)\n{start + length:08x} {gap:08x} --HOLE--\n"
    iar += f"- {address:#x} {total:#x}\n{STARS}\n{total:,} bytes of readonly code memory\nErrors: none\n".replace(
        ",", "'"
    )
    ti += "GLOBAL SYMBOLS\n[0 symbols]\n"
    for text in (keil, iar, ti):
        measured = alone(tmp_path, text)
        assert (measured["text"], regions(measured, "used", "occupied")["ROM"]) == (total, (total, total))
        assert rows(measured, "ROM", by="file").items() >= expected.items()


@pytest.mark.parametrize(
    ("start", "name"),
    [
        ("####\n#   IAR Universal Linker V6.5.0   #", "XLINK"),
        ("BL51 BANKED LINKER/LOCATER V6.22", "Keil C51"),
        ("LX51 LINKER/LOCATER V4.66", "Keil C51"),
        ("L251 LINKER/LOCATER V4.66", "Keil C251"),
        (" fw\n\n Timestamp is 5f000000\n\n Preferred load address is 00400000", "Microsoft"),
        ("\fASxxxx Linker V03.00 + NoICE + sdld,  page 1.", "SDCC"),
        ("# Path: fw\n# Arch: arm64\n# Object files:", "Apple"),
        ("Link Date:\tnow\nCopyright Green Hills Software", "Green Hills"),
        ("TASKING VX-toolset for TriCore: object linker", "TASKING"),
        ("Microchip MPLAB XC8 Compiler V2.40\n\nLinker command line:", "XC8"),
        ("Renesas Optimizing Linker (W3.02.00 )", "Renesas"),
        ('PROGRAM "fw.abs"\n\n' + STARS + "\nTARGET SECTION", "CodeWarrior"),
        ('{"version":3,"sources":["a.js"],"mappings":"AAAA"}', "source map"),
        ("c0008000 T _text\nc0008000 T stext", "nm"),
        ("{\n  global: open;\n  local: *;\n};", "version script"),
        ("Dear diary", "--map_file (TI)"),
    ],
)
def test_another_format_is_named(tmp_path, start, name):
    assert name in refusal(tmp_path, start + "\n")


def test_a_map_is_known_by_its_content_whatever_its_name(tmp_path):
    for linker, text in SAMPLES.items():
        (tmp_path / "link.txt").write_text(text, encoding="utf-16")
        assert size(tmp_path / "link.txt")["linker"] == linker
    (tmp_path / "fw.M51").write_text("BL51 BANKED LINKER/LOCATER V6.22\n")
    assert "Keil C51" in footprint("size", tmp_path / "fw.M51", status=2).err


def test_check_judges_a_keil_map_and_warns_of_a_budget_on_a_nested_region(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sh("git", "init", "-q")
    larger = KEIL.replace("0x00000018]", "0x00000058]").replace("0x000000e8]", "0x00000128]")
    write(tmp_path, {"old.map": KEIL, "new.map": larger})

    def check(region, status):
        write(tmp_path, {"footprint.toml": f'[[budgets]]\nmetric = "{region}"\nmax_growth = 8\n'})
        return footprint("check", "new.map", "--base-file", "old.map", "--target", "board", status=status).err

    assert "guards no growth" not in check("LR_IROM1", status=1)
    assert "guards no growth" in check("ER_IROM1", status=0)
