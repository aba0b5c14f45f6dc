"""Arena use and ticks, from what a binary printed when it ran.

`builder.binaries` passes the output of a target's `run` command, and `measure.external` the files of --profile.
`runtime.arena_and_ticks` reads each one, and this module combines them into the figures that are logged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low


@dataclass(frozen=True)
class RunFigures:
    """The figures of all trials together. A figure that the binary did not print is None."""

    arena: int | None = None  # bytes; the most that any trial used
    ticks: int | None = None  # the median
    spread: int = 0  # in ticks: the slowest sample minus the fastest


def run_figures(outputs: Sequence[tuple[str, str]]) -> RunFigures:
    """Combine the outputs of several trials. Each is a pair of a name for messages and the printed text.

    Each trial's median is one sample of the time. If only one trial has ticks, each of its inferences is a
    sample instead, since nothing else shows how much the time varies.
    """
    from footprint.runtime.arena_and_ticks import read_device_figures

    trials = [read_device_figures(text, source) for source, text in outputs]
    arena = max((trial.arena for trial in trials if trial.arena is not None), default=None)
    ticks_per_trial = [trial.ticks for trial in trials if trial.ticks]
    if not ticks_per_trial:
        return RunFigures(arena)

    samples = [median_low(ticks) for ticks in ticks_per_trial]
    if len(ticks_per_trial) == 1:
        samples = list(ticks_per_trial[0])
    return RunFigures(arena, ticks=median_low(samples), spread=max(samples) - min(samples))
