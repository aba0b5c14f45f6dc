"""The quick ways through code find exactly what the plain ones find: Thumb's forms, and a second core."""

import random
import sys

import pytest

from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references.address_space import DATA, THUMB, AddressSpace, Span
from footprint.binary.references.machines.arm import ArmDecoder
from footprint.binary.references.machines.thumb import ThumbDecoder
from footprint.binary.references.machines.thumb_forms import FormReader
from tests.binary import why_builds
from tests.support import sh, write


@pytest.fixture(scope="module")
def newlib(tmp_path_factory):
    flags = ("-O0", "--specs=nosys.specs", "library.c", "-lm")
    return why_builds.build(tmp_path_factory.mktemp("newlib"), why_builds.THUMB, *flags)


@pytest.fixture(scope="module")
def space(newlib):
    image = open_program(newlib, ReadOptions())
    return AddressSpace(image.elf, image.pieces, image.link_map)


def assert_decoders_agree(space, functions):
    quick, plain = ThumbDecoder(space), ArmDecoder(space)
    for spans in functions:
        found = []
        for decoder in (quick, plain):
            decoder.decode_function(spans)
            texts = [decoder.decode_span(span) for span in spans]
            found.append((texts, decoder.uses, decoder.compared, decoder.falls_through))
        assert found[0] == found[1], [span.content.hex() for span in spans]
    assert quick.literals == plain.literals
    return sum(quick.forms(span) is not None for spans in functions for span in spans)


def test_the_c_library_is_read_the_same(space):
    functions = [[span for span in space.spans(piece) if span.mode != DATA] for piece in space.pieces]
    assert assert_decoders_agree(space, list(filter(None, functions))) > 150


def test_random_code_is_read_the_same(space):
    """Each function loads literals first, so that there are known registers for the random instructions to change."""
    rng = random.Random(0)
    start = next(piece.start for piece in space.pieces if piece.owner.name == "main") & ~3
    loads = b"".join(bytes([rng.randrange(200, 256), 0x48 + register]) for register in range(8))

    def instruction():
        first = rng.choice(
            [rng.randrange(0x10000), rng.randrange(0xE800, 0x10000), 0xBF00 + rng.randrange(256)]
        )
        return first.to_bytes(2, "little") + (rng.randbytes(2) if first >= 0xE800 else b"")

    codes = [
        loads + b"".join(instruction() for _ in range(rng.randrange(1, 7))) + b"\x08\x68" * 4
        for _ in range(4000)
    ]
    codes += [code[:-9] for code in codes[:50]]
    assert assert_decoders_agree(space, [[Span(start, code, THUMB)] for code in codes]) > 1000


def test_an_instruction_in_an_it_block_is_not_mistaken_for_the_same_outside():
    add, it_eq = bytes.fromhex("0130"), bytes.fromhex("08bf")
    reader = FormReader()
    for _ in range(2):
        assert [form[6] for form in reader.read(add + it_eq + add + add)] == ["adds", "it", "addeq", "adds"]


# It runs in a process of its own, because one with threads never forks.
TWO_CORES = """
import os, sys
from pathlib import Path
from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references import collect, second_core
from footprint.binary.references.graph import ReferenceGraph

image = open_program(Path(sys.argv[1]), ReadOptions())
expected = ReferenceGraph(image).references
os.sched_getaffinity = lambda _: {0, 1}
collect._CODE_FOR_TWO_CORES = 0
forks = []
os.register_at_fork(before=lambda: forks.append(1))
for share in (0.1, 0.5, 0.9):
    collect._FIRST_CORES_SHARE = share
    assert ReferenceGraph(image).references == expected
os.register_at_fork(after_in_child=lambda: os._exit(1))
assert ReferenceGraph(image).references == expected
print(len(forks))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux uses a second core")
def test_two_cores_find_what_one_does_even_if_the_second_fails(newlib):
    write(".", {"two.py": TWO_CORES})
    assert sh(sys.executable, "two.py", newlib).strip() == "4"
