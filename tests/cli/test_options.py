"""What the commands share."""

import csv
from pathlib import Path

import pytest

from footprint.cli.commands import COMMANDS, load_command
from tests.binary.oracles import link
from tests.support import footprint, write


def options_of(command):
    return {word for each in load_command(command).params for word in each.opts}


def test_every_command_with_a_format_takes_an_output():
    assert [name for name in COMMANDS if not {"--format", "--output"} <= options_of(name)] == [
        "demo",
        "init",
        "completion",
    ]
    write(".", {"a.json": '{"m": "PASS"}'})
    for command in (["compare", "--old", "a.json", "--new", "a.json"], ["cache"]):
        assert footprint(*command, "--format", "json", "--output", "out.json").out == ""
        assert '"schema": 1' in Path("out.json").read_text()
        Path("out.json").unlink()


@pytest.mark.parametrize("option", ["--binary", "--var", "--build-type", "--target-arch"])
def test_a_diff_of_files_refuses_an_option_of_builds(option):
    elf = link(".", {"m.c": "void reset(void) {}"})
    assert f"{option} is for revisions" in footprint("diff", elf, elf, option, "A=1", status=2).err


@pytest.mark.parametrize("option", ["--map", "--linker-script"])
def test_a_diff_of_revisions_refuses_an_option_of_files(repo, option):
    repo.commit(100)
    assert f"{option} is for files" in repo.run("diff", "HEAD", option, "link.ld", status=2).err


def test_footprints_own_results_are_not_taken_for_sources(repo, monkeypatch):
    repo.commit(100)
    monkeypatch.chdir(repo.root)
    for command in ("build-and-log", "trend", "report"):
        footprint(command)
    assert "untracked" not in footprint("build-and-log").err
    repo.write({"notes.c": ""})
    assert "may read them: notes.c\n" in footprint("build-and-log").err


def test_bytes_are_spelled_as_in_the_configuration(repo):
    repo.history([100, 1100])
    repo.run("backfill", "HEAD")
    repo.run("trend", "--threshold", "0.5K", status=1)
    repo.run("trend", "--threshold", "1K", "--creep", "1K")
    repo.run("trend", "--threshold", "1K", "--creep", "0.5K", status=1)
    assert "not a number of bytes" in repo.run("trend", "--threshold", "-1", status=2).err


def test_a_failure_has_one_shape_in_json_and_two_columns_in_csv(repo):
    broken, _ = repo.history([None, 100])
    logged = repo.json("backfill", "HEAD")["results"]
    assert [each["failure"] and each["failure"]["stage"] for each in logged] == ["build", None]
    assert repo.json("diff", broken, "HEAD", status=3)["binaries"][0]["failures"] == [logged[0]["failure"]]
    first, second = csv.DictReader(repo.run("backfill", "HEAD", "--format", "csv").out.splitlines())
    assert (first["stage"], first["message"], second["stage"]) == (*logged[0]["failure"].values(), "")
