"""`footprint diff` between revisions, and how commands take a revision."""

import pytest

from tests.repos import CONFIG, program
from tests.support import footprint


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
