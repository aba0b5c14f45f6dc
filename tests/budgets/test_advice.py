"""The findings at the end of a `check` that fails for size."""

from footprint.advice import advise
from tests.repos import CONFIG, program
from tests.support import sh

MOSTLY_ZEROS = """\
const char table[10000] = {1};
char zeros[7000] = {1};
void start(int n) { zeros[n] = table[n]; }
"""
BUDGET = '[[budgets]]\nmetric = "{}"\nmax_growth = 100\n'


def branch(repo, config, main):
    repo.commit({"footprint.toml": CONFIG + config, "main.c": program()})
    repo.git("checkout", "-qb", "topic")
    repo.commit({"main.c": main})


def test_a_breach_ends_with_the_three_findings_that_free_most_in_its_region(repo, propose):
    propose(
        a={"FLASH": 600}, b={"FLASH": 900}, c={"FLASH": 700, "RAM": 5000}, d={"FLASH": 800}, e={"RAM": 9000}
    )
    branch(repo, BUDGET.format("FLASH"), program(table=900))
    advice = repo.json("check", status=1)["advice"]
    assert [(each["series"], each["binary"], each["rule"]) for each in advice] == [
        ("board", "app", rule) for rule in "bdc"
    ]
    for format in ("table", "markdown"):
        _, _, end = repo.run("check", "--format", format, status=1).out.partition(
            "To get bytes back in board/app"
        )
        assert "b, about 900 B of FLASH" in end and "Fix d." in end and "symbol" not in end


def test_a_check_that_passes_runs_no_rule(repo, monkeypatch):
    monkeypatch.setattr(advise, "all_rules", None)
    branch(repo, BUDGET.format("FLASH"), program(table=101))
    result = repo.run("check", "--format", "json")
    assert result.json["advice"] == [] and "no advice" not in result.err


def test_advice_that_fails_changes_nothing_else(repo, propose, monkeypatch):
    propose(a={"FLASH": 600})
    branch(repo, BUDGET.format("text"), program(table=900))
    before = repo.json("check", status=1)
    monkeypatch.setattr(advise, "all_rules", lambda: {"broken": lambda subject: 1 / 0})
    after = repo.run("check", "--format", "json", status=1)
    assert before["advice"] and after.json == before | {"advice": []}
    assert "board/app: no advice (ZeroDivisionError" in after.err


def test_an_overflow_is_advised_on_although_it_leaves_no_elf_file(repo):
    branch(repo, "", MOSTLY_ZEROS)
    result = repo.json("check", status=3)
    first = result["advice"][0]
    assert first["rule"] == "zero-data" and first["estimate"]["FLASH"] > 6900 and not result["passed"]


def test_a_file_is_advised_on_and_one_that_overflowed_by_its_base(repo, propose):
    propose(a={"FLASH": 600})
    branch(repo, BUDGET.format("FLASH"), program())
    for folder, table in (("base", 100), ("grown", 900), ("over", 20_000)):
        repo.write({"main.c": program(table), f"{folder}/.keep": ""})
        sh("sh", "-c", f"make BUILD={folder} || true", cwd=repo.root)
    for file, status in (("grown/app.elf", 1), ("over/app.map", 3)):
        result = repo.json(
            "check", repo.root / file, "--base-file", repo.root / "base/app.elf", status=status
        )
        assert [each["rule"] for each in result["advice"]] == ["a"]
