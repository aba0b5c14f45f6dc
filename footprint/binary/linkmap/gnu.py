"""The map of GNU ld. Its headings are translated, so only the shape of a line is trusted."""

import re

from footprint.binary.linkmap.contents import (
    DATA_STATEMENT,
    Inclusion,
    InputSection,
    Label,
    LinkMap,
    OutputSection,
)
from footprint.config.rules import Memory

_HEX = r"0x([0-9a-fA-F]{1,16})\b"
# ld always ends its region table with this one, and never translates the name.
DEFAULT_REGION = re.compile(rf"^\*default\*[ \t]+{_HEX}[ \t]+{_HEX}.*$", re.MULTILINE)
_MEMORY = re.compile(rf"(\S+)\s+{_HEX}\s+{_HEX}[a-z!\s]*$")
_PLACED = re.compile(rf"(?:^|\s){_HEX}\s+{_HEX}\s*(.*)")
_LABEL = re.compile(rf"\s+{_HEX}\s\s+(\S.*)")
_LOAD_ADDRESS = re.compile(_HEX + r"\D*$")
_STATEMENT = re.compile(r" [-+*/|&<>]{0,2}= |^(?:PROVIDE|ASSERT|HIDDEN|\[!provide\]|\.$)")
_DATA_STATEMENT = re.compile(r"(?:BYTE|SHORT|LONG|S?QUAD) 0x")
_MEMBER = re.compile(r"(\S.*?\.(?:a|lib|rlib)\([^()]*\)|\S.*?\.o(?:bj)?(?=\s|$))\s*(.*)")


def parse(text: str, default_region: re.Match[str]) -> LinkMap:
    head = text[: default_region.start()].splitlines()
    body = text[default_region.end() :].splitlines()
    sections = _sections(body)
    inclusions = _inclusions(head)
    objects = [line[5:].strip() for line in body if line.startswith("LOAD ")]
    objects += [inclusion.member for inclusion in inclusions]
    objects += [part.object for section in sections for part in section.inputs]
    return LinkMap(sections, _memories(head), inclusions, tuple(dict.fromkeys(objects)))


def _memories(head: list[str]) -> tuple[Memory, ...]:
    memories: list[Memory] = []
    for line in reversed(head):
        if found := _MEMORY.match(line.rstrip()):
            memories.append(Memory(found[1], int(found[2], 16), int(found[3], 16)))
        elif line.strip():
            break
    return tuple(reversed(memories))


def _inclusions(head: list[str]) -> tuple[Inclusion, ...]:
    inclusions = []
    member = None
    for line in map(str.rstrip, head):
        reason = line.strip()
        if line[:1].strip():
            found = _MEMBER.match(line)
            member, reason = found.groups() if found else (None, "")
        if member and reason.endswith(")"):
            wanted_by, _, symbol = f" {reason}".replace(" (symbol from plugin)", "").partition(" (")
            inclusions.append(Inclusion(member, wanted_by.strip() or None, symbol[:-1]))
            member = None
    return tuple(inclusions)


def _sections(body: list[str]) -> list[OutputSection]:
    sections: list[OutputSection] = []
    labels: list[Label] | None = None
    wrapped = ""  # a name too long for its column has the line to itself
    for line in map(str.rstrip, body):
        if not line:
            continue
        if line.count("0x") > 1 and (placed := _PLACED.search(line)):
            start = line[: placed.start()].rstrip() or wrapped
            name, address, size, rest = start.strip(), int(placed[1], 16), int(placed[2], 16), placed[3]
            labels = None
            if start[:1].strip():
                loaded = _LOAD_ADDRESS.search(rest)
                sections.append(OutputSection(name, address, size, int(loaded[1], 16) if loaded else address))
            elif sections and name != "*fill*" and rest:
                labels = []
                if _DATA_STATEMENT.match(rest):
                    name, rest = DATA_STATEMENT, ""
                sections[-1].inputs.append(InputSection(name, address, size, rest, labels))
            wrapped = ""
        elif label := _LABEL.match(line):
            if labels is not None and (label[2].isidentifier() or not _STATEMENT.search(label[2])):
                labels.append(Label(label[2], int(label[1], 16)))
            wrapped = ""
        else:
            wrapped = line
    return sections
