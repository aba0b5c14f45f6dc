"""A snapshot in the form that differs least from an earlier one, its base.

`snapshot_files` compresses this text with the base's own as a dictionary. The columns of `snapshots` would not do:
a new symbol changes every column, and shifts every index after it. Here a row is one item, and items refer to a
symbol by the number that it has in the base. docs/formats.md describes the two lines.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

from footprint.binary.figures import Owner, Row
from footprint.binary.records import new_record
from footprint.binary.snapshot import Snapshot
from footprint.store import snapshots, stack_json

# Where things are in an item, and in an owner's description.
_ROW_FIELDS = itemgetter(0, 2, 3, 1, 4)
_OWNER_FIELDS = itemgetter(4, 3, 0, 1)
_KEEPER, _FRAME = 2, 5


def encode(snapshot: Snapshot, in_base: Mapping[Owner, int]) -> bytes:
    """Return a line with all but the rows and owners, and a line of JSON with an item for each of those.

    `in_base` is the base's `snapshots.index_owners`.
    """
    owners = list(snapshots.index_owners(snapshot))
    numbers = dict(zip(owners, _number_owners(owners, in_base), strict=True))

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


def decode(text: bytes, in_base: Mapping[Owner, int], where: object) -> Snapshot:
    """Return the snapshot that `encode` was given with this base. Raises the errors of `snapshots.decode`."""
    outline, _, rest = text.partition(b"\n")
    snapshot = snapshots.decode(outline, where)
    try:
        items = json.loads(rest)
        described = [item for item in items if type(item[0]) is list]
        descriptions = [item[0] for item in described]
        owners = [new_record(Owner, _OWNER_FIELDS(each)) for each in descriptions]
        by_number = dict(zip(_number_owners(owners, in_base), owners, strict=True))
        for item, owner in zip(described, owners, strict=True):
            item[0] = owner
        for item in items if len(described) < len(items) else ():
            if type(item[0]) is not Owner:
                item[0] = by_number[item[0]]
        rows = [new_record(Row, _ROW_FIELDS(item)) for item in items if len(item) > 1]
        kept_by, frames = {}, {}
        for owner, description in zip(owners, descriptions, strict=True):
            if description[_KEEPER] is not None:
                kept_by[owner] = by_number[description[_KEEPER]]
            if len(description) > _FRAME:
                frames[owner] = stack_json.decode_frame(description[_FRAME])
    except (LookupError, TypeError, RecursionError, OverflowError) as error:
        raise ValueError(error) from None
    return replace(snapshot, rows=tuple(rows), kept_by=kept_by, frames=frames)


def _number_owners(owners: Sequence[Owner], in_base: Mapping[Owner, int]) -> list[int]:
    """Give each owner its index in the base, or else a number that no other has. This is part of the format.

    A new owner in the place of one that is gone takes over its number. So renaming a function changes nothing in
    the items of the many symbols that it may keep.
    """
    known = list(map(in_base.get, owners))
    vacant = set(range(len(in_base))).difference(known) if None in known else set()
    numbers = []
    following, unused = 0, len(in_base)
    for number in known:
        if number is not None:
            following = number + 1
        elif following in vacant:
            number = following
            vacant.remove(following)
            following += 1
        else:
            number = unused
            unused += 1
        numbers.append(number)
    return numbers
