"""Merged strings go to the files that hold them, however GNU ld lists them."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.binary.linkmap.reader import parse_map
from tests.binary.oracles import ARM, SCRIPT, link, measure
from tests.support import footprint

RISCV = ("riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32", "-malign-data=natural")
MACHINES = {
    "arm": ARM,
    "riscv": RISCV,
    "riscv, relative": (*RISCV, "-mcmodel=medany"),
    "x86-64": ("gcc", "-fno-pie", "-no-pie", "-fno-asynchronous-unwind-tables", "-Wl,--build-id=none"),
    "x86-64, relative": ("gcc", "-fpie", "-no-pie", "-fno-asynchronous-unwind-tables", "-Wl,--build-id=none"),
}
# With the strings side by side, an older ld makes the same program as one that pools them.
SIDE_BY_SIDE = SCRIPT.replace("{ *(.rodata ", "{ *(.rodata*.str1.*) *(.rodata ")
_STRINGS = re.compile(
    r" (\S+\.str1\.\d)\s+0x(\w+) +0x(\w+) (\S+)\n(?: +0x(\w+) \(size before relaxing\)\n)?(?: \*fill\*.*\n)?"
)


def listed(name, address, size, object_file, before=None):
    line = f" {name}\n{'':16}{address:#010x} {size:#10x} {object_file}\n"
    return line + (f"{before:#37x} (size before relaxing)\n" if before else "")


def pool_lines(name, address, size, sizes, style):
    """Return a pool as ld 2.46 lists it ("empty"), or as ESP-IDF's does ("piled")."""
    (first, first_size), *others = sizes
    text = listed(name, address, size, first, first_size)
    for object_file, own in others:
        if style == "empty":
            text += listed(name, address + size, 0, object_file, own)
        else:
            text += listed(name, address + size, own, object_file)
    return text


def list_as_one_pool(path, style):
    """Rewrite the strings in a map of any version as one pool. They must be all that .rodata has."""
    text = path.read_text()
    address, size = (
        int(digits, 16) for digits in re.search(r"^\.rodata +0x(\w+) +0x(\w+)", text, re.M).groups()
    )
    entries = list(_STRINGS.finditer(text))
    sizes = [(entry[4], int(entry[5] or entry[3], 16)) for entry in entries]
    pool = pool_lines(entries[0][1], address, size, sizes, style)
    path.write_text(text[: entries[0].start()] + pool + text[entries[-1].end() :])


def program(shared):
    """Return sources that use strings in code, and the bytes of those that each is the first to have."""
    chance = random.Random(7)
    common = [f"shared message {number:04}" for number in range(shared)]
    files, seen, expected = {"start.c": "void reset(void) {}"}, set(), Counter()
    for stem in ("one", "two", "three", "four"):
        texts = [
            f"{stem} {number} ".ljust(4 * chance.randint(4, 15) - 2, "-") + stem[1] for number in range(6)
        ]
        texts += chance.sample(common, shared * 2 // 3)
        chance.shuffle(texts)
        statements = "".join(f'*out = "{text}";' for text in texts)
        files[f"{stem}.c"] = f"void {stem}(const char *volatile *out) {{ {statements} }}"
        expected[f"{stem}.o"] = sum(len(text) + 1 for text in set(texts) - seen)
        seen.update(texts)
    return files, expected


def strings_by_file(measured):
    return {row["file"]: row["size"] for row in measured["symbol"] if row["name"] == "[strings]"}


def says_estimate(path):
    return "is an estimate" in " ".join(footprint("size", path, "--by", "file").out.split())


@pytest.mark.parametrize("style", ["empty", "piled"])
def test_with_no_duplicates_the_map_gives_each_files_strings(style, tmp_path):
    files, expected = program(shared=0)
    elf = link(tmp_path, files, script=SIDE_BY_SIDE)
    list_as_one_pool(tmp_path / "fw.map", style)
    assert strings_by_file(measure(elf)) == strings_by_file(measure("fw.map")) == expected
    assert not says_estimate("fw.map")


@pytest.mark.parametrize("machine", MACHINES)
def test_references_tell_which_file_kept_a_duplicate(machine, tmp_path):
    files, expected = program(shared=9)
    elf = link(tmp_path, files, compiler=MACHINES[machine], script=SIDE_BY_SIDE)
    list_as_one_pool(tmp_path / "fw.map", "piled")
    assert strings_by_file(measure(elf)) == expected

    estimated = strings_by_file(measure("fw.map"))
    assert estimated != expected
    assert (estimated.keys(), sum(estimated.values())) == (expected.keys(), expected.total())
    assert says_estimate("fw.map")


def whole_map(inputs, size):
    return f"*default* 0x0 0xffffffff\n\n.rodata         0x00001000 {size:#10x}\n{inputs}OUTPUT(a elf32)\n"


def test_each_kind_of_literal_has_its_own_pool_wherever_its_members_are_listed():
    inputs = (
        listed(".rodata.str1.4", 0x1000, 7, "early.o")
        + " *fill*         0x00001000        0x4 \n"
        + listed(".rodata.f.str1.4", 0x1004, 8 + 8 + 10, "a.o", before=5)
        + " *fill*         0x0000101e        0x2 \n"
        + listed(".rodata.cst8", 0x1020, 24, "b.o", before=8)
        + listed(".rodata.g.str1.4", 0x1038, 10, "late.o")
        + listed(".rodata.cst8", 0x1038, 16, "a.o")
    )
    Path("fw.map").write_text(whole_map(inputs, 0x38))
    assert {(row["name"], row["file"]): row["size"] for row in measure("fw.map")["symbol"]} == {
        ("[strings]", "a.o"): 8,
        ("[strings]", "early.o"): 8,
        ("[strings]", "late.o"): 10,
        ("[constants]", "b.o"): 8,
        ("[constants]", "a.o"): 16,
        ("[padding]", None): 6,
    }


def test_an_older_ld_lists_a_file_whose_strings_are_all_duplicates_on_top_of_the_next():
    inputs = listed(".rodata.str1.4", 0x1000, 6, "a.o") + listed(".rodata.str1.4", 0x1006, 6, "b.o")
    inputs += " *fill*         0x00001006        0x2 \n" + listed(
        ".rodata.str1.4", 0x1008, 3, "c.o", before=11
    )
    Path("fw.map").write_text(whole_map(inputs, 11))
    assert strings_by_file(measure("fw.map")) == {"a.o": 6, "c.o": 3}
    assert not says_estimate("fw.map")


@given(
    sizes=st.lists(st.integers(1, 300), min_size=2, max_size=12),
    growth=st.integers(1, 3000),
    style=st.sampled_from(["empty", "piled"]),
)
def test_shares_cover_the_pool_and_none_exceeds_its_file(sizes, growth, style):
    own = {f"{number}.o": size for number, size in enumerate(sizes)}
    size = sizes[0] + growth
    text = whole_map(pool_lines(".rodata.str1.1", 0x1000, size, list(own.items()), style), size)
    link_map = parse_map(text, "map")
    end = 0x1000
    for share in (part for part in link_map.sections[0].inputs if part.size):
        assert share.address == end
        assert share.size <= own.get(share.object, size - sum(sizes))
        end += share.size
    assert end == 0x1000 + size
    assert bool(link_map.notes) == (size < sum(sizes))
