"""`footprint bisect`, and the interval search behind it."""

from tests.repos import CONFIG, program


def culprits(result, shas, key="culprits"):
    return [
        (shas.index(change["previous_sha"]), shas.index(change["sha"]), change["delta"])
        for change in result[key]
        if change["metric"] == "text"
    ]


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
    assert {(change["sha"], change["delta"]) for change in repo.json("bisect")["culprits"]} == {
        (culprit, 2000)
    }
    assert [change["metric"] for change in repo.json("bisect", "HEAD~2", "--metric", "RAM")["culprits"]] == [
        "region:RAM"
    ]
    assert "no binary has the metric" in repo.run("bisect", "HEAD~2", "--metric", "ROM", status=2).err


def test_the_notes_say_what_the_search_could_not_cover(repo):
    config = CONFIG.replace('app.elf" }', 'app.elf", boot = "{build_dir}/never-made.elf" }')
    repo.write({"footprint.toml": config})
    broken, first, last = repo.history([None, 100, 900])
    repo.git("checkout", "-q", "--detach", broken)
    aside = repo.commit(5000)
    repo.git("checkout", "-q", "main")
    notes = [
        f"{aside[:8]} is off the first-parent line of {last[:8]}, so the search starts at {broken[:8]}.",
        f"board/app builds only from {first[:8]} to {last[:8]}.",
        "board/boot builds at no commit that was tried.",
    ]
    assert repo.json("bisect", aside)["notes"] == notes
    assert repo.run("bisect", aside).out.splitlines()[-3:] == notes
