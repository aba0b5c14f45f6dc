"""`footprint trend`: steps, creep, the order of rows, and the charts."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.binary.figures import Sizes
from footprint.history.steps import Thresholds, find_steps_and_creep
from footprint.history.timeline import BinaryHistory
from footprint.store.records import LogEntry
from footprint.store.store import Store
from tests.repos import BROKEN, CONFIG, program
from tests.support import footprint, shared, write


def history(texts):
    rows = [
        LogEntry(datetime(2024, 1, 1) + timedelta(days=n), f"{n:040x}", Sizes(text))
        for n, text in enumerate(texts)
    ]
    return BinaryHistory("series", "app", rows, failures=[], off_line_count=0)


def flagged_rows(rows, thresholds=None):
    parts = (BinaryHistory("s", "b", rows[: n + 1], failures=[], off_line_count=0) for n in range(len(rows)))
    return [
        n for n, part in enumerate(parts) if find_steps_and_creep(part, thresholds or Thresholds()).flagged
    ]


def csv_of(texts):
    return "date,sha,text,data,bss,total\n" + "".join(
        f"{r.date},{r.sha},{r.sizes.text},0,0,{r.sizes.text}\n" for r in history(texts).rows
    )


def test_the_real_logs():
    folder = shared("data/tflm-size-logs")
    rows = Store(folder).log("linux_x86_64_release", "keyword_benchmark").entries()
    assert flagged_rows(rows) == [7, 16, 19, 36, 61, 63]
    found = footprint(
        "trend",
        "--data-dir",
        folder,
        "--binary",
        "keyword_benchmark",
        "--threshold",
        "0",
        "--format",
        "json",
        status=None,
    )
    steps = [
        (s["sha"][:8], s["delta"], s["cause"])
        for s in found.json["series"][0]["steps"]
        if s["metric"] == "text"
    ]
    assert [(sha, delta) for sha, delta, _ in steps if delta > 512] == [
        ("746f880a", 1484), ("e8df576b", 1784), ("63df59cb", 520), ("b0fd265b", 832), ("ad60ac48", 608), ("e211ce56", 624),
    ]  # fmt: skip
    assert [(sha, delta) for sha, delta, cause in steps if cause == "environment"] == [
        ("8a1cbc99", -16),
        ("419a97eb", 32),
    ]


@pytest.mark.parametrize(
    ("texts", "flagged"),
    [
        ([1000, 1512, 2025, 2025, 1000], [2]),
        ([1000 + 300 * n for n in range(10)], [7]),  # creep is flagged once, where it crosses
        ([9000, 4000] + [4000 + 300 * n for n in range(10)], []),  # a clean-up has paid for it
        ([1000 + 30 * n for n in range(200)], []),  # too slow for the window
    ],
)
def test_which_rows_are_flagged(texts, flagged):
    assert flagged_rows(history(texts).rows) == flagged


@given(st.lists(st.integers(-700, 700), max_size=25), st.integers(0, 25))
def test_judging_many_rows_equals_judging_each_as_it_came(deltas, start):
    rows = history([20_000 + sum(deltas[:n]) for n in range(len(deltas) + 1)])
    thresholds = Thresholds(creep=600, window=6)
    assert find_steps_and_creep(rows, thresholds, start).flagged == any(
        n >= start for n in flagged_rows(rows.rows, thresholds)
    )


def test_the_old_scripts_options_with_no_repository():
    write(".", {"any name/$a$ b.csv": csv_of([1000, 3000, 3000]), "any name/other.csv": csv_of([1])})
    options = ("trend", "--input_dir", "any name", "--output_dir", "out", "--binary_list", "$a$ b")
    footprint(*options)
    assert sorted(path.name for path in Path("out").iterdir()) == ["$a$ b.png", "overview.png"]
    footprint(*options, "--after", "0" * 40, "--image", "svg", status=1)
    assert "$a$ b" in Path("out/$a$ b.svg").read_text()
    assert "did you mean 'other'" in footprint(*options[:3], "--binary", "othr", status=2).err


def test_the_window_limits_the_chart_but_not_the_list():
    write(".", {"logs/app.csv": csv_of([1000, 3000, 3000, 3000, 4000, 4000])})
    for options, labels in {
        ("--window", "3"): 1,
        ("--since", "2024-01-06"): 0,
        ("--window", "3", "--all"): 2,
    }.items():
        result = footprint("trend", "--input-dir", "logs", "--image", "svg", "--format", "csv", *options)
        assert result.out.count(",step,text,") == 2
        chart = Path("footprint-charts/app.svg").read_text()
        assert sum(f"00000000 {delta}" in chart for delta in ("+2,000", "+1,000")) == labels


def test_steps_have_their_commits_symbols_and_marks(repo):
    repo.write({"footprint.toml": CONFIG + '[components]\ntables = ["symbol:table"]\n'})
    first = repo.commit(100)
    repo.git("tag", "v1.0")
    repo.commit({"main.c": BROKEN})
    grown = repo.commit({"main.c": program(900)}, "=Add a \x1b[31mtable")
    repo.commit(901)
    repo.run("backfill", "HEAD")
    repo.run("trend", "--after", grown)
    out = repo.run("trend", "--after", first, "--image", "svg", status=1).out
    for words in (
        "up to: =Add a \ufffd[31mtable\n",  # with no author, as the broken commit may be the cause
        "table +800",
        "region:FLASH +800",
        "component:tables@FLASH +800",
        "1 commit did not build",
    ):
        assert words in out
    chart = Path("footprint-charts/board/app.svg").read_text()
    for words in (f"{grown[:8]} +800", "v1.0", "failed build", "region:FLASH", "FLASH by component"):
        assert words in chart
    assert ",'=Add a" in repo.run("trend", "--format", "csv").out


def test_the_logs_own_commits_take_no_blame(repo):
    repo.commit(100)
    repo.run("build-and-log")
    repo.git("add", "data")
    repo.commit()
    repo.commit(900)
    repo.run("build-and-log")
    assert repo.json("trend", status=1)["series"][0]["steps"][0]["commit_count"] == 1


def test_rows_follow_the_first_parent_line_whenever_they_were_measured(repo):
    shas = repo.history([100, 900, 1700])
    repo.run("build-and-log")
    repo.git("checkout", "-q", "--detach", shas[0])
    aside = repo.commit(5000)
    repo.run("build-and-log")
    repo.git("checkout", "-q", "main")
    repo.run("backfill", "HEAD")
    (series,) = repo.json("trend", status=1)["series"]
    assert [(s["sha"], s["delta"]) for s in series["steps"] if s["metric"] == "text"] == [
        (shas[1], 800),
        (shas[2], 800),
    ]
    assert series["left_out_count"] == 1
    assert repo.json("trend", "--rev", aside, status=1)["series"][0]["row_count"] == 2


def test_a_pause_of_years_is_drawn_short():
    days = [f"2022-01-{day:02}" for day in range(1, 11)] + ["2026-01-10"]
    lines = [f"{day} 00:00:00,{number:040x},100,0,0,100\n" for number, day in enumerate(days)]
    write(".", {"logs/app.csv": "date,sha,text,data,bss,total\n" + "".join(lines)})
    footprint("trend", "--input-dir", "logs", "--image", "svg")
    chart = Path("footprint-charts/app.svg").read_text()
    assert "1,461 days" in chart
    assert "2022-01-04" in chart


def test_the_axis_reaches_a_failure_after_the_newest_row(repo):
    repo.history([100, 200])
    repo.date = datetime(2025, 6, 20)
    repo.history([None])
    repo.run("backfill", "HEAD")
    repo.run("trend", "--image", "svg")
    assert ">Jun<" in Path("footprint-charts/board/app.svg").read_text()
