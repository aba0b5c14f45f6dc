"""Arena and ticks by commit."""

import pytest

from tests.binary.oracles import link
from tests.repos import BROKEN, CONFIG, program
from tests.support import footprint, write

RUN = CONFIG + 'run = ["sh", "run.sh", "{binary}"]\ntrials = 3\ntimeout = "60s"\n'


def console(ticks, arena):
    return f"boot\nCONV_2D took {ticks} ticks (1 ms).\n[RecordingMicroAllocator] Arena allocation total {arena} bytes\n"


def runs(ticks, arena=4000):
    """A script that prints the next of these times on each run."""
    cases = "".join(f"{number}) t={value};; " for number, value in enumerate(ticks, 1))
    return {
        "run.sh": f'echo >> "$1.runs"; case $(wc -l < "$1.runs") in {cases}esac; printf "{console("$t", arena)}"\n'
    }


@pytest.fixture
def timed(repo):
    repo.commit(
        {
            "footprint.toml": RUN + '[[budgets]]\nmetric = "ticks"\nmax_growth = "1%"\n',
            "main.c": program(),
            **runs([9000, 10_000, 12_000]),
        }
    )
    repo.git("tag", "v1")
    repo.run("build-and-log")
    return repo


def test_a_change_inside_the_spread_is_not_flagged(timed):
    assert (timed.records()[0]["metrics"]["ticks"], timed.records()[0]["ticks_spread"]) == (10_000, 3000)
    timed.commit(runs([12_900, 12_900, 12_900]))
    timed.run("build-and-log")
    timed.run("trend")
    timed.run("check", "--base", "v1")
    timed.run("compare", "--old", "v1", "--new", "HEAD")


def test_slower_and_larger_are_flagged_everywhere(timed):
    culprit = timed.commit(runs([20_000, 20_100, 20_200], arena=5000))
    timed.commit(101)
    timed.run("build-and-log")
    assert {(s["metric"], s["delta"]) for s in timed.json("trend", status=1)["series"][0]["steps"]} == {
        ("arena", 1000),
        ("ticks", 10_100),
    }
    assert timed.json("check", "--base", "v1", status=1)["results"][0]["verdict"] == "breach"
    assert {each["sha"] for each in timed.json("bisect", "v1", "--metric", "arena")["culprits"]} == {culprit}
    assert "board/app" in timed.run("compare", "--old", "v1", "--new", "HEAD", status=1).out


@pytest.mark.parametrize(
    ("change", "stage", "rows"),
    [({"main.c": BROKEN}, "build", 1), (20_000, "link", 1), ({"run.sh": "exit 9"}, "run", 2)],
)
def test_compare_says_what_broke_and_what_was_fixed(timed, change, stage, rows):
    timed.commit(change)
    timed.run("build-and-log", status=3)
    assert len(timed.rows()) == rows
    assert stage in timed.run("compare", "--old", "v1", "--new", "HEAD", status=1).out
    timed.run("compare", "--old", "HEAD", "--new", "v1")
    timed.commit()
    assert "is not in the log" in timed.run("compare", "--old", "v1", "--new", "HEAD", status=2).err


def test_compare_takes_a_branch_that_is_named_like_a_folder(timed, monkeypatch):
    timed.git("branch", "firmware")
    (timed.root / "firmware").mkdir()
    monkeypatch.chdir(timed.root)
    assert "1 within tolerance" in timed.run("compare", "--old", "v1", "--new", "firmware").out
    assert "typo: no such file" in timed.run("compare", "--old", "typo", "--new", "firmware", status=2).err
    refused = timed.run("compare", "--old", "v1", "--new", "v1", "--stages", "a,b", status=2)
    assert "--stages is for files" in refused.err


def test_logs_from_hardware_reach_the_record_and_the_model(tmp_path):
    elf = link(tmp_path, {"m.c": "char tensor_arena[8192]; void reset(void) {}"})
    write(".", {"a.log": console(700, 5000), "b.log": console(760, 5000), "empty.log": "boot\n"})
    log = ("log", elf, "--target", "board", "--sha", "ab" * 20, "--format", "json")
    metrics = footprint(*log, "--profile", "a.log", "--profile", "b.log").json["results"][0]["metrics"]
    assert (metrics["ticks"], metrics["arena"]) == (700, 5000)
    assert "3,192" in footprint("model", elf).out
    assert "neither ticks nor arena" in footprint(*log, "--profile", "empty.log", status=2).err
