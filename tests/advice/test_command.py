"""`footprint advise FILE`: its output, `ignore`, `--need`, and sums of findings that overlap."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

import footprint as api
from footprint.advice.finding import Finding, Risk
from footprint.advice.need import choose
from footprint.advice.savings import Saving, Stretch, together
from tests.advice.support import TUNED, build, findings, saved
from tests.support import footprint, write

DIVIDES = """
volatile unsigned long long ticks, rate;
__attribute__((noinline)) unsigned seconds(void) { return ticks / rate; }
int main(void) { rate = seconds(); }
"""


def test_a_finding_says_what_where_how_and_how_much():
    elf = build({"main.c": DIVIDES}, (*TUNED, "-flto"))
    (finding,) = findings(elf)
    assert (finding["rule"], finding["risk"], finding["symbols"]) == ("division-64", "check", ["seconds"])
    assert [place["name"] for place in finding["chain"]][-2:] == ["seconds", "__aeabi_uldivmod"]
    fixed = build(
        {"main.c": DIVIDES.replace("ticks / rate", "(unsigned)ticks / (unsigned)rate")},
        (*TUNED, "-flto"),
        name="fixed",
    )
    assert finding["estimate"] == {"FLASH": pytest.approx(saved(elf, fixed)["FLASH"], rel=0.15)}
    assert footprint("advise", fixed).out.splitlines()[0] == f"{fixed}: nothing worth doing"

    text = footprint("advise", elf).out
    assert text.startswith(
        f"{elf}: 1 finding, for an estimated {finding['estimate']['FLASH']:,} B of FLASH\n"
    )
    assert finding["fix"] in text
    assert f"Check {finding['check']}." in text
    (row,) = csv.DictReader(footprint("advise", elf, "--format", "csv").out.splitlines())
    assert (row["rule"], row["region"], int(row["estimate"])) == (
        "division-64",
        "FLASH",
        finding["estimate"]["FLASH"],
    )
    assert api.advise(elf)["binaries"][0]["findings"] == [finding]


def test_ignore_takes_a_rule_or_a_rule_for_one_symbol():
    elf = build({"main.c": DIVIDES})
    for entry, count in [("division-64", 0), ("division-64:sec*", 0), ("division-64:main", 1)]:
        write(".", {"footprint.toml": f'[advise]\nignore = ["{entry}"]\n'})
        assert len(findings(elf, "division-64")) == count
    write(".", {"footprint.toml": '[advise]\nignore = ["division64"]\n'})
    assert "did you mean 'division-64'" in footprint("advise", elf, status=2).err


def test_need_says_whether_the_findings_are_enough():
    elf = build({"main.c": DIVIDES}, (*TUNED, "-flto"))
    assert "for 200 B of FLASH, 1 finding would free" in footprint("advise", elf, "--need", "flash=200").out
    assert "no set of findings frees 3,072 B of FLASH" in footprint("advise", elf, "--need", "FLASH=3K").out
    assert "did you mean 'FLASH'" in footprint("advise", elf, "--need", "FLSH=3K", status=2).err
    assert "such as FLASH=3K" in footprint("advise", elf, "--need", "3K", status=2).err


def test_bytes_that_two_findings_remove_count_once():
    shared, own = Stretch("FLASH", 1, 1000), Stretch("FLASH", 2, 100)
    assert together([Saving({shared: 1, own: 1}), Saving({shared: 1}, {"FLASH": 30})]).by_region == {
        "FLASH": 1070
    }
    assert together([Saving({shared: 0.5}), Saving({shared: 0.5})]).by_region == {"FLASH": 750}


@given(
    st.lists(st.tuples(st.sets(st.integers(1, 6), min_size=1), st.booleans()), min_size=1, max_size=5),
    st.integers(1, 2200),
)
def test_need_takes_no_more_risks_than_it_must(specifications, size):
    candidates = [
        Finding(
            f"rule{number}", "", "", Saving({Stretch("FLASH", n, 100 * n): 1 for n in nodes}), "it" * is_risky
        )
        for number, (nodes, is_risky) in enumerate(specifications)
    ]
    subsets = [
        [each for n, each in enumerate(candidates) if bits >> n & 1] for bits in range(1 << len(candidates))
    ]
    enough = [subset for subset in subsets if together(each.saving for each in subset).total >= size]

    def risks(subset):
        return sum(each.risk is Risk.CHECK for each in subset)

    choice = choose(candidates, {"FLASH": size})
    assert choice.is_enough == bool(enough)
    if enough and min(map(risks, enough)) <= 3:
        assert risks(choice.findings) == min(map(risks, enough))
