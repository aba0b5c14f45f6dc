"""What `init` has found out about a project, and its text as a footprint.toml.

`detect` and `trial_build` fill in a `Draft`, and `run.init` writes what `draft_text` makes of it. Keys that the
user may want next are written as comments, which are valid once they are uncommented.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import tomlkit
from tomlkit.items import Table

from footprint.config import presets
from footprint.config.writer import inline_table

DEFAULT_TARGET_NAME = "firmware"

_CLOSING_COMMENTS = """
# Without budgets, `footprint check` allows 512 bytes of growth in text or total.
# [[budgets]]
# metric = {metric}
# max = {max}
# max_growth = "1K"

# [components]
# drivers = ["drivers/**"]
"""
# What a project most often has to change, by preset. None stands for a project with no known build system.
_HINTS = {
    "make": 'build = ["make", "-j{jobs}", "-C", "{folder}", "GOAL", "{vars}"]  # for another goal than the first',
    "cmake": 'build_type = "MinSizeRel"',
    None: 'build = ["./build.sh", "{build_dir}"]',
}


@dataclass(frozen=True)
class ExampleBudget:
    """The budget that the new file shows in a comment."""

    metric: str = "text"
    max: str = "256K"


@dataclass(frozen=True)
class Draft:
    """The one target of a new footprint.toml. The fields are named after its keys."""

    preset: str | None
    name: str = DEFAULT_TARGET_NAME
    folder: str = "."
    vars: Mapping[str, str] = field(default_factory=dict)
    binaries: Mapping[str, str] = field(default_factory=dict)
    toolchain: str | None = None
    linker_script: str | None = None
    example_budget: ExampleBudget = ExampleBudget()


def draft_text(draft: Draft) -> str:
    """Return the text of the footprint.toml."""
    document = tomlkit.document()
    if not _preset_names_binaries(draft):
        document.add(
            tomlkit.comment("Paths that no build reads; a commit that changes only these is not built.")
        )
        document["ignore"] = ["*.md"]
    targets = tomlkit.table(is_super_table=True)
    targets[draft.name] = _target_table(draft)
    document["targets"] = targets
    return tomlkit.dumps(document) + _CLOSING_COMMENTS.format(
        metric=tomlkit.string(draft.example_budget.metric).as_string(),
        max=tomlkit.string(draft.example_budget.max).as_string(),
    )


def _target_table(draft: Draft) -> Table:
    table = tomlkit.table()
    if draft.preset:
        table["preset"] = draft.preset
    if draft.preset in _HINTS:
        table.add(tomlkit.comment(_HINTS[draft.preset]))
    if draft.folder != ".":
        table["folder"] = draft.folder
    if draft.vars:
        table["vars"] = inline_table(draft.vars)
    if draft.toolchain:
        table["toolchain"] = [draft.toolchain]
    if draft.linker_script:
        table["linker_script"] = draft.linker_script
    if draft.binaries:
        table["binaries"] = dict(draft.binaries)
    elif not _preset_names_binaries(draft):
        example_path = "app.elf" if draft.preset == "make" else "{build_dir}/app.elf"
        table.add(tomlkit.comment(f"binaries = {inline_table({'app': example_path}).as_string()}"))
    return table


def _preset_names_binaries(draft: Draft) -> bool:
    """Return whether the preset knows the project well enough to name its binaries, as TFLM's does."""
    return bool(draft.preset and presets.load(draft.preset).defaults.binaries)
