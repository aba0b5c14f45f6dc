"""`footprint tune --suggest`: a first [tune] section, with the knobs of the target's preset.

The section is made on its own and appended to footprint.toml. The file is never parsed and written back, so the
user's bytes stay as they are, whatever their encoding.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from tomlkit.items import Array, InlineTable

from footprint.config import presets
from footprint.config.locate import CONFIG_NAME
from footprint.config.reader import parse
from footprint.config.schema import ConfigFile, TuneKnob
from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.config.target import Target
from footprint.config.writer import inline_table, multiline_array
from footprint.errors import InputError
from footprint.files import append_named
from footprint.git.repository import Repository
from footprint.progress import logger
from footprint.text.read import decode, encoding_of, read_bytes

_TEMPLATE = """\
[tune]
target = ""
binary = ""
minimize = "total"  # or text, a region such as FLASH, or a component
# With no `evaluate`, size alone decides. Its last line is a JSON object of numbers.
# evaluate = ["python3", "score.py", "{binary}"]
# limits = { accuracy = { max_loss = 1.0 }, latency_ms = { max = 12 } }
# A knob's first value is the baseline; {} sets nothing.
knobs = []
"""
# A knob whose list of values is wider than this, brackets included, gets one line for each value.
_MAX_VALUES_WIDTH = 82


@dataclass(frozen=True)
class Suggestion:
    """The section that was added, and the file that it was added to."""

    path: Path
    text: str


def write_suggestion(settings: Settings, selection: Selection) -> Suggestion:
    """Append a [tune] section for the first selected target and its first binary to the configuration."""
    path = settings.path or settings.root / CONFIG_NAME
    if settings.file.tune is not None:
        raise InputError(f"{path}: has a [tune] section already; edit it, or delete it to start again")
    if selection.vars:
        raise InputError("--suggest cannot store --var; set the variable in the target's `vars`")
    target = settings.targets(selection)[0]
    text = _escape_non_ascii(_section_text(target, _suggested_knobs(target, settings.root)))
    _append_section(path, text)
    return Suggestion(path, text)


def _suggested_knobs(target: Target, root: Path) -> list[TuneKnob]:
    """Return the preset's knobs. For make, keep only those that the project mentions, if it mentions any."""
    preset = target.preset or presets.detect(root / target.folder) or "make"
    knobs = presets.load(preset).knobs
    repository = Repository.at(root)
    if preset != "make" or repository is None:
        return knobs
    # CMake's variables are standard, but a Makefile's are named by its author.
    mentioned = [knob for knob in knobs if repository.working_tree.mentions(knob.name)]
    if mentioned:
        return mentioned
    logger.warning(
        "the build reads none of %s; add $(EXTRA_CFLAGS) and $(EXTRA_LDFLAGS) to the end of its flags, "
        "or name its own variables in `knobs`",
        ", ".join(knob.name for knob in knobs),
    )
    return knobs


def _section_text(target: Target, knobs: Sequence[TuneKnob]) -> str:
    document = tomlkit.parse(_TEMPLATE)
    section = document["tune"]
    section["target"] = target.name
    section["binary"] = next(iter(target.binaries))
    section["knobs"] = multiline_array([_knob_table(knob) for knob in knobs], depth=1)
    return tomlkit.dumps(document)


def _knob_table(knob: TuneKnob) -> InlineTable:
    values: list[str | InlineTable] = []
    for value in knob.values:
        values.append(value if isinstance(value, str) else inline_table(value))
    array: Array = tomlkit.array()
    array.extend(values)
    if len(array.as_string()) > _MAX_VALUES_WIDTH:
        array = multiline_array(values, depth=2)
    return inline_table({"name": knob.name, "values": array})


def _escape_non_ascii(toml: str) -> str:
    """Return the same TOML in ASCII, which suits a file of any encoding. Only its strings hold other characters."""
    return re.sub(r"[^\0-~]", lambda found: f"\\U{ord(found[0]):08x}", toml)


def _append_section(path: Path, text: str) -> None:
    """Append the text after an empty line, with the file's own encoding and line ends."""
    old_content = read_bytes(path) if path.exists() else b""
    old_text = decode(old_content)
    if old_text.endswith("\n"):
        text = "\n" + text
    elif old_text:
        text = "\n\n" + text
    encoding = encoding_of(old_content)
    if "\r\n".encode(encoding) in old_content:
        text = text.replace("\n", "\r\n")
    addition = text.encode(encoding)
    parse(decode(old_content + addition), ConfigFile, path)  # raises before the file is made invalid
    append_named(path, addition)
