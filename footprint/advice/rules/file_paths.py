"""Long paths that __FILE__ puts into messages."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from footprint.advice.finding import Finding, FlagChange
from footprint.advice.fixes import describe_flags
from footprint.advice.subject import Subject
from footprint.binary.elf import STT_FILE
from footprint.binary.paths import file_name

NAME = "file-paths"

_ENDING = re.compile(rb"\.(?:c|cc|cpp|cxx|h|hh|hpp|inc|tcc)\0")
_PATH = re.compile(rb"[\w./\\:+@~-]+\Z")
_LONGEST_PATH = 400
_SOURCE = re.compile(r"\.c\w*$")
_DEEP = re.compile(r"(?:/[^/]+){5}")
_TOOLCHAINS = re.compile(r"/(?:newlib|libgcc|libstdc\+\+-v3|picolibc)/")
_SEVERAL = 3
_MOST_PREFIXES = 4
_SMALLEST_GAIN = 32  # of one flag


class _Path(NamedTuple):
    text: str
    node: int


def find(subject: Subject) -> Iterator[Finding]:
    """Take off the folders that save the most, with one flag for each."""
    paths = list(_paths(subject))
    prefixes: list[str] = []
    sizes: Counter[int] = Counter()
    while len(prefixes) < _MOST_PREFIXES and (prefix := _best_prefix(paths, prefixes)):
        prefixes.append(prefix)
        for path in paths:
            sizes[path.node] += len(prefix) if path.text.startswith(prefix) else 0
        paths = [path for path in paths if not path.text.startswith(prefix)]
    if not prefixes:
        return
    flags = FlagChange(compile=tuple(f"-fmacro-prefix-map={prefix}=" for prefix in prefixes))
    users: Counter[int] = Counter()
    for node, size in (+sizes).items():
        users[min(subject.graph.referrers[node], default=node)] += size
    yield Finding(
        rule=NAME,
        summary=f"__FILE__ puts long paths into messages, such as those that start with {prefixes[0]}.",
        fix=describe_flags(subject, flags),
        to_check="that whatever reads the messages can do without the folders",
        saving=subject.shrinking(+sizes),
        places=tuple(subject.place(node, size) for node, size in users.most_common()),
        flags=flags,
    )


def _paths(subject: Subject) -> Iterator[_Path]:
    """Yield the strings that are the path of a header or of a file that was compiled, and that the user's code uses.

    A file that is included or generated has no symbol, so deep absolute paths count too if there are several.
    A path that ends a longer message counts if it is absolute, since only then is it plain where it starts.
    """
    compiled = {file_name(symbol.name) for symbol in subject.elf.symbols if symbol.type == STT_FILE}
    compiled |= {file_name(piece.owner.file) for piece in subject.nodes if piece.owner.file}
    unknown = []
    for node, piece in enumerate(subject.nodes):
        if not piece.owner.is_label or not piece.section.has_contents:
            continue
        content = subject.content(node)
        for ending in _ENDING.finditer(content):
            found = _PATH.search(content, max(ending.start() - _LONGEST_PATH, 0), ending.end() - 1)
            text = found[0].decode() if found else ""
            if not found or _TOOLCHAINS.search(text):
                continue
            is_whole = not found.start() or not content[found.start() - 1] or text.startswith("/")
            is_source = file_name(text) in compiled or not _SOURCE.search(text)
            users = subject.graph.referrers[node]
            is_others = any(subject.is_toolchains(user) or subject.is_ignored(NAME, user) for user in users)
            if is_whole and is_source and not is_others:
                yield _Path(text, node)
            elif _DEEP.match(text) and not is_others:
                unknown.append(_Path(text, node))
    if len(unknown) >= _SEVERAL:
        yield from unknown


def _best_prefix(paths: list[_Path], chosen: list[str]) -> str | None:
    """Compilers differ in which of two flags that fit a path they use, so no prefix starts another."""
    gains: Counter[str] = Counter()
    for path in paths:
        for separator in re.finditer(r"[/\\]", path.text):
            prefix = path.text[: separator.end()]
            if not any(other.startswith(prefix) for other in chosen):
                gains[prefix] += len(prefix)
    return next((prefix for prefix, gain in gains.most_common(1) if gain >= _SMALLEST_GAIN), None)
