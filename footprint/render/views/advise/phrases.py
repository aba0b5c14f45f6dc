"""Wording that `advise` shares with the other commands that show findings."""

from collections.abc import Mapping

from footprint.advice.finding import Risk
from footprint.render.document import StyledText


def bytes_in_regions(saved: Mapping[str, int]) -> str:
    """Return a saving as a phrase: "3,120 B of FLASH and 96 B of RAM"."""
    largest_first = sorted(saved.items(), key=lambda item: -item[1])
    gains = " and ".join(f"{size:,} B of {region}" for region, size in largest_first if size > 0)
    costs = " and ".join(f"{-size:,} B of {region}" for region, size in largest_first if size < 0)
    return f"{gains or 'nothing'}, at a cost of {costs}" if costs else gains or "nothing"


def risk_cell(risk: Risk) -> StyledText:
    """Return a risk for a table."""
    return StyledText(risk.value, "good" if risk is Risk.NONE else "warn")
