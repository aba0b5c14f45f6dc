"""Lists of names, worded alike in messages and in results."""

from collections.abc import Sequence


def join_names(names: Sequence[str], shown: int = 5) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
