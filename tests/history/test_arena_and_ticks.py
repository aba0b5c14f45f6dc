"""The metrics arena and ticks in `trend`, `check`, `bisect` and `compare`."""

from tests.history.timed_runs import runs


def test_a_change_inside_the_spread_is_not_flagged(timed):
    assert (timed.records()[0]["metrics"]["ticks"], timed.records()[0]["ticks_spread"]) == (10_000, 3000)
    timed.commit(runs([12_900, 12_900, 12_900]))
    timed.run("build-and-log")
    timed.run("trend")
    timed.run("check", "--base", "v1")
    timed.run("compare", "--old", "v1", "--new", "HEAD")


def test_slower_and_larger_are_flagged_everywhere(timed):
    culprit = timed.commit(runs([20_000, 20_100, 20_200], arena=5000))
    timed.commit(101)
    timed.run("build-and-log")
    assert {
        (step["metric"], step["delta"]) for step in timed.json("trend", status=1)["series"][0]["steps"]
    } == {
        ("arena", 1000),
        ("ticks", 10_100),
    }
    assert timed.json("check", "--base", "v1", status=1)["results"][0]["verdict"] == "breach"
    assert {change["sha"] for change in timed.json("bisect", "v1", "--metric", "arena")["culprits"]} == {
        culprit
    }
    assert "board/app" in timed.run("compare", "--old", "v1", "--new", "HEAD", status=1).out
