"""Small profiler outputs, written as the profilers write them."""

import base64
import json

import flatbuffers

PREAMBLE = "==7== NVPROF is profiling process 7, command: ./app\n==7== Profiling result:\n"
GEMM = "void gemm<float, int=4>(float*, int)"
RELU = "relu(float*)"


def took(*events):
    """Return the lines that MicroProfiler::Log prints for these (tag, ticks) pairs."""
    return "".join(f"{tag} took {ticks} ticks ({ticks // 1000} ms).\n" for tag, ticks in events)


def trace(kernels, copies=(("HtoD", 2.0), ("DtoH", 0.5)), units=("us", "KB", "MB/s")):
    """Return an nvprof GPU trace of (name, time) kernels and (direction, size) copies."""
    lines = ['"Start","Duration","Grid X","Size","Throughput","Name"', "s,{},,{},{},".format(*units)]
    lines += [f'0.25,10.000000,,{size:f},195.312500,"[CUDA memcpy {way}]"' for way, size in copies]
    lines += [f'0.50,{time:f},8,,,"{name}"' for name, time in kernels]
    return PREAMBLE + "\n".join(lines) + "\n"


def metrics(kernels):
    """Return nvprof's table of metrics, from {kernel: (invocations, {metric: value})}."""
    lines = ['"Device","Kernel","Invocations","Metric Name","Metric Description","Min","Max","Avg"']
    for kernel, (count, values) in kernels.items():
        lines += [
            f'"GPU (0)","{kernel}",{count},"{name}","About",0,0,{value}' for name, value in values.items()
        ]
    return PREAMBLE + "==7== Metric result:\n" + "\n".join(lines) + "\n"


def experiment():
    """Return the files, by path, for two batch sizes with three trials each.

    GEMM runs twice, and the trials take 40, 50 and 60 us for each item in the batch.
    """
    files = {}
    for batch in (2, 10):
        for trial, (gemm, relu) in enumerate([(10, 20), (20, 10), (15, 30)], 1):
            kernels = [(GEMM, gemm * batch), (RELU, relu * batch), (GEMM, gemm * batch)]
            files[f"runs/trace_bs{batch}_{trial}.csv"] = trace(kernels)
        gemm = {"flop_count_sp": 1000 * batch, "flop_count_sp_fma": 400, "flop_count_dp": 0}
        files[f"runs/flops_bs{batch}.csv"] = metrics(
            {
                RELU: (1, {"flop_count_sp": 560 * batch, "achieved_occupancy": 0.25, "sm_efficiency": "50%"}),
                GEMM: (2, {**gemm, "achieved_occupancy": 0.75, "sm_efficiency": "100%"}),
            }
        )
    return files


EXPERIMENT_LABELS = ["--labels", "*_bs{batch}.csv", "--labels", "*_bs{batch}_{trial}.csv"]


def blob(data):
    """Return an available blob of a VGF record that holds these bytes."""
    return {
        "available": True,
        "size": len(data),
        "encoding": "base64",
        "data": base64.b64encode(data).decode(),
    }


def vgf(version=2, memory=bytes(range(16)), **layout):
    """Return a VGF record with one segment. Keywords replace fields of its counter layout."""
    segment = {"segment_id": 7, "debug_database": blob(b"db\0\xff"), "statistics_memory": blob(memory)}
    record = {"schema": "executorch.vgf.neural_statistics", "schema_version": version, "segments": [segment]}
    if version == 2:
        record["statistics_mode"] = {"executorch_index": 1, "vulkan_value": 2, "vulkan_name": "MODE1"}
        ids = {"vendor_id": 1, "device_id": 2, "driver_version": 3}
        record["target"] = {"available": True, "device_name": "Test NPU", **ids}
        words = {"endianness": "little", "word_type": "uint16", "words_per_task": 4, "leading_block_count": 0}
        record["counter_layout"] = {
            "available": True,
            "schema_id": "t",
            "schema_version": 1,
            **words,
            **layout,
        }
    return record


def encoded(record):
    """Return a record as raw delegate metadata."""
    return json.dumps(record).encode()


def etdump(runs, repeat=1):
    """Return an ETDump of runs of events, each None or (name, metadata). `repeat` lists each that many times."""
    builder = flatbuffers.Builder()

    def table(children):
        builder.StartObject(8)
        for slot, child in children.items():
            builder.PrependUOffsetTRelativeSlot(slot, child, 0)
        return builder.EndObject()

    def vector(tables):
        builder.StartVector(4, len(tables) * repeat, 4)
        for offset in reversed(tables * repeat):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    def event(content):
        if content is None:
            return table({})
        return table(
            {0: table({4: builder.CreateString(content[0]), 5: builder.CreateByteVector(content[1])})}
        )

    tables = [table({0: builder.CreateString("Execute"), 3: vector(list(map(event, run)))}) for run in runs]
    builder.FinishSizePrefixed(table({1: vector(tables)}), b"ED00")
    return bytes(builder.Output())
