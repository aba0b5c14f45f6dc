"""Diffs of two binaries: what is reported, what is only noise, and that the rows add up."""

from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.binary.diff import diff_snapshots
from footprint.binary.figures import Owner, Region, Row, Sizes
from footprint.binary.grouping import GroupBy
from footprint.binary.snapshot import Snapshot
from tests.binary.oracles import link
from tests.support import footprint, need, sh, write

MAIN = "void reset(void) {}\n"


def changes(tmp_path, old, new, *options, flags=("-g",)):
    """Link two sets of sources, check that their diff adds up, and return each row as (name, delta, kind)."""
    paths = link(tmp_path / "old", old, *flags), link(tmp_path / "new", new, *flags)
    result = footprint("diff", *paths, *options, "--format", "json").json
    sums = Counter()
    for row in result["rows"]:
        sums[row["region"]] += row["delta"]
    assert [region["delta"] for region in result["regions"]] == [
        sums[region["name"]] for region in result["regions"]
    ]
    return [(row["name"], row["delta"], row["change"]) for row in result["rows"]]


def test_largest_first(tmp_path):
    old = {"m.c": MAIN + "char kept[40]; char gone[100]; char same[8];"}
    new = {"m.c": MAIN + "char kept[48]; char fresh[400]; char same[8];"}
    assert changes(tmp_path, old, new) == [
        ("fresh", 400, "added"),
        ("gone", -100, "removed"),
        ("kept", 8, "resized"),
    ]
    for format, text in {
        "table": "+400",
        "markdown": "| +400 |",
        "csv": "fresh,m.c,RAM,0,400,400,added",
    }.items():
        assert text in footprint("diff", "old/fw.elf", "new/fw.elf", "--format", format).out


@pytest.mark.parametrize("flags", [(), ("-g",), ("-g", "-flto")])
def test_two_builds_of_one_source_diff_to_nothing(flags):
    need("cc")
    write(".", {"a.c": 'static int n; int puts(const char *); int main(void) { return puts("hi") + n++; }'})
    for name in ("one", "two"):
        sh("cc", *flags, "a.c", f"-Wl,-Map={name}.map", "-o", name)
    for by in GroupBy:
        assert footprint("diff", "one", "two", "--by", by, "--format", "json").json["rows"] == []


def test_renumbered_statics_are_no_noise(tmp_path):
    def source(sizes):
        return {
            "m.c": MAIN
            + "".join(f"char *f{size}(void) {{ static char x[{size}]; return x; }}\n" for size in sizes)
        }

    found = changes(tmp_path, source([16, 64]), source([16, 64, 256]))
    assert [(name, delta, kind) for name, delta, kind in found if name == "x"] == [("x", 256, "added")]


def test_a_moved_file_is_no_noise(tmp_path):
    code = 'static char state[64]; char *get(void) { return state; } const char *name(void) { return "a long name"; }'
    old, new = {"m.c": MAIN, "radio.c": code}, {"m.c": MAIN, "drivers/rf.c": code}
    assert {(delta, kind) for _, delta, kind in changes(tmp_path, old, new)} == {(0, "moved")}
    assert set(changes(tmp_path, old, new, "--by", "file")) == {("drivers/rf.c", 0, "moved")}


def test_symbols_of_one_name_in_different_files_are_not_confused(tmp_path):
    def files(first, second):
        return {
            "m.c": MAIN,
            **{
                f"{name}.c": f"static char buffer[{size}]; char *{name}(void) {{ return buffer; }}"
                for name, size in (("a", first), ("b", second))
            },
        }

    assert changes(tmp_path, files(32, 64), files(64, 32)) == [
        ("buffer", 32, "resized"),
        ("buffer", -32, "resized"),
    ]


def test_other_toolchains_are_named(tmp_path):
    changes(tmp_path, {"m.c": MAIN}, {"m.c": MAIN + '__asm__(".ident \\"OtherCC 9\\"");'})
    assert "toolchains differ" in footprint("diff", "old/fw.elf", "new/fw.elf").out


def snapshots():
    """Return a Hypothesis strategy for small snapshots whose names and files often collide."""
    owners = st.builds(
        Owner,
        st.sampled_from(["a", "b", "[strings]"]),
        st.sampled_from(["", ".0", ".1"]),
        st.sampled_from([None, "x.c", "y.c", "z.c"]),
    )
    rows = st.lists(
        st.builds(Row, owners, st.just(".s"), st.sampled_from(["F", "R"]), st.integers(1, 4), st.booleans()),
        max_size=12,
    )

    def snapshot(rows):
        def region(name):
            own = [row for row in rows if row.region == name]
            size, elastic = sum(row.size for row in own), sum(row.size for row in own if row.elastic)
            return Region(name, 0, 99, size, size, elastic, elastic)

        return Snapshot(Sizes(), (region("F"), region("R")), tuple(rows))

    return rows.map(snapshot)


@given(snapshots(), snapshots(), st.sampled_from(GroupBy))
def test_rows_sum_to_their_regions_delta(old, new, by):
    result = diff_snapshots(old, new, by)
    for region in result.regions:
        assert sum(change.delta for change in result.changes if change.region == region.name) == region.delta
    assert diff_snapshots(old, old, by).changes == ()


@given(snapshots(), snapshots(), snapshots())
def test_setting_common_rows_aside_changes_no_diff(common, old, new):
    old, new = (replace(each, rows=tuple(dict.fromkeys(common.rows + each.rows))) for each in (old, new))
    with patch("footprint.binary.diff.without_common_rows", lambda *rows: rows):
        expected = diff_snapshots(old, new)
    assert diff_snapshots(old, new) == expected


@given(snapshots(), st.integers(0, 11))
def test_one_resized_row_is_found_among_rows_that_line_up(old, index):
    rows = [row._replace(size=row.size + 9 * (number == index)) for number, row in enumerate(old.rows)]
    new = replace(old, rows=tuple(rows))
    with patch("footprint.binary.diff.without_common_rows", lambda *rows: rows):
        expected = diff_snapshots(old, new)
    assert diff_snapshots(old, new) == expected
