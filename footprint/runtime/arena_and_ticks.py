"""The two figures of a run that are tracked by commit."""

from dataclasses import dataclass

from footprint.runtime.readers.tflm.console_log import read_console_log


@dataclass(frozen=True)
class DeviceFigures:
    arena: int | None  # bytes used
    ticks: tuple[int, ...]  # the operators' total for each inference; empty without a timer


def device_figures(text: str, source: str) -> DeviceFigures:
    """The figures in a TFLM console log. `source` names the log in warnings."""
    log = read_console_log(text, source)
    return DeviceFigures(
        arena=log.arena.used if log.arena else None,
        ticks=tuple(inference.ticks for inference in log.inferences) if log.has_timer else (),
    )
