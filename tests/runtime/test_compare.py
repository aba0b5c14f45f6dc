"""`footprint compare` on status files and on profiles."""

import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from footprint.runtime.comparison import RunPair, RunResult, Tolerances, compare_runs
from footprint.runtime.read_runs import read_runs
from tests.runtime.samples import EXPERIMENT_LABELS, GEMM, RELU, experiment, took, trace
from tests.support import footprint, write


def timed(time, stage="PASS"):
    return {"exit_status": stage, "time_ms": time}


def compare(old, new, *options, status=0):
    files = {"old.json": old, "new.json": new}
    write(".", {name: json.dumps(run) if isinstance(run, dict) else run for name, run in files.items()})
    return footprint("compare", "--old", "old.json", "--new", "new.json", *options, status=status)


def written():
    return json.loads(Path("regression_report.json").read_text(), parse_constant=pytest.fail)


def analyses():
    return {name: row["analysis"] for name, row in written()["perf_comp"].items()}


def test_the_report_and_its_json():
    old = {"a__b": timed(10.0), "c": "setup", "d": timed(3, "Numerics"), "gone": "PASS"}
    new = {"a__b": timed(12.5, "results-summary"), "c": "PASS", "d": timed("ERROR"), "fresh": "setup"}
    result = compare(old, new, "--format", "json", status=1)
    assert Path("regression_report.md").read_text().split("\n\n") == [
        "# Test Run Comparison Report",
        "## Performance Comparison",
        "regression tolerance: 5.0%",
        "progression tolerance: 5.0%",
        "|model name|exit_status|analysis|old_time_ms|new_time_ms|change_ms|percent_change|\n"
        "|---|---|---|---|---|---|---|\n|a__b|results-summary|regression|10.0|12.5|2.5|25.0%|",
        "## One Regression Found:",
        "|model name|old_status|new_status|\n|---|---|---|\n|a__b|PASS|results-summary|",
        "## 2 Progressions Found:",
        "|model name|old_status|new_status|\n|---|---|---|\n|c|setup|PASS|\n|d|Numerics|PASS|",
        "## Time Changes",
        "Times: 1 slower, 0 faster, 0 within tolerance. The two headings above count stages only.",
        "## 1 Not Comparable:",
        "|model name|old_time_ms|new_time_ms|reason|\n|---|---|---|---|\n"
        "|d|3.0|ERROR|the benchmark failed in the new run|",
        "## 1 Added:",
        "|model name|exit_status|\n|---|---|\n|fresh|setup|",
        "## 1 Removed:",
        "|model name|exit_status|\n|---|---|\n|gone|PASS|",
        "",
    ]
    assert result.json == written()
    assert (written()["added"], written()["removed"]) == (["fresh"], ["gone"])
    assert compare(old, new, "--exit-zero", "--format", "csv").out.splitlines()[1:] == [
        "a__b,stage regression,PASS,results-summary,",
        "c,stage progression,setup,PASS,",
        "d,stage progression,Numerics,PASS,",
        "a__b,time regression,10.0,12.5,ms",
        "d,not comparable,3.0,,ms",
        "fresh,added,,setup,",
        "gone,removed,PASS,,",
    ]


def test_tolerances_are_strict_fractions_in_the_scripts_spelling():
    old = dict.fromkeys("abcd", timed(100))
    new = {"a": timed(125), "b": timed(126), "c": timed(50), "d": timed("49")}
    result = compare(old, new, "--perf_tol_regression", "0.25", "-p", "-0.5", status=1)
    assert analyses() == {"a": "within tol", "b": "regression", "c": "within tol", "d": "progression"}
    assert "1 slower, 1 faster, 2 within tolerance" in result.out
    assert "5 means 500%" in compare(old, new, "-r", "5", "-f", "out/r.md").err
    assert json.loads(Path("out/r.json").read_text())["perf_tolerances"]["perf_tol_regression"] == 5


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (1, None, "lost"),
        (None, 1, "old run has no time"),
        ("ERROR", 1, "failed in the old run"),
        ("ERROR", "ERROR", "both"),
        (1, math.nan, "new time is nan"),
        (math.inf, 1, "old time is inf"),
        (1, -1, "new time is -1"),
        (0, 1, "old time is 0"),
    ],
)
def test_times_that_cannot_be_compared(old, new, reason):
    compare({"a": timed(old), "never": timed(None)}, {"a": timed(new), "never": timed(None)})
    assert (analyses(), list(written()["not_comparable"])) == ({}, ["a"])
    assert reason in written()["not_comparable"]["a"]["reason"]


def test_another_pipelines_stages():
    compare({"a": "link", "b": "run"}, {"a": "build", "b": "PASS"}, "--stages", "build, link,run", status=1)
    assert (list(written()["regressions"]), list(written()["progressions"])) == (["a"], ["b"])
    same = read_runs(Path("new.json"), Path("new.json"), stages=["build"], labels=())
    assert compare_runs(same, Tolerances(0.05, 0.05)).regressed is False


def test_a_name_stays_text_in_the_report():
    name = "__a__ |<b>*c*</b> [d](e)"
    compare({name: "setup"}, {name: "PASS"})
    tokens = MarkdownIt().enable("table").parse(Path("regression_report.md").read_text())
    assert [name] in [[child.content for child in token.children] for token in tokens if token.children]


def test_a_file_saved_on_windows():
    compare({"é": timed(1)}, json.dumps({"é": timed(1)}, indent=1, ensure_ascii=False).encode("utf-16"))
    assert analyses() == {"é": "within tol"}


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        ({"a": "compilaton"}, [], "new.json, 'a': unknown stage 'compilaton'; did you mean 'compilation'"),
        ({"a": 2.5}, [], "new.json, 'a': has no exit_status"),
        ({"a": timed(True)}, [], "time_ms must be a number"),
        ({"a": timed("1,234")}, [], "as a plain number"),
        ("[]", [], "not one JSON object"),
        ("", [], "not one JSON object"),
        ('{\n"a": }', [], "new.json, line 2, column 6: not valid JSON"),
        ('{"a": "PASS", "a": "setup"}', [], "'a' is given twice"),
        pytest.param('{"a":' * 101 + "1" + "}" * 101, [], "nested deeper", id="101 deep"),
        pytest.param("[" * 10**6, [], "nested deeper", id="a million deep"),
        pytest.param('{"a": ' + "9" * 5000 + "}", [], "digits", id="a long number"),
        (took(("ADD", 1)), [], "old.json is a status file and new.json is a profile in ticks"),
        ({}, ["-f", "old.md"], "would overwrite the input old.json"),
        ({}, ["-f", "r.json"], "name a Markdown file"),
        ({}, ["-r", "nan"], "a tolerance must be"),
        ({}, ["--stages", "a,,a"], "name each stage once"),
    ],
)
def test_bad_input_writes_no_report(new, options, message):
    assert message in compare({"a": "PASS"}, new, *options, status=2).err
    assert not Path("regression_report.md").exists()


def test_two_logs_operator_by_operator_with_their_spread():
    old = "next\n".join(took(("ADD", add), ("MUL", 100), ("PAD", 1)) for add in (80, 120))
    write(
        ".", {"a.log": old, "b.log": took(("ADD", 130), ("MUL", 110), ("ABS", 1)), "z.log": took(("ADD", 0))}
    )
    footprint("compare", "--old", "a.log", "--new", "b.log", status=1)
    assert analyses() == {"[total]": "within tol", "ADD": "within tol", "MUL": "regression"}
    assert (written()["added"], written()["removed"], written()["unit"]) == (["ABS"], ["PAD"], "ticks")
    assert written()["perf_comp"]["ADD"]["spread"] == 40
    assert "old_time_ticks" in Path("regression_report.md").read_text()
    assert "no timer" in footprint("compare", "--old", "a.log", "--new", "z.log", status=2).err


def test_two_folders_of_traces():
    write("old", experiment())
    write(
        "new", experiment() | {f"runs/trace_bs2_{n}.csv": trace([(GEMM, 60), (RELU, 400)]) for n in (1, 2, 3)}
    )
    footprint("compare", "--old", "old/runs", "--new", "new/runs", *EXPERIMENT_LABELS, status=1)
    assert [name for name, analysis in analyses().items() if analysis != "within tol"] == [
        "batch=2: [total]",
        f"batch=2: {RELU}",
    ]
    assert written()["perf_comp"][f"batch=2: {RELU}"]["new_time_ms"] == 0.4


STAGES = ["build", "run", "PASS"]
RUNS = st.dictionaries(
    st.sampled_from("abcd"), st.builds(RunResult, st.sampled_from(STAGES), st.none() | st.floats())
)


@given(RUNS, RUNS)
def test_swapping_the_runs_swaps_the_findings(old, new):
    forward, back = (compare_runs(RunPair(a, b, STAGES), Tolerances()) for a, b in ((old, new), (new, old)))
    assert (forward.regressions.keys(), forward.added.keys()) == (
        back.progressions.keys(),
        back.removed.keys(),
    )
    with_a_time = {name for name in old.keys() & new if (old[name].time, new[name].time) != (None, None)}
    assert sorted([*forward.times, *forward.not_comparable]) == sorted(with_a_time)
