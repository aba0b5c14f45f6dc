"""The rules `model-strip` and `unused-kernels`."""

import shlex
from pathlib import Path

import pytest

from tests.advice.support import M4F, TUNED, build, findings, saved
from tests.binary.model_builds import KERNELS, application, build_application, make_model
from tests.binary.runnable_models import conv_model
from tests.support import footprint, write

MODEL = conv_model()
SMALL = make_model(("CONV_2D", "SOFTMAX"), names=False)
USED = ("CONV_2D_INT8", "SOFTMAX")
CPP = (*TUNED, "-fno-exceptions")


def firmware(arrays, kernels=USED, *, more="", call="", flags=CPP, files=None, name="fw"):
    """`more` is further C++, and `call` a statement for main."""
    source = application(arrays, kernels).replace(
        'extern "C" int main() {', f'{more}\nextern "C" int main() {{ {call}'
    )
    return build({"app.cpp": source, **(files or {})}, flags, cpu=M4F, name=name)


def test_the_command_of_the_finding_saves_what_it_says():
    before = firmware({"g_model": MODEL}, ["CONV_2D_INT8"])
    (finding,) = findings(before, "model-strip")
    assert (finding["risk"], finding["symbols"]) == ("check", ["g_model"])
    assert "--one-zero-point saves" in finding["fix"] and "--keep-metadata" not in finding["fix"]

    footprint(*shlex.split(finding["fix"].splitlines()[0])[1:])
    files = {"model.cpp": Path("g_model_stripped.cc").read_text()}
    declaration = "extern const unsigned char g_model[];"
    after = firmware(
        {}, ["CONV_2D_INT8"], more=declaration, call="held = g_model;", files=files, name="after"
    )
    assert finding["estimate"]["FLASH"] == pytest.approx(saved(before, after)["FLASH"], abs=32)
    assert findings(after, "model-strip") == findings(after, "unused-kernels") == []


def test_metadata_that_the_code_looks_up_is_kept_and_each_model_has_its_command():
    elf = firmware({"g_first": MODEL, "g_second": conv_model({})}, call='held = "labels";')
    commands = {each["symbols"][0]: each["fix"].splitlines()[0] for each in findings(elf, "model-strip")}
    assert commands["g_first"].endswith("--symbol g_first --keep-metadata labels")
    assert commands["g_second"].endswith("--symbol g_second")


def test_a_model_that_cannot_be_stripped_or_lies_in_a_slot_is_left_alone():
    newer = conv_model(extra=lambda new: {"Tensor": {12: 1}})
    elf = firmware({"g_newer": newer, "g_slot": MODEL + bytes(1000)}, KERNELS)
    assert findings(elf, "model-strip") == []
    assert findings(elf, "unused-kernels")


def test_litert_is_not_tflm():
    litert = "namespace tflite { struct Interpreter { NOIPA static void Invoke() { held = 0; } }; }"
    elf = firmware({"g_model": MODEL}, KERNELS, more=litert, call="tflite::Interpreter::Invoke();")
    assert findings(elf, "model-strip") == findings(elf, "unused-kernels") == []


def test_taking_unused_kernels_out_saves_what_the_finding_says():
    before, after = firmware({"g_model": SMALL}, KERNELS), firmware({"g_model": SMALL}, name="after")
    (finding,) = findings(before, "unused-kernels")
    assert finding["risk"] == "check"
    assert (
        finding["fix"]
        == "Take these calls out of the resolver: AddAddN(), AddAveragePool2D(), AddMaxPool2D()."
    )
    assert finding["estimate"]["FLASH"] == pytest.approx(saved(before, after)["FLASH"], rel=0.1)
    assert findings(after, "unused-kernels") == []

    write(".", {"footprint.toml": '[advise]\nignore = ["unused-kernels:*ADD_N"]\n'})
    text = footprint("advise", before, "--config", "footprint.toml").out
    assert "AddMaxPool2D()" in text and "AddAddN()" not in text


@pytest.mark.parametrize(
    "arrays",
    [
        {},
        {"g_model": SMALL, "g_other": make_model(("ADD_N", "MAX_POOL_2D", "AVERAGE_POOL_2D"))},
        {"g_model": SMALL, "g_damaged": SMALL[:200]},
        {"g_model": make_model(("CONV_2D", "SOFTMAX", "MyPool"))},
    ],
    ids=["no model", "a second model", "a damaged model", "an operator that any kernel may run"],
)
def test_kernels_that_may_be_used_are_left_alone(arrays):
    assert findings(firmware(arrays, KERNELS), "unused-kernels") == []


def test_a_kernel_that_the_projects_own_is_made_from_stays():
    own = "NOIPA tflite::Function Register_MY_POOL() { held = 0; return tflite::Register_MAX_POOL_2D(); }"
    arrays = {"g_model": make_model(("CONV_2D", "SOFTMAX", "MyPool"))}
    elf = firmware(arrays, (*USED, "ADD_N"), more=own, call="tflite::registered = Register_MY_POOL();")
    (finding,) = findings(elf, "unused-kernels")
    assert finding["fix"].endswith("resolver: AddAddN().")


def test_kernels_that_only_the_linker_keeps_are_not_blamed_on_the_resolver():
    flags = [flag for flag in CPP if flag != "-Wl,--gc-sections"]
    assert findings(firmware({"g_model": SMALL}, flags=flags), "unused-kernels") == []


def test_the_resolver_of_all_operators_is_replaced():
    resolver = "namespace tflite { struct AllOpsResolver { NOIPA AllOpsResolver() { held = this; } }; }"
    elf = firmware({"g_model": SMALL}, KERNELS, more=resolver, call="tflite::AllOpsResolver all;")
    (finding,) = findings(elf, "unused-kernels")
    assert finding["fix"].splitlines()[1:] == [
        "tflite::MicroMutableOpResolver<2> resolver;",
        "resolver.AddConv2D();",
        "resolver.AddSoftmax();",
    ]


@pytest.mark.parametrize("machine", ["rv32", "x86-64-pie"])
def test_other_processors(machine):
    elf = build_application(Path("app"), {"g_model": MODEL}, machine=machine)
    assert {"model-strip", "unused-kernels"} <= {finding["rule"] for finding in findings(elf)}
