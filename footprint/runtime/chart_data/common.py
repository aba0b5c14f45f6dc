"""What the kinds of chart have in common."""

from collections.abc import Sequence

ALL_OPERATORS = "all operators"  # stands where an operator's name would, for a group's total
MAX_PANELS = 12  # in one image
_LOG_SCALE_RATIO = 50


def needs_log_scale(values: Sequence[float]) -> bool:
    """Return whether the values are all positive and so far apart that a linear axis would hide the small ones."""
    return 0 < min(values) < max(values) / _LOG_SCALE_RATIO
