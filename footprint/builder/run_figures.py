"""Arena and ticks from what a binary printed when it ran."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low


@dataclass(frozen=True)
class RunFigures:
    arena: int | None = None
    ticks: int | None = None
    spread: int = 0  # the slowest trial less the fastest


def run_figures(outputs: Sequence[tuple[str, str]]) -> RunFigures:
    """Each output, with the name of its source, is one trial."""
    from footprint.runtime.arena_and_ticks import device_figures

    trials = [device_figures(text, source) for source, text in outputs]
    timed = [trial.ticks for trial in trials if trial.ticks]
    # One trial has only its inferences to show how much the time varies.
    samples = list(timed[0]) if len(timed) == 1 else [median_low(ticks) for ticks in timed]
    return RunFigures(
        max((trial.arena for trial in trials if trial.arena is not None), default=None),
        median_low(samples) if samples else None,
        max(samples) - min(samples) if samples else 0,
    )
