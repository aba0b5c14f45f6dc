"""Every expected value in the shared folders of real logs, profiles and status files."""

import hashlib
import json
from collections import Counter
from pathlib import Path

import pytest

from footprint.errors import InputError
from footprint.runtime.arena_and_ticks import DeviceFigures, read_device_figures
from footprint.runtime.dataframe import read_profiles
from footprint.runtime.readers.tflm.console_log import read_console_log
from footprint.runtime.readers.vgf.etdump import read_etdump
from footprint.runtime.readers.vgf.records import parse_vgf_record, parse_vgf_records
from tests.support import ROOT, footprint, shared


def expected(relative):
    return json.loads(shared(f"data/{relative}").read_text())


def cases(relative, prefix=""):
    """A test for each key of an expected file, or one that skips."""
    path = ROOT.parent / "shared/data" / relative
    names = (
        [name for name in json.loads(path.read_text()) if name.startswith(prefix)]
        if path.exists()
        else ["absent"]
    )
    return pytest.mark.parametrize("name", names)


def near(value):
    return pytest.approx(value, rel=1e-6)


def groups(*arguments):
    return footprint("profile", *arguments, "--format", "json").json["groups"]


@cases("tflm-runtime/expected.json")
def test_console_logs(name):
    right, path = expected("tflm-runtime/expected.json")[name], shared(f"data/tflm-runtime/{name}")
    log = read_console_log(path.read_text(), name)
    for inference, wanted in zip(log.inferences, right["inferences"], strict=True):
        by_operator = Counter()
        for event in inference.events:
            by_operator[event.tag] += event.ticks
        events = [f"{event.tag} {event.ticks}" for event in inference.events] if inference.itemised else []
        assert (events, len(events) or None) == (wanted["events"] or [], wanted["operator_count"])
        assert (dict(by_operator), inference.ticks) == (wanted["ticks_by_operator"], wanted["total_ticks"])
    assert {event.tag: event.ticks for event in log.other_events} == right["not_operators"]
    tables = [{"ticks": {row.tag: row.ticks for row in t.rows}, "total": t.total} for t in log.tag_tables]
    assert tables == right["printed_per_tag_tables"]

    totals = tuple(run["total_ticks"] for run in right["inferences"] if right["timing"] == "measured")
    used = right["arena"] and right["arena"]["total"]
    assert read_device_figures(path.read_text(), name) == DeviceFigures(used, totals)
    result = footprint("profile", path, "--format", "json")
    [group] = result.json["groups"]
    assert (group["arena"], result.err) == (used, "")
    assert group["time"]["mean"] == (near(sum(totals) / len(totals)) if totals else None)
    if parts := group["arena_parts"]:
        parts["total"] = parts.pop("used")
        parts["allocations"] = {kind.pop("name"): kind for kind in parts["allocations"]}
        assert parts == {"configured": None, **right["arena"]}


def figures(item):
    time = {"time_mean_us": "mean", "time_std_us": "std", "time_cv": "cv"}
    renamed = {
        "achieved_occupancy": "occupancy",
        "bytes_htod": "bytes_to_device",
        "bytes_dtoh": "bytes_to_host",
    }
    return (
        item
        | {key: item["time"][ours] for key, ours in time.items()}
        | {key: item.get(ours) for key, ours in renamed.items()}
    )


def assert_figures(item, right):
    assert {key: figures(item)[key] for key in right} == near(right)
    assert all(figures(item)[key] == right[key] for key in right if key.startswith(("flops", "bytes")))


@pytest.mark.parametrize(
    "folder", ["mnist-bs1", "mnist-bs1000", "celeba-repeated-launch", "sweep-output-depth"]
)
def test_nvprof_experiments(folder):
    patterns = ["*_l{layer}_bs{batch_size}_{trial}.csv"]
    patterns += ["*_l{layer}_size{output_depth}.csv", "*_l{layer}_size{output_depth}_{trial}.csv"]
    found = groups(shared(f"data/nvprof/{folder}"), *(f"--labels={pattern}" for pattern in patterns))
    for group, right in zip(found, expected(f"nvprof/expected/{folder}.json"), strict=True):
        assert group["labels"] == {label: str(right[label]) for label in group["labels"]}
        assert (len(group["labels"]), group["trial_count"]) == (2, right["trials"])
        assert_figures(group, right["correct"])
        operators = {operator["name"]: operator for operator in group["operators"]}
        assert operators.keys() == {kernel["name"] for kernel in right["kernels"]}
        for kernel in right["kernels"]:
            assert operators[kernel["name"]]["launches"] == kernel["launches_per_trial"]
            assert_figures(operators[kernel["name"]], kernel["correct"])


def test_nsight_systems_host_calls_and_unified_memory():
    [summary] = groups(shared("data/nvprof/edge/synthetic/api-gpu-sum.csv"))
    [trace] = groups(shared("data/nvprof/edge/synthetic/unified-trace.csv"))
    assert (summary["time"]["mean"], trace["bytes_to_device"]) == (1000, 8_389_000)


@cases("nvprof/expected/edge.json")
def test_nvprof_edge_cases(name):
    right, path = expected("nvprof/expected/edge.json")[name]["correct"], shared(f"data/nvprof/{name}")
    if right["kind"] == "no data":
        error = footprint("profile", path, status=2).err
        assert "no measurement" in error
        assert error.split('"')[1] in path.read_text()
        return
    [group] = groups(path)
    operators = group["operators"]
    if right["kind"] != "metrics":
        assert group["time"]["mean"] == near(right["kernel_time_us"])
        assert len(operators) == right["distinct_kernels"]
        assert sum(operator["launches"] for operator in operators) == right["kernel_launches"]
    if right["kind"] == "trace":
        assert (group["bytes_to_device"], group["bytes_to_host"]) == (
            right["bytes_htod"],
            right["bytes_dtoh"],
        )
        assert len(read_profiles(path)) == right["rows"]
    elif "kernels" in right:
        kernels = {op["name"]: {"invocations": op["launches"], "avg": op["metrics"]} for op in operators}
        assert (kernels, group["flops"]) == (right["kernels"], right["flops"])
    elif right["kind"] == "metrics":
        [kernel] = operators
        assert_figures(kernel, {key: right[key] for key in ("achieved_occupancy", "sm_efficiency")})
        assert (kernel["launches"], kernel["flops"]) == (right["invocations"], right["flops"])
        assert kernel["metrics"]["dram_utilization"] == right["dram_utilization_level"]
        assert kernel["metrics"]["l2_read_throughput"] == right["l2_read_throughput_bytes_per_s"]


@cases("nvprof/expected/nsight.json")
def test_nsight(name):
    def base(value, unit):
        return near(value / 1000 if unit == "nsecond" else value)

    right = expected("nvprof/expected/nsight.json")[name]
    [group] = groups(shared(f"data/nvprof/{name}"))
    operators = {operator["name"]: operator for operator in group["operators"]}
    for kernel, averages in right.get("average", {}).items():
        assert operators[kernel]["launches"] == right["invocations"]
        assert operators[kernel]["metrics"] == {metric: base(*pair) for metric, pair in averages.items()}
    for metric, pair in right.get("sums", {}).items():
        assert sum(op["metrics"][metric] * op["launches"] for op in operators.values()) == base(*pair)
    if "kernel_launches" in right:
        assert sum(operator["launches"] for operator in operators.values()) == right["kernel_launches"]
        time = right.get("kernel_time_us") or right["sums"]["gpu__time_duration.sum"][0] / 1000
        assert group["time"]["mean"] == near(time)


@cases("vgf/expected.json", "records/")
def test_vgf_records(name):
    right, path = expected("vgf/expected.json")[name], shared(f"data/vgf/{name}")
    if right["correct"] == "error":
        with pytest.raises(InputError):
            parse_vgf_records([path.read_bytes()])
        error = footprint("profile", path, status=2).err
        assert all(
            word in error for word in right.get("note", "").split() if word.startswith("counter_layout.")
        )
    elif right["correct"] == "skip":
        assert parse_vgf_records([path.read_bytes()]) == []
        result = footprint("profile", path, path.with_name("valid-v1.json"), "--format", "json")
        assert len(result.json["vgf_records"]) == 1
    else:
        record = parse_vgf_record(path.read_bytes())
        segments = [
            {
                key: {
                    "available": b.available,
                    "bytes": len(b.data),
                    "sha256": hashlib.sha256(b.data).hexdigest(),
                }
                for key, b in segment.blobs.items()
            }
            for segment in record.segments
        ]
        assert (record.schema_version, segments) == (right["schema_version"], right["segments"])
        reasons = [record.reason, *(blob.reason for part in record.segments for blob in part.blobs.values())]
        out = footprint("profile", path).out
        assert all(reason in out for reason in reasons)
        assert any(reasons) == ("unavailable" in name)


def test_vgf_counter_words():
    [record] = footprint("profile", shared("data/vgf/records/valid-v2.json"), "--format", "json").json[
        "vgf_records"
    ]
    assert record["segments"][0]["counter_words"] == [list(range(64)), list(range(64, 128))]


@cases("vgf/expected.json", "etdump/")
def test_etdumps(name):
    right, path = expected("vgf/expected.json")[name], shared(f"data/vgf/{name}")
    for run, wanted in zip(read_etdump(path.read_bytes(), name), right["runs"], strict=True):
        assert (run.name, run.event_count) == (wanted["name"], wanted["events"])
        assert run.profile_event_count == wanted["profile_events"]
        contents = [shared(f"data/vgf/records/{file}").read_bytes() for file in wanted["metadata"]]
        assert [metadata.content for metadata in run.metadata] == contents
    assert len(footprint("profile", path, "--format", "json").json["vgf_records"]) == right["vgf_records"]


def compare(old, new, status):
    folder = shared("data/status")
    return footprint(
        "compare", "--old", folder / old, "--new", folder / new, "--format", "json", status=status
    )


@cases("status/expected/pairs.json")
def test_status_pairs_equal_the_scripts_output(name):
    right = expected("status/expected/pairs.json")[name]
    result = compare(f"{name}/old.json", f"{name}/new.json", int(name != "no-regressions")).json
    original = shared(f"data/status/expected/{name}.md")
    assert Path("regression_report.md").read_text().startswith(original.read_text())
    original_json = original.with_suffix(".json").read_text()
    assert Path("regression_report.json").read_text().startswith(original_json.removesuffix("\n}") + ",\n")
    assert (len(result["regressions"]), len(result["progressions"])) == (
        right["stage_regressions"],
        right["stage_progressions"],
    )
    assert Counter(row["analysis"] for row in result["perf_comp"].values()) == right["time"]
    assert (result["added"], result["removed"]) == (right["added"], right["removed"])


@cases("status/expected/edge.json")
def test_status_edge_cases(name):
    case = expected("status/expected/edge.json")[name]
    right = case["correct"]
    flagged = bool(right["stage_regressions"]) or "regression" in right["time"].values()
    result = compare(case["old"], case["new"], int(flagged)).json
    stages = {
        f"stage_{key}": {model: [row["old_status"], row["new_status"]] for model, row in result[key].items()}
        for key in ("regressions", "progressions")
    }
    time = {model: row["analysis"] for model, row in result["perf_comp"].items()}
    time |= dict.fromkeys(result["not_comparable"], "not comparable")
    assert {**stages, "time": time, "added": result["added"], "removed": result["removed"]} == right


def test_a_look_alike_is_no_status_file():
    assert "has no exit_status" in compare("real-flat/test_add.json", "real-flat/migx_bench_ref.json", 2).err
