"""The figures and notes of `footprint report`, mostly read from its JSON."""

import csv
import io
import tempfile
from datetime import datetime, timedelta
from itertools import accumulate
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.repos import BROKEN, CONFIG, SCRIPT, program
from tests.support import footprint, shared, write

HEADER = "date,sha,text,data,bss,total\n"


def six_columns(rows):
    start = datetime(2025, 1, 2, 12)
    return HEADER + "".join(
        f"{start + timedelta(days=day)},{sha},{text},0,8,{text + 8}\n" for day, (sha, text) in enumerate(rows)
    )


def fake_sha(number):
    return f"{number + 0xA000:04x}" * 10


def log(repo, rows, binary="app"):
    write(repo.data, {f"board/{binary}.csv": six_columns(rows)})


def review_first_binary(repo, *arguments):
    return repo.json("report", *arguments)["binaries"][0]


def metric(binary, name):
    return next(summary for summary in binary["metrics"] if summary["metric"] == name)


@pytest.fixture
def shas(repo):
    return repo.history([100] * 6)


@pytest.mark.parametrize(
    ("tagged", "logged", "start"),
    [
        ([], range(6), None),
        ([1, 3], range(6), 3),
        ([1, 5], range(6), 1),
        ([5], range(6), None),
        ([1], range(2, 6), None),
        ([4], range(3), None),
    ],
    ids=["no tag", "last tag", "on a tag", "on the only tag", "log begins later", "log ends earlier"],
)
def test_the_release_starts_at_the_last_tag_that_the_log_reaches(repo, shas, tagged, logged, start):
    for number in tagged:
        repo.git("tag", "-a", "-m", "Release", f"v{number}", shas[number])
    log(repo, [(shas[number], 1000 * number) for number in logged])
    review = repo.json("report")
    assert review["from"] == (None if start is None else shas[start])
    assert metric(review["binaries"][0], "text")["delta"] == 1000 * (logged[-1] - (start or logged[0]))


def test_from_and_to_choose_the_rows(repo, shas):
    log(repo, [(sha, 1000 * number) for number, sha in enumerate(shas)])
    binary = review_first_binary(repo, "--from", shas[1], "--to", shas[3])
    assert [step["sha"] for step in binary["steps"]] == shas[2:4]
    assert "swap them" in repo.run("report", "--from", shas[3], "--to", shas[1], status=2).err
    for option in ("--from", "--to"):
        assert "'v9' is not a commit" in repo.run("report", option, "v9", status=2).err


def test_ends_that_were_not_measured_are_pointed_out(repo, shas):
    repo.git("tag", "v1", shas[2])
    log(repo, [(shas[1], 100), (shas[3], 900)])
    log(repo, [(shas[0], 100)], "gone")
    log(repo, [(shas[5], 100)], "new")
    app, gone, new = (" ".join(binary["notes"]) for binary in repo.json("report")["binaries"])
    assert "v1 is not in the log" in app and "2 commits before main" in app
    assert "Nothing was logged after v1" in gone
    assert "begins after v1" in new


def test_skipped_commits_are_named_as_a_range(repo, shas):
    repo.git("remote", "add", "origin", "https://ci:secret@github.com/team/fw.git")
    log(repo, [(shas[0], 100), (shas[3], 2100), (shas[4], 3100)])
    several, one = review_first_binary(repo)["steps"]
    assert (several["commit_count"], several["subject"], several["author"]) == (3, None, None)
    assert several["url"] == f"https://github.com/team/fw/compare/{shas[0]}...{shas[3]}"
    assert (one["subject"], one["author"]) == ("Commit 4", "Test Author")
    assert one["url"] == f"https://github.com/team/fw/commit/{shas[4]}"
    assert f"{shas[0][:8]}..{shas[3][:8]}" in repo.run("report", "--format", "table").out


def test_a_reason_on_a_merged_branch_belongs_to_its_merge(repo):
    first = repo.commit({"footprint.toml": CONFIG + '[[budgets]]\nmetric = "text"\nmax_growth = 100\n'})
    repo.git("checkout", "-q", "-b", "feature")
    repo.commit({"a": "a"}, "Add a table\n\nBinary-Size: the radio needs it")
    repo.commit({"b": "b"})
    repo.git("checkout", "-q", "main")
    plain = repo.commit({"c": "c"})
    repo.git("merge", "-q", "--no-ff", "-m", "Merge the table", "feature")
    merge = repo.git("rev-parse", "HEAD")
    log(repo, [(first, 100), (plain, 300), (merge, 2000)])
    assert [
        (step["sha"], step["verdict"], step["reason"]) for step in review_first_binary(repo)["steps"]
    ] == [
        (merge, "accepted", "the radio needs it"),
        (plain, "breach", None),
    ]


def test_a_budget_that_cannot_be_judged_is_a_note_and_a_breach_exits_0(repo):
    budgets = '[[budgets]]\nmetric = "FLASH"\nmax = "90%"\n[[budgets]]\nmetric = "text"\nmax = 500\n'
    log(repo, [(repo.commit({"footprint.toml": CONFIG + budgets}), 600)])
    binary = review_first_binary(repo)
    assert binary["verdict"] == "breach"
    assert metric(binary, "text")["limits"] == [
        {"kind": "budget", "limit": 500, "headroom": -100, "runs_out": None}
    ]
    assert binary["notes"] == ["A budget is not judged: the newest row has no FLASH."]


def test_real_builds_give_regions_symbols_failures_and_toolchain_changes(repo):
    config = (
        CONFIG + '[components]\napp = ["*main*", "symbol:*"]\n[[budgets]]\nmetric = "FLASH"\nmax = "50%"\n'
    )
    repo.write({"footprint.toml": config})
    shas = repo.history([100, 1100, None, 1150])
    repo.run("backfill", "HEAD")
    changed = config.replace('"{vars}"]', '"{vars}", "CFLAGS=-DMORE"]')
    source = program(1150, extra="#ifdef MORE\nconst char more[64] = {1};\n#endif\n")
    repo.commit({"footprint.toml": changed, "main.c": source})
    repo.run("build-and-log")
    broken = repo.commit({"main.c": BROKEN})
    repo.run("build-and-log", status=3)
    binary = review_first_binary(repo)
    flash = metric(binary, "region:FLASH")
    rows = repo.rows()
    assert flash["delta"] == rows[-1]["text"] - rows[0]["text"] == sum(flash["parts"].values())
    assert (flash["parts"]["code"], flash["parts"]["unmeasured"]) == (1000, 0)
    assert [(limit["kind"], limit["headroom"]) for limit in flash["limits"]] == [
        ("budget", 8192 - flash["new"]),
        ("region", 16384 - flash["new"]),
    ]
    assert [(symbol["name"], symbol["delta"]) for symbol in binary["steps"][0]["symbols"]] == [
        ("table", 1000)
    ]
    assert (binary["verdict"], binary["failed"]) == ("failed", [shas[2], broken])
    earlier = review_first_binary(repo, "--to", shas[3])
    assert (earlier["verdict"], earlier["failed"]) == ("ok", [shas[2]])


def test_a_row_without_a_record_leaves_no_byte_out_of_the_sums(repo):
    repo.history([100, 1100, 2100, 3100])
    repo.run("backfill", "HEAD")
    path = repo.data / "board/app.jsonl"
    middle = repo.git("rev-parse", "HEAD~2")
    path.write_text("".join(line for line in path.read_text().splitlines(True) if middle not in line))
    parts = metric(review_first_binary(repo), "region:FLASH")["parts"]
    assert parts == {"code": 1000, "environment": 0, "small": 0, "unmeasured": 2000}


@settings(max_examples=25)
@given(st.lists(st.tuples(st.booleans(), st.integers(-900, 900)), max_size=20), st.integers(0, 900))
def test_code_environment_and_small_changes_sum_to_the_release(changes, threshold):
    numbers = accumulate((is_new for is_new, _ in changes), initial=0)
    texts = accumulate((delta for _, delta in changes), initial=100_000)
    with tempfile.TemporaryDirectory() as folder:
        write(folder, {"board/app.csv": six_columns(zip(map(fake_sha, numbers), texts, strict=True))})
        result = footprint("report", "--data-dir", folder, "--threshold", threshold, "--format", "json")
    binary = result.json["binaries"][0]
    assert metric(binary, "text")["parts"] == {
        "code": sum(delta for is_new, delta in changes if is_new and abs(delta) > threshold),
        "environment": sum(delta for is_new, delta in changes if not is_new),
        "small": sum(delta for is_new, delta in changes if is_new and abs(delta) <= threshold),
        "unmeasured": 0,
    }
    sizes = [abs(step["delta"]["text"]) for step in binary["steps"]]
    assert sizes == sorted(sizes, reverse=True)


def test_without_a_repository_a_sha_of_one_log_cuts_the_others_by_date():
    rows = [(fake_sha(number), 1000 * number) for number in range(5)]
    others = [(fake_sha(number + 50), 700 * number) for number in range(5)]
    write("logs/board", {"a.csv": six_columns(rows), "b.csv": six_columns(others)})
    ends = ("--from", fake_sha(1)[:8], "--to", fake_sha(3))
    text = footprint("report", "--data-dir", "logs/board", *ends, "--format", "csv").out
    deltas = {
        row["binary"]: row["delta"] for row in csv.DictReader(io.StringIO(text)) if row["metric"] == "text"
    }
    assert deltas == {"a": "2000", "b": "1400"}
    assert "not a commit in the logs" in footprint("report", "--data-dir", "logs", "--to", "v1", status=2).err


def test_a_budget_on_a_six_column_log_gets_a_forecast_that_leaves_the_toolchain_out():
    rows = [(fake_sha(day - (day == 20)), 10_000 + 100 * day + 5000 * (day >= 20)) for day in range(41)]
    write(
        ".",
        {
            "footprint.toml": 'data_dir = "logs"\n[[budgets]]\ntarget = "cortex_m"\nmetric = "text"\nmax = 29000\n'
        },
    )
    write("logs", {"cortex_m_release/app.csv": six_columns(rows)})
    text = metric(footprint("report", "--format", "json").json["binaries"][0], "text")
    when = text["limits"][0]["runs_out"]
    assert text["trend"]["per_day"] == 97.5
    assert "2025-04-15" < when["earliest"] < "2025-05-22" < when["latest"] < "2025-07-15"


def test_the_real_logs_rank_their_known_steps():
    folder = shared("data/tflm-size-logs")
    result = footprint("report", "--data-dir", folder, "--binary", "keyword_benchmark", "--format", "json")
    (binary,) = result.json["binaries"]
    assert [(step["sha"][:8], step["delta"]["text"], step["cause"]) for step in binary["steps"]] == [
        ("e8df576b", 1784, "code"),
        ("746f880a", 1484, "code"),
        ("b0fd265b", 832, "code"),
        ("e211ce56", 624, "code"),
        ("ad60ac48", 608, "code"),
        ("63df59cb", 520, "code"),
        ("419a97eb", 32, "environment"),
        ("8a1cbc99", -16, "environment"),
    ]
    assert sum(metric(binary, "text")["parts"].values()) == 88_597 - 81_657


@pytest.mark.parametrize("format", ["html", "markdown", "json", "table", "csv"])
def test_logs_with_no_row_or_one_are_reviewed_in_every_format(repo, format):
    repo.history([None])
    repo.run("build-and-log", status=3)
    write(repo.data, {"board/empty.csv": HEADER, "board/single.csv": six_columns([(fake_sha(1), 1234)])})
    repo.run("report", "--format", format, "--output", "out/review")
    assert "1234" in Path("out/review").read_text().replace("1,234", "1234")


def test_a_relative_revision_is_shown_as_its_commit(repo, shas):
    log(repo, [(sha, 100) for sha in shas])
    assert f"{shas[3][:8]} → main" in repo.run("report", "--from", "HEAD~2", "--format", "table").out


def test_a_region_called_text_is_told_from_the_text_of_size(repo):
    repo.commit({"main.c": program(), "link.ld": SCRIPT.replace("FLASH", "text")})
    repo.run("build-and-log")
    table = repo.run("report", "--format", "table").out
    assert "region:text " in table and "text region, 16,384 B" in table and "region:text region" not in table


def test_bad_usage_is_named(repo):
    repo.commit()
    assert "no size logs" in repo.run("report", status=2).err
    assert "is a folder" in repo.run("report", "--output", ".", status=2).err
