"""Wording that error messages and rendered results share."""

from collections.abc import Sequence


def join_names(names: Sequence[str], shown: int = 5) -> str:
    """Return the first few names with commas between them, and how many were left out: "a, b and 3 more"."""
    text = ", ".join(names[:shown])
    if len(names) > shown:
        text += f" and {len(names) - shown:,} more"
    return text
