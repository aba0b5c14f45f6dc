"""The output of `footprint why`.

It shows the `Explanation` of `binary.references.why` as three tables: the chain that keeps the symbol, what else
refers to it, and what would go with it. CSV has only the chain. For a group of symbols, its ways in take the
place of the first two. docs/why.md lists the JSON keys.
"""

from collections.abc import Sequence

from footprint.binary.references.explanation import (
    Explanation,
    GroupExplanation,
    RelatedSymbol,
    WayIn,
    total_size,
)
from footprint.binary.references.roots import RootKind
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Heading,
    Line,
    Table,
    View,
    plural,
    rest_label,
    split_top,
    table_of_objects,
)
from footprint.text.phrases import join_names

_REFERRERS_SHOWN = 3  # of each way in


def why_view(explanation: Explanation | GroupExplanation, top: int) -> View:
    """Return the view of an explanation. `top` limits the rows of referrers and retained symbols; 0 shows all."""
    if isinstance(explanation, GroupExplanation):
        return _group_view(explanation, top)
    return View(
        json=lambda: _json(explanation),
        blocks=lambda: _blocks(explanation, top),
        csv=lambda: table_of_objects(("name", "file", "size", "by"), _chain_json(explanation.chain)),
    )


def _json(explanation: Explanation) -> dict[str, object]:
    return {
        "symbol": explanation.symbol,
        "file": explanation.file,
        "size": explanation.size,
        "parts": [
            {"section": part.section, "size": part.size, "regions": list(part.regions)}
            for part in explanation.parts
        ],
        "root": explanation.root.value if explanation.root else None,
        "chain": _chain_json(explanation.chain),
        "archive_chain": [{"name": link.name, "file": link.file} for link in explanation.archive_chain],
        "referrers": _names_json(explanation.referrers),
        "retained": explanation.retained_size,
        "rows": _sizes_json(explanation.retained),
    }


def _names_json(symbols: Sequence[RelatedSymbol]) -> list[dict[str, object]]:
    return [{"name": symbol.name, "file": symbol.file} for symbol in symbols]


def _sizes_json(symbols: Sequence[RelatedSymbol]) -> list[dict[str, object]]:
    return [{"name": symbol.name, "file": symbol.file, "size": symbol.size} for symbol in symbols]


def _chain_json(chain: Sequence[RelatedSymbol]) -> list[dict[str, object]]:
    return [
        {
            "name": link.name,
            "file": link.file,
            "size": link.size,
            "by": link.reached_by.value if link.reached_by else None,
        }
        for link in chain
    ]


def _blocks(explanation: Explanation, top: int) -> list[Block]:
    blocks: list[Block] = []
    if explanation.alias_of:
        blocks.append(Line(f"{explanation.symbol} shares its bytes with {explanation.alias_of}.", "dim"))
    blocks += [Line(note, "dim") for note in _size_notes(explanation)]

    if explanation.root:
        blocks.append(Heading(f"What keeps {explanation.symbol}"))
        blocks.append(_chain_table(explanation.chain, explanation.root))
    else:
        blocks += _no_chain_blocks(explanation)

    if explanation.has_more_referrers:
        blocks.append(Heading(f"Referred to by {plural(len(explanation.referrers), 'symbol')}"))
        blocks.append(_size_table(explanation.referrers, top))

    return blocks + _retained_blocks(explanation, top)


def _size_notes(explanation: Explanation) -> list[str]:
    """Explain where `size --by symbol` or nm seems to give the symbol another size."""
    notes = []
    name, parts, by_region = explanation.symbol, explanation.parts, explanation.size_by_region
    if len(parts) > 1:
        others = " and ".join(f"{part.size:,} B in {part.section}" for part in parts[1:])
        notes.append(
            f"{name} has {explanation.size:,} B: {parts[0].size:,} B in {parts[0].section}, and {others} "
            "that the compiler made for it, such as a jump table."
        )
    if len(by_region) > 1:
        rows = " and ".join(f"{size:,} B in {region}" for region, size in by_region.items())
        is_copied = any(len(part.regions) > 1 for part in parts)
        reason = ", because it is stored in one and copied to the other" if is_copied else ""
        notes.append(f"size lists {name} as {rows}{reason}.")
    if explanation.namesakes:
        namesakes = join_names([f"{each.name} ({each.size:,} B)" for each in explanation.namesakes])
        notes.append(f"size has more rows of this name, which are not counted here: {namesakes}.")
    return notes


def _retained_blocks(explanation: Explanation | GroupExplanation, top: int) -> list[Block]:
    if not explanation.retained_by_region:
        return []
    gains = [f"{size:,} B of {region}" for region, size in explanation.retained_by_region.items()]
    return [Heading(f"Dropping it would free {' and '.join(gains)}"), _size_table(explanation.retained, top)]


def _chain_table(chain: Sequence[RelatedSymbol], root: RootKind) -> Table:
    rows: list[list[Cell]] = []
    for link in chain:
        kept_as = link.reached_by or root
        rows.append([kept_as.value, link.size, Code(link.name), link.file])
    return Table(("kept as", "bytes", "symbol", "file"), rows)


def _no_chain_blocks(explanation: Explanation) -> list[Block]:
    """Say why there may be no chain of references, and show the map's chain of archive members if there is one."""
    if explanation.can_build_graph:
        reason = "It may share a section with used code, be linked without --gc-sections, or be kept by the script."
    elif explanation.archive_chain:
        reason = (
            "footprint cannot read this processor's code; link with -Wl,--emit-relocs for a chain of symbols."
        )
    else:
        reason = (
            "footprint cannot read this processor's code, and no GNU ld map shows an archive member for it; "
            "link with -Wl,--emit-relocs."
        )
    blocks: list[Block] = [
        Line(f"No chain of references to {explanation.symbol} was found.", "warn"),
        Line(reason),
    ]
    if explanation.archive_chain:
        rows: list[list[Cell]] = [[Code(link.name), link.file] for link in explanation.archive_chain]
        blocks.append(Heading("Why the linker took its archive member, from the map"))
        blocks.append(Table(("needs", "in"), rows))
    return blocks


def _size_table(symbols: Sequence[RelatedSymbol], top: int) -> Table:
    shown, rest = split_top(symbols, top)
    rows: list[list[Cell]] = [[symbol.size, Code(symbol.name), symbol.file] for symbol in shown]
    if rest:
        rows.append([total_size(rest), rest_label(rest), None])
    return Table(("bytes", "symbol", "file"), rows)


def _group_view(group: GroupExplanation, top: int) -> View:
    records = [
        {"name": way.symbol.name, "file": way.symbol.file, "retained": way.retained_size, "from": source}
        for way in group.ways_in
        for source in _sources(way)
    ]
    return View(
        json=lambda: _group_json(group),
        blocks=lambda: [*_ways_in_blocks(group, top), *_retained_blocks(group, top)],
        csv=lambda: table_of_objects(("name", "file", "retained", "from"), records),
    )


def _group_json(group: GroupExplanation) -> dict[str, object]:
    """It has every key that a symbol has, so that one reader serves both."""
    referrers = dict.fromkeys(referrer for way in group.ways_in for referrer in way.referrers)
    return {
        "symbol": group.name,
        "file": None,
        "size": group.size,
        "parts": [],
        "root": None,
        "chain": next((_chain_json(way.chain) for way in group.ways_in if way.chain), []),
        "archive_chain": [],
        "referrers": _names_json(list(referrers)),
        "retained": total_size(group.retained),
        "rows": _sizes_json(group.retained),
        "group": group.kind.value,
        "ways_in": [
            {
                "name": way.symbol.name,
                "file": way.symbol.file,
                "root": way.root.value if way.root else None,
                "referrers": _names_json(way.referrers),
                "chain": _chain_json(way.chain),
                "retained": way.retained_size,
            }
            for way in group.ways_in
        ],
    }


def _sources(way: WayIn) -> list[str]:
    return [*([f"[{way.root}]"] if way.root else []), *(referrer.name for referrer in way.referrers)]


def _ways_in_blocks(group: GroupExplanation, top: int) -> list[Block]:
    """Every way in is listed whatever `top` is, since the group stays as long as one is left."""
    if not group.ways_in:
        return [
            Line(
                f"Nothing outside {group.name} refers to it. It may be linked without --gc-sections.", "warn"
            )
        ]
    rows: list[list[Cell]] = []
    for way in group.ways_in:
        shown, rest = split_top(_sources(way), top and _REFERRERS_SHOWN)
        sources = ", ".join(shown) + (f" and {len(rest):,} more" if rest else "")
        rows.append([way.retained_size, Code(way.symbol.name), Code(sources)])
    heading = f"{plural(len(group.ways_in), 'way')} into {group.name}, which has {group.size:,} B"
    return [Heading(heading), Table(("keeps", "symbol", "from"), rows)]
