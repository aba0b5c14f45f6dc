"""Short hashes that identify something in the log or the cache: a toolchain, a set of sources, a download.

Users' logs hold these ids, and a logged size is reused only while today's id equals the stored one. So the text
that is hashed is a stored format. It is written out here by hand, accepts only plain values, and is pinned by
tests/store/test_ids.py. It looks like Python source because format version 1 was defined that way.
"""

import hashlib

_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}


class Labelled:
    """A group of named fields under a fixed label. It is spelled `Label(a=1, b=2)`, in the order given."""

    def __init__(self, label: str, /, **fields: object) -> None:
        self.label = label
        self.fields = fields


def fingerprint(*parts: object) -> str:
    """Return 16 hex digits that change when any part does.

    A part is None, a bool, a number, a str, bytes, a `Labelled`, or a list, tuple or dict of these. Anything else
    raises TypeError, so that no id can come to depend on the name or the fields of a class.
    """
    return hashlib.sha256(spell(parts).encode()).hexdigest()[:16]


def spell(value: object) -> str:
    """Return the text that `fingerprint` hashes for a value."""
    if type(value) is str:
        return _quoted(value)
    if type(value) is tuple:
        items = ", ".join(map(spell, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    if type(value) is list:
        return f"[{', '.join(map(spell, value))}]"
    if value is None:
        return "None"
    if type(value) is bool:
        return "True" if value else "False"
    if type(value) in (int, float):
        return str(value)
    if type(value) is dict:
        return "{" + ", ".join(f"{spell(key)}: {spell(item)}" for key, item in value.items()) + "}"
    if type(value) is bytes:
        return "b" + _quoted(value.decode("latin-1"), ascii_only=True)
    if type(value) is Labelled:
        fields = ", ".join(f"{name}={spell(field)}" for name, field in value.fields.items())
        return f"{value.label}({fields})"
    raise TypeError(f"an id cannot be made of a {type(value).__name__}; pass its fields as plain values")


def _quoted(text: str, ascii_only: bool = False) -> str:
    quote = '"' if "'" in text and '"' not in text else "'"
    needs_escapes = "\\" in text or quote in text or not _is_kept(text, ascii_only)
    if needs_escapes:
        text = "".join(_escaped(character, quote, ascii_only) for character in text)
    return quote + text + quote


def _is_kept(text: str, ascii_only: bool) -> bool:
    return text.isprintable() and (text.isascii() or not ascii_only)


def _escaped(character: str, quote: str, ascii_only: bool) -> str:
    if character == quote:
        return "\\" + quote
    if character in _ESCAPES:
        return _ESCAPES[character]
    if _is_kept(character, ascii_only):
        return character
    code = ord(character)
    if code <= 0xFF:
        return f"\\x{code:02x}"
    if code <= 0xFFFF:
        return f"\\u{code:04x}"
    return f"\\U{code:08x}"
