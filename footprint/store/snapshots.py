"""A binary's symbols as JSON text, and the id that is made from that text.

The id is a hash, so an unchanged binary adds no file. Tables are stored as columns, which compress far better
than rows. `snapshot_files` compresses the text, and docs/formats.md lists its keys.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

from footprint.binary.figures import Owner, Row, Sizes
from footprint.binary.records import records_from_columns
from footprint.binary.snapshot import KernelSummary, MachineLearningSummary, ModelSummary, Snapshot
from footprint.store import stack_json
from footprint.store.json_format import (
    decode_memories,
    decode_region,
    decode_source,
    encode_optional_keys,
    encode_region,
    require_known_version,
)

ID_DIGITS = 24
# Format version 2 only adds keys to this text, so that the snapshots of version 1 keep their ids.
_TEXT_VERSION = 1


def encode(snapshot: Snapshot) -> bytes:
    """Return a snapshot's text."""
    owner_index = index_owners(snapshot)
    sizes = snapshot.sizes
    # The keys and their order are the stored format: the id is the hash of this text.
    fields = {
        "format_version": _TEXT_VERSION,
        "sizes": [sizes.text, sizes.data, sizes.bss] if sizes else None,
        "regions": [encode_region(region) for region in snapshot.regions],
        "comment": snapshot.comment,
        "objects": snapshot.objects,
        "owners": _encode_owners(owner_index, snapshot),
        "rows": _encode_rows(snapshot.rows, owner_index),
        "ml": _encode_machine_learning(snapshot.ml),
        **encode_optional_keys(snapshot.source, snapshot.memories),
    }
    if snapshot.notes:
        fields["notes"] = snapshot.notes
    if snapshot.stack:
        fields["stack"] = stack_json.encode_summary(snapshot.stack)
    return json.dumps(fields, separators=(",", ":")).encode()


def decode(text: bytes, where: object) -> Snapshot:
    """Return the snapshot in a text.

    Raises ValueError if it is not a snapshot, and `NewerFormat`, which names `where`, for a later format version.
    """
    try:
        fields = json.loads(text)
        require_known_version(fields, where)
        return _decode_snapshot(fields)
    except (LookupError, TypeError, RecursionError, OverflowError) as error:
        raise ValueError(error) from None


def id_for(text: bytes) -> str:
    """Return the id of a snapshot's text."""
    return hashlib.sha256(text).hexdigest()[:ID_DIGITS]


def index_owners(snapshot: Snapshot) -> dict[Owner, int]:
    """Number the owners: first those of the rows, in order, then any that only `kept_by` names."""
    owners = [row.owner for row in snapshot.rows]
    for kept, keeper in snapshot.kept_by.items():
        owners += (kept, keeper)
    return {owner: index for index, owner in enumerate(dict.fromkeys(owners))}


def _encode_owners(owner_index: Mapping[Owner, int], snapshot: Snapshot) -> dict[str, object]:
    owners = list(owner_index)
    keepers = [snapshot.kept_by.get(owner) for owner in owners]
    columns: dict[str, object] = {
        "name": [owner.name for owner in owners],
        "suffix": [owner.suffix for owner in owners],
        "file": [owner.file for owner in owners],
        "object": [owner.object for owner in owners],
        "kept_by": [owner_index[keeper] if keeper else None for keeper in keepers],
    }
    if snapshot.frames:
        columns["frame"] = [stack_json.encode_frame(snapshot.frames.get(owner)) for owner in owners]
    return columns


def _encode_rows(rows: Sequence[Row], owner_index: Mapping[Owner, int]) -> dict[str, object]:
    indexes = [owner_index[row.owner] for row in rows]
    return {
        # The difference from the previous row's index is nearly always 1, which compresses well.
        "owner_step": [index - previous for previous, index in pairwise([0, *indexes])],
        "section": [row.section for row in rows],
        "region": [row.region for row in rows],
        "size": [row.size for row in rows],
        "elastic": [row.elastic for row in rows],
    }


def _encode_machine_learning(ml: MachineLearningSummary) -> dict[str, object]:
    return {
        "models": [
            {"symbol": model.symbol, "size": model.size, "operators": dict(model.operators)}
            for model in ml.models
        ],
        "kernels": [
            {"operator": kernel.operator, "size": kernel.size, "used": kernel.used} for kernel in ml.kernels
        ],
        "arenas": dict(ml.arenas),
    }


def _decode_snapshot(fields: Mapping[str, Any]) -> Snapshot:
    owners = records_from_columns(Owner, *_columns(fields["owners"], ("name", "suffix", "file", "object")))
    keeper_indexes = zip(owners, fields["owners"]["kept_by"], strict=True)
    frames = zip(owners, fields["owners"].get("frame", [0] * len(owners)), strict=True)
    sizes = None
    if fields["sizes"]:
        text, data, bss = fields["sizes"]
        sizes = Sizes(text=text, data=data, bss=bss)
    return Snapshot(
        sizes=sizes,
        regions=tuple(map(decode_region, fields["regions"])),
        rows=_decode_rows(fields["rows"], owners),
        comment=tuple(fields["comment"]),
        objects=tuple(fields["objects"]),
        kept_by={owner: owners[index] for owner, index in keeper_indexes if index is not None},
        ml=_decode_machine_learning(fields["ml"]),
        source=decode_source(fields),
        memories=decode_memories(fields),
        notes=tuple(fields.get("notes", ())),
        stack=stack_json.decode_summary(fields["stack"]) if "stack" in fields else None,
        frames={owner: stack_json.decode_frame(frame) for owner, frame in frames if frame},
    )


def _decode_rows(columns: Mapping[str, list[Any]], owners: Sequence[Owner]) -> tuple[Row, ...]:
    steps, *others = _columns(columns, ("owner_step", "section", "region", "size", "elastic"))
    return tuple(records_from_columns(Row, map(owners.__getitem__, accumulate(steps)), *others))


def _columns(table: Mapping[str, list[Any]], keys: Sequence[str]) -> list[list[Any]]:
    columns = [table[key] for key in keys]
    if len(set(map(len, columns))) > 1:
        raise ValueError("its columns differ in length")
    return columns


def _decode_machine_learning(fields: Mapping[str, Any]) -> MachineLearningSummary:
    models = tuple(
        ModelSummary(symbol=model["symbol"], size=model["size"], operators=model["operators"])
        for model in fields["models"]
    )
    kernels = tuple(
        KernelSummary(operator=kernel["operator"], size=kernel["size"], used=kernel["used"])
        for kernel in fields["kernels"]
    )
    return MachineLearningSummary(models=models, kernels=kernels, arenas=fields["arenas"])
