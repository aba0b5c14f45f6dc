"""`footprint backfill --explain` and `--verify`."""

import csv
import io

import pytest

import footprint
from footprint.errors import InputError
from tests.repos import MAKEFILE, program


def verdicts(result):
    return {each["sha"]: each["verdict"] for each in result["verification"]["rebuilds"]}


def test_each_commit_gets_its_reason(repo):
    repo.write({"notes.txt": ""})
    shas = [repo.commit(100), repo.commit({"notes.txt": "Words."}), repo.commit(200)]
    result = footprint.backfill("HEAD", repo.root, explain=True)
    for key in ("results", "commits"):
        assert [each["reason"] for each in result[key]] == [
            "no_evidence",
            "no_input_changed",
            "input_changed",
        ]
    assert result["results"][2]["explanation"] == f"built: main.c has changed since {shas[0][:8]}"
    rows = csv.DictReader(io.StringIO(repo.run("backfill", "HEAD", "--format", "csv").out))
    assert [row["reason"] for row in rows] == ["logged"] * 3
    assert repo.run("backfill", "HEAD", "--explain").out.count("already in the log") == 3


def test_a_reason_names_what_that_commit_changed(repo):
    shas = [repo.commit(files) for files in (100, {"Makefile": MAKEFILE + "# a comment\n"}, 200)]
    assert [each["explanation"] for each in repo.json("backfill", "HEAD", "--explain")["results"][1:]] == [
        f"built: Makefile has changed since {shas[0][:8]}",
        f"built: main.c has changed since {shas[1][:8]}",
    ]


def test_a_skipped_commit_is_logged_as_soon_as_its_build_ends(repo):
    shas = [repo.commit(files) for files in (100, 200, {"a.md": ""}, 300, {"b.md": ""})]
    repo.run("backfill", "HEAD")
    assert [row["sha"] for row in repo.rows()] == shas


def test_a_commit_that_adaptive_leaves_out_has_its_own_reason(repo):
    shas = repo.history([100, 100, 100])
    result = repo.json("backfill", "HEAD", "--adaptive", "--explain")
    assert len(result["results"]) == 2
    assert result["commits"][1]["reason"] == "between_equal_sizes"
    assert f"between {shas[0][:8]} and {shas[2][:8]}" in result["commits"][1]["explanation"]


def test_inherited_commits_of_different_builds_come_first_and_a_shortfall_is_said(repo):
    repo.write({"a.txt": ""})
    shas = [repo.commit(files) for files in (100, {"a.txt": "1"}, 200, {"a.txt": "2"}, {"a.txt": "3"}, 300)]
    result = repo.json("backfill", "HEAD", "--verify", 2)
    assert verdicts(result) == {shas[1]: "same", shas[4]: "same"}
    assert result["verification"]["passed"] and len(repo.rows()) == 6
    assert repo.run("backfill", "--last", 1, "--verify", 3).out.startswith("Verified only 1 commit of the 3")
    with pytest.raises(InputError, match="at least 1"):
        footprint.backfill("HEAD", repo.root, verify=0)


def test_a_wrong_row_is_found_is_not_inherited_again_and_can_be_repaired(repo, monkeypatch):
    # Such a variable differs in every CI run, so footprint takes it for no input.
    monkeypatch.setenv("CI_TABLE", "100")
    makefile = MAKEFILE.replace("-Os", "-Os -DSIZE=$(CI_TABLE)")
    shas = [repo.commit({"Makefile": makefile, "main.c": program("SIZE")}), repo.commit({"a.md": ""})]
    repo.run("backfill", "HEAD")
    monkeypatch.setenv("CI_TABLE", "164")
    (rebuild,) = repo.json("backfill", "HEAD", "--verify", 1, status=3)["verification"]["rebuilds"]
    changes = {each["name"]: each["rebuilt"] - each["logged"] for each in rebuild["differences"]}
    assert changes == {"text": 64, "total": 64, "region:FLASH": 64, "table": 64}
    assert rebuild["rows_to_delete"][0]["shas"] == shas

    repo.commit({"b.md": ""})
    (newest,) = repo.json("backfill", "--last", 1)["results"]
    assert (newest["source"], newest["text"]) == ("built", repo.rows()[0]["text"] + 64)
    out = repo.run("backfill", shas[0], "--verify", 1, status=3).out
    assert out.startswith("Not verified") and "app.csv" in out and shas[1] in out

    log = repo.data / "board/app.csv"
    log.write_text(
        "".join(line for line in log.read_text().splitlines(True) if line.split(",")[1] not in shas)
    )
    assert repo.json("backfill", "HEAD", "--verify", 1)["verification"]["passed"]
    assert [row["text"] for row in repo.rows()] == [newest["text"]] * 3


@pytest.mark.parametrize(
    ("error", "verdict"), [("No space left on device", "not_verified"), ("main.c:1: error: no", "different")]
)
def test_a_rebuild_that_fails_is_never_a_pass(repo, error, verdict):
    failing = f'\t@[ -z "$$CCACHE_DISABLE" ] || ! echo "{error}"\n\tcc -Os'
    sha = repo.commit({"Makefile": MAKEFILE.replace("\tcc -Os", failing), "main.c": program()})
    result = repo.json("backfill", "HEAD", "--verify", 1, status=3)
    assert (verdicts(result), result["verification"]["passed"]) == ({sha: verdict}, False)
    assert (repo.data / "board/refuted").exists() == (verdict == "different")
