"""The rules about arithmetic in software: each against a rebuild with its fix, and on a near miss."""

import pytest

from footprint.advice.advise import advise_image
from footprint.binary.image import ReadOptions
from footprint.binary.references.why import open_linked_file
from tests.advice.planted import FULL, assert_saves, found, with_change, without_map
from tests.advice.support import M0, M4F, TUNED, build


def program(body):
    return {
        "main.c": f"""#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>
        volatile float x; volatile unsigned long long ticks, rate;
        __attribute__((noinline)) void update(void) {{ {body} }}
        int main(void) {{ update(); }}"""
    }


def test_a_constant_that_promotes_to_double():
    files = program("x = x * 0.1 + 3.3 / x;")
    elf = build(files, cpu=M4F)
    (finding,) = found(elf)
    assert "although the FPU" in finding.summary
    assert [place.symbol for place in finding.places] == ["update"]
    fixed = build(files, with_change(TUNED, finding.flags), cpu=M4F, name="fixed")
    assert_saves(finding, elf, fixed)
    assert_saves(*found(without_map(elf)), elf, fixed)


@pytest.mark.parametrize(
    ("body", "edited", "cpu"),
    [
        ("x = sin(x);", "x = sinf(x);", M4F),
        ("x = exp(x) + atan2(x, 2);", "x = expf(x) + atan2f(x, 2);", M4F),
        ("x = sin(x);", "x = sinf(x);", M0),
        ("x = x * 0.1 + 3.3 / x;", "x = x * 0.1f + 3.3f / x;", M0),
    ],
)
def test_double_math(body, edited, cpu):
    elf = build(program(body), cpu=cpu)
    (finding,) = found(elf, "double-math")
    assert ("sinf in place of sin" in finding.fix) == ("sin" in body)
    assert finding.flags is None
    assert_saves(finding, elf, build(program(edited), cpu=cpu, name="fixed"))


def test_routines_that_printf_needs_too_would_stay():
    elf = build(program('printf("%f", x * 0.1); ticks = ticks / rate + strtoull("1", 0, x);'), FULL, cpu=M4F)
    assert found(elf, "double-math") == found(elf, "division-64") == []


@pytest.mark.parametrize("flags", [(*TUNED, "-u_printf_float"), FULL], ids=["printf-float", "newlib-nano"])
def test_double_math_is_not_hidden_by_a_printf_whose_floats_can_go(flags):
    body = 'x = x * 0.1{0} + 3.3{0} / x; printf("%d", (int)rate); printf("%x", (int)ticks);'
    elf = build(program(body.format("")), flags, cpu=M4F)
    (finding,) = found(elf, "double-math")
    assert ("_printf_float" if "-u_printf_float" in flags else "nano.specs") in finding.fix
    assert_saves(finding, elf, build(program(body.format("f")), cpu=M4F, name="fixed"))
    ignoring = advise_image(open_linked_file(elf, ReadOptions()), ignore=["printf-float", "newlib-nano"])
    assert "double-math" not in [each.rule for each in ignoring.findings]


@pytest.mark.parametrize("cpu", [M4F, M0])
def test_division_64(cpu):
    elf = build(program("ticks = ticks / rate;"), cpu=cpu)
    (finding,) = found(elf)
    assert_saves(
        finding, elf, build(program("ticks = (unsigned)ticks / (unsigned)rate;"), cpu=cpu, name="fixed")
    )
