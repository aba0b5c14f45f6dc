"""The map of lld: fixed columns of bare hexadecimal, and no region table."""

import re

from footprint.binary.linkmap.contents import DATA_STATEMENT, InputSection, Label, LinkMap, OutputSection

HEADING = re.compile(
    r"^[ \t]*VMA[ \t]+LMA[ \t]+Size[ \t]+Align[ \t]+Out[ \t]+In[ \t]+Symbol[ \t]*$", re.MULTILINE
)
_LINE = re.compile(r"\s*([0-9a-f]{1,16})\s+([0-9a-f]{1,16})\s+([0-9a-f]{1,16})\s+\d+ ( *)(\S.*)")
_OFFSET = re.compile(r"\+0x[0-9a-f]+$")
_DATA_STATEMENT = re.compile(r"(?:BYTE|SHORT|LONG|QUAD) ?\(")
_INDENT = 8


def parse(text: str, heading: re.Match[str]) -> LinkMap:
    sections: list[OutputSection] = []
    labels: list[Label] = []
    tls_address: int | None = None
    label_base = 0  # a thread-local symbol is listed at its offset
    for line in text[heading.end() :].splitlines():
        if not (found := _LINE.match(line.rstrip())):
            continue
        address, load_address, size = (int(number, 16) for number in found.groups()[:3])
        depth, what = len(found[4]) // _INDENT, found[5]
        if depth == 0 and "= " not in what:
            sections.append(OutputSection(what, address, size, load_address))
        elif depth == 1 and sections and ":(" in what and what.endswith(")"):
            source, _, name = what[:-1].rpartition(":(")
            labels, label_base = [], 0
            if name.startswith((".tdata", ".tbss")):
                label_base = tls_address = sections[-1].address if tls_address is None else tls_address
            source = "" if source == "<internal>" else source
            sections[-1].inputs.append(InputSection(_OFFSET.sub("", name), address, size, source, labels))
        elif depth == 1 and sections and _DATA_STATEMENT.match(what):
            sections[-1].inputs.append(InputSection(DATA_STATEMENT, address, size, "", []))
        elif depth >= 2 and not what.startswith(("$", ".L")):
            labels.append(Label(what, label_base + address, size))
    objects = dict.fromkeys(part.object for section in sections for part in section.inputs)
    return LinkMap(sections, objects=tuple(objects), omits_regions=True)
