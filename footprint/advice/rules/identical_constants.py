"""Constants with the same bytes, as when a header defines a static table."""

from collections import defaultdict
from collections.abc import Iterator

from footprint.advice.evidence.variables import input_section, is_placed_by_hand, user_variables
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject
from footprint.binary.elf import SHF_WRITE

NAME = "identical-constants"

_SMALLEST = 32  # shorter ones are often alike by chance


def find(subject: Subject) -> Iterator[Finding]:
    """A constant that is one byte over and over is left alone: it is likely room for a tool to fill in."""
    by_content: dict[bytes, list[int]] = defaultdict(list)
    for node in user_variables(subject):
        if subject.size(node) >= _SMALLEST and _is_plain_constant(subject, node):
            by_content[subject.content(node)].append(node)
    originals = {
        copy: nodes[0]
        for content, nodes in by_content.items()
        if len(nodes) > 1 and len(set(content)) > 1
        for copy in nodes[1:]
        if subject.graph.edges[copy].keys() == subject.graph.edges[nodes[0]].keys()
    }
    if not originals:
        return
    yield Finding(
        rule=NAME,
        summary="Constants have the same bytes as others.",
        fix="Define each once, in one source file, and use that one everywhere. A header only declares it extern.",
        to_check="that nothing tells them apart by their addresses, and that they are meant to stay the same",
        saving=subject.removing(originals),
        places=tuple(
            subject.place(copy, subject.size(copy), f"the same as {_describe(subject, original)}")
            for copy, original in originals.items()
        ),
        related=subject.names(originals.values()),
    )


def _is_plain_constant(subject: Subject, node: int) -> bool:
    name = input_section(subject, node)
    if subject.nodes[node].section.flags & SHF_WRITE and ".rodata" not in name:
        return False
    is_ordinary = name.startswith(".progmem") or not is_placed_by_hand(subject, node)
    return is_ordinary and bool(subject.graph.referrers[node]) and not subject.is_ignored(NAME, node)


def _describe(subject: Subject, node: int) -> str:
    owner = subject.nodes[node].owner
    return f"{owner.name} in {owner.file}" if owner.file else owner.name
