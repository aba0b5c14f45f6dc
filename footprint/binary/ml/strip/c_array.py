"""A model as C or C++ source code."""

import re

from footprint.binary.ml.strip.schema import BUFFER_ALIGNMENT

_CPP_SUFFIXES = (".cc", ".cpp", ".cxx")
_HEADER_SUFFIXES = (".h", ".hpp")
SOURCE_SUFFIXES = (".c", *_CPP_SUFFIXES, *_HEADER_SUFFIXES)

_QUALIFIED_NAME = re.compile(r"[A-Za-z_]\w*(?:::[A-Za-z_]\w*)*", re.ASCII)
_BYTES_IN_LINE = 16
_LITERALS = [f"{byte:#04x}," for byte in range(256)]


def is_array_name(name: str) -> bool:
    """Return whether an array can have this name. It may be in a namespace."""
    return bool(_QUALIFIED_NAME.fullmatch(name))


def array_name(text: str) -> str:
    """Return a name for an array from that of a symbol or a file, such as `setup()::model` or `kws-v2`."""
    if is_array_name(text):
        return text
    name = re.sub(r"\W", "_", text.rpartition("::")[2], flags=re.ASCII)
    return name if is_array_name(name) else f"model_{name}"


def c_array(content: bytes, name: str, *, suffix: str, writable: bool) -> str:
    """Return a source file that defines the array and its length, or a header that has both as static.

    A file of C has no namespaces, so there the name loses its own.
    """
    namespace, _, name = name.rpartition("::")
    head, tail = ["/* A TFLite model for TFLM, written by footprint model --strip. */"], []
    linkage = ""
    if suffix in _HEADER_SUFFIXES:
        head += ["#pragma once", "#ifndef __cplusplus", "#include <stdalign.h>", "#endif"]
        linkage = "static "
    elif suffix not in _CPP_SUFFIXES:
        head.append("#include <stdalign.h>")
    elif not writable:
        linkage = "extern "  # without it, a constant is private to its file in C++
    if namespace and suffix != ".c":
        head += [f"namespace {part} {{" for part in namespace.split("::")]
        tail = ["}" for _ in namespace.split("::")]

    qualifiers = linkage if writable else f"{linkage}const "
    rows = (content[start : start + _BYTES_IN_LINE] for start in range(0, len(content), _BYTES_IN_LINE))
    lines = [
        *head,
        f"alignas({BUFFER_ALIGNMENT}) {qualifiers}unsigned char {name}[] = {{",
        *("  " + " ".join(_LITERALS[byte] for byte in row) for row in rows),
        "};",
        f"{qualifiers}unsigned int {name}_len = {len(content)};",
        *tail,
    ]
    return "\n".join(lines) + "\n"
