"""`footprint model --strip`. TFLM's own interpreter and its readers of the schema judge what is written."""

import os
import struct
from pathlib import Path

import numpy
import pytest
import tflite
from hypothesis import given
from hypothesis import strategies as st

import footprint as api
from footprint.binary.ml.operators import builtin_operators
from footprint.binary.ml.signature import DamagedModel, TableLimit
from footprint.binary.ml.strip.pack import pack_model
from footprint.binary.ml.strip.schema import TABLES, ScalarField, VectorField
from footprint.binary.ml.strip.unpack import unpack_model
from footprint.binary.ml.strip.unread import remove_unread, use_one_zero_point
from tests.binary.model_builds import build_application, make_model
from tests.binary.runnable_models import CHANNELS, MEMORY_PLAN, METADATA, conv_model
from tests.support import footprint, need, sh, shared, write

MODEL = conv_model()
# The most that each may take: stripped, and with one zero point.
REAL_MODELS = {
    "hello_world_int8": (1712, 1712),
    "keyword_scrambled": (33496, 33496),
    "micro_speech_quantized": (18272, 18160),
    "trained_lstm_int8": (12696, 12696),
    "person_detect": (294280, 250920),
    "audio_preprocessor_int8": (7284, 7284),
}


@pytest.fixture
def tflm():
    reason = "needs tflite-micro, which has wheels only for Python 3.11 to 3.14 on x86-64 Linux"
    return pytest.importorskip("tflite_micro.python.tflite_micro.runtime", reason=reason)


def strip(content, *options):
    write(".", {"in.tflite": content})
    footprint("model", "in.tflite", "--strip", "out.tflite", *options)
    assert Path("in.tflite").read_bytes() == content
    return Path("out.tflite").read_bytes()


def outputs(tflm, content, arena_size=1 << 20):
    """Return the bytes of the output for each of five random inputs."""
    interpreter = tflm.Interpreter.from_bytes(content, arena_size=arena_size)
    details, random, results = interpreter.get_input_details(0), numpy.random.default_rng(1), []
    limits = numpy.iinfo(details["dtype"])
    for _ in range(5):
        interpreter.set_input(random.integers(limits.min, limits.max, details["shape"], details["dtype"]), 0)
        interpreter.invoke()
        results.append(interpreter.get_output(0).tobytes())
    return results


def plain(value, without=()):
    """Return an object of TFLM's reader as dictionaries and lists."""
    if isinstance(value, list | numpy.ndarray):
        return (
            value.tobytes() if isinstance(value, numpy.ndarray) else [plain(item, without) for item in value]
        )
    if hasattr(value, "__dict__"):
        return {name: plain(item, without) for name, item in vars(value).items() if name not in without}
    return value


def what_runs(tflm, content):
    model = tflm.convert_bytearray_to_object(content)
    graphs = plain(model.subgraphs, without=("name", "shapeSignature", "min", "max"))
    weights = [plain(model.buffers[tensor.buffer]) for graph in model.subgraphs for tensor in graph.tensors]
    return model.version, plain(model.operatorCodes), graphs, weights


def buffers(content):
    """Return the offset and the bytes of each buffer that has any, by its number."""
    model = tflite.Model.GetRootAs(content)
    tables = {number: model.Buffers(number) for number in range(model.BuffersLength())}
    return {
        number: (table._tab.Vector(table._tab.Offset(4)), table.DataAsNumpy().tobytes())
        for number, table in tables.items()
        if table.DataLength()
    }


def metadata(content):
    model = tflite.Model.GetRootAs(content)
    entries = map(model.Metadata, range(model.MetadataLength()))
    return {entry.Name().decode(): buffers(content)[entry.Buffer()][1] for entry in entries}


@pytest.mark.parametrize("options", [(), ("--one-zero-point",)])
def test_tflm_gives_the_same_outputs(tflm, options):
    expected = outputs(tflm, MODEL)
    assert len(set(expected)) == 5
    assert outputs(tflm, strip(MODEL, *options)) == expected


@pytest.mark.parametrize("name", REAL_MODELS)
def test_real_models_reach_their_sizes_and_give_the_same_outputs(tflm, name):
    original = shared(f"data/tflite-models/{name}.tflite").read_bytes()
    stripped, smallest = strip(original), strip(original, "--one-zero-point")
    assert len(stripped) <= REAL_MODELS[name][0] and len(smallest) <= REAL_MODELS[name][1]
    assert what_runs(tflm, stripped) == what_runs(tflm, original)
    assert outputs(tflm, stripped) == outputs(tflm, smallest) == outputs(tflm, original)


def test_a_model_for_the_ethos_u_keeps_its_plan_and_its_aligned_commands():
    original = shared("data/tflite-models/person_detect_vela.tflite").read_bytes()
    stripped = strip(original)
    assert metadata(stripped) == {name: metadata(original)[name] for name in MEMORY_PLAN}
    assert {offset % 16 for offset, _ in buffers(stripped).values()} == {0}


def test_what_tflm_never_reads_is_gone_and_the_weights_are_aligned():
    stripped = strip(conv_model(spare_buffer=b"spare" * 20))
    for text in (b"sequential", b"main", b"MLIR", b"serving", b"labels", b"yes", b"1.14", b"spare"):
        assert text not in stripped
    tensor = tflite.Model.GetRootAs(stripped).Subgraphs(0).Tensors(1)
    quantization = tensor.Quantization()
    assert tensor.ShapeSignatureIsNone() and quantization.MinIsNone() and quantization.MaxIsNone()
    assert {offset % 16 for offset, _ in buffers(stripped).values()} == {0}
    assert [data for _, data in buffers(stripped).values()] == [buffers(MODEL)[n][1] for n in (1, 2, 3, 4)]
    assert strip(stripped) == stripped


def test_zero_points_stay_whole_and_shared_unless_asked_for_but_shapes_are_never_shared():
    def vectors(content, field, of=lambda tensor: tensor):
        tables = [of(tflite.Model.GetRootAs(content).Subgraphs(0).Tensors(n))._tab for n in (1, 2, 4, 5)]
        return {
            (tab.Vector(tab.Offset(4 + 2 * field)), tab.VectorLen(tab.Offset(4 + 2 * field)))
            for tab in tables
        }

    ((offset, length),) = vectors(strip(MODEL), 3, tflite.Tensor.Quantization)
    assert (offset % 8, length) == (0, CHANNELS)
    ((_, length),) = vectors(strip(MODEL, "--one-zero-point"), 3, tflite.Tensor.Quantization)
    assert length == 1
    assert len(vectors(strip(MODEL), 0)) == 4


def test_zero_points_that_are_not_all_zero_are_left_alone():
    model = conv_model(extra=lambda new: {"Quantization": {3: new.numbers("q", [0] * (CHANNELS - 1) + [1])}})
    assert strip(model, "--one-zero-point") == strip(model)


def test_tflm_follows_the_memory_plan_that_was_kept(tflm):
    planned = strip(conv_model(METADATA | MEMORY_PLAN))
    assert metadata(planned) == MEMORY_PLAN
    assert outputs(tflm, planned) == outputs(tflm, strip(MODEL), arena_size=8192)
    with pytest.raises(RuntimeError):
        outputs(tflm, planned, arena_size=8192)


def test_compression_tables_keep_the_buffers_that_they_number():
    compression = {"COMPRESSION_METADATA": b"opaque"}
    original = conv_model(METADATA | compression, spare_buffer=b"values")
    stripped = strip(original)
    assert metadata(stripped) == compression
    assert buffers(stripped)[8][1] == buffers(original)[8][1] == b"values"
    assert b"yes" not in stripped


def test_metadata_is_kept_by_name():
    assert metadata(strip(MODEL, "--keep-metadata", "labels")) == {"labels": METADATA["labels"]}
    result = footprint("model", "in.tflite", "--strip", "x.tflite", "--keep-metadata", "label", status=2)
    assert "no metadata 'label'" in result.err and "labels" in result.err


def test_rare_fields_are_copied(tflm):
    def rare(new):
        indexes = {2: ("Uint8", 2), 3: new.table({0: new.numbers("H", [0, 1, 2])}), 4: ("Uint8", 3)}
        indexes[5] = new.table({0: new.numbers("B", [7])})
        sparsity = new.table({0: new.numbers("i", [0, 1]), 2: new.tables([new.table(indexes)])})
        seeds = new.table({0: ("Int64", 1 << 40), 1: ("Int64", -2)})
        return {
            "Tensor": {5: ("Bool", True), 6: sparsity, 8: ("Bool", True)},
            "Quantization": {4: ("Uint8", 2), 5: new.table({0: 1, 1: 2, 2: 32}), 6: 3},
            "Operator": {3: ("Uint8", 114), 4: seeds, 5: new.numbers("B", b"flex"), 8: new.numbers("i", [2])},
            "OperatorCode": {1: new.text("Mine")},
        }

    original = conv_model(extra=rare)
    assert what_runs(tflm, strip(original)) == what_runs(tflm, original)


def test_the_layout_of_every_operators_options_is_the_schemas():
    class Recorder:
        def __getattr__(self, method):
            return lambda number, *_: slots.__setitem__(number, method)

    sizes = {
        "Bool": 1,
        "Int8": 1,
        "Int32": 4,
        "Uint32": 4,
        "Float32": 4,
        "Int64": 8,
        "UOffsetTRelative": None,
    }
    members = {
        number: name for name, number in vars(tflite.BuiltinOptions).items() if name.endswith("Options")
    }
    assert len(members) == 126
    for number, name in members.items():
        slots, layouts = {}, list(TABLES[f"BuiltinOptions {number}"].values())
        for function in (each for each in vars(tflite) if each.startswith(f"{name}Add")):
            getattr(tflite, function)(Recorder(), 0)
        assert len(layouts) == max(slots, default=-1) + 1, name
        for field, method in slots.items():
            size = sizes[method.removeprefix("Prepend").removesuffix("Slot")]
            assert layouts[field] == ScalarField(size) if size else isinstance(layouts[field], VectorField), (
                name
            )
    assert builtin_operators().items() >= tflite.BUILTIN_OPCODE2NAME.items()


@pytest.mark.parametrize(
    ("extra", "lost"),
    [
        (lambda new: {"Model": {10: 1}}, "field 10 of Model"),
        (lambda new: {"Tensor": {12: new.text("new")}}, "field 12 of Tensor"),
        (lambda new: {"Quantization": {7: 1}}, "field 7 of QuantizationParameters"),
        (lambda new: {"Options": {7: 1}}, "field 7 of BuiltinOptions 1"),
        (lambda new: {"Operator": {3: ("Uint8", 127)}}, "member 127 of the union Operator.builtin_options"),
        (lambda new: {"Operator": {11: ("Uint8", 1), 12: new.table({})}}, "union Operator.builtin_options_2"),
        (lambda new: {"Quantization": {4: ("Uint8", 4), 5: new.table({})}}, "member 4 of the union Quant"),
        (lambda new: {"Model": {9: new.tables([new.table({0: 1})])}}, "a table of type ExternalBuffer"),
        (
            lambda new: {"Buffer": {1: ("Uint64", 64), 2: ("Uint64", 4)}},
            "after the flatbuffer (Buffer.offset)",
        ),
        (lambda new: {"Operator": {9: ("Uint64", 64)}}, "large_custom_options_offset"),
    ],
)
def test_a_model_that_would_lose_something_is_refused(extra, lost):
    write(".", {"in.tflite": conv_model(extra=extra)})
    result = footprint("model", "in.tflite", "--strip", "out.tflite", status=2)
    assert lost in result.err and "would lose" in result.err
    assert not Path("out.tflite").exists()


@given(st.integers(0, len(MODEL) - 1), st.binary(min_size=1, max_size=4))
def test_a_changed_model_is_called_damaged_or_is_written_so_that_it_reads_back(position, change):
    def unpack(content):
        return unpack_model(memoryview(content), TableLimit(len(content)))

    try:
        model = unpack(MODEL[:position] + change + MODEL[position + len(change) :])
    except DamagedModel:
        return
    if not model.lost:
        remove_unread(model)
        use_one_zero_point(model)
        content = pack_model(model.root)
        assert pack_model(unpack(content).root) == content


def test_bad_input_is_explained():
    program = build_application(Path("app"), {})
    write(".", {"in.tflite": MODEL, "cut.tflite": MODEL[:3000], "many.tflite": make_model(repeat=300)})
    for arguments, message in {
        ("cut.tflite", "--strip", "out.tflite"): "is cut short or damaged",
        ("many.tflite", "--strip", "out.tflite"): "more tables than fit",
        (program, "--strip", "out.tflite"): "holds no TFLite model",
        ("in.tflite", "--strip", "out.elf"): "--strip writes .tflite, or a C array",
        ("in.tflite", "--strip", "out.c", "--symbol", "a b"): "is not a name",
        ("in.tflite", "--strip", "out.c", "--model", "in.tflite"): "leave out --model",
        ("in.tflite", "--one-zero-point"): "need --strip",
    }.items():
        assert message in footprint("model", *arguments, status=2).err
    assert not list(Path().glob("out.*"))


def test_the_input_is_never_overwritten():
    write(".", {"in.tflite": MODEL})
    os.symlink("in.tflite", "soft.tflite")
    os.link("in.tflite", "hard.tflite")
    for out in ("in.tflite", Path("in.tflite").resolve(), "new/../in.tflite", "soft.tflite", "hard.tflite"):
        assert "never overwritten" in footprint("model", "in.tflite", "--strip", out, status=2).err
    for output in ("in.tflite", "out.tflite"):
        result = footprint("model", "in.tflite", "--strip", "out.tflite", "--output", output, status=2)
        assert "would overwrite" in result.err
    assert Path("in.tflite").read_bytes() == MODEL


def test_the_model_of_a_program_is_found_or_chosen():
    one = build_application(Path("one"), {"g_model": MODEL})
    two = build_application(Path("two"), {"g_other": make_model(), "g_model": MODEL})
    result = footprint("model", one, "--strip", "one.cc", "--format", "json").json["stripped"]
    assert (result["array"], result["before"], result["after"]) == ("g_model", len(MODEL), len(strip(MODEL)))
    for options in ((), ("--symbol", "g_third")):
        error = footprint("model", two, "--strip", "two.tflite", *options, status=2).err
        assert "choose with --symbol" in error and "g_other" in error
    footprint("model", two, "--strip", "two.tflite", "--symbol", "g_model")
    assert Path("two.tflite").read_bytes() == strip(MODEL)


@pytest.mark.parametrize(
    ("out", "options", "declaration", "name", "main"),
    [
        (
            "kws-2.c",
            (),
            "extern const unsigned char kws_2[]; extern const unsigned kws_2_len;",
            "kws_2",
            "main.c",
        ),
        ("m.h", ("--symbol", "g_model"), '#include "m.h"', "g_model", "main.c"),
        ("m.hpp", ("--symbol", "app::net"), '#include "m.hpp"', "app::net", "main.cc"),
        (
            "m.cc",
            ("--symbol", "app::net"),
            "namespace app { extern const unsigned char net[]; extern const unsigned net_len; }",
            "app::net",
            "main.cc",
        ),
    ],
)
def test_a_c_array_compiles_to_the_same_aligned_bytes(out, options, declaration, name, main):
    need("gcc", "g++")
    expected = strip(MODEL)
    footprint("model", "in.tflite", "--strip", out, *options)
    body = f'FILE *f = fopen("got", "wb"); fwrite({name}, 1, {name}_len, f); return (size_t){name} % 16;'
    write(".", {main: f"#include <stdio.h>\n{declaration}\nint main(void) {{ {body} }}\n"})
    sources = [main] if ".h" in out else [main, out]
    sh("gcc", "-Wall", "-Wextra", "-pedantic", "-Werror", *sources, "-o", "program")
    sh("./program")
    assert Path("got").read_bytes() == expected
    assert "alignas(16)" in Path(out).read_text()


def test_the_result_in_words_and_from_python():
    after, smallest = len(strip(MODEL)), len(strip(MODEL, "--one-zero-point"))
    assert smallest < after < len(MODEL) - 2 * 4 * CHANNELS * struct.calcsize("f")
    text = footprint("model", "in.tflite", "--strip", "out.tflite").out
    assert f"Wrote out.tflite: {after:,} B, {len(MODEL) - after:,} B" in text
    assert "Dropped metadata: min_runtime_version, labels." in text
    assert f"--one-zero-point saves {after - smallest} B more" in text

    options = ("--one-zero-point", "--keep-metadata", "labels", "--symbol", "net", "--format", "json")
    printed = footprint("model", "in.tflite", "--strip", "out.c", *options).json
    assert printed == api.model(
        "in.tflite", strip="out.c", one_zero_point=True, keep_metadata="labels", symbol="net"
    )
    assert printed["stripped"]["kept_metadata"] == ["labels"]
    with pytest.raises(api.FootprintError, match="never overwritten"):
        api.model("in.tflite", strip="in.tflite")
