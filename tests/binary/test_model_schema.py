"""What newer TFLite models hold, which resolver calls TFLM has, and ExecuTorch programs."""

import flatbuffers
import pytest
import tflite
from hypothesis import given
from hypothesis import strategies as st

from footprint.binary.ml.executorch import find_programs
from footprint.binary.ml.model_reader import read_model
from footprint.binary.ml.operators import resolver_lines
from footprint.binary.ml.signature import DamagedModel, TableLimit
from tests.binary.model_builds import build_application, make_model
from tests.support import footprint, write


class Tables(flatbuffers.Builder):
    """Builds tables by their fields' numbers, for which the tflite package is too old."""

    def table(self, fields):
        """`fields` has each one's kind, as in the name of PrependKINDSlot, and its value."""
        self.StartObject(max(fields, default=0) + 1)
        for number, (kind, value) in fields.items():
            getattr(self, f"Prepend{kind}Slot")(number, value, 0)
        return self.EndObject()

    def text(self, text):
        return "UOffsetTRelative", self.CreateString(text)

    def vector(self, items, kind="UOffsetTRelative"):
        self.StartVector(4, len(items), 4)
        for item in reversed(items):
            getattr(self, f"Prepend{kind}")(item)
        return "UOffsetTRelative", self.EndVector()

    def finish(self, root, identifier):
        self.Finish(root, identifier)
        return bytes(self.Output())


def new_model(types=(), external_id=None):
    """Return a model with a tensor of 3×5 for each type, and perhaps one that names an external buffer."""
    new = Tables(0)
    # These are built first, so they come last in the file.
    groups = [new.table({0: new.text(name)}) for name in ("other.bin", "weights.bin")]
    buffers = [
        new.table({0: ("Uint32", 0x80000007), 1: ("Uint32", 1), 2: ("Uint64", 64), 3: ("Uint64", 5 << 30), 4: new.text("raw")})
    ]  # fmt: skip
    external = {8: new.vector(groups), 9: new.vector(buffers)} if external_id else {}
    tensors = [new.table({0: new.vector([3, 5], "Int32"), 1: ("Int8", code)}) for code in types]
    if external_id:
        tensors.append(
            new.table({0: new.vector([9], "Int32"), 3: new.text("big"), 10: ("Uint32", external_id)})
        )
    graph = new.table({0: new.vector(tensors)})
    return new.finish(new.table({0: ("Uint32", 3), 2: new.vector([graph]), **external}), b"TFL3")


def executorch_program():
    new = Tables(0)
    return new.finish(new.table({1: new.vector([new.table({0: new.text("forward")})])}), b"ET12")


def report(path, *options):
    return footprint("model", path, "--format", "json", *options).json


def test_newer_tensor_types_have_names_and_sizes():
    write(".", {"net.tflite": new_model(types=[17, 18, 19, 20, 21, 22, 99])})
    assert {each["type"]: each["size"] for each in report("net.tflite")["models"][0]["tensors"]} == {
        "int4": 8,
        "bfloat16": 30,
        "int2": 4,
        "uint4": 8,
        "float8_e4m3fn": 15,
        "float8_e5m2": 15,
        "type 99": None,
    }


def test_an_external_buffer_is_neither_in_the_model_nor_in_the_arena():
    content = new_model(types=[9], external_id=0x80000007)
    write(".", {"net.tflite": content})
    [model] = report("net.tflite")["models"]
    assert (model["size"], model["weights"], model["external"]) == (len(content), 0, 5 << 30)
    assert [(each["size"], each["constant"], each["external"]) for each in model["tensors"]] == [
        (5 << 30, True, "weights.bin"),
        (15, False, None),
    ]
    out = footprint("model", "net.tflite").out
    assert "5,368,709,120 B in external buffers" in out
    assert ["5,368,709,120", "external", "float32", "9", "big"] in [line.split() for line in out.splitlines()]
    # An embedded model has no stated length, so these tables must count towards it.
    assert read_model(memoryview(content + bytes(500)), TableLimit(1000)).size == len(content)


def test_a_tensor_with_an_unknown_external_buffer_is_damage():
    write(".", {"net.tflite": new_model(external_id=8)})
    assert "no external buffer 8" in footprint("model", "net.tflite", status=2).err


@given(st.data())
def test_damaged_external_buffers_are_read_or_refused(data):
    content = bytearray(new_model(types=[9], external_id=0x80000007))
    for _ in range(3):
        content[data.draw(st.integers(8, len(content) - 1))] = data.draw(st.integers(0, 255))
    try:
        model = read_model(memoryview(bytes(content)), TableLimit(len(content)))
    except DamagedModel:
        return
    assert 0 <= model.graph <= model.size <= len(content)


@pytest.mark.parametrize(
    ("operator", "call"),
    [
        ("SignalOverlapAdd", "AddOverlapAdd()"),
        ("SignalWindow", "AddWindow()"),
        ("RESIZE_NEAREST_NEIGHBOR", "AddResizeNearestNeighbor()"),
        ("SignalRfft", "AddRfft(variant())"),
        ("CONV_2D", "AddConv2D(variant())"),
    ],
)
def test_a_kernel_is_passed_only_to_a_method_that_takes_one(operator, call):
    custom = [] if hasattr(tflite.BuiltinOperator, operator) else [operator]
    assert resolver_lines([operator], custom, {operator: "variant()"})[1:] == (f"resolver.{call};",)


def test_an_operator_that_tflm_lacks_gets_no_call():
    write(".", {"net.tflite": make_model(("GELU", "SOFTMAX", "TILE"))})
    found = report("net.tflite")
    assert found["resolver"] == [
        "tflite::MicroMutableOpResolver<1> resolver;",
        "// TFLM has no kernel for GELU.",
        "resolver.AddSoftmax();",
        "// TFLM has no kernel for TILE.",
    ]
    assert "TFLM has no kernel for GELU, TILE" in found["notes"][0]
    assert "will do" not in footprint("model", "net.tflite").out


@pytest.mark.parametrize("command", [["size"], ["model"], ["model", "net.tflite", "--model"]])
def test_a_pte_file_is_named_by_its_content(command):
    write(".", {"net.bin": executorch_program(), "net.tflite": make_model()})
    assert "net.bin: is an ExecuTorch program (.pte)" in footprint(*command, "net.bin", status=2).err


def test_an_embedded_executorch_program_is_noted(tmp_path):
    program = executorch_program()
    arrays = {"model_pte": program, "message": b"\x10\0\0\0ET12 is the identifier\0", "blob": make_model()}
    found = report(build_application(tmp_path, arrays))
    [note] = found["notes"]
    assert "An ExecuTorch program" in note
    assert f"in model_pte ({len(program)} B)" in note
    assert [model["symbol"] for model in found["models"]] == ["blob"]


@given(st.binary(max_size=40), st.binary(max_size=40))
def test_a_program_is_found_at_any_offset(before, after):
    assert len(before) in find_programs(before + executorch_program() + after)
