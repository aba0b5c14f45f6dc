"""The findings that the log keeps for its newest rows, and that the review shows."""

from footprint.advice import advise
from tests.repos import CONFIG
from tests.support import sh


def findings(repo):
    return repo.json("report")["binaries"][0]["findings"]


def test_only_a_runs_newest_build_is_advised_on_and_the_review_shows_it(repo, propose):
    propose(**{rule: {"FLASH": 600 + number} for number, rule in enumerate("abcdef")})
    repo.history([100, 200, 250, 300])
    repo.commit({"README.md": "This commit inherits its row."})
    repo.run("backfill", "HEAD")
    records = sorted(repo.records(), key=lambda record: record["date"])
    assert ["advice" in record for record in records] == [False, False, False, True, True]
    first, *others = findings(repo)
    assert first == {
        "rule": "f",
        "summary": "<f>",
        "fix": "Fix f.",
        "risk": "none",
        "estimate": {"FLASH": 605},
    }
    assert [each["rule"] for each in others] == list("edcb")
    repo.run("report", "--output", "page.html")
    with open("page.html") as file:
        page = file.read()
    assert "Ways to get bytes back" in page and "&lt;f&gt;" in page and "605 B of FLASH" in page
    assert "605 B of FLASH" in repo.run("report", "--format", "table").out

    repo.write({"footprint.toml": CONFIG + '[advise]\nignore = ["f"]\n'})
    assert [each["rule"] for each in findings(repo)] == list("edcb")


def test_the_findings_of_another_binary_are_not_shown_and_a_broken_rule_costs_no_row(
    repo, propose, monkeypatch
):
    propose()
    repo.commit(100)
    repo.run("build-and-log")
    assert findings(repo) == [] and "Nothing worth doing" in repo.run("report", "--format", "table").out
    monkeypatch.setattr(advise, "all_rules", lambda: {"broken": lambda subject: 1 / 0})
    repo.commit(200)
    assert "measured, but without advice" in repo.run("build-and-log").err
    assert len(repo.rows()) == 2 and findings(repo) is None


def test_the_rules_get_the_arena_use_of_a_run_and_of_the_log(repo, monkeypatch):
    seen = []
    monkeypatch.setattr(
        advise, "all_rules", lambda: {"spy": lambda subject: seen.append(subject.arena_used) or ()}
    )
    run = 'run = ["echo", "[RecordingMicroAllocator] Arena allocation total 900 bytes"]\n'
    repo.commit({"footprint.toml": CONFIG + run, "main.c": "char tensor_arena[4000];\nvoid start(void) {}\n"})
    repo.run("advise")
    repo.run("build-and-log")
    sh("make", "BUILD=.", cwd=repo.root)
    repo.run("advise", repo.root / "app.elf")
    assert seen == [900, 900, 900]
