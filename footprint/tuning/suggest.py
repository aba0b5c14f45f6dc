"""`footprint tune --suggest`: a first [tune] section, with knobs from `advise`'s findings and the preset.

The section is made on its own and appended to footprint.toml. The file is never parsed and written back, so the
user's bytes stay as they are, whatever their encoding.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import tomlkit
from tomlkit.items import Array, InlineTable

from footprint.advice.advise import Advice
from footprint.advice.command import AdvisedBinary
from footprint.binary.figures import Region
from footprint.builder.executors import open_executor
from footprint.builder.flags.request import OUT_OF_REACH, ToolchainFlags
from footprint.config import presets
from footprint.config.locate import CONFIG_NAME
from footprint.config.reader import parse
from footprint.config.schema import ConfigFile, TuneKnob
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.config.writer import inline_table, multiline_array
from footprint.errors import InputError
from footprint.files import append_named
from footprint.git.repository import Repository
from footprint.measure.project import Project
from footprint.progress import logger
from footprint.store.metrics import BUILT_IN, REGION_PREFIX
from footprint.text.read import decode, encoding_of, read_bytes
from footprint.tuning.advise import advise_target
from footprint.tuning.verify import knobs_for

_TEMPLATE = """\
[tune]
target = ""
binary = ""
minimize = ""  # or total, text, another region, or a component
# With no `evaluate`, size alone decides. Its last line is a JSON object of numbers.
# evaluate = ["python3", "score.py", "{binary}"]
# limits = { accuracy = { max_loss = 1.0 }, latency_ms = { max = 12 } }
# A knob's first value is the baseline; {} sets nothing. One with `flags` is tried without and with them.
knobs = []
"""
# A knob whose list of values is wider than this, brackets included, gets one line for each value.
_MAX_VALUES_WIDTH = 82


@dataclass(frozen=True)
class Suggestion:
    """The section that was added, and the file that it was added to."""

    path: Path
    text: str


def write_suggestion(project: Project, selection: Selection, jobs: int | None = None) -> Suggestion:
    """Append a [tune] section for the first selected target and its first binary, which this builds."""
    settings = project.settings
    path = settings.path or settings.root / CONFIG_NAME
    if settings.file.tune is not None:
        raise InputError(f"{path}: has a [tune] section already; edit it, or delete it to start again")
    if selection.vars:
        raise InputError("--suggest cannot store --var; set the variable in the target's `vars`")
    target = settings.targets(selection)[0]
    target = settings.target(target.name, replace(selection, binaries=[next(iter(target.binaries))]))
    advised = _advise(project, target, jobs)
    findings = () if advised.toolchain == OUT_OF_REACH else advised.advice.findings
    from_findings = knobs_for(findings, advised.toolchain).values()
    knobs = [_flags_table(knob.name, knob.flags) for knob in from_findings if knob.flags]
    knobs += map(_knob_table, _presets_knobs(target, settings.root, has_others=bool(knobs)))
    text = _escape_non_ascii(_section_text(target, _flash_metric(advised.advice.regions), knobs))
    _append_section(path, text)
    return Suggestion(path, text)


def _advise(project: Project, target: Target, jobs: int | None) -> AdvisedBinary:
    """Build the binary and advise on it. A section is worth writing even where that fails."""
    if project.repository_if_any is None:
        return AdvisedBinary(Advice((), ()))
    with open_executor(project.repository.root, jobs) as executor:
        (advised,) = advise_target(project, target, executor)
    if advised.fault:
        logger.warning("no findings to make knobs of, since the build failed: %s", advised.fault.message)
    elif advised.obstacle:
        logger.warning("no findings to make knobs of, since %s %s", advised.name, advised.obstacle)
    return advised


def _flash_metric(regions: Sequence[Region]) -> str:
    """Return the name of the fullest flash region. Where none is known, text comes nearest."""
    flash = [region for region in regions if region.kind == "flash"]
    if not flash:
        return "text"
    name = max(flash, key=lambda region: region.occupied).name
    return REGION_PREFIX + name if name in BUILT_IN else name


def _presets_knobs(target: Target, root: Path, *, has_others: bool) -> list[TuneKnob]:
    """Return the preset's knobs. For make, keep only those that the project mentions, if it mentions any."""
    preset = target.preset or presets.detect(root / target.folder) or "make"
    knobs = presets.load(preset).knobs
    repository = Repository.at(root)
    if preset != "make" or repository is None:
        return knobs
    # CMake's variables are standard, but a Makefile's are named by its author.
    mentioned = [knob for knob in knobs if repository.working_tree.mentions(knob.name)]
    if mentioned or has_others:
        return mentioned
    logger.warning(
        "the build reads none of %s; add $(EXTRA_CFLAGS) and $(EXTRA_LDFLAGS) to the end of its flags, "
        "or name its own variables in `knobs`",
        ", ".join(knob.name for knob in knobs),
    )
    return knobs


def _section_text(target: Target, minimize: str, knobs: Sequence[InlineTable]) -> str:
    document = tomlkit.parse(_TEMPLATE)
    section = document["tune"]
    section["target"] = target.name
    section["binary"] = next(iter(target.binaries))
    section["minimize"] = minimize
    section["knobs"] = multiline_array(knobs, depth=1)
    return tomlkit.dumps(document)


def _flags_table(name: str, flags: ToolchainFlags) -> InlineTable:
    change = flags.change
    keys = {
        "compile": list(change.compile),
        "compile_cpp": list(change.compile_cpp),
        "link": list(change.link),
        "remove": list(change.remove),
        "toolchain": flags.toolchain,
    }
    return inline_table({"name": name, "flags": inline_table({key: keys[key] for key in keys if keys[key]})})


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
