"""What `init` has found out, and its text as a footprint.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from footprint.config import presets
from footprint.config.writer import toml_key, toml_value

_EXAMPLES = """
# Without budgets, `footprint check` allows 512 bytes of growth in text or total.
# [[budgets]]
# metric = {metric}
# max = {limit}
# max_growth = "1K"

# [components]
# drivers = ["drivers/**"]
"""
# What a project most often has to change in each preset.
_HINTS = {
    "make": '# build = ["make", "-j{jobs}", "-C", "{folder}", "GOAL", "{vars}"]  # for another goal than the first',
    "cmake": '# build_type = "MinSizeRel"',
    None: '# build = ["./build.sh", "{build_dir}"]',
}


@dataclass(frozen=True)
class Draft:
    preset: str | None
    name: str = "firmware"
    folder: str = "."
    vars: Mapping[str, str] = field(default_factory=dict)
    binaries: Mapping[str, str] = field(default_factory=dict)
    toolchain: str | None = None
    linker_script: str | None = None
    budget: tuple[str, str] = ("text", "256K")  # a metric and a max, for the example


def draft_text(draft: Draft) -> str:
    needs_binaries = not (draft.preset and presets.load(draft.preset).defaults.binaries)
    lines = ["# Paths that no build reads; a commit that changes only these is not built."] * needs_binaries
    lines += ['ignore = ["*.md"]', ""] * needs_binaries
    lines.append(f"[targets.{toml_key(draft.name)}]")
    lines += [f"preset = {toml_value(draft.preset)}"] if draft.preset else []
    lines += [_HINTS[draft.preset]] if draft.preset in _HINTS else []
    lines += [f"folder = {toml_value(draft.folder)}"] * (draft.folder != ".")
    lines += [f"vars = {toml_value(draft.vars)}"] if draft.vars else []
    lines += [f"toolchain = [{toml_value(draft.toolchain)}]"] if draft.toolchain else []
    lines += [f"linker_script = {toml_value(draft.linker_script)}"] if draft.linker_script else []
    if draft.binaries:
        lines += ["", f"[targets.{toml_key(draft.name)}.binaries]"]
        lines += [f"{toml_key(name)} = {toml_value(path)}" for name, path in draft.binaries.items()]
    elif needs_binaries:
        lines.append(f'# binaries = {{ app = "{"" if draft.preset == "make" else "{build_dir}/"}app.elf" }}')
    metric, limit = map(toml_value, draft.budget)
    return "\n".join(lines) + "\n" + _EXAMPLES.format(metric=metric, limit=limit)
