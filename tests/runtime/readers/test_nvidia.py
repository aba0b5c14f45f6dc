"""The CSV exports of nvprof, Nsight Systems and Nsight Compute, also after a spreadsheet has saved them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.errors import InputError
from footprint.runtime.measurements import FileMeasurements, NoMeasurement
from footprint.runtime.readers.detect import read_content
from tests.runtime.samples import GEMM, PREAMBLE, RELU, metrics, trace
from tests.support import footprint, write

TRACE = trace([(GEMM, 1234.5), (RELU, 2.125), ("fill_shared_mem()", 1)])


@pytest.fixture
def profile(tmp_path):
    def run(text, status=0):
        write(tmp_path, {"run.csv": text})
        result = footprint("profile", "run.csv", "--format", "json", status=status)
        return result.err if status else result.json["groups"][0]

    return run


def resaved(delimiter=",", cell=lambda text: text, row=lambda cells: cells):
    text = io.StringIO()
    rows = csv.reader(TRACE.removeprefix(PREAMBLE).splitlines())
    csv.writer(text, delimiter=delimiter).writerows(row(list(map(cell, cells))) for cells in rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("units", "time", "size", "rate"),
    [
        (("ns", "B", "B/s"), 1e-3, 1, 1),
        (("us", "KB", "KB/s"), 1, 2**10, 2**10),
        (("ms", "MB", "MB/s"), 1e3, 2**20, 2**20),
        (("s", "GB", "GB/s"), 1e6, 2**30, 2**30),
    ],
)
def test_nvprof_units(profile, units, time, size, rate):
    group = profile(trace([(GEMM, 3)], [("HtoD", 2), ("DtoH", 5), ("DtoD", 9)], units))
    assert group["time"]["mean"] == pytest.approx(3 * time)
    assert (group["bytes_to_device"], group["bytes_to_host"], group["bytes"]) == (
        2 * size,
        5 * size,
        7 * size,
    )
    assert [transfer["bytes"] for transfer in group["transfers"]] == [2 * size, 5 * size, 9 * size]
    assert group["transfers"][0]["throughput"] == pytest.approx(195.3125 * rate)


@pytest.mark.parametrize(
    "text",
    [
        resaved().encode("utf-8-sig"),
        resaved("\t").encode("utf-16"),
        resaved(";", lambda text: text.replace(".", ",")),
        resaved(";", lambda text: text.replace(".", ",").replace("1234,", "1.234,")),
        resaved(cell=lambda text: text.replace("1234.", "1,234.")),
        resaved(cell=lambda text: text.upper() if text in ("Duration", "Name") else text),
        resaved(cell=lambda text: text.replace(" ", "\u00a0")),
        resaved(cell=lambda text: f"\x1b[1m{text}\x1b[0m\0" if "CUDA" in text else text),
        resaved(row=lambda cells: [*reversed(cells), "", ""]),
        resaved(row=lambda cells: ["", *cells, "extra"]),
        "Run of Monday,,,\n\nErr:510\n" + resaved().replace("\n", "\n,,,,,\n") + "Exported by hand\n",
    ],
)
def test_a_spreadsheets_copy_reads_like_the_original(profile, text):
    assert profile(text) == profile(TRACE)


def test_nsight_systems_counts_in_thousands(profile):
    group = profile(
        "Time (%),Total Time (ns),Instances,Name\n100,1,1,k\n\nProcessing [r.sqlite] with [trace.py]\n"
        "Start (ns),Duration (ns),GrdX,Bytes (MB),Throughput (MBps),Name\n"
        "1,2000,,4.194,2097.0,[CUDA memcpy Host-to-Device]\n5,1500,8,None,,k\n"
    )
    assert (group["time"]["mean"], group["bytes_to_device"]) == (1.5, 4_194_000)


@pytest.mark.parametrize(
    "text",
    [
        PREAMBLE + '"Type","Time(%)","Time","Calls","Name"\n,%,ms,,\n"GPU activities",90,1.5,3,"k"\n'
        '"GPU activities",10,0.1,1,"[CUDA memset]"\n"API calls",100,80.0,2,"cudaMalloc"\n\n'
        '==7== Unified Memory profiling result:\n"Device","Count"\n"GPU",1\n',
        "Time (%),Total Time (ns),Instances,Avg (ns),Name\n100.0,1500000,3,500000.0,k\n",
        "Time (%),Total Time (ns),Instances,Category,Operation\n95,70000000,1,CUDA_API,cudaFree\n"
        "3,2000000,1,MEMORY_OPER,[CUDA memset]\n2,1500000,3,CUDA_KERNEL,k\n",
    ],
)
def test_summaries(profile, text):
    [kernel] = profile(text)["operators"]
    assert (kernel["name"], kernel["launches"], kernel["time"]["mean"]) == ("k", 3, 1500)


@pytest.mark.parametrize(
    ("name", "copied"),
    [
        ("[CUDA memcpy Unified Host-to-Device]", (2_000_000, 0)),
        ("[CUDA memcpy Unified Device-to-Host]", (0, 2_000_000)),
        ("[CUDA Unified Memory memcpy HtoD]", (2_000_000, 0)),
        ("[CUDA Unified Memory memcpy DtoH]", (0, 2_000_000)),
        ("[CUDA memcpy Unified Device-to-Device]", (None, None)),
    ],
)
def test_nsight_systems_copies_of_unified_memory(profile, name, copied):
    group = profile(f"Start (ns),Duration (ns),GrdX,Bytes (MB),Name\n1,9000,,2.000,{name}\n5,1500,8,,k\n")
    assert (group["time"]["mean"], group["bytes_to_device"], group["bytes_to_host"]) == (1.5, *copied)


COUNTED = [
    ("gpu__time_duration.sum", "usecond", "2.50"),
    ("dram__bytes_read.sum", "Kbyte", "1.50"),
    ("dram__bytes_write.sum", "byte", "500"),
    ("sm__warps_active.avg.pct_of_peak_sustained_active", "%", "40"),
    ("smsp__sass_thread_inst_executed_op_fadd_pred_on.sum", "inst", "1,000"),
    ("smsp__sass_thread_inst_executed_op_ffma_pred_on.sum", "inst", "2,000"),
]
NAMES, UNITS, VALUES = zip(*COUNTED, strict=True)


@pytest.mark.parametrize(
    "rows",
    [
        [("Kernel Name", "Invocations", "Metric Name", "Metric Unit", "Average")]
        + [("k", 2, *m) for m in COUNTED],
        [("ID", "Kernel Name", "Metric Name", "Metric Unit", "Metric Value")]
        + [(launch, "k", *metric) for launch in (0, 1) for metric in COUNTED],
        [("ID", "Kernel Name", "Context", "Stream", *NAMES), ("", "", "", "", *UNITS)]
        + [(launch, "k", 1, 7, *VALUES) for launch in (0, 1)],
    ],
    ids=["summary", "details", "raw"],
)
def test_nsight_compute_layouts(profile, rows):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    group = profile("==PROF== Connected to process 1\n" + text.getvalue())
    assert (group["time"]["mean"], group["flops"], group["dram_bytes"]) == (5, 10_000, 4000)
    assert (group["gflops_per_s"], group["dram_intensity"], group["occupancy"]) == (2, 2.5, 0.4)


def test_nvprof_metric_spellings(profile):
    values = {"flop_count_sp": "<OVERFLOW>", "flop_count_dp": 5, "use": '"Low (3)"', "rate": "2.0KB/s"}
    group = profile(metrics({"k": (2, values)}))
    assert (group["flops"], group["time"]["mean"]) == (None, None)
    assert group["operators"][0]["metrics"] == {
        "flop_count_sp": None,
        "flop_count_dp": 5,
        "use": 3,
        "rate": 2048,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "======== Error: Application received signal 9\n",
            'no measurement: the profiler says "Application rec',
        ),
        (TRACE + "======== Error: Application received signal 9\n", "no measurement"),
        (PREAMBLE + "No kernels were profiled.\n", "No kernels were profiled."),
        (PREAMBLE + "   Start  Duration  Name\n  1.0ms  2.0us  k\n", "--csv"),
        (trace([]), "no kernel"),
        ("Start (ns),Duration (ns),Name\n1,2,cudaMalloc\n", "API calls"),
        (TRACE[:-8], "line 9: this row is cut short"),
        (TRACE[: TRACE.rindex(",8,")], "line 9: this row is cut short"),
        (TRACE + TRACE, "line 12: a second table"),
        (TRACE.replace("s,us,,KB,MB/s,\n", ""), "line 3: Duration has no unit"),
        (TRACE.replace("s,us", "s,days"), "line 4: Duration has the unknown unit 'days'"),
        ("Start (ns),Duration (ns),Name\n1,2,\n", "line 2: this row names no kernel"),
        (TRACE.replace("2.125000", "fast"), "line 8: Duration is 'fast'"),
        (TRACE.replace("2.125000", "-2"), "line 8: Duration is '-2'"),
        (TRACE.replace("2.125000", "1e999"), "line 8: Duration is '1e999'"),
        (TRACE.replace("2.125000", ""), "line 8: a kernel with no duration"),
        (TRACE.replace(f'"{GEMM}"', GEMM), "line 7: more cells than the header"),
        (TRACE + "<<<<<<< HEAD\n", "line 10: a merge-conflict marker"),
        ("Start (ns);Duration (ns);Name\n1;1,234;k\n", "line 2: is the mark in '1,234' decimal"),
        (metrics({"k": (0, {"ipc": 1})}), "line 5: the number of launches"),
        (metrics({"k": (1, {"flop_count_sp": "many"})}), "line 5: flop_count_sp is 'many'"),
        (b"\x7fELF\x01", "ELF binary"),
        ("", "empty"),
    ],
)
def test_refusals_name_the_file_and_the_cause(profile, text, message):
    error = profile(text, status=2)
    assert "run.csv" in error
    assert message in error


@given(st.lists(st.tuples(st.sampled_from([GEMM, RELU]), st.integers(0, 10**9)), min_size=1, max_size=8))
def test_every_launch_is_read(kernels):
    [rows] = read_content(trace(kernels, copies=()).encode(), "run.csv").trials
    assert [(row.operator, row.time) for row in rows] == kernels


@given(st.sampled_from([TRACE, metrics({"k": (1, {"flop_count_sp": 5})})]), st.data())
def test_damage_is_read_or_refused(text, data):
    at = data.draw(st.integers(0, len(text)))
    damaged = (
        text[:at] + data.draw(st.text('",;\n.e-9\0²', max_size=3)) + text[at + data.draw(st.integers(0, 9)) :]
    )
    try:
        assert isinstance(read_content(damaged.encode(), "run.csv"), FileMeasurements | NoMeasurement)
    except InputError as error:
        assert str(error).startswith("run.csv, line ")
