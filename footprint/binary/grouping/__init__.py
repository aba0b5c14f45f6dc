"""Summing a binary's rows into groups, as `--by` asks. Start with groups.py."""

from footprint.binary.grouping.groups import (
    NO_FILE,
    OTHER,
    Group,
    GroupBy,
    component_finder,
    group_rows,
    total_size,
)

__all__ = ["NO_FILE", "OTHER", "Group", "GroupBy", "component_finder", "group_rows", "total_size"]
