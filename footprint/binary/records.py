"""Making tens of thousands of named tuples quickly, for the tables of symbols, pieces and rows.

Calling a `NamedTuple` class runs a Python function, which takes three times as long as making the tuple does.
"""

from collections.abc import Iterable
from itertools import repeat
from typing import Any, TypeVar

_Record = TypeVar("_Record", bound=tuple[Any, ...])

# new_record(Row, (owner, section, region, size, elastic)). It needs every field, also those that have a default.
new_record = tuple.__new__


def records_from_columns(record_type: type[_Record], *columns: Iterable[Any]) -> list[_Record]:
    """Return a record for each position in the columns, which are all of its fields in order.

    The shortest column decides how many there are, so `itertools.repeat` can stand for a constant one.
    """
    return list(map(new_record, repeat(record_type), zip(*columns, strict=False)))
