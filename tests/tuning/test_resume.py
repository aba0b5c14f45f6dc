"""What a second run reuses, and what it must not."""

import dataclasses
import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest

from footprint.builder.executors import open_executor
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.measure.project import Project
from footprint.tuning.options import TuneOptions
from footprint.tuning.plan import make_plan
from footprint.tuning.saved_trials import labelled_target
from footprint.tuning.tune import tune_with_plan
from tests.tuning.projects import COMMAND, EVALUATE, KNOBS, LIMIT, MAKEFILE, PROGRAM, SCORE

ONE_KNOB = 'knobs = [{ name = "B", values = [400, 208] }]\n'


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(tmp_path / "cache"))


def test_a_killed_search_resumes_and_damaged_trials_are_built_again(project):
    hang = '[ "$(wc -l < "$NOTES/builds")" = 3 ] && touch "$NOTES/hanging" && sleep 60\n'
    project.repo.write({"score.sh": hang + SCORE})
    project.configure(EVALUATE + LIMIT + KNOBS)
    with subprocess.Popen(COMMAND, cwd=project.repo.root, stderr=subprocess.DEVNULL) as process:
        while not (project.notes / "hanging").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    first = project.json()
    assert first["best"]["vars"] == {"A": "416", "B": "400"}
    assert len(project.search_builds) == len(first["trials"]) + 1  # only the one that was under way

    cut, altered, *_ = Path(os.environ["FOOTPRINT_CACHE_DIR"]).glob("tune/*/*.trial")
    cut.write_bytes(cut.read_bytes()[:100])
    altered.write_bytes(altered.read_bytes().replace(b'"region:FLASH":', b'"region:FLASH":1'))
    second = project.json()
    assert (second["build_count"], second["trials"]) == (3, first["trials"])


def test_trials_are_reused_only_while_all_that_they_depend_on_is_the_same(project, tmp_path, monkeypatch):
    def rebuilt(*arguments):
        return project.json(*arguments)["build_count"] > 1

    outside = tmp_path / "score.sh"
    outside.write_text(SCORE)
    section = f'evaluate = ["sh", "{outside}", "{{binary}}"]\n{ONE_KNOB}'
    project.configure(section)
    monkeypatch.chdir(project.repo.root)  # its own chart is not a change
    assert rebuilt() and not rebuilt("--output", "pictures")
    project.configure(section + LIMIT)
    assert not rebuilt()
    for change in (
        lambda: project.repo.write({"main.c": PROGRAM + "int x = 1;"}),
        lambda: project.repo.write({"main.c": PROGRAM + "int x = 2;"}),
        lambda: project.repo.write({"untracked.h": ""}),
        lambda: outside.write_text(SCORE + "\n"),
        lambda: monkeypatch.setenv("CFLAGS", "-O1"),
        lambda: project.configure(section, target="vars = { S = 4 }"),
        lambda: project.configure(EVALUATE + ONE_KNOB, target="vars = { S = 4 }"),
    ):
        change()
        assert rebuilt()
    assert not rebuilt() and rebuilt("--fresh")


def test_an_evaluation_that_failed_is_tried_again(project):
    project.repo.write({"score.sh": '[ -e "$NOTES/plugged-in" ] || exit 1\n' + SCORE})
    project.configure(EVALUATE + ONE_KNOB)
    project.text(status=3)
    (project.notes / "plugged-in").touch()
    assert project.json()["best"]["vars"] == {"B": "208"}


def test_trials_of_a_tree_that_is_edited_meanwhile_are_not_kept(project):
    project.repo.write({"edit.sh": f'echo >> "{project.repo.root}/main.c"; echo {{}}'})
    project.configure('evaluate = ["sh", "edit.sh"]\n' + ONE_KNOB)
    assert "the working tree changed during the search" in project.text().err
    project.repo.write({"main.c": PROGRAM})
    assert project.json()["build_count"] == 3


def test_output_that_is_sent_to_a_file_in_the_tree_is_no_change(project):
    project.configure(ONE_KNOB)
    log = project.repo.root / "nohup.out"
    with log.open("w") as file:
        subprocess.run(COMMAND, cwd=project.repo.root, stdout=file, stderr=file, check=True)
    assert "warning" not in log.read_text()
    log.unlink()
    assert project.json()["build_count"] == 1


def test_lean_trials_follow_a_full_one_and_the_answer_is_built_in_full(project):
    lean_link_fails = "\t@[ '$(A)' != '$(if $(FOOTPRINT_LEAN),96)' ] || ! echo undefined reference\n"
    makefile = MAKEFILE.replace("\t@cc -Os", f"{lean_link_fails}\t@cc -c extra.c\n\t@cc -Os extra.o")
    project.repo.commit({"Makefile": makefile, "extra.c": "int extra = 1;"})
    project.configure('knobs = [{ name = "A", values = [800, 416, 96] }]')
    opened = Project.open(project.repo.root)
    plan = make_plan(opened.settings, Selection())
    plan = replace(plan, target=replace(plan.target, can_lean=True))
    with open_executor(project.repo.root) as executor:
        result = tune_with_plan(opened, plan, executor=executor, options=TuneOptions(lean=True))
    assert result.best.variables == (("A", "96"),)
    builds = [(line.split()[0], "extra.o" in line) for line in project.noted("builds")]
    # The lean link of A=96 fails, and is made again in full.
    assert builds == [("A=800", False), ("A=416", True), ("A=96", True), ("A=96", False), ("A=96", False)]


def test_saved_trials_depend_on_every_field_of_the_target():
    newer = {"options": ("-v",), "runs_in_folder": True, "writes_in_sources": True, "tool_variables": ("A",)}
    labelled = labelled_target(Target("board", submodules=("lib",), **newer)).fields
    assert {*labelled, "pins_name_variables"} == {field.name for field in dataclasses.fields(Target)}
