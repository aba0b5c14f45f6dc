"""What `init` has found out about a project, and its text as a footprint.toml.

`detect` and `trial_build` fill in a `Draft`, and `run.init` writes what `draft_text` makes of it. Keys that the
user may want next are written as comments, which are valid once they are uncommented.
"""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import tomlkit
from tomlkit.items import Table

from footprint.config import presets
from footprint.config.writer import inline_table

DEFAULT_TARGET_NAME = "firmware"

_BUDGET_COMMENTS = """
# Without budgets, `footprint check` allows 512 bytes of growth in text, total and each region.
# [[budgets]]
# metric = {metric}
# max = {max}
# max_growth = "1K"
"""
_EXAMPLE_COMPONENTS = {"drivers": ["drivers/**"]}
# What a project most often has to change, by preset. None stands for a project with no known build system.
_HINTS = {
    "make": 'build = ["make", "-j{jobs}", "-C", "{folder}", "GOAL", "{vars}"]  # for another goal than the first',
    "cmake": 'build_type = "MinSizeRel"',
    "cargo": 'options = ["--workspace"]  # further arguments of `cargo build`',
    "meson": 'build_type = "minsize"',
    None: 'build = ["./build.sh", "{build_dir}"]',
}


@dataclass(frozen=True)
class ExampleBudget:
    """The budget that the new file shows in a comment."""

    metric: str = "text"
    max: str = "256K"


@dataclass(frozen=True)
class TargetDraft:
    """One target of a new footprint.toml. Most fields are named after its keys."""

    preset: str | None
    name: str = DEFAULT_TARGET_NAME
    folder: str = "."
    vars: Mapping[str, str] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    binaries: Mapping[str, str] = field(default_factory=dict)  # what the trial build made
    expected_binaries: tuple[str, ...] = ()  # the names to write if it made none
    needs_trial_build: bool = True
    toolchain: str | None = None
    linker_script: str | None = None


@dataclass(frozen=True)
class Draft:
    """A new footprint.toml. Its targets have the same preset."""

    targets: Sequence[TargetDraft]
    components: Mapping[str, Sequence[str]] = field(default_factory=dict)
    example_budget: ExampleBudget = ExampleBudget()


def draft_text(draft: Draft) -> str:
    """Return the text of the footprint.toml."""
    document = tomlkit.document()
    if not _preset_names_binaries(draft.targets[0]):
        document.add(
            tomlkit.comment("Paths that no build reads; a commit that changes only these is not built.")
        )
        document["ignore"] = ["*.md"]
    targets = tomlkit.table(is_super_table=True)
    for target in draft.targets:
        targets[target.name] = _target_table(target)
    document["targets"] = targets
    budget = _BUDGET_COMMENTS.format(
        metric=tomlkit.string(draft.example_budget.metric).as_string(),
        max=tomlkit.string(draft.example_budget.max).as_string(),
    )
    return f"{tomlkit.dumps(document)}{budget}\n{_components_text(draft)}"


def _components_text(draft: Draft) -> str:
    """Return the table, or an example in comments if a single component would be all that there is."""
    preset = draft.targets[0].preset
    has_others = bool(preset and (presets.load(preset).components or presets.load(preset).component_patterns))
    text = tomlkit.dumps({"components": draft.components or _EXAMPLE_COMPONENTS})
    if len(draft.components) > 1 or (draft.components and has_others):
        return text
    return "".join(f"# {line}\n" for line in text.splitlines())


def _target_table(target: TargetDraft) -> Table:
    table = tomlkit.table()
    if target.preset:
        table["preset"] = target.preset
    if target.preset in _HINTS and not target.options:
        table.add(tomlkit.comment(_HINTS[target.preset]))
    if target.folder != ".":
        table["folder"] = target.folder
    if target.options:
        table["options"] = list(target.options)
    if target.vars:
        table["vars"] = inline_table(target.vars)
    if target.toolchain:
        table["toolchain"] = [target.toolchain]
    if target.linker_script:
        table["linker_script"] = target.linker_script
    if target.binaries:
        table["binaries"] = list(target.binaries) if _has_usual_paths(target) else dict(target.binaries)
    elif target.expected_binaries:
        table["binaries"] = list(target.expected_binaries)
    elif not _preset_names_binaries(target):
        example_path = "app.elf" if target.preset == "make" else "{build_dir}/app.elf"
        example = '["app"]' if _has_script(target) else inline_table({"app": example_path}).as_string()
        table.add(tomlkit.comment(f"binaries = {example}"))
    return table


def _has_usual_paths(target: TargetDraft) -> bool:
    """Return whether the binaries are where the preset's script puts them, so that their names are enough."""
    if target.preset is None or not _has_script(target):
        return False
    usual = presets.load(target.preset).binary_path.replace("{folder}", target.folder)
    return all(
        path == posixpath.normpath(usual.replace("{name}", name)) for name, path in target.binaries.items()
    )


def _has_script(target: TargetDraft) -> bool:
    return bool(target.preset and presets.load(target.preset).tools)


def _preset_names_binaries(target: TargetDraft) -> bool:
    """Return whether the preset knows the project well enough to name its binaries, as TFLM's does."""
    return bool(target.preset and presets.load(target.preset).defaults.binaries)
