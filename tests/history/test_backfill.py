"""backfill, bisect, and diff between revisions."""

import subprocess

import pytest

from tests.repos import CONFIG, MAKEFILE, program
from tests.support import FOOTPRINT, footprint


def logged(repo, shas):
    return sorted(shas.index(row["sha"]) for row in repo.rows())


def culprits(result, shas, key="culprits"):
    return [
        (shas.index(each["previous_sha"]), shas.index(each["sha"]), each["delta"])
        for each in result[key]
        if each["metric"] == "text"
    ]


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
    assert [(each["method"], each["inherited_from"]) for each in repo.records()] == [
        ("full", None),
        *[("inherited", first)] * 2,
    ]
    repo.commit({"footprint.toml": CONFIG + 'vars = { CFLAGS = "-O0" }\n'})
    assert repo.json("backfill", "--last", "2")["build_count"] == 1
    assert repo.rows()[-1]["text"] > repo.rows()[0]["text"]


def test_bisect_finds_every_culprit_in_few_builds(repo):
    shas = repo.history([100] * 9 + [900] * 14 + [300] * 9)
    result = repo.json("bisect", shas[0], "HEAD", "--threshold", "100")
    assert culprits(result, shas) == [(8, 9, 800), (22, 23, -600)]
    assert result["culprits"][0]["symbols"][0]["name"] == "table"
    assert result["build_count"] == len(repo.rows()) <= 2 + 2 * 5
    again = repo.run("bisect", shas[0], "--threshold", "100").out
    assert "Commit 9 (Test Author)" in again
    assert "after 0 builds" in again


def test_bisect_steps_around_broken_commits(repo):
    shas = repo.history([None, 100, 100, 900, 900, None, 900, None, None, 1700])
    result = repo.json("bisect", shas[0], shas[-1])
    assert culprits(result, shas) == [(2, 3, 800), (6, 9, 800)]
    assert result["culprits"][-1]["commits"] == shas[7:]
    assert f"only from {shas[1][:8]}" in result["notes"][0]


def test_growth_with_no_single_culprit_is_spread(repo):
    shas = repo.history(range(100, 1300, 200))
    result = repo.json("bisect", shas[0])
    assert (result["culprits"], culprits(result, shas, "spread")) == ([], [(0, 5, 1000)])


def test_bisect_alone_takes_the_newest_step_and_its_metric(repo):
    repo.commit(100)
    repo.run("build-and-log")
    repo.run("bisect", status=2)
    culprit = repo.commit({"main.c": program(buffer=2032)})
    repo.commit({"main.c": program(101, buffer=2032)})
    repo.run("build-and-log")
    assert {(each["sha"], each["delta"]) for each in repo.json("bisect")["culprits"]} == {(culprit, 2000)}
    assert [each["metric"] for each in repo.json("bisect", "HEAD~2", "--metric", "RAM")["culprits"]] == [
        "region:RAM"
    ]
    assert "no binary has the metric" in repo.run("bisect", "HEAD~2", "--metric", "ROM", status=2).err


def test_adaptive_finds_a_single_byte(repo):
    shas = repo.history([100] * 11 + [101] * 5)
    repo.run("backfill", "HEAD", "--adaptive")
    assert {10, 11} <= set(logged(repo, shas))
    assert len(repo.rows()) <= 6


def test_diff_of_revisions_and_of_the_working_tree_stores_nothing(repo):
    old, new = repo.history([100, 900])
    repo.write({"main.c": program(1000)})
    assert repo.json("diff", old, new)["delta"]["text"] == 800
    result = repo.json("diff", "HEAD")
    assert (result["old"], result["new"], result["rows"][0]["name"], result["rows"][0]["delta"]) == (
        new,
        None,
        "table",
        100,
    )
    assert not repo.data.exists()
    repo.write({"main.c": "broken"})
    repo.run("diff", "HEAD", status=3)


def test_diff_of_logged_revisions_builds_nothing(repo, tmp_path):
    repo.write({"footprint.toml": CONFIG + f'setup = ["sh", "-c", "echo >> {tmp_path}/builds"]\n'})
    old, new = repo.history([100, 900])
    repo.run("backfill", "HEAD")
    assert "+800" in repo.run("diff", old, new, "--by", "file").out
    assert (tmp_path / "builds").read_text() == "\n\n"


@pytest.mark.parametrize("command", [["diff"], ["backfill"], ["bisect"]])
def test_a_revision_is_never_an_option(repo, command, tmp_path):
    repo.commit(100)
    assert "commit" in footprint(*command, "--repo", repo.root, "--", f"--output={tmp_path}/x", status=2).err
    assert not (tmp_path / "x").exists()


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


def test_a_name_that_now_stands_for_another_file_inherits_nothing(repo):
    makefile = "$(BUILD)/big.elf: $(BUILD)/app.elf\n\tcc -c -DBIG main.c -o $@\n" + MAKEFILE
    repo.commit({"Makefile": makefile, "main.c": program(extra="#ifdef BIG\nchar more[4096];\n#endif\n")})
    repo.run("build-and-log")
    repo.commit({"footprint.toml": CONFIG.replace("app.elf", "big.elf")})
    repo.run("build-and-log")
    assert [row["bss"] for row in repo.rows()] == [32, 32 + 4096]
