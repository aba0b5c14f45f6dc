"""The maps of armlink, IAR and TI after an editor, a mail program or a full disk: the same figures, or an error."""

import contextlib
import random
import re
import textwrap

import pytest

from footprint import limits
from footprint.binary.image import Image, ReadOptions
from footprint.binary.linkmap.reader import parse_map
from footprint.errors import InputError
from tests.binary.vendor_samples import C2000, IAR, KEIL, SAMPLES
from tests.support import footprint

each_linker = pytest.mark.parametrize("text", SAMPLES.values(), ids=list(SAMPLES))


def read(text):
    return Image("fw.map", elf=None, link_map=parse_map(text, "fw.map"), options=ReadOptions())


def figures(image):
    return image.sizes, [region for region in image.regions if region.used]


@each_linker
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\r\n").encode("utf-8-sig"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("ö", "测试").replace("ß", "").encode("gbk"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: textwrap.indent(text, "    ").encode(),
        lambda text: re.sub(r"(?m)^ +", "", text).encode(),
        lambda text: re.sub(r" {2,}", "\t", text).encode(),
        lambda text: re.sub(r"\n+", "\n", text).rstrip().encode(),
        lambda text: text.replace("\n", "  \n\n").encode(),
    ],
    ids=[
        "crlf",
        "bom",
        "cp1252",
        "gbk",
        "utf-16",
        "utf-16-be",
        "indented",
        "unindented",
        "tabs",
        "no-blank-lines",
        "double-spaced",
    ],
)
def test_another_encoding_or_spacing_changes_nothing(tmp_path, text, save):
    def measure(content):
        (tmp_path / "fw.map").write_bytes(content)
        return footprint("size", tmp_path / "fw.map", "--by", "symbol", "--format", "json").json

    assert measure(save(text)) == measure(text.encode())


def test_no_break_spaces_in_iars_banner_do_not_hide_the_processor():
    assert " for ARM" in IAR
    assert read(IAR.replace(" for ARM", "\xa0for\xa0ARM")).rows == read(IAR).rows


def test_a_ti_map_that_ends_before_its_symbols_says_so():
    assert any("lists no symbols" in note for note in read(C2000[: C2000.index("GLOBAL ")]).notes)
    assert not any("lists no symbols" in note for note in read(C2000).notes)


@pytest.mark.parametrize(
    "heading", ["Archive member included to satisfy reference by file (symbol)", "\nDiscarded input sections"]
)
def test_a_gnu_map_that_ends_before_its_regions_is_cut_short(heading):
    with pytest.raises(InputError, match="cut short"):
        read(f"{heading}\n\nlibc.a(memcpy.o)\n")


@each_linker
def test_a_map_that_is_cut_anywhere_is_refused_or_has_all_its_figures(text):
    whole = figures(read(text))
    refused = 0
    for length in range(len(text)):
        try:
            image = read(text[:length])
        except InputError:
            refused += 1
        else:
            # armlink's totals can be switched off, and nothing else shows where such a map should end.
            assert figures(image) == whole or any("cut short" in note for note in image.notes), length
    assert refused > 0.8 * len(text)


@each_linker
@pytest.mark.parametrize("width", [40, 50, 60, 72, 80, 100])
@pytest.mark.parametrize(
    "reshape",
    [
        lambda line, width: "\n".join(textwrap.wrap(line, width)),
        lambda line, width: "\n".join(line[at : at + width] for at in range(0, len(line), width)),
        lambda line, width: line[:width],
    ],
    ids=["wrapped", "folded", "clipped"],
)
def test_a_wrapped_map_is_refused_or_has_all_its_figures(text, width, reshape):
    try:
        image = read("\n".join(reshape(line, width) for line in text.split("\n")))
    except InputError as error:
        assert re.search("wrapped|cut short|lacks", str(error))
    else:
        assert figures(image) == figures(read(text))


@each_linker
def test_two_maps_in_one_file_and_a_merge_conflict_are_refused(tmp_path, text):
    with pytest.raises(InputError, match="several links"):
        read(text + text)
    (tmp_path / "fw.map").write_text(f"<<<<<<< HEAD\n{text}", encoding="utf-8")
    assert "merge-conflict" in footprint("size", tmp_path / "fw.map", status=2).err


@each_linker
def test_random_damage_gives_an_error_or_rows_that_add_up(text):
    chance = random.Random(1)
    read_count = 0
    for _ in range(300):
        words = re.split(r"(\s+)", text)
        for _ in range(chance.randint(1, 3)):
            words[chance.randrange(len(words))] = chance.choice(
                [*words, "", "0x0", "f" * 16, "0x" + "f" * 16]
            )
        with contextlib.suppress(InputError):
            image = read("".join(words))
            assert sum(row.size for row in image.rows) == sum(region.occupied for region in image.regions)
            read_count += 1
    assert read_count > 30


TOO_MANY = range(limits.MAP_REGIONS + 1)


@pytest.mark.parametrize(
    ("text", "after", "addition", "unit"),
    [
        (
            KEIL,
            "execution region ****\n",
            "".join(f"Execution Region R{n} (Base: 0x0, Size: 0x0, Max: 0x8)\n" for n in TOO_MANY),
            "regions",
        ),
        (IAR, "0x800'ffff", " repeat 1G", "regions"),
        (C2000, "PAGE 1:\n", "".join(f"R{n} 00000000 00000008 00000000\n" for n in TOO_MANY), "regions"),
        (KEIL, "Local Symbols\n", "x" * (limits.MAP_LINE_CHARACTERS + 1), "characters"),
        (IAR, "ENTRY LIST\n", "\n" * limits.SYMBOLS, "lines in one listing"),
    ],
    ids=["armlink", "iar", "ti", "line", "lines"],
)
def test_past_a_limit_a_map_is_refused(text, after, addition, unit):
    with pytest.raises(InputError, match=f"{unit} is over footprint's limit"):
        read(text.replace(after, after + addition, 1))
