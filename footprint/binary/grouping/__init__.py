"""Summing a binary's rows into groups, as `--by` asks.

Start with groups.py. It names each row's group, with components.py, libraries.py and crates.py, folders.py or
templates.py. These need only the rows, so they also work on the snapshots in the log.

breakdown.py is for a binary that is at hand. It divides the rows further for the two groupings that need more than
a snapshot has, with written_in.py and strings.py, and gets from missing_files.py what to say where files are not
known. locations.py gives symbols their address and line, and file_diff.py brings the rest to a diff of two files.
"""

from footprint.binary.grouping.components import OTHER, component_finder
from footprint.binary.grouping.groups import NO_FILE, Group, GroupBy, check_depth, group_rows, total_size

__all__ = [
    "NO_FILE",
    "OTHER",
    "Group",
    "GroupBy",
    "check_depth",
    "component_finder",
    "group_rows",
    "total_size",
]
