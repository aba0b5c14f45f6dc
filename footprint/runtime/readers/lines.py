"""Text as a terminal would have shown it."""

import re

_INVISIBLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\ufeff\ufffd]")
_ODD_SPACE = re.compile("[\u00a0\u202f]")


def plain_lines(text: str) -> list[str]:
    """Without colour codes, control characters and line noise, and with ordinary spaces."""
    return re.split(r"\r+\n?|\n", _ODD_SPACE.sub(" ", _INVISIBLE.sub("", text)))
