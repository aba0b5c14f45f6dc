"""The alarm judges all growth on a branch exactly once, whatever the shape of its history."""

import os
import shutil
from itertools import count, pairwise

import pytest

from footprint.cli import nightly as nightly_command
from footprint.history.steps import Thresholds, find_steps_and_creep
from tests.history.test_nightly import Team, executable
from tests.history.test_trend import flagged_rows, history
from tests.repos import BROKEN, CONFIG, MAKEFILE, SCRIPT, Repo, program
from tests.support import footprint, sh

SIZED = {"main.c": program("SIZE"), "footprint.toml": CONFIG + 'vars = { CFLAGS = "-DSIZE=100" }\n'}
_clones = count()


@pytest.fixture(params=[None, "size/data"])
def team(request, tmp_path, monkeypatch):
    monkeypatch.setattr(nightly_command, "_draw_charts", None)
    team = Team(tmp_path, request.param)
    team.night()
    team.dev.git("pull", "-q", "origin", "main")
    return team


def alarms(result):
    """Return the commit, bytes and cause of each flagged step of text."""
    steps = [step for series in result["series"] for step in series["steps"]]
    return [(s["sha"], s["delta"], s["cause"]) for s in steps if s["flagged"] and s["metric"] == "text"]


def night(team, status=1):
    """Run the job in a fresh clone, which lacks every commit that no branch holds, and return its JSON."""
    clone = team.folder / f"fresh{next(_clones)}"
    sh("git", "clone", "-q", "--single-branch", team.remote.as_uri(), clone)
    return footprint("nightly", "--repo", clone, *team.options, "--format", "json", status=status).json


def new_compiler(tmp_path, monkeypatch, extra_bytes):
    """Put a cc first on PATH that has another version, and makes every binary larger."""
    (tmp_path / "pad.h").write_text(f"__attribute__((aligned(1))) const char pad[{extra_bytes}] = {{1}};\n")
    script = f'[ "$1" = --version ] && echo "cc {extra_bytes}" && exit\n'
    executable(tmp_path / "bin/cc", f'{script}exec {shutil.which("gcc")} -include {tmp_path}/pad.h "$@"\n')
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


# Commits that are gone


def test_the_row_of_a_squashed_commit_absorbs_nothing(repo, tmp_path):
    repo.commit(100)
    repo.run("backfill", "HEAD")
    repo.git("checkout", "-qb", "feature")
    repo.commit(900)
    repo.run("backfill", "HEAD")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--squash", "feature")
    squashed = repo.commit()
    repo.run("backfill", "HEAD")
    for options in (["--single-branch"], ["--depth=1"]):
        clone = tmp_path / options[0].strip("-")
        sh("git", "clone", "-q", *options, repo.root.as_uri(), clone)
        result = footprint(
            "trend", "--repo", clone, "--data-dir", repo.data, "--format", "json", status=1
        ).json
        assert alarms(result) == [(squashed, 800, "code")]
        assert result["series"][0]["left_out_count"] == 1


def test_a_shallow_clone_says_when_it_goes_by_dates(repo, tmp_path):
    repo.history([100, 100, 100])
    repo.run("backfill", "HEAD", "--every", "2")
    sh("git", "clone", "-q", "--depth=1", repo.root.as_uri(), "shallow")
    out = footprint("trend", "--repo", "shallow", "--data-dir", repo.data).out
    assert out.startswith("Not judged: board/app, because this shallow clone cannot tell")


def test_a_rewritten_commit_is_compared_with_its_new_parent(team):
    kept, _ = team.push(900, 1700)
    assert len(alarms(night(team))) == 2
    team.dev.git("pull", "-q", "origin", "main")
    team.dev.git("reset", "-q", "--soft", kept)  # the log's files stay, as after a rebase
    team.dev.git("commit", "-qm", "The same growth, reworded")
    rewritten = team.dev.git("rev-parse", "HEAD")
    later = team.dev.commit(2500)
    team.dev.run("build-and-log")  # a row of its own does not make a commit judged
    team.dev.git("add", "data")
    team.dev.commit()
    team.dev.git("push", "-qf", "origin", "main")
    assert alarms(night(team)) == [(rewritten, 800, "code"), (later, 800, "code")]
    assert night(team, status=0)["judgement"] == "passed"


# Merges


@pytest.mark.parametrize("night_between", [True, False])
@pytest.mark.parametrize("how", ["pull", "merge into a branch"])
def test_merging_the_branch_itself_neither_repeats_nor_moves_an_alarm(team, night_between, how):
    second = Repo(team.new_clone("second"), config=None)
    (grown,) = team.push(900)
    reported = alarms(night(team)) if night_between else []
    if how == "pull":
        second.commit({"main.h": "/* nothing */\n"})
        second.git("pull", "-q", "--no-rebase", "--no-edit")
    else:
        second.git("checkout", "-qb", "feature")
        second.commit({"main.h": "/* nothing */\n"})
        second.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
    second.git("push", "-q", "origin", "HEAD:main")
    reported += alarms(night(team, status=0 if night_between else 1))
    assert reported == [(grown, 800, "code")]

    if not team.data_branch:
        team.dev.git("pull", "-q", "origin", "main")
        assert alarms(team.dev.json("trend", "--after", team.first, status=1)) == reported


def test_a_pull_merges_own_growth_is_its_authors(team, monkeypatch):
    second = Repo(team.new_clone("second"), config=None)
    team.push({"notes.md": "only words"})
    night(team, status=0)
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Second Author")
    second.commit(900)
    second.git("pull", "-q", "--no-rebase", "--no-edit")
    second.git("push", "-q")
    step = night(team)["series"][0]["steps"][0]
    assert (step["sha"], step["delta"], step["author"]) == (
        second.git("rev-parse", "HEAD"),
        800,
        "Second Author",
    )


def test_a_pull_does_not_hide_the_only_side_that_was_measured(repo, tmp_path):
    repo.commit(100)
    sh("git", "clone", "-q", repo.root, "own")
    own = Repo(tmp_path / "own", config=None)
    own.run("build-and-log")
    own.commit(900)
    own.run("build-and-log")
    repo.commit({"main.h": ""})
    own.git("pull", "-q", "--no-rebase", "--no-edit")
    own.run("build-and-log")
    assert own.json("trend")["judgement"] == "passed"


def test_a_step_over_several_commits_names_no_author(repo):
    repo.history([100, 900, 901])
    repo.run("backfill", "HEAD", "--every", "2")
    step = repo.json("trend", status=1)["series"][0]["steps"][0]
    assert (step["commit_count"], step["author"]) == (2, None)
    assert (
        "Test Author"
        not in repo.run("trend", status=1).out + repo.run("trend", "--format", "csv", status=1).out
    )


# Two rows from one run


def test_a_toolchains_step_is_judged_with_the_commit_that_follows_it(repo, tmp_path, monkeypatch):
    first = repo.commit(100)
    repo.run("build-and-log")
    new_compiler(tmp_path, monkeypatch, 2000)
    repo.commit(101)
    repo.run("build-and-log")
    for options in ([], ["--after", first]):
        assert alarms(repo.json("trend", *options, status=1)) == [(first, 2000, "environment")]
    repo.commit(102)
    repo.run("build-and-log")
    repo.run("trend")


def test_growth_is_judged_when_a_commit_is_built_in_two_places(repo):
    repo.write({"Makefile": MAKEFILE.replace("main.c -o", "$(abspath main.c) -o")})
    where = "const char where[] = __FILE__;\n"
    repo.commit({"main.c": program(100, extra=where)})
    repo.run("backfill", "HEAD")
    grown = repo.commit({"main.c": program(900, extra=where)})
    repo.run("build-and-log")
    assert len(repo.rows()) == 3
    assert alarms(repo.json("trend", status=1)) == [(grown, 800, "code")]
    repo.run("build-and-log")
    repo.run("trend")


def test_a_change_of_the_configuration_is_its_commits_growth(team, tmp_path, monkeypatch):
    (before,) = team.push(SIZED)
    night(team, status=0)
    new_compiler(tmp_path, monkeypatch, 2000)
    (changed,) = team.push({"footprint.toml": SIZED["footprint.toml"].replace("100", "900")})
    assert alarms(night(team)) == [(before, 2000, "environment"), (changed, 800, "code")]


def test_build_and_log_leaves_a_change_of_the_configuration_to_its_commit(repo):
    repo.commit(SIZED)
    repo.run("build-and-log")
    changed = repo.commit({"footprint.toml": SIZED["footprint.toml"].replace("100", "900")})
    repo.run("build-and-log")
    assert alarms(repo.json("trend", status=1)) == [(changed, 800, "code")]


def test_a_developers_toolchain_makes_no_step_in_the_jobs_alarm(tmp_path, monkeypatch):
    team = Team(tmp_path, None)
    team.night()
    team.dev.git("pull", "-q", "origin", "main")
    grown = team.dev.commit(900)
    with monkeypatch.context() as patch:
        new_compiler(tmp_path, patch, 2000)
        team.dev.run("build-and-log")
    team.dev.git("add", "data")
    team.push({})
    assert alarms(night(team)) == [(grown, 800, "code")]


def test_a_row_that_is_logged_after_its_commits_night_is_still_judged(tmp_path):
    def log(sha):
        team.dev.git("pull", "-q", "origin", "main")
        sh("make", "-B", f"BUILD={tmp_path}", cwd=team.dev.root)
        team.dev.run("log", tmp_path / "app.elf", "--target", "vendor", "--sha", sha)
        team.dev.git("add", "data")
        team.push({})

    team = Team(tmp_path, None)
    log(team.first)
    night(team, status=0)
    (grown,) = team.push(900)
    assert [reason["series"] for reason in night(team)["not_judged"]] == ["vendor"]
    log(grown)
    result = night(team)
    assert (result["series"][0]["series"], alarms(result)) == ("vendor", [(grown, 800, "code")])
    night(team, status=0)


# Renames


def test_growth_that_comes_with_a_new_name_is_judged(team):
    renamed = CONFIG.replace("board", "rev2").replace("app =", "firmware =")
    (grown,) = team.push({"footprint.toml": renamed, "main.c": program(900)})
    result = night(team)
    step = result["series"][0]["steps"][0]
    assert alarms(result) == [(grown, 800, "code")]
    assert (step["renamed_from"], step["symbols"][0]["name"]) == ("board/app", "table")

    # Back under its old name, it is compared with the newest row, not with its own from before.
    team.push({"footprint.toml": CONFIG})
    night(team, status=0)
    team.push({"footprint.toml": CONFIG + 'arch = "m4"\n', "main.c": BROKEN})
    night(team, status=3)
    (repaired,) = team.push(1700)
    assert alarms(night(team)) == [(repaired, 800, "code")]


def test_trend_follows_a_rename_and_leaves_the_old_log_in_peace(repo):
    repo.history([100, 900])
    repo.run("backfill", "HEAD")
    repo.commit({"footprint.toml": CONFIG.replace("board", "rev2"), "main.c": program(1700)})
    assert repo.json("build-and-log")["results"][0]["delta"]["text"] == 800
    out = repo.run("trend", status=1).out
    assert "compared with board/app" in out and "Flagged: rev2/app\n" in out
    repo.commit(1701)
    repo.run("build-and-log")
    assert repo.json("trend")["judgement"] == "passed"


def test_a_renamed_region_keeps_its_steps(repo):
    repo.commit(100)
    repo.commit({"link.ld": SCRIPT.replace("FLASH", "ROM"), "main.c": program(900)})
    repo.run("backfill", "HEAD")
    steps = repo.json("trend", status=1)["series"][0]["steps"]
    assert {step["metric"]: step["delta"] for step in steps} == {"text": 800, "total": 800, "region:ROM": 800}


def test_a_new_name_that_cannot_be_paired_raises_one_alarm(team):
    team.push({"footprint.toml": CONFIG.replace("app", "fw"), "Makefile": MAKEFILE.replace("app", "fw")})
    out = team.night(status=1).out
    assert out.startswith("Not judged: board/fw, because board/app disappeared and board/fw appeared")
    team.quiet_night()


# What the log does not reach


def test_trend_says_first_what_it_could_not_judge(repo):
    repo.history([100, 101])
    repo.run("backfill", "HEAD")
    repo.commit({"notes.md": "ignored"})
    assert repo.json("trend")["judgement"] == "passed"
    broken = repo.commit({"main.c": BROKEN})
    first_line = repo.run("trend").out.splitlines()[0]
    assert (
        first_line
        == f"Not judged: board/app, because the last 2 commits, up to {broken[:8]}, are not measured."
    )
    repo.run("backfill", "HEAD")
    assert repo.run("trend").out.startswith(f"Not judged: board/app, because {broken[:8]} does not build.")


def test_a_misspelt_target_is_refused_beside_a_binary(repo):
    repo.commit(100)
    repo.run("build-and-log")
    assert "'bord'" in repo.run("trend", "--target=board", "--target=bord", "--binary=app", status=2).err


# Creep


def test_creep_raises_an_alarm_for_each_further_stretch():
    rows = history([100_000 + 500 * n for n in range(300)])
    flagged = flagged_rows(rows.rows)
    assert flagged[0] == 5 and {later - earlier for earlier, later in pairwise(flagged)} == {5}
    text = find_steps_and_creep(rows, Thresholds(), judged_from=11).creep[0]
    assert (text.metric, text.delta, text.flagged) == ("text", 500 * (295 - 10), True)


def test_creep_goes_on_across_a_rename(repo):
    repo.history([100, 600, 1100, 1600])
    repo.run("backfill", "HEAD")
    repo.commit({"footprint.toml": CONFIG.replace("board", "rev2"), "main.c": program(2100)})
    repo.run("build-and-log")
    repo.commit(2600)
    repo.run("build-and-log")
    creep = repo.json("trend", status=1)["series"][1]["creep"][0]
    assert (creep["delta"], creep["flagged"]) == (2500, True)
