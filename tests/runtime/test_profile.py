"""`footprint profile` and `read_profiles`: grouping, statistics, tables and charts."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import pytest

from footprint.errors import InputError
from footprint.runtime.chart_data.histograms import make_histograms
from footprint.runtime.chart_data.roofline import RooflinePoint, make_roofline
from footprint.runtime.chart_data.sweep import make_sweep
from footprint.runtime.dataframe import read_profiles
from footprint.runtime.labels import LabelPatterns
from footprint.runtime.profile import load_profile, select_operators
from footprint.runtime.statistics import summarise
from tests.runtime.samples import EXPERIMENT_LABELS, GEMM, RELU, experiment, metrics, took, trace
from tests.support import footprint, write

PATTERNS = EXPERIMENT_LABELS[1::2]


@pytest.fixture(autouse=True)
def runs(tmp_path):
    write(tmp_path, experiment())


def profile(*options, status=0):
    return footprint("profile", "runs", *EXPERIMENT_LABELS, *options, status=status)


def groups():
    return [summarise(group) for group in load_profile(["runs"], PATTERNS).groups]


def words_in(chart):
    return [text.strip() for text in ElementTree.parse(chart).getroot().itertext()]


def test_statistics_over_trials():
    small, large = profile("--format", "json").json["groups"]
    assert (small["labels"], large["labels"], small["trial_count"]) == ({"batch": "2"}, {"batch": "10"}, 3)
    assert small["time"] == pytest.approx({"mean": 100, "std": 20, "cv": 0.2, "unit": "us"})
    assert (small["flops"], small["bytes"], small["arithmetic_intensity"]) == (5120, 2560, 2)
    assert small["gflops_per_s"] == pytest.approx(0.0512)
    assert (small["occupancy"], small["sm_efficiency"]) == pytest.approx((0.55, 0.8))
    gemm = small["operators"][0]
    assert (gemm["name"], gemm["launches"], gemm["flops"]) == (GEMM, 2, 4000)
    assert gemm["time"] == pytest.approx({"mean": 60, "std": 20, "cv": 1 / 3, "unit": "us"})


def test_the_dataframe_gives_pandas_the_same_statistics():
    frame = read_profiles("runs", PATTERNS)
    totals = frame[frame.kind == "operator"].groupby(["batch", "trial"])[["time", "flops"]].sum()
    for group in groups():
        trials = totals.loc[group.labels["batch"]]
        assert (trials.time.mean(), trials.time.std()) == pytest.approx((group.time.mean, group.time.std))
        assert set(trials.flops) == {group.work.flops}
    assert set(frame[frame.kind == "to_device"].bytes) == {2048}
    with pytest.raises(InputError, match="'time' is also a column"):
        read_profiles("runs", "{time}.csv")


def test_the_dataframe_holds_ticks_and_the_arena():
    Path("a.log").write_text(took(("ADD", 5)) + "Arena allocation total 64 bytes\n")
    frame = read_profiles([Path("a.log")]).set_index("kind")
    assert (frame.time["operator"], frame.unit["operator"], frame.bytes["arena"]) == (5, "ticks", 64)


def test_a_killed_trial_is_reported_and_not_averaged():
    Path("runs/trace_bs2_4.csv").write_text("======== Error: Application received signal 9\n")
    result = profile("--format", "json")
    assert result.json["groups"][0]["time"]["mean"] == 100
    assert [file["file"] for file in result.json["no_measurement"]] == ["runs/trace_bs2_4.csv"]
    assert "signal 9" in result.err


def test_without_labels_files_stand_alone_and_a_lone_metrics_file_joins_them():
    files = ["runs/trace_bs2_1.csv", "runs/flops_bs2.csv", "runs/trace_bs2_2.csv", "runs/trace_bs2_2.csv"]
    found = footprint("profile", *files, "--format", "json").json["groups"]
    assert [(group["labels"]["file"], group["flops"], group["time"]["std"]) for group in found] == [
        ("trace_bs2_1.csv", 5120, None),
        ("trace_bs2_2.csv", 5120, None),
    ]


def test_a_kernel_without_metrics_makes_the_total_unknown():
    Path("runs/flops_bs2.csv").write_text(metrics({GEMM: (2, {"flop_count_sp": 10})}))
    result = profile("--format", "json")
    group = result.json["groups"][0]
    assert (group["flops"], group["operators"][0]["flops"]) == (None, 20)
    assert RELU in result.err


def test_a_kernel_missing_from_a_trial_counts_as_no_time():
    Path("runs/trace_bs2_3.csv").write_text(trace([(GEMM, 1)]))
    result = profile("--format", "json")
    assert result.json["groups"][0]["operators"][1]["time"]["mean"] == 20
    assert "trace_bs2_3.csv: a trial does not run relu" in result.err


@pytest.mark.parametrize(
    ("pattern", "labels"),
    [
        ("*_l{layer}_bs{batch}_{trial}.csv", {"layer": "12", "batch": "1", "trial": "30"}),
        ("{board}/{name}_l12*", {"board": "tx1", "name": "my_long+run"}),
        ("*_l??_{rest}.csv", {"rest": "bs1_30"}),
    ],
)
def test_label_patterns(pattern, labels):
    assert LabelPatterns([pattern]).labels("tx1/my_long+run_l12_bs1_30.csv") == labels


def test_tables_add_up_and_csv_lists_every_row():
    assert "40.0%" in next(
        line for line in profile("--top", "1").out.splitlines() if line.endswith("(1 more)")
    )
    rows = list(csv.DictReader(profile("--top", "1", "--format", "csv").out.splitlines()))
    assert [(row["batch"], float(row["mean"])) for row in rows] == [
        ("2", 60),
        ("2", 40),
        ("10", 300),
        ("10", 200),
    ]
    assert "gemm&lt;float" in profile("--format", "markdown").out


def test_charts():
    peaks = ["--peak-gflops", "512", "--peak-bandwidth", "25.6"]
    result = profile("--output", "charts", "--image", "svg", "--sweep", "batch", *peaks, "--format", "json")
    assert sorted(result.json["charts"]) == sorted(map(str, Path("charts").iterdir()))
    assert {"batch=2", RELU, "300"} <= set(words_in("charts/operators.svg"))
    assert {"batch=2", "batch=10", "all operators", RELU} <= set(words_in("charts/histograms.svg"))
    assert {"Time by batch", "GFLOP/s"} <= set(words_in("charts/sweep-batch.svg"))
    roofline = " ".join(words_in("charts/roofline.svg"))
    assert "host-device copies, not DRAM traffic" in roofline
    assert "peak: 512 GFLOP/s, 25.6 GB/s" in roofline
    assert "mathdefault" not in roofline


def test_a_name_stays_text_in_a_chart_and_operator_picks_it():
    name = r"_$\frac$ <b>"
    Path("a.log").write_text("next\n".join([took((name, 5), ("ADD", 9))] * 2))
    footprint("profile", "a.log", "--output", "charts", "--image", "svg", "--operator", "_*")
    for chart in ("operators", "histograms"):
        assert {name, "ADD"} & set(words_in(f"charts/{chart}.svg")) == {name}


def test_histogram_bins():
    [relu] = make_histograms(select_operators(groups(), ["relu*"]), 100, include_totals=False)
    assert relu.edges == (0, 100, 200, 300, 400)
    assert relu.counts == {"batch=2": (3, 0, 0, 0), "batch=10": (0, 1, 1, 1)}


def test_times_that_span_decades_get_logarithmic_bins():
    Path("runs/trace_bs10_3.csv").write_text(trace([(RELU, 1e6)]))
    [relu] = make_histograms(select_operators(groups(), [RELU]), None, include_totals=False)
    assert relu.logarithmic
    assert relu.edges[0] <= 20 < 1e6 < relu.edges[-1]
    assert [count for count in relu.counts["batch=2"] if count] == [1, 1, 1]


def test_sweeps_are_in_numeric_order():
    [points] = make_sweep(groups(), "batch").lines.values()
    assert [(point.value, point.time.mean) for point in points] == [(2, 100), (10, 500)]


def test_the_roofline_prefers_dram_traffic():
    counts = {"flop_count_sp": 6400, "dram_read_transactions": 30, "dram_write_transactions": 20}
    write(".", {"t.csv": trace([(RELU, 2)]), "m.csv": metrics({RELU: (1, counts)})})
    roofline = make_roofline([summarise(*load_profile(["t.csv", "m.csv"]).groups)], 100, 10)
    assert (roofline.uses_dram_traffic, roofline.points) == (
        True,
        (RooflinePoint(RELU, 4, 3.2),),
    )
    assert roofline.roof == ((1, 10), (10, 100), (40, 100))
    footprint("profile", "t.csv", "m.csv", "--output", "charts", "--image", "svg")
    assert "arithmetic intensity (FLOP per byte of DRAM traffic)" in words_in("charts/roofline.svg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sweep", "batch"], "add --output"),
        (["--output", "c", "--sweep", "bach"], "did you mean 'batch'"),
        (["--output", "c", "--sweep", "kind", "--labels", "{kind}_bs{batch}_{trial}.csv"], "is not a number"),
        (["--output", "c", "--bin-width", "0"], "above 0"),
        (["--output", "c", "--peak-gflops", "nan"], "above 0"),
        (["--output", "c", "--bin-width", "1e-6"], "widen it"),
        (["--output", "runs/flops_bs2.csv"], "not a folder"),
        (["--operator", "conv"], "no operator matches"),
        (["--labels", "{a b}"], "write each label as {name}"),
        (["other.log"], "other.log: its name matches no --labels pattern"),
        (["other_bs2_1.csv"], "in ticks"),
        (["missing.csv"], "no such file"),
    ],
)
def test_bad_usage(options, message):
    write(".", dict.fromkeys(["other.log", "other_bs2_1.csv"], took(("ADD", 1))))
    assert message in profile(*options, status=2).err
    assert not Path("c").exists()


def test_each_kernel_has_an_intensity_and_the_last_row_sums_calls_and_work():
    counts = {"flop_count_sp": 6400, "dram_read_transactions": 30, "dram_write_transactions": 20}
    launches = [(RELU, 9), (GEMM, 2), (GEMM, 2), ("add", 1)]
    counted = metrics({RELU: (1, counts), GEMM: (2, counts), "add": (1, counts)})
    write(".", {"t.csv": trace(launches), "m.csv": counted})
    [group] = footprint("profile", "t.csv", "m.csv", "--format", "json").json["groups"]
    assert [operator["dram_intensity"] for operator in group["operators"]] == [4, 4, 4]
    lines = footprint("profile", "t.csv", "m.csv", "--top", 1).out.splitlines()
    assert ["5", "35.7%", "3", "19,200", "(2", "more)"] in [line.split() for line in lines]


def test_a_roofline_needs_flops():
    result = footprint("profile", "runs/trace_bs2_1.csv", "--output", "c", "--peak-gflops", "1", status=2)
    assert "counts each kernel's FLOPs" in result.err
    result = footprint("profile", "runs/flops_bs2.csv", "--output", "c", "--peak-gflops", "1", status=2)
    assert "add the traces" in result.err
