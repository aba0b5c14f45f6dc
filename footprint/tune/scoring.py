"""Running `evaluate` and `validate`, and telling when two builds would get the same score."""

import hashlib
import json
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

from footprint import limits
from footprint.binary.elf import MAGIC, Elf
from footprint.build.cache import fingerprint
from footprint.build.driver import Build
from footprint.config.target import Command, Placeholders, expand
from footprint.errors import InputError
from footprint.tune.trial import Fault, Score

_LARGEST_SCRIPT = limits.MIB


def run_scorer(build: Build, command: Command, binary: Path, stage: str) -> Score:
    finished = build.execute(command, binary)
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


def named_files(command: Command, places: Placeholders, folder: Path) -> list[Path]:
    """What exists of the paths that a command's words name, whole or after an equals sign."""
    texts = (text for word in expand(command, places) for text in (word, word.partition("=")[2]) if text)
    return list(dict.fromkeys(folder / text for text in texts if os.path.exists(folder / text)))


def score_key(build: Build, command: Command, binary: Path, variables: Mapping[str, str]) -> str:
    """All that the command is seen to read: the binary, the files that it names, and some variables.

    It has every variable in its environment. One counts as read when the command or a script that it names
    mentions it. All do when the command takes {vars} or the build folder, or names nothing that was built.
    """
    named = named_files(command, {**build.places, "binary": str(binary)}, build.source_dir)
    files = [path for path in named if path.is_file()]
    built = [path for path in named if path == binary or path.is_relative_to(build.build_dir)]
    if built and all(path.is_file() for path in built) and not any("{vars}" in word for word in command):
        text = "\n".join([*command, *map(_script_text, files)])
        variables = {
            name: value for name, value in variables.items() if re.search(rf"\b{re.escape(name)}\b", text)
        }
    private = [path for path in files if path in built or path.is_relative_to(build.source_dir)]
    return fingerprint([program_digest(path) for path in (binary, *private)], sorted(variables.items()))


def program_digest(path: Path) -> str:
    """Of an ELF program, only what is loaded: debug data and the build id differ with the folder and flags."""
    try:
        elf = Elf(path.read_bytes(), str(path)) if _is_elf(path) else None
        sections = [each for each in elf.sections if each.takes_memory] if elf else []
    except InputError:
        elf = None
    if elf is None or not sections:
        return file_digest(path)
    digest = hashlib.sha256(str(elf.entry).encode())
    for each in sections:
        digest.update(repr((each.name, each.address, each.load_address, each.size)).encode())
        if each.has_contents and each.name != ".note.gnu.build-id":
            digest.update(elf.data[each.offset : each.offset + each.size])
    return digest.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def _script_text(path: Path) -> str:
    is_script = path.stat().st_size <= _LARGEST_SCRIPT and not _is_elf(path)
    return path.read_text(encoding="utf-8", errors="replace") if is_script else ""
