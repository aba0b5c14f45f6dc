"""Telling the toolchain's libraries, which no flag of the user's recompiles, from the user's own code."""

import re

from footprint.binary.attribution import Piece
from footprint.binary.elf import STB_LOCAL
from footprint.binary.references.graph import ReferenceGraph

# How the toolchain's own libraries are named in a map, and in the paths of their debug data.
_TOOLCHAIN_FILE = re.compile(
    r"(?:^|/)lib(?:c|g|m|m-[\d.]+|gcc|stdc\+\+|supc\+\+|c\+\+(?:abi)?|nosys|rdimon|unwind|clang_rt[\w.-]*|printf_\w+"
    r"|scanf_\w+|atmega\w+|attiny\w+)(?:_nano|_eh)?\.a\b"
    r"|(?:^|/)(?:newlib|libgloss|libgcc|libstdc\+\+-v3|libiberty|picolibc)/|(?:^|/)S?crt\w*\.o$|(?:^|/)crtstuff\.c$"
)
# Where nothing says which file a symbol is from, its name must do.
_TOOLCHAIN_NAME = re.compile(
    r"_(?!_wrap_|_vector_|GLOBAL__).*|(?:\S+ )?std::.*|operator (?:new|delete).*"
    r"|(?:typeinfo|vtable).* for (?:std::|__).*"
    r"|mem(?:cpy|set|move|cmp|chr)|str(?:n?(?:len|cpy|cmp|cat|dup)|r?chr|str|c?spn|error|to[a-z]+(?:_l)?)|ato[ilf]"
    r"|is(?:w[a-z]+|alpha|digit|space)(?:_l)?|mb(?:r)?towc|ungetc"
    r"|v?(?:f|s|sn|as)?i?(?:printf|scanf)|f?putw?[sc]|putchar|f(?:flush|write|read|close|open)|setvbuf"
    r"|(?:m|c|re)alloc|free|abort|raise|signal|exit|atexit|qsort|s?rand|(?:set|long)jmp|localeconv|setlocale|wc(?:r)?tomb"
    r"|(?:a?(?:sin|cos|tan)h?|atan2|exp(?:2|m1)?|log(?:2|10|1p)?|pow|sqrt|floor|ceil|l?round|fmod|fabs|frexp|scalbn"
    r"|copysign|finite|nan)f?"
)
# libgcc's debug data has bare file names, such as adddf3.c, for some of its arithmetic.
_LIBGCC_NAME = re.compile(r"__aeabi_\w+|__[a-z]+(?:[sdt][fi]){1,2}\d?")
_ASSEMBLY_FILE = re.compile(r"\.(?:[sS]|asm|sx)(?:\.o|\.obj)?\)?$")


def is_assembly(piece: Piece) -> bool:
    """Return whether a piece is known to be written in assembly, which no compiler flag changes."""
    return any(_ASSEMBLY_FILE.search(path) for path in (piece.owner.file, piece.owner.object) if path)


def find_toolchain_nodes(graph: ReferenceGraph, *, has_map: bool) -> set[int]:
    """Return the nodes that are from the C or C++ library or from libgcc.

    With no map, a static symbol has only its file's bare name. It is the library's if the library refers to it.
    """
    is_library_file: dict[tuple[str | None, str | None], bool] = {}
    found = set()
    for node, piece in enumerate(graph.nodes):
        paths = piece.owner.file, piece.owner.object
        if paths not in is_library_file:
            is_library_file[paths] = any(_TOOLCHAIN_FILE.search(path) for path in paths if path)
        names = _LIBGCC_NAME if piece.owner.file else _TOOLCHAIN_NAME
        has_no_path = not piece.owner.object and "/" not in (piece.owner.file or "")
        if is_library_file[paths] or (has_no_path and names.fullmatch(piece.owner.name)):
            found.add(node)
    pending = [] if has_map else [node for node in found if "std::" not in graph.nodes[node].owner.name]
    while pending:
        for target, edge in graph.edges[pending.pop()].items():
            symbol = graph.nodes[target].symbol
            has_path = "/" in (graph.nodes[target].owner.file or "")
            is_static = symbol is not None and symbol.binding == STB_LOCAL
            if is_static and not has_path and not edge.is_uncertain and target not in found:
                found.add(target)
                pending.append(target)
    return found
