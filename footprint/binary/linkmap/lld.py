"""The map of lld: fixed columns of bare hexadecimal, and no region table."""

import re

from footprint.binary.linkmap.contents import InputSection, Label, LinkMap, OutputSection

HEADING = re.compile(
    r"^[ \t]*VMA[ \t]+LMA[ \t]+Size[ \t]+Align[ \t]+Out[ \t]+In[ \t]+Symbol[ \t]*$", re.MULTILINE
)
_LINE = re.compile(r"\s*([0-9a-f]{1,16})\s+([0-9a-f]{1,16})\s+([0-9a-f]{1,16})\s+\d+ ( *)(\S.*)")
_INPUT = re.compile(r"(.*):\((.*?)(?:\+0x[0-9a-f]+)?\)$")
_DATA_STATEMENT = re.compile(r"(?:BYTE|SHORT|LONG|QUAD) ?\(")
_INDENT = 8


def parse(text: str, heading: re.Match[str]) -> LinkMap:
    sections: list[OutputSection] = []
    labels: list[Label] = []
    for line in text[heading.end() :].splitlines():
        if not (found := _LINE.match(line.rstrip())):
            continue
        address, load_address, size = (int(number, 16) for number in found.groups()[:3])
        depth, what = len(found[4]) // _INDENT, found[5]
        if depth == 0 and "= " not in what:
            sections.append(OutputSection(what, address, size, load_address))
        elif depth == 1 and sections and (part := _INPUT.match(what)):
            labels = []
            source = "" if part[1] == "<internal>" else part[1]
            sections[-1].inputs.append(InputSection(part[2], address, size, source, labels))
        elif depth == 1 and sections and _DATA_STATEMENT.match(what):
            sections[-1].inputs.append(InputSection(sections[-1].name, address, size, "", []))
        elif depth >= 2 and not what.startswith(("$", ".L")):
            labels.append(Label(what, address, size))
    objects = dict.fromkeys(part.object for section in sections for part in section.inputs)
    return LinkMap(sections, objects=tuple(objects))
