"""Reads status files, which give for each model the stage that failed or PASS, and perhaps a time.

The format is that of AMD's SHARK test suite, and `runtime.read_runs` reads two of them to compare:

    {"resnet50": {"exit_status": "PASS", "time_ms": 4.83}, "bert": "compilation"}
"""

import re

from footprint.errors import InputError
from footprint.runtime.comparison import PASS, RunResult, StageOrder
from footprint.runtime.readers.json_text import parse_json_values

# The test suite's stages, from worst to best.
DEFAULT_STAGES = (
    "setup",
    "import_model",
    "preprocessing",
    "compilation",
    "construct_inputs",
    "native_inference",
    "compiled_inference",
    "postprocessing",
    "results_summary",
    "Numerics",
    PASS,
)
_FORMAT_HINT = 'a status file looks like {"name": {"exit_status": "PASS", "time_ms": 1.5}}'
_WORDS_FOR_NO_TIME = ("", "none", "null", "n/a", "-")
_STARTS_LIKE_A_NUMBER = re.compile(r"[-+.]?\d")


def read_status(text: str, source: str, order: StageOrder) -> dict[str, RunResult]:
    """Return each model's result by name. Raises `InputError` for a malformed entry or a stage not in `order`."""
    values = parse_json_values(text, source)
    if len(values) != 1 or not isinstance(values[0], dict):
        raise InputError(f"{source}: not one JSON object; {_FORMAT_HINT}")
    results = {}
    for name, entry in values[0].items():
        where = f"{source}, {name[:80]!r}"
        result = _read_entry(entry, where)
        order.rank(result.stage, where)  # refuses an unknown stage while the file's name is at hand
        results[name] = result
    return results


def _read_entry(entry: object, where: str) -> RunResult:
    """Read a bare stage, or an object with a stage and perhaps a time."""
    if isinstance(entry, str):
        return RunResult(entry.strip())
    members = {}
    if isinstance(entry, dict):
        members = {_normalise_key(key): value for key, value in entry.items()}
    stage = members.get("exitstatus")
    if not isinstance(stage, str):
        raise InputError(f"{where}: has no exit_status; {_FORMAT_HINT}")
    return _result_with_time(stage.strip(), members.get("timems"), where)


def _result_with_time(stage: str, time: object, where: str) -> RunResult:
    """Interpret `time_ms`: a number (quoted or not), no time, or a word such as ERROR for a failed benchmark."""
    if isinstance(time, bool | list | dict):
        raise InputError(f'{where}: time_ms must be a number, null or "ERROR"')
    text = str(time).strip()
    if time is None or text.lower() in _WORDS_FOR_NO_TIME:
        return RunResult(stage)
    try:
        return RunResult(stage, time=float(text))
    except ValueError:
        if _STARTS_LIKE_A_NUMBER.match(text):
            raise InputError(
                f"{where}: write time_ms {text[:40]!r} as a plain number, such as 1234.5"
            ) from None
        return RunResult(stage, failure=text)


def _normalise_key(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())
