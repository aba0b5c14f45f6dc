"""Checking a finding against a rebuild with its fix."""

import re

import pytest

from footprint.advice.advise import advise_image
from footprint.binary.image import ReadOptions
from footprint.binary.references.why import open_linked_file
from tests.advice.support import TUNED, saved
from tests.support import sh

FULL = tuple(flag for flag in TUNED if "nano" not in flag)
BARE_CPP = ("-fno-exceptions", "-fno-rtti", "-w")


def found(elf, rule=None):
    """Return the findings of a rule, or all."""
    advice = advise_image(open_linked_file(elf, ReadOptions()))
    return [finding for finding in advice.findings if rule in (None, finding.rule)]


def with_change(flags, change):
    """Return the flags after a finding's change."""
    kept = [flag for flag in flags if flag not in change.remove]
    added = dict.fromkeys([*change.compile, *change.compile_cpp, *change.link])
    return (*kept, *added)


def code_in(fix):
    """Return the definitions in a fix, without its sentences."""
    return "\n".join(line for line in fix.splitlines() if re.search(r"[;}]$", line)) + "\n"


def assert_saves(finding, before, after, within=0.15):
    """Assert that the estimate is close to what was saved, in each region, and that the fix silences the rule."""
    measured = saved(before, after)
    estimate = {region.lower(): size for region, size in finding.saving.by_region.items()}
    for region, size in measured.items():
        assert estimate.get(region.lower(), 0) == pytest.approx(size, rel=within, abs=32), (
            estimate,
            measured,
        )
    assert found(after, finding.rule) == []


def without_map(elf, *, debug_data=False):
    """Return a copy with no map beside it, and by default no debug data."""
    copy = elf.parent.with_name(f"{elf.parent.name}-{'debug' if debug_data else 'bare'}.elf")
    sh("arm-none-eabi-objcopy", *([] if debug_data else ["--strip-debug"]), elf, copy)
    return copy


def functions(count, prefix="step"):
    """Return the source of some global functions, no two alike, of about 100 bytes each."""
    body = """
int {name}(int *values, int count) {{
    int sum = {n};
    for (int i = 0; i < count; i++) {{
        if (values[i] > {n} * 7) sum += values[i] * {n}; else if (values[i] & {n}) sum ^= values[i + {n}] >> 3;
        else sink = sum - {n};
        if (sink == {n}) return sum + values[2];
    }}
    {tail}
    return sum;
}}"""
    tails = ("", "sink = sum;", "sum += sink * sink;")
    sources = (body.format(name=f"{prefix}{n}", n=n + 2, tail=tails[n % 3]) for n in range(count))
    sources = [text.replace("sink", "values[9]") if n % 2 else text for n, text in enumerate(sources)]
    return "extern volatile int sink;" + "".join(sources) + "\n"


def caller_of(count, prefix="step"):
    """Return a `main` that calls each of those functions once."""
    declarations = "".join(f"int {prefix}{n}(int *, int);" for n in range(count))
    calls = "".join(f"sink = {prefix}{n}(values, sink);" for n in range(count))
    return f"volatile int sink; int values[99]; {declarations} int main(void) {{ sink = (long)values; {calls} }}\n"
