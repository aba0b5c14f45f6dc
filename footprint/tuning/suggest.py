"""A starting [tune] section from a preset's knobs."""

import re
from dataclasses import dataclass
from pathlib import Path

from footprint.config import presets
from footprint.config.locate import CONFIG_NAME
from footprint.config.reader import parse
from footprint.config.schema import ConfigFile, TuneKnob
from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.config.target import Target
from footprint.config.writer import toml_value
from footprint.errors import InputError
from footprint.files import append_named
from footprint.git.repository import Repository
from footprint.progress import logger
from footprint.text.read import decode, encoding_of, read_bytes

_HINTS = """\
minimize = "total"  # or text, a region such as FLASH, or a component
# With no `evaluate`, size alone decides. Its last line is a JSON object of numbers.
# evaluate = ["python3", "score.py", "{binary}"]
# limits = { accuracy = { max_loss = 1.0 }, latency_ms = { max = 12 } }
# A knob's first value is the baseline; {} sets nothing.
"""


@dataclass(frozen=True)
class Suggestion:
    path: Path
    text: str


def write_suggestion(settings: Settings, selection: Selection) -> Suggestion:
    """Append it to the configuration, whose own bytes stay as they are."""
    path = settings.path or settings.root / CONFIG_NAME
    if settings.file.tune is not None:
        raise InputError(f"{path}: has a [tune] section already; edit it, or delete it to start again")
    if selection.vars:
        raise InputError("--suggest cannot store --var; set the variable in the target's `vars`")
    target = settings.targets(selection)[0]
    knobs = "".join(f"  {_knob_text(knob)},\n" for knob in _knobs_for(target, settings.root))
    chosen = f"target = {toml_value(target.name)}\nbinary = {toml_value(next(iter(target.binaries)))}\n"
    text = _in_ascii(f"[tune]\n{chosen}{_HINTS}knobs = [\n{knobs}]\n")
    before = read_bytes(path) if path.exists() else b""
    old = decode(before)
    addition = ("" if not old else "\n" if old.endswith("\n") else "\n\n") + text
    encoding = encoding_of(before)
    if "\r\n".encode(encoding) in before:
        addition = addition.replace("\n", "\r\n")
    content = addition.encode(encoding)
    parse(decode(before + content), ConfigFile, path)
    append_named(path, content)
    return Suggestion(path, text)


def _knobs_for(target: Target, root: Path) -> list[TuneKnob]:
    preset = target.preset or presets.detect(root / target.folder) or "make"
    knobs = presets.load(preset).knobs
    repository = Repository.at(root)
    if preset != "make" or repository is None:
        return knobs
    # Unlike CMake's, a Makefile's variables are its author's to name.
    read = [knob for knob in knobs if repository.working_tree.mentions(knob.name)]
    if not read:
        logger.warning(
            "the build reads none of %s; add $(EXTRA_CFLAGS) and $(EXTRA_LDFLAGS) to the end of its flags, "
            "or name its own variables in `knobs`",
            ", ".join(knob.name for knob in knobs),
        )
    return read or knobs


def _knob_text(knob: TuneKnob) -> str:
    values = [toml_value(value) for value in knob.values]
    listed = ", ".join(values)
    if len(listed) > 80:
        listed = "".join(f"\n    {value}," for value in values) + "\n  "
    return f"{{ name = {toml_value(knob.name)}, values = [{listed}] }}"


def _in_ascii(toml: str) -> str:
    """That suits a file of any encoding. Other characters occur only inside strings."""
    return re.sub(r"[^\0-~]", lambda found: f"\\U{ord(found[0]):08x}", toml)
