"""Files as they are really saved give their text, including those that statistical detectors misread."""

import codecs
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.text.read import decode, encoding_of

HEADER = "date,sha,text,data,bss,total,the notes\n"
LOG = "\x1b[0;32mADD took 9 ticks (0 ms).\x1b[0m\n"
NOTES = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1)


@given(
    NOTES,
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_every_unicode_encoding_and_line_ending(note, encoding, newline):
    text = f"{HEADER}{note}\n"
    content = text.replace("\n", newline).encode(encoding)
    assert decode(content) == text
    assert decode(content + "more".encode(encoding_of(content))) == text + "more"


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_windows_1252(mark):
    assert decode(mark + "Größe – 5 µs\r\n\x1a".encode("cp1252")) == "Größe – 5 µs\n"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_that_was_cut_in_the_middle_of_a_character(encoding):
    assert decode(f"{HEADER}20".encode(encoding)[:-1]) == f"{HEADER}2\ufffd"


def test_a_serial_log_that_starts_with_line_noise():
    for seed in range(200):
        noise = random.Random(seed).randbytes(seed) + b"\0" * (seed % 5)
        assert decode(noise + b"\n" + LOG.encode()).endswith("\n" + LOG)


def test_a_log_whose_last_block_was_never_written():
    assert decode("# Größe\n".encode() + b"\0" * 4096).rstrip("\0") == "# Größe\n"
