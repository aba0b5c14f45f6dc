"""Running `evaluate` and `validate`."""

import json
import math
from pathlib import Path

from footprint.builder.driver import Build
from footprint.config.target import Command
from footprint.tuning.trial import Fault, Score


def run_scorer(
    build: Build, command: Command, binary: Path, stage: str, timeout: float | None = None
) -> Score:
    finished = build.execute(command, binary, timeout)
    failure = build.diagnose(finished, "run")
    if not finished.ok:
        return Score(fault=Fault(stage, failure.message, failure.tail))
    try:
        return Score(parse_numbers(finished.output))
    except ValueError as error:
        return Score(fault=Fault(stage, str(error), failure.tail))


def parse_numbers(output: str) -> dict[str, float]:
    # Standard error is mixed in, so a warning may follow the command's own last line.
    lines = [line for line in map(str.strip, output.splitlines()) if line.startswith("{")]
    try:
        numbers = json.loads(lines[-1] if lines else "")
    except (ValueError, RecursionError):
        raise ValueError('its last line should be a JSON object, such as {"accuracy": 97.5}') from None
    for name, value in numbers.items():
        if not name.isprintable():
            raise ValueError(f"it printed {name!r}, which cannot be a metric's name")
        if type(value) not in (int, float) or not math.isfinite(float(str(value))):
            raise ValueError(
                f"it printed {json.dumps(value)[:40]} for {name!r}, which is not a finite number"
            )
    return dict(numbers)
