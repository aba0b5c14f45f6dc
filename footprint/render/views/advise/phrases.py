"""What `advise` shares with the review, which shows findings too."""

from footprint.advice.finding import Risk
from footprint.render.document import StyledText


def risk_cell(risk: Risk) -> StyledText:
    """Return a risk for a table."""
    return StyledText(risk.value, "good" if risk is Risk.NONE else "warn")
