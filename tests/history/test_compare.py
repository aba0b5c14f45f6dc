"""`footprint compare` between two logged revisions."""

import pytest

from tests.repos import BROKEN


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
