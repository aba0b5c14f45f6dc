"""Dividing a pool of merged strings or constants among the object files that filled it.

GNU ld keeps one copy of each literal. Up to 2.40 each input section keeps its own, less those that an earlier one
has. From 2.41 the first input section of a kind, such as .str1.4, holds all of that kind, and the others nothing:

     .rodata.main.str1.4   0x08000020   0x915 main.o       the pool
                                          0x5 (size before relaxing)
     .rodata.str1.4        0x08000935     0x0 radio.o      some versions list 0x910 here, on top of what follows
                                        0x910 (size before relaxing)

The pool is in the order of the link. If the sizes before merging add up to it, they are the shares. Otherwise
the map does not say whose literals were duplicates, so every share is cut in proportion, and a note says so.
`binary.pool_shares` does better where there is an ELF file.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from footprint.binary.linkmap.contents import InputSection, OutputSection

# GCC and clang end the name with the size of a character and the alignment, or with the size of a constant.
MERGEABLE = re.compile(r"\.(?:str\d{1,2}\.(?P<alignment>\d{1,4})|cst\d{1,4})$")


def divide_pools(sections: Sequence[OutputSection], link_order: Mapping[str, int]) -> list[OutputSection]:
    """Return the sections with each pool replaced by one input section for each object's share of it.

    The mergeable inputs come with `unmerged_size`. Only the shares have it afterwards. `link_order` ranks objects.
    """
    return [
        replace(section, inputs=_divide_in_section(section.inputs, link_order))
        if any(part.unmerged_size for part in section.inputs)
        else section
        for section in sections
    ]


def pools_in(section: OutputSection) -> list[list[InputSection]]:
    """Return the shares of each pool in a section that `divide_pools` returned."""
    shares = (part for part in section.inputs if part.unmerged_size)
    return [list(pool) for _, pool in groupby(shares, key=lambda part: part.name)]


def estimate_notes(sections: Sequence[OutputSection]) -> tuple[str, ...]:
    """Return a note if any pool's shares are not known from the map."""
    pooled = duplicates = 0
    for section in sections:
        for pool in pools_in(section):
            size = sum(share.size for share in pool)
            excess = sum(share.unmerged_size for share in pool) - size
            if len(pool) > 1 and excess >= _alignment(pool[0]):  # the last string is not padded
                pooled, duplicates = pooled + size, duplicates + excess
    if not pooled:
        return ()
    return (
        f"Each file's share of {pooled:,} B of merged literals is an estimate: "
        f"the map does not say which files lost the {duplicates:,} B of duplicates.",
    )


def _divide_in_section(inputs: Sequence[InputSection], link_order: Mapping[str, int]) -> list[InputSection]:
    pool_positions: dict[str, int] = {}  # by kind
    for position, part in enumerate(inputs):
        if 0 < part.unmerged_size < part.size:
            pool_positions.setdefault(_kind(part), position)

    sizes_by_kind: dict[str, Counter[str]] = {kind: Counter() for kind in pool_positions}
    for position, part in enumerate(inputs):
        kind = _kind(part) if part.unmerged_size else ""
        if kind in pool_positions and (not part.size or position == pool_positions[kind]):
            padding = -part.unmerged_size % _alignment(part)
            sizes_by_kind[kind][part.object] += part.unmerged_size + padding

    kinds_at = {position: kind for kind, position in pool_positions.items()}
    divided = []
    for position, part in enumerate(inputs):
        if position in kinds_at:
            divided += _shares(part, sizes_by_kind[kinds_at[position]], link_order)
        else:
            divided.append(part._replace(unmerged_size=0) if part.unmerged_size else part)
    return divided


def _shares(
    pool: InputSection, sizes: Mapping[str, int], link_order: Mapping[str, int]
) -> list[InputSection]:
    """Return the shares of a pool, given each object's size before merging. What they leave has no object."""
    objects = sorted(sizes, key=lambda name: (name != pool.object, link_order.get(name, len(link_order))))
    unmerged = [sizes[name] for name in objects]
    excess = sum(unmerged) - pool.size
    if excess >= _alignment(pool):
        merged = _in_proportion(unmerged, pool.size)
    else:
        merged = [*unmerged[:-1], unmerged[-1] - max(excess, 0)]

    shares = []
    address = pool.address
    for name, size, unmerged_size in zip(objects, merged, unmerged, strict=True):
        shares.append(InputSection(pool.name, address, size, name, [], unmerged_size=unmerged_size))
        address += size
    shares[0].symbols.extend(pool.symbols)
    if excess < 0:
        shares.append(InputSection(pool.name, address, -excess, object="", symbols=[]))
    return shares


def _in_proportion(sizes: Sequence[int], total: int) -> list[int]:
    """Scale sizes so that they add up to `total`. The spare bytes go to those that rounding took most from."""
    whole = sum(sizes)
    scaled = [size * total // whole for size in sizes]
    by_loss = sorted(range(len(sizes)), key=lambda index: -(sizes[index] * total % whole))
    for index in by_loss[: total - sum(scaled)]:
        scaled[index] += 1
    return scaled


def _kind(part: InputSection) -> str:
    found = MERGEABLE.search(part.name)
    return found[0] if found else ""


def _alignment(part: InputSection) -> int:
    found = MERGEABLE.search(part.name)
    return max(int(found["alignment"] or 1), 1) if found else 1
