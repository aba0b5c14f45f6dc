"""Teams that keep only the link map: logging, checking, charting and reviewing without the image."""

import shutil

import pytest

import footprint as api
from footprint.history.trend import TrendOptions, trend
from footprint.measure.project import Project
from footprint.render.charts.plotted_trend import PlottedTrend
from tests.repos import MAKEFILE, SCRIPT, Repo
from tests.support import footprint, sh

CONFIG = """\
[targets.board]

[[budgets]]
metric = "FLASH"
max = "50%"
max_growth = 512
"""


class Team:
    """A project that something else builds. Each commit's image and map are kept apart, outside the repository."""

    def __init__(self, folder):
        self.repo = Repo(folder / "firmware", CONFIG)
        self.repo.write({"Makefile": MAKEFILE, "link.ld": SCRIPT})
        self.folder = folder

    def commit(self, table):
        sha = self.repo.commit(table)
        (self.folder / sha / "alone").mkdir(parents=True)
        sh("make", f"BUILD={self.folder / sha}", cwd=self.repo.root)
        shutil.copy(self.folder / sha / "app.map", self.map(sha))
        return sha

    def map(self, sha):
        return self.folder / sha / "alone/app.map"

    def image(self, sha):
        return self.folder / sha / "app.elf"

    def log(self, sha, *files):
        return [self.repo.json("log", file(sha), "--sha", sha)["results"][0] for file in files][-1]

    def logged(self, table, *files):
        sha = self.commit(table)
        self.log(sha, *files)
        return sha

    def trend(self, status=0):
        return self.repo.json("trend", "--output", self.folder / "charts", status=status)["series"][0]


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def steps(series):
    return [(step["metric"], step["sha"], step["delta"]) for step in series["steps"]]


def test_a_map_is_logged_with_the_images_figures_and_marked_as_an_estimate(team):
    sha = team.commit(1000)
    (of_image,) = footprint("size", team.image(sha), "--format", "json").json["binaries"]
    (of_map,) = footprint("size", team.map(sha), "--format", "json").json["binaries"]
    assert (of_image["read_from"], of_map["read_from"], of_map["text"]) == ("image", "map_estimate", None)
    assert of_map["estimated"] == {name: of_image[name] for name in ("text", "data", "bss", "total")}
    assert f"~{of_image['text']:,}" in footprint("size", team.map(sha)).out

    row = team.log(sha, team.map)
    assert (row["binary"], row["read_from"], row["text"]) == ("app", "map_estimate", of_image["text"])
    assert row["metrics"]["region:FLASH"] == of_image["regions"][0]["occupied"]
    assert list(api.read_history(repo=team.repo.root)["read_from"]) == ["map_estimate"]


def test_maps_alone_give_steps_symbols_and_a_review(team):
    first = team.logged(1000, team.map)
    grown = team.logged(3000, team.map)
    series = team.trend(status=1)
    assert steps(series) == [(metric, grown, 2000) for metric in ("text", "total", "region:FLASH")]
    assert [(symbol["name"], symbol["delta"]) for symbol in series["steps"][0]["symbols"]] == [
        ("table", 2000)
    ]
    assert "can only be estimated" in team.repo.run("trend", status=1).out

    rows = team.repo.json("diff", first, grown)["rows"]
    assert [(row["name"], row["delta"]) for row in rows] == [("table", 2000)]
    review = team.repo.run("report", "--from", first, "--format", "markdown").out
    assert "+2,000" in review and "can only be estimated" in review


@pytest.mark.parametrize(("table", "status", "verdicts"), [(1100, 0, {"ok"}), (9000, 1, {"breach"})])
def test_check_judges_a_map_against_a_logged_map(team, table, status, verdicts):
    base = team.logged(1000, team.map)
    head = team.commit(table)
    result = team.repo.json("check", team.map(head), "--base", base, status=status)
    assert {budget["verdict"] for budget in result["results"]} == verdicts
    assert {budget["new"] - budget["old"] for budget in result["results"]} == {table - 1000}
    assert (
        "can only be estimated" in team.repo.run("check", team.map(head), "--base", base, status=status).out
    )


def test_check_does_not_judge_the_growth_of_a_map_against_an_image(team):
    base = team.logged(1000, team.image)
    head = team.commit(1100)
    result = team.repo.json("check", team.map(head), "--base", base, status=1)
    assert [reason["cause"] for reason in result["not_judged"]] == ["map_and_image"]
    assert {(budget["rule"], budget["verdict"]) for budget in result["results"]} == {
        ("max", "new"),
        ("max_growth", "not_judged"),
    }
    team.log(base, team.map)
    team.log(base, team.image)
    assert team.repo.json("check", team.map(head), "--base", base)["judgement"] == "passed"


def test_a_change_from_images_to_maps_is_no_step_and_no_pass(team):
    team.logged(1000, team.image)
    sha = team.commit(1010)
    assert team.log(sha, team.map)["delta"] is None
    series = team.trend()
    assert (series["steps"], series["judgement"]) == ([], "not_judged")
    assert [(reason["cause"], reason["sha"]) for reason in series["not_judged"]] == [("map_and_image", sha)]
    team.logged(1020, team.map)
    assert f"only it or the row before is from a map alone: {sha[:8]}" in team.repo.run("trend").out


def test_growth_at_that_change_raises_the_alarm_and_is_not_drawn_as_a_step(team):
    team.logged(1000, team.image)
    team.logged(3000, team.map)
    series = team.trend(status=1)
    assert series["steps"] == []
    assert "region:FLASH may have grown" in series["not_judged"][0]["reason"]

    (found,) = trend(Project.open(team.repo.root, None, None), TrendOptions())
    plotted = PlottedTrend(found, start=0)
    assert (plotted.breaks("text"), list(plotted.changes("text"))) == ([1], [0, 0])


@pytest.mark.parametrize("logged_twice", ["old", "new", "both"])
def test_a_commit_that_is_logged_in_both_ways_carries_the_history_across(team, logged_twice):
    old, new = team.commit(1000), team.commit(3000)
    team.log(old, team.image)
    team.log(new, team.map)
    if logged_twice != "new":
        team.log(old, team.map)
    if logged_twice != "old":
        team.log(new, team.image)
    series = team.trend(status=1)
    assert steps(series) == [(metric, new, 2000) for metric in ("text", "total", "region:FLASH")]
    assert (series["not_judged"], series["steps"][0]["flagged"]) == ([], True)


def test_a_review_leaves_out_the_rows_that_were_not_read_like_the_newest(team):
    first = team.logged(1000, team.map)
    middle = team.logged(2000, team.image)
    team.logged(3000, team.map)
    whole = team.repo.run("report", "--from", first, "--format", "markdown").out
    assert "+2,000" in whole and "not from the map alone: 1" in whole
    assert team.repo.json("report", "--from", first)["judgement"] == "passed"
    assert team.repo.json("report", "--from", middle)["judgement"] == "not_judged"


def test_a_review_after_a_switch_to_images_does_not_say_that_the_log_begins_later(team):
    team.logged(1000, team.map)
    team.repo.git("tag", "v1")
    first_image = team.logged(2000, team.image)
    notes = team.repo.json("report", "--from", "v1")["binaries"][0]["notes"]
    assert notes[0] == f"v1 was not read like the newest row, so changes count from {first_image[:8]}."
    assert not any("begins after" in note for note in notes)


def test_a_diff_of_a_map_and_an_image_says_so_and_gives_no_totals(team):
    old, new = team.commit(1000), team.commit(3000)
    result = footprint("diff", team.image(old), team.map(new), "--format", "json").json
    assert result["delta"]["total"] is None
    assert "Pass two maps or two images" in result["notes"][0]


def test_a_build_may_name_its_map_as_the_binary(tmp_path):
    repo = Repo(tmp_path / "firmware")
    repo.write({"footprint.toml": (repo.root / "footprint.toml").read_text().replace("app.elf", "app.map")})
    shas = repo.history([1000, 1000, 3000])
    repo.run("backfill", "HEAD")
    assert [record["read_from"] for record in repo.records()] == ["map_estimate"] * 3
    (culprit,) = [found for found in repo.json("bisect", shas[0])["culprits"] if found["metric"] == "text"]
    assert (culprit["sha"], culprit["delta"]) == (shas[2], 2000)
