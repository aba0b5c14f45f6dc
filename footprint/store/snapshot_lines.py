"""A snapshot in the form that differs least from an earlier one, its base.

`snapshot_files` compresses this text with the base's own as a dictionary. The columns of `snapshots` would not do:
a new symbol changes every column, and shifts every index after it. Here a row is one item, and items refer to a
symbol by the number that it has in the base. docs/formats.md describes the two lines.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

from footprint.binary.figures import Owner, Row
from footprint.binary.snapshot import Snapshot
from footprint.store import snapshots, stack_json


def encode(snapshot: Snapshot, base: Snapshot) -> bytes:
    """Return a line with all but the rows and owners, and a line of JSON with an item for each of those."""
    owners = list(snapshots.index_owners(snapshot))
    numbers = _number_owners(owners, base)

    def describe(owner: Owner) -> list[object]:
        keeper = snapshot.kept_by.get(owner)
        frame = [stack_json.encode_frame(snapshot.frames[owner])] if owner in snapshot.frames else []
        return [
            owner.file,
            owner.object,
            numbers[keeper] if keeper else None,
            owner.suffix,
            owner.name,
            *frame,
        ]

    items: list[list[object]] = []
    described = set()
    for row in snapshot.rows:
        owner = numbers[row.owner] if row.owner in described else describe(row.owner)
        described.add(row.owner)
        items.append([owner, row.size, row.section, row.region, row.elastic])
    items += ([describe(owner)] for owner in owners if owner not in described)
    outline = snapshots.encode(replace(snapshot, rows=(), kept_by={}, frames={}))
    return outline + b"\n" + json.dumps(items, separators=(",", ":")).encode()


def decode(text: bytes, base: Snapshot, where: object) -> Snapshot:
    """Return the snapshot that `encode` was given with this base. Raises the errors of `snapshots.decode`."""
    outline, _, rest = text.partition(b"\n")
    snapshot = snapshots.decode(outline, where)
    try:
        items = json.loads(rest)
        keeper_numbers: dict[Owner, int | None] = {}
        frames = {}
        for item in items:
            if isinstance(item[0], list):
                file, linker_input, keeper, suffix, name, *frame = item[0]
                owner = Owner(name=name, suffix=suffix, file=file, object=linker_input)
                item[0], keeper_numbers[owner] = owner, keeper
                if frame:
                    frames[owner] = stack_json.decode_frame(frame[0])
        by_number = {number: owner for owner, number in _number_owners(list(keeper_numbers), base).items()}
        rows = []
        for owner, *values in items:
            if values:
                size, section, region, elastic = values
                if not isinstance(owner, Owner):
                    owner = by_number[owner]
                rows.append(Row(owner=owner, section=section, region=region, size=size, elastic=elastic))
        kept_by = {owner: by_number[number] for owner, number in keeper_numbers.items() if number is not None}
    except (LookupError, TypeError, RecursionError, OverflowError) as error:
        raise ValueError(error) from None
    return replace(snapshot, rows=tuple(rows), kept_by=kept_by, frames=frames)


def _number_owners(owners: Sequence[Owner], base: Snapshot) -> dict[Owner, int]:
    """Give each owner its index in the base, or else a number that no other has. This is part of the format.

    A new owner in the place of one that is gone takes over its number. So renaming a function changes nothing in
    the items of the many symbols that it may keep.
    """
    in_base = snapshots.index_owners(base)
    vacant = set(in_base.values()) - {in_base.get(owner) for owner in owners}
    numbers = {}
    following, unused = 0, len(in_base)
    for owner in owners:
        if owner in in_base:
            numbers[owner] = in_base[owner]
            following = in_base[owner] + 1
        elif following in vacant:
            numbers[owner] = following
            vacant.remove(following)
            following += 1
        else:
            numbers[owner] = unused
            unused += 1
    return numbers
