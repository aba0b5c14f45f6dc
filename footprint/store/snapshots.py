"""A snapshot as a compressed file, named by its content. docs/formats.md gives the keys."""

import gzip
import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from footprint import limits
from footprint.binary.figures import Owner, Row, Sizes
from footprint.binary.snapshot import KernelSummary, MachineLearning, ModelSummary, Snapshot
from footprint.store.records import FORMAT_VERSION, NewerFormat, decode_region, encode_region

NAME = re.compile(r"[0-9a-f]{24}\.json\.gz")
_GZIP = 16 + zlib.MAX_WBITS


def encode(snapshot: Snapshot) -> tuple[str, bytes]:
    """The file's name and content. Columns compress far better than rows."""
    linked = (owner for pair in snapshot.kept_by.items() for owner in pair)
    owners = list(dict.fromkeys([*(row.owner for row in snapshot.rows), *linked]))
    number = {owner: index for index, owner in enumerate(owners)}
    row_owners = [number[row.owner] for row in snapshot.rows]
    sizes, rows, ml = snapshot.sizes, snapshot.rows, snapshot.ml
    keepers = [snapshot.kept_by.get(owner) for owner in owners]
    # The keys and their order are the stored format: the file is named by the hash of this text.
    fields = {
        "format_version": FORMAT_VERSION,
        "sizes": [sizes.text, sizes.data, sizes.bss] if sizes else None,
        "regions": [encode_region(region) for region in snapshot.regions],
        "comment": snapshot.comment,
        "objects": snapshot.objects,
        "owners": {
            "name": [owner.name for owner in owners],
            "suffix": [owner.suffix for owner in owners],
            "file": [owner.file for owner in owners],
            "object": [owner.object for owner in owners],
            "kept_by": [number[keeper] if keeper else None for keeper in keepers],
        },
        "rows": {
            "owner_step": [new - old for old, new in pairwise([0, *row_owners])],
            "section": [row.section for row in rows],
            "region": [row.region for row in rows],
            "size": [row.size for row in rows],
            "elastic": [row.elastic for row in rows],
        },
        "ml": {
            "models": [
                {"symbol": model.symbol, "size": model.size, "operators": dict(model.operators)}
                for model in ml.models
            ],
            "kernels": [
                {"operator": kernel.operator, "size": kernel.size, "used": kernel.used}
                for kernel in ml.kernels
            ],
            "arenas": dict(ml.arenas),
        },
    }
    text = json.dumps(fields, separators=(",", ":")).encode()
    return _name_of(text), gzip.compress(text, mtime=0)


def decode(name: str, content: bytes, where: object) -> Snapshot:
    """Raises ValueError for a file that is not the snapshot that its name promises."""
    declared = int.from_bytes(content[-4:], "little")  # gzip ends in the size of its content
    if not 0 < declared <= limits.SNAPSHOT_BYTES:
        raise ValueError("it is empty or over the limit")
    try:
        inflater = zlib.decompressobj(_GZIP)
        text = inflater.decompress(content, declared + 1)
        if not inflater.eof or _name_of(text) != name:
            raise ValueError("its content does not match its name")
        fields = json.loads(text)
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise NewerFormat(where, version)
        return _snapshot(fields)
    except (zlib.error, LookupError, TypeError, RecursionError) as error:
        raise ValueError(error) from None


def _name_of(text: bytes) -> str:
    """Of the text, not of its compressed form, which differs between versions of zlib."""
    return hashlib.sha256(text).hexdigest()[:24] + ".json.gz"


def _snapshot(fields: dict[str, Any]) -> Snapshot:
    owners = [
        Owner(name=name, suffix=suffix, file=file, object=linker_input)
        for name, suffix, file, linker_input in _table(fields["owners"], "name", "suffix", "file", "object")
    ]
    rows = []
    number = 0
    for step, section, region, size, elastic in _table(
        fields["rows"], "owner_step", "section", "region", "size", "elastic"
    ):
        number += step
        rows.append(Row(owner=owners[number], section=section, region=region, size=size, elastic=elastic))
    keepers = zip(owners, fields["owners"]["kept_by"], strict=True)
    sizes = None
    if fields["sizes"]:
        text, data, bss = fields["sizes"]
        sizes = Sizes(text=text, data=data, bss=bss)
    return Snapshot(
        sizes=sizes,
        regions=tuple(map(decode_region, fields["regions"])),
        rows=tuple(rows),
        comment=tuple(fields["comment"]),
        objects=tuple(fields["objects"]),
        kept_by={owner: owners[keeper] for owner, keeper in keepers if keeper is not None},
        ml=_machine_learning(fields["ml"]),
    )


def _table(columns: dict[str, list[Any]], *keys: str) -> Iterator[tuple[Any, ...]]:
    """Turn stored columns back into rows."""
    return zip(*(columns[key] for key in keys), strict=True)


def _machine_learning(fields: dict[str, Any]) -> MachineLearning:
    models = (
        ModelSummary(symbol=each["symbol"], size=each["size"], operators=each["operators"])
        for each in fields["models"]
    )
    kernels = (
        KernelSummary(operator=each["operator"], size=each["size"], used=each["used"])
        for each in fields["kernels"]
    )
    return MachineLearning(models=tuple(models), kernels=tuple(kernels), arenas=fields["arenas"])
