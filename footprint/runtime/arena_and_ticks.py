"""The two run-time figures that are tracked for each commit: arena use and inference time.

`builder.run_figures` calls this on the output of a target's `run` command, and `history.model` on a log that the
user names. It imports only the TFLM reader, so that a build does not wait for pandas or pydantic to load.
"""

from dataclasses import dataclass

from footprint.runtime.readers.tflm.console_log import read_console_log


@dataclass(frozen=True)
class DeviceFigures:
    """What one run of the firmware reported about its arena and its speed."""

    arena: int | None  # bytes used; None if the log does not say
    ticks: tuple[int, ...]  # the operators' total for each inference; empty without a timer


def read_device_figures(text: str, source: str) -> DeviceFigures:
    """Return the arena use and inference times in a TFLM console log. `source` names the log in warnings."""
    log = read_console_log(text, source)
    arena = log.arena.used if log.arena else None
    if not log.has_timer:
        return DeviceFigures(arena, ticks=())
    return DeviceFigures(arena, ticks=tuple(inference.ticks for inference in log.inferences))
