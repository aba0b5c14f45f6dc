"""`footprint backfill`."""

import subprocess

import pytest

from tests.repos import CONFIG, MAKEFILE
from tests.support import FOOTPRINT


def logged(repo, shas):
    return sorted(shas.index(row["sha"]) for row in repo.rows())


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        (["v1..HEAD~"], [2, 3]),
        (["--last", "2"], [3, 4]),
        (["--since", "2025-01-04"], [2, 3, 4]),
        (["--tags"], [1]),
        (["HEAD", "--every", "3"], [1, 4]),
    ],
)
def test_choosing_commits(repo, options, chosen):
    shas = repo.history([100, 110, 120, 130, 140])
    repo.git("tag", "-am", "One", "v1", shas[1])
    repo.run("backfill", *options)
    assert logged(repo, shas) == chosen


def test_it_goes_on_after_a_failure_skips_what_is_logged_and_leaves_a_dirty_tree_alone(repo):
    shas = repo.history([100, None, *range(200, 1000, 100)])
    repo.write({"main.c": "work in progress"})
    assert repo.json("backfill", "HEAD", "--jobs", "2")["build_count"] == 10
    by_sha = {row["sha"]: row for row in repo.rows()}
    assert [by_sha[sha]["text"] - by_sha[shas[0]]["text"] for sha in shas[2:]] == list(range(100, 900, 100))
    assert by_sha[shas[0]]["date"] == "2025-01-02 12:00:00.000000"
    assert repo.json("backfill", "HEAD")["build_count"] == 0
    assert repo.json("backfill", "HEAD", "--retry-failed")["build_count"] == 1
    assert (repo.root / "main.c").read_text() == "work in progress"
    repo.run("backfill", f"{shas[0]}..{shas[1]}", status=3)


def test_a_commit_that_no_build_reads_inherits(repo):
    first = repo.commit(100)
    repo.commit({"README.md": "Words."})
    assert repo.json("backfill", "HEAD")["build_count"] == 1
    repo.git("add", "data")
    repo.commit()
    assert "inherited from" in repo.run("build-and-log").out
    assert [(record["method"], record["inherited_from"]) for record in repo.records()] == [
        ("full", None),
        *[("inherited", first)] * 2,
    ]
    repo.commit({"footprint.toml": CONFIG + 'vars = { CFLAGS = "-O0" }\n'})
    assert repo.json("backfill", "--last", "2")["build_count"] == 1
    assert repo.rows()[-1]["text"] > repo.rows()[0]["text"]


def test_adaptive_finds_a_single_byte(repo):
    shas = repo.history([100] * 11 + [101] * 5)
    repo.run("backfill", "HEAD", "--adaptive")
    assert {10, 11} <= set(logged(repo, shas))
    assert len(repo.rows()) <= 6


TWO_BINARIES = {
    "footprint.toml": CONFIG.replace('app.elf" }', 'app.elf", boot = "{build_dir}/boot.elf" }'),
    "Makefile": "$(BUILD)/boot.elf: $(BUILD)/app.elf\n\tcp $< $@\n" + MAKEFILE,
}


def test_a_binary_that_is_logged_gets_no_second_row_from_a_build_for_another(repo):
    repo.write(TWO_BINARIES)
    shas = [*repo.history([100, 200]), repo.commit({"README.md": "Words."})]
    repo.run("backfill", "HEAD", "--binary", "app")
    repo.run("backfill", "HEAD")
    for binary in ("app", "boot"):
        assert sorted(row["sha"] for row in repo.rows(binary=binary)) == sorted(shas)


def test_two_backfills_at_once_log_each_commit_once(repo):
    shas = repo.history([100, 200, 300])
    runs = [subprocess.Popen([*FOOTPRINT, "backfill", "HEAD"], cwd=repo.root) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert sorted(row["sha"] for row in repo.rows()) == sorted(shas)


def test_a_skipped_failure_says_how_to_try_again(repo):
    repo.history([100, None])
    assert "--retry-failed" not in repo.run("backfill", "HEAD").out
    assert "--retry-failed" in repo.run("backfill", "HEAD").out
