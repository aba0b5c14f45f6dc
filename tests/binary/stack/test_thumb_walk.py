"""The walk for Thumb takes a function, with a frame pointer or without, only where it finds what the walk of every path finds."""

import pytest

from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.stack.program import Program
from footprint.binary.stack.walker.paths import PathWalker
from footprint.binary.stack.walker.thumb import ThumbWalker
from tests.binary import why_builds
from tests.support import write

PROLOGUE = "push {r7, lr}; sub sp, #16; add r7, sp, #8"
EPILOGUE = "adds r7, #8; mov sp, r7; pop {r7, pc}"
BODIES = {
    "ordinary": "str r0, [r7, #4]; adds r1, r7, #4; cmp r0, #0; beq 1f; bl leaf; 1:",
    "moved": "subs r7, #8",
    "loaded": "ldr r7, [r7]",
    "pair": "ldrd r6, r7, [r0]",
    "written_back": "str r0, [r7, #-8]!",
    "stepped": "ldr r0, [r7], #4",
    "multiplied": "umull r6, r7, r0, r1",
    "popped": "push {r0}; pop {r7}",
    "dynamic": "sub sp, sp, r0; bl leaf",
}


def walked_quickly(elf):
    image = open_program(elf, ReadOptions())
    program = Program(image, ReferenceGraph(image, keep_instructions=True))
    names, walker = set(), ThumbWalker(program)
    for address, owner in program.functions.items():
        if quick := walker.walk(address):
            full = PathWalker(program, program.listing_at(address), address).run()
            quick_calls, full_calls = (
                {place: (site.depth, site.targets) for place, site in code.calls.items()}
                for code in (quick, full)
            )
            assert (quick.frame, quick_calls, {}) == (full.frame, full_calls, full.problems), owner.name
            if ("mov", "sp, r7") in [each[2:] for each in program.listing_at(address).instructions]:
                names.add(owner.name)
    return names


@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4"])
def test_unoptimised_code_is_walked_quickly(cpu, tmp_path):
    command = ("arm-none-eabi-gcc", "-mthumb", f"-mcpu={cpu}", "-O0", "-ffreestanding", "-nostdlib")
    elf = why_builds.build(tmp_path, command, "-T", "bare.ld", "startup.c", "features.c", "-lgcc")
    assert len(walked_quickly(elf)) >= 5


def test_the_c_library_is_walked_the_same(tmp_path):
    flags = ("-O0", "--specs=nosys.specs", "library.c", "-lm")
    assert "main" in walked_quickly(why_builds.build(tmp_path, why_builds.THUMB, *flags))


def test_code_that_may_change_the_frame_pointer_is_not(tmp_path):
    functions = {name: f"{PROLOGUE}; {body}; {EPILOGUE}" for name, body in BODIES.items()}
    functions["skipped"] = f"{PROLOGUE}; cbz r0, 1f; adds r7, #8; 1: mov sp, r7; pop {{r7, pc}}"
    functions["maybe"] = f"{PROLOGUE}; it eq; addeq r7, #8; mov sp, r7; pop {{r7, pc}}"
    functions["leaf"] = "bx lr"
    source = ".syntax unified; .thumb\n"
    for name, code in functions.items():
        source += f".type {name}, %function; .global {name}; {name}: {code}; .size {name}, . - {name}\n"
    write(tmp_path, {"code.s": source})
    elf = why_builds.build(tmp_path, why_builds.THUMB, "-nostdlib", "-Wl,-e,leaf", "code.s")
    assert walked_quickly(elf) == {"ordinary"}
