"""Status files: for each model, the stage that failed or PASS, and perhaps a time."""

import re

from footprint.errors import InputError
from footprint.runtime.comparison import PASS, RunResult, StageOrder
from footprint.runtime.readers.json_text import json_values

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
_FORM = 'a status file looks like {"name": {"exit_status": "PASS", "time_ms": 1.5}}'
_NO_TIME = ("", "none", "null", "n/a", "-")


def read_status(text: str, source: str, order: StageOrder) -> dict[str, RunResult]:
    values = json_values(text, source)
    if len(values) != 1 or not isinstance(values[0], dict):
        raise InputError(f"{source}: not one JSON object; {_FORM}")
    entries = {}
    for name, value in values[0].items():
        where = f"{source}, {name[:80]!r}"
        entries[name] = entry = _entry(value, where)
        order.rank(entry.stage, where)
    return entries


def _entry(value: object, where: str) -> RunResult:
    if isinstance(value, str):
        return RunResult(value.strip())
    members = {_key(key): member for key, member in value.items()} if isinstance(value, dict) else {}
    if not isinstance(stage := members.get("exitstatus"), str):
        raise InputError(f"{where}: has no exit_status; {_FORM}")
    match time := members.get("timems"):
        case None:
            return RunResult(stage.strip())
        case bool() | list() | dict():
            raise InputError(f'{where}: time_ms must be a number, null or "ERROR"')
    text = str(time).strip()
    try:
        return RunResult(stage.strip(), float(text))
    except ValueError:
        if re.match(r"[-+.]?\d", text):
            raise InputError(
                f"{where}: write time_ms {text[:40]!r} as a plain number, such as 1234.5"
            ) from None
        return RunResult(stage.strip(), failure="" if text.lower() in _NO_TIME else text)


def _key(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())
