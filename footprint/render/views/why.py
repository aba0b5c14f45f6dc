"""The result of `why`."""

from collections.abc import Sequence

from footprint.binary.references.why import Explanation, Link
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Heading,
    Line,
    Table,
    View,
    more,
    plural,
    record_table,
    split_top,
)


def why_view(found: Explanation, top: int) -> View:
    return View(
        lambda: _json(found),
        lambda: _blocks(found, top),
        lambda: record_table(("name", "file", "size", "by"), _chain_json(found.chain)),
    )


def _chain_json(links: Sequence[Link]) -> list[dict[str, object]]:
    return [{"name": link.name, "file": link.file, "size": link.size, "by": link.by} for link in links]


def _json(found: Explanation) -> dict[str, object]:
    return {
        "symbol": found.symbol,
        "file": found.file,
        "size": found.size,
        "root": found.root,
        "chain": _chain_json(found.chain),
        "archive_chain": [{"name": link.name, "file": link.file} for link in found.archive_chain],
        "referrers": [{"name": link.name, "file": link.file} for link in found.referrers],
        "retained": found.retained_size,
        "rows": [{"name": link.name, "file": link.file, "size": link.size} for link in found.retained],
    }


def _blocks(found: Explanation, top: int) -> list[Block]:
    blocks: list[Block] = []
    if found.alias_of:
        blocks.append(Line(f"{found.symbol} shares its bytes with {found.alias_of}.", "dim"))
    if found.root:
        rows: list[list[Cell]] = [
            [link.by or found.root, link.size, Code(link.name), link.file] for link in found.chain
        ]
        blocks += [Heading(f"What keeps {found.symbol}"), Table(("kept as", "bytes", "symbol", "file"), rows)]
    else:
        blocks += _without_root(found)
    if len(found.referrers) > (1 if found.root else 0):
        heading = Heading(f"Referred to by {plural(len(found.referrers), 'symbol')}")
        blocks += [heading, _size_table(found.referrers, top)]
    if found.retained_by_region:
        gains = " and ".join(f"{size:,} B of {name}" for name, size in found.retained_by_region.items())
        blocks += [Heading(f"Dropping it would free {gains}"), _size_table(found.retained, top)]
    return blocks


def _without_root(found: Explanation) -> list[Block]:
    if found.has_graph:
        reason = "It may share a section with used code, be linked without --gc-sections, or be kept by the script."
    elif found.archive_chain:
        reason = (
            "footprint cannot read this processor's code; link with -Wl,--emit-relocs for a chain of symbols."
        )
    else:
        reason = (
            "footprint cannot read this processor's code, and no GNU ld map shows an archive member for it; "
            "link with -Wl,--emit-relocs."
        )
    blocks: list[Block] = [Line(f"No chain of references to {found.symbol} was found.", "warn"), Line(reason)]
    if found.archive_chain:
        rows: list[list[Cell]] = [[Code(link.name), link.file] for link in found.archive_chain]
        blocks += [
            Heading("Why the linker took its archive member, from the map"),
            Table(("needs", "in"), rows),
        ]
    return blocks


def _size_table(links: Sequence[Link], top: int) -> Table:
    shown, rest = split_top(links, top)
    rows: list[list[Cell]] = [[link.size, Code(link.name), link.file] for link in shown]
    if rest:
        rows.append([sum(link.size or 0 for link in rest), more(rest), None])
    return Table(("bytes", "symbol", "file"), rows)
