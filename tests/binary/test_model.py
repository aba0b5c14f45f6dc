"""`footprint model`, on made-up and real TFLite models, and on firmware that is shaped like TFLM's."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footprint.binary.image import ReadOptions
from footprint.binary.ml.model_reader import read_model
from footprint.binary.ml.operators import registered_operator
from footprint.binary.ml.signature import DamagedModel, TableLimit
from footprint.binary.snapshot import ModelSummary, take_snapshot
from tests.binary.model_builds import application, build_application, make_model
from tests.binary.oracles import gnu_size
from tests.binary.why_builds import GC_SECTIONS, build, build_for
from tests.support import footprint, shared, write

MODEL = make_model()
OPERATORS = {"CONV_2D": 2, "SOFTMAX": 1}
USED = {"CONV_2D": True, "SOFTMAX": True, "MAX_POOL_2D": False, "AVERAGE_POOL_2D": False, "ADD_N": False}


def model(path, *options):
    """Return the JSON of `footprint model`."""
    return footprint("model", path, "--format", "json", *options).json


def usage(found):
    """Return whether each kernel of a JSON report is used."""
    return {kernel["operator"]: kernel["used"] for kernel in found["kernels"]}


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    """An application with MODEL in the array `blob`, and more kernels than it needs."""
    return build_application(tmp_path_factory.mktemp("app"), {"blob": MODEL})


def test_parts_of_a_model():
    content = make_model(metadata=[("min_runtime_version", 16), ("OfflineMemoryAllocation", 40)])
    write(".", {"net.bin": content})
    (found,) = model("net.bin")["models"]
    assert (found["size"], found["weights"], found["metadata"]) == (len(content), 600, 16)
    texts = ("input", "dense/kernel", "output", "main", "min_runtime_version")
    assert found["names"] == sum(4 + len(text) + 1 for text in texts)
    assert sum(found[part] for part in ("weights", "graph", "names", "metadata")) == len(content)
    assert found["operators"] == OPERATORS
    assert [tuple(tensor.values()) for tensor in found["tensors"]] == [
        ("input", "float32", [1, 10, 20], 800, False, None),
        ("dense/kernel", "int8", [600], 600, True, None),
        ("output", "int4", [1, 5], 3, False, None),
    ]


def test_names_can_really_be_removed():
    bare = make_model(names=False)
    write(".", {"named.tflite": MODEL, "bare.tflite": bare})
    assert model("bare.tflite")["models"][0]["names"] == 0
    assert 0 < model("named.tflite")["models"][0]["names"] <= len(MODEL) - len(bare)


def test_resolver_spells_methods_as_tflm_does():
    operators = ("BATCH_MATMUL", "L2_POOL_2D", "RELU6", "PADV2", "SignalFftAutoScale", "ethos-u", 'my"op\n')
    write(".", {"net.tflite": make_model(operators)})
    assert model("net.tflite")["resolver"] == [
        "tflite::MicroMutableOpResolver<7> resolver;",
        *(
            f"resolver.Add{method}();"
            for method in ("BatchMatMul", "L2Pool2D", "PadV2", "Relu6", "FftAutoScale", "EthosU")
        ),
        'resolver.AddCustom("my\\"op\\n", /* its registration */);',
    ]


@pytest.mark.parametrize(
    ("registered", "operator"),
    [
        ("SOFTMAX_INT8_INT16", "SOFTMAX"),
        ("CONV_2D_INT8REF", "CONV_2D"),
        ("ADD_N", "ADD_N"),
        ("RFFT_FLOAT", "SignalRfft"),
        ("FILTER_BANK_LOG", "SignalFilterBankLog"),
        ("L2NORM_REF", "L2_NORMALIZATION"),
    ],
)
def test_operator_for_a_register_function(registered, operator):
    assert registered_operator(registered) == operator


@pytest.mark.parametrize("machine", ["thumb", "rv32", "x86-64-fixed"])
def test_unused_kernels_free_what_the_linker_frees(tmp_path, machine):
    whole = build_application(tmp_path / "whole", {"blob": MODEL}, machine=machine)
    lean = build_application(tmp_path / "lean", {"blob": MODEL}, ["CONV_2D_INT8", "SOFTMAX"], machine)
    found = model(whole)
    assert [(entry["symbol"], entry["size"], entry["operators"]) for entry in found["models"]] == [
        ("blob", len(MODEL), OPERATORS)
    ]
    assert usage(found) == USED
    assert found["resolver"][1:] == [
        "resolver.AddConv2D(tflite::Register_CONV_2D_INT8());",
        "resolver.AddSoftmax();",
    ]
    rows = footprint("size", whole, lean, "--by", "symbol", "--format", "json").json["binaries"]
    kept = {row["name"] for row in rows[1]["rows"]}
    gone = {row["name"]: row["size"] for row in rows[0]["rows"] if row["name"] not in kept}
    assert found["unused_size"] == sum(size for name, size in gone.items() if name != "[padding]")
    assert found["unused_size"] <= gnu_size(whole)[0][0] - gnu_size(lean)[0][0]
    sizes = {kernel["operator"]: kernel["size"] for kernel in found["kernels"]}
    assert sizes["ADD_N"] == sum(size for name, size in gone.items() if re.search("ADD_N|AddN", name))
    assert sizes["MAX_POOL_2D"] == sum(size for name, size in gone.items() if "MAX_POOL" in name)
    assert model(lean)["unused_size"] == 0


def test_without_a_model_nothing_is_unused(tmp_path):
    path = build_application(tmp_path, {})
    found = model(path)
    assert (usage(found), found["unused_size"], found["resolver"]) == (dict.fromkeys(USED), None, [])
    write(".", {"net.tflite": MODEL, "other.tflite": make_model(["ADD_N", "TANH"])})
    assert usage(model(path, "--model", "net.tflite")) == USED
    found = model(path, "--model", "net.tflite", "--model", "other.tflite")
    assert (usage(found), found["notes"]) == (USED | {"ADD_N": True}, ["No kernel was found for TANH."])


def test_several_models_and_chance_identifiers(tmp_path):
    other = make_model(["ADD_N"], weights=90)
    arrays = {"pack": b"TFL3 header." + MODEL + other + bytes(200), "noise": b"\x08\0\0\0TFL3" * 300}
    found = model(build_application(tmp_path, arrays))
    assert [(entry["symbol"], entry["size"]) for entry in found["models"]] == [
        ("pack", len(MODEL)),
        ("pack", len(other)),
    ]
    assert (usage(found), found["notes"]) == (USED | {"ADD_N": True}, [])


def test_model_with_no_symbol(tmp_path):
    source = '.section .model,"aR"\n.balign 4\n.incbin "net.tflite"\n.fill 50\n'
    write(".", {"net.tflite": MODEL, "net.S": source, "main.c": "int main() { return 0; }"})
    (found,) = model(build_for(tmp_path, "thumb-anchors", "main.c", "net.S"))["models"]
    assert (found["symbol"], found["size"], found["operators"]) == (None, len(MODEL), OPERATORS)


def test_a_damaged_model_leaves_every_kernel_in_doubt(tmp_path):
    found = model(build_application(tmp_path, {"blob": MODEL, "cut": make_model(["ADD_N"])[:-300]}))
    assert len(found["models"]) == 1 and "is damaged" in found["notes"][0]
    assert (usage(found), found["resolver"]) == (dict.fromkeys(USED), [])


def test_processor_that_cannot_be_read(tmp_path):
    write(".", {"app.cc": application({"blob": MODEL}).replace("noipa", "noinline")})
    program = build(tmp_path, ("avr-gcc", "-mmcu=atmega1284p", "-std=c++11", "-O0", *GC_SECTIONS), "app.cc")
    assert all(kernel["size"] for kernel in model(program)["kernels"])
    content = bytearray(program.read_bytes())
    content[18] = 105  # e_machine: the MSP430
    program.write_bytes(content)
    found = model(program)
    assert usage(found) == USED
    assert {kernel["size"] for kernel in found["kernels"]} == {None}


def test_arena_used_beside_reserved(firmware):
    assert model(firmware)["arenas"] == [
        {"symbol": "tflite::tensor_arena", "size": 4096, "used": None, "gain": None}
    ]
    line = "[RecordingMicroAllocator] Arena allocation total %d bytes\n"
    write(".", {"run.log": line % 3000, "other.log": line % 5000, "empty.log": "boot\n"})
    assert re.search(
        r"4,096 +3,000 +1,096 +tflite::tensor_arena", footprint("model", firmware, "--profile", "run.log").out
    )
    found = model(firmware, "--profile", "other.log")
    assert found["arenas"][0]["gain"] is None and "no arena here can hold" in found["notes"][0]
    assert "empty.log" in footprint("model", firmware, "--profile", "empty.log", status=2).err


def test_snapshot_holds_the_outline(firmware):
    ml = take_snapshot(firmware, ReadOptions()).ml
    assert ml.models == (ModelSummary("blob", len(MODEL), OPERATORS),)
    assert [(kernel.operator, kernel.size, kernel.used) for kernel in ml.kernels] == [
        tuple(kernel.values()) for kernel in model(firmware)["kernels"]
    ]
    assert ml.arenas == {"tflite::tensor_arena": 4096}


@pytest.mark.parametrize("format", ["table", "markdown", "csv"])
def test_formats(firmware, format):
    out = footprint("model", firmware, "--format", format).out
    assert all(word in out for word in ("blob", "AVERAGE_POOL_2D", "tensor_arena"))
    assert format == "csv" or "resolver.AddSoftmax();" in out


def test_program_with_no_machine_learning(tmp_path):
    path = build_for(tmp_path, "thumb", "features.c")
    assert footprint("model", path).out == "No TFLite model was found in the file.\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is not a TFLite model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (MODEL[:200], "cut short or damaged"),
        (b"\xff\xff\xff\xffTFL3", "cut short or damaged"),
        (make_model(repeat=3000), "more tables than fit"),
    ],
    ids=["empty", "lfs", "cut", "root", "shared-tables"],
)
def test_bad_model_files(content, message):
    Path("net.tflite").write_bytes(content)
    assert message in footprint("model", "net.tflite", status=2).err


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, len(MODEL) - 600), st.integers(0, 255)), min_size=1, max_size=6))
def test_any_damage_is_refused_or_still_adds_up(changes):
    content = bytearray(MODEL)
    for position, byte in changes:
        content[position] = byte
    try:
        found = read_model(memoryview(bytes(content)), TableLimit(len(content)))
    except DamagedModel:
        return
    assert min(found.weights, found.graph, found.names, found.metadata) >= 0
    assert found.size <= len(content)


@pytest.mark.parametrize(
    ("name", "buffers", "operators", "kinds"),
    [
        ("hello_world_int8", 524, 3, 1),
        ("keyword_scrambled", 27848, 15, 4),
        ("micro_speech_quantized", 16709, 4, 4),
        ("trained_lstm_int8", 9972, 4, 4),
        ("person_detect", 218928, 31, 5),
        ("person_detect_vela", 268690 - 36, 1, 1),  # less its memory plan, which is part of the graph
        ("audio_preprocessor_int8", 2944, 22, 18),
    ],
)
def test_real_models(name, buffers, operators, kinds):
    content = shared(f"data/tflite-models/{name}.tflite").read_bytes()
    found = read_model(memoryview(content + bytes(1000)), TableLimit(len(content)))
    assert (found.size, found.weights + found.metadata) == (len(content), buffers)
    assert (sum(found.operators.values()), len(found.operators)) == (operators, kinds)
