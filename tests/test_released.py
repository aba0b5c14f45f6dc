"""A store, a cron script and a Python program that were made with the first release work unchanged.

The release is taken from this repository's own history and run for real.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from footprint.store import snapshots
from footprint.store.store import Store
from tests.history.test_nightly import Team, ended
from tests.repos import CONFIG, program
from tests.support import ROOT, sh, write

RELEASE = "d46c876"
RICH_CONFIG = (
    CONFIG
    + 'regions = { FLASH = { origin = 0x10000, length = "16K" } }\nvars = { CFLAGS = "-g" }\n'
    + '[components]\n"tables é" = ["main.c"]\n'
)

# It calls each released function, by position and by keyword, as a user's script might.
PROGRAM = """
import json, sys
import footprint

repo, elf, first = sys.argv[1:]
results = [
    footprint.size(elf, by="symbol", map=None, linker_script=None, repo=repo),
    footprint.diff(old=elf, new=elf, by="file", repo=repo),
    footprint.why(elf, "table", repo=repo),
    footprint.model(elf, models=(), repo=repo),
    footprint.backfill("HEAD", repo, last=9, targets="board", jobs=1),
    footprint.bisect(first, "HEAD", repo, threshold=64, targets=["board"], jobs=1),
    footprint.check(repo, base=first, targets=["board"], jobs=1),
    footprint.trend(repo, data_dir=None, after=first, threshold=64),
    footprint.compare("a.json", "b.json", perf_tol_regression=0.1, perf_tol_progression=0.1),
    footprint.read_history(repo, rev="HEAD").to_csv(),
    footprint.read_profiles("run.log").to_csv(),
]
try:
    footprint.size("absent")
except footprint.FootprintError as error:
    results.append(int(error.status))
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder with the release's files."""
    if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"needs the commit {RELEASE}, which this copy of the repository lacks")
    folder = tmp_path_factory.mktemp("release")
    sh("git", "archive", "--output", folder / "release.tar", RELEASE, cwd=ROOT)
    sh("tar", "xf", "release.tar", cwd=folder)
    assert python(folder, "-c", "import footprint; print(footprint.__file__)").startswith(str(folder))
    return folder


def python(tree, *arguments):
    """Run Python with the footprint package of that folder."""
    return sh(sys.executable, "-P", *arguments, env={"PYTHONPATH": os.fspath(tree)})


@pytest.fixture
def logged(repo, release):
    """Commits that the release has logged: built, inherited, failed and overflowed ones."""
    repo.write({"footprint.toml": RICH_CONFIG})
    shas = [*repo.history([100, None, 20_000, 900]), repo.commit({"README.md": "words"})]
    python(release, "-m", "footprint", "backfill", "HEAD", "--repo", repo.root)
    assert sorted(record["method"] for record in repo.records()) == ["full"] * 4 + ["inherited"]
    return shas


def test_no_logged_commit_is_built_again(repo, logged):
    before = repo.records()
    assert repo.json("backfill", "HEAD")["build_count"] == 0
    assert repo.json("bisect", logged[0])["build_count"] == 0
    assert repo.records() == before

    repo.commit({"README.md": "more words"})
    (inherited,) = repo.json("build-and-log")["results"]
    assert inherited["method"] == "inherited"

    repo.commit({"main.c": program(1500)})
    repo.run("build-and-log")
    (series,) = repo.json("trend", status=1)["series"]
    assert {step["cause"] for step in series["steps"]} == {"code"}
    assert {step["metric"]: step["delta"] for step in series["steps"]}["component:tables é@FLASH"] == 600


def test_a_binary_that_the_release_logged_keeps_its_id_apart_from_the_stack(repo, logged):
    before = set((repo.data / "board/snapshots").iterdir())
    repo.commit({"main.c": program(100) + "/* as in the first commit */"})
    assert repo.json("build-and-log")["results"][0]["method"] == "full"
    (added,) = set((repo.data / "board/snapshots").iterdir()) - before
    store = Store(repo.data)
    snapshot = store.snapshot("board", store.log("board", "app").last_row())
    assert snapshot.stack
    old_id = snapshots.id_for(snapshots.encode(replace(snapshot, stack=None, frames={})))
    assert f"{old_id}.json.gz" in {path.name for path in before}

    repo.commit({"main.c": program(100) + "/* and again */"})
    assert repo.json("build-and-log")["results"][0]["method"] == "full"
    assert set((repo.data / "board/snapshots").iterdir()) == {*before, added}


def test_the_release_refuses_a_log_of_version_2(repo, release):
    repo.commit(100)
    repo.run("build-and-log")
    repo.commit(200)
    for command in ("trend", "build-and-log"):
        done = subprocess.run(
            [sys.executable, "-P", "-m", "footprint", command, "--repo", repo.root],
            env={**os.environ, "PYTHONPATH": os.fspath(release)},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, "upgrade footprint" in done.stderr) == (2, True)
    assert len(repo.rows()) == 1


def without_new_keys(now, then):
    """Return today's JSON without the keys that the release's lacks. Later releases may add keys."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_keys(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_keys, now, then))
    return now


def test_a_python_program_gets_the_same_results(repo, logged, release, tmp_path):
    sh("make", f"BUILD={tmp_path}", cwd=repo.root)
    write(
        ".", {"a.json": '{"m": "PASS"}', "b.json": '{"m": "setup"}', "run.log": "ADD took 9 ticks (0 ms).\n"}
    )
    then, now = (
        json.loads(python(tree, "-c", PROGRAM, repo.root, tmp_path / "app.elf", logged[0]))
        for tree in (release, ROOT)
    )
    assert len(then) == 12
    # Two results were wrong: the default budgets left out the regions, and a step over several commits had an author.
    check, trend = now[6], then[7]
    check["results"] = [result for result in check["results"] if not result["metric"].startswith("region:")]
    for step in trend["series"][0]["steps"]:
        if step["commit_count"] > 1:
            step["author"] = None
    assert without_new_keys(now, then) == then


def test_the_released_cron_script_carries_on_from_the_releases_last_run(release, tmp_path):
    team = Team(tmp_path, data_branch=None)
    python(release, "-m", "footprint.project.ci_cron", "--repo", team.clone)
    script = release / "scripts/footprint-cron.sh"
    options = ["--repo", team.clone, "--threshold", "1K", "--creep=4096", "--jobs", "0", "--branch", "main"]

    quiet = ended(team.start(*options, script=script))
    assert (quiet.status, quiet.out, quiet.err) == (0, "", "")
    assert team.logged() == [team.first]

    (grown,) = team.push(2000)
    alarm = ended(team.start(*options, script=script))
    assert (alarm.status, alarm.err) == (1, "")
    assert grown[:8] in alarm.out and "+1,900" in alarm.out
    assert team.logged() == [team.first, grown]


def test_a_search_resumes_from_the_releases_trials(repo, release):
    knobs = '[tune]\nknobs = [{ name = "CFLAGS", values = ["-DSIZE=900", "-DSIZE=100", "-DSIZE=-1"] }]\n'
    repo.commit({"footprint.toml": RICH_CONFIG + knobs, "main.c": program("SIZE")})
    then = json.loads(python(release, "-m", "footprint", "tune", "--repo", repo.root, "--format", "json"))
    now = repo.json("tune")
    assert (then["build_count"], now["build_count"]) == (4, 1)  # only the answer is confirmed again
    assert now["trials"] == then["trials"]
