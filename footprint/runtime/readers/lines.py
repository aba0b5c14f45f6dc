"""Splits captured terminal output into clean lines, for the TFLM and NVIDIA readers."""

import re

# Colour codes; control characters other than tab, LF and CR; zero-width characters; and undecodable bytes.
_INVISIBLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\ufeff\ufffd]")
_NO_BREAK_SPACE = re.compile("[\u00a0\u202f]")
_LINE_END = re.compile(r"\r+\n?|\n")

# A line's number in its file, from 1, and its text.
NumberedLine = tuple[int, str]


def plain_lines(text: str) -> list[str]:
    """Return the lines without colour codes, control characters and line noise, and with ordinary spaces."""
    visible = _INVISIBLE.sub("", text)
    return _LINE_END.split(_NO_BREAK_SPACE.sub(" ", visible))
