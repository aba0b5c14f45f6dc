"""`init`: a footprint.toml for the project here. A trial build tells what the project makes."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from footprint.binary.elf import ET_DYN, ET_EXEC, MAGIC
from footprint.binary.image import Image, ReadOptions, open_program
from footprint.build.cache import Cache
from footprint.build.driver import Build, built
from footprint.build.environment import probe
from footprint.build.executors import processors
from footprint.build.git import Repository
from footprint.build.jobs import Job, Site
from footprint.config import presets
from footprint.config.schema import ConfigFile, TargetSection
from footprint.config.settings import Settings
from footprint.config.target import checked_name, checked_variables
from footprint.errors import InputError
from footprint.history.present import binary_name
from footprint.progress import notices

# How a cross compiler's name starts, by ELF machine.
_CROSS_PREFIXES = {8: "mips", 40: "arm", 83: "avr", 94: "xtensa", 105: "msp430", 183: "aarch64", 243: "riscv"}
_BUDGET_EXAMPLE = """
# Without budgets, `footprint check` allows 512 bytes of growth in text or total.
# [[budgets]]
# metric = "FLASH"
# max = "90%"
# max_growth = "1K"

# [components]
# drivers = ["drivers/**"]
"""


@dataclass(frozen=True)
class Draft:
    preset: str | None
    name: str = "firmware"
    folder: str = "."
    vars: Mapping[str, str] = field(default_factory=dict)
    binaries: Mapping[str, str] = field(default_factory=dict)
    toolchain: str | None = None
    linker_script: str | None = None


def draft_configuration(
    root: Path, start: Path, name: str | None, variables: Mapping[str, str], jobs: int | None
) -> str:
    """The text of a footprint.toml. `start` is where to look for a build system first."""
    draft = Draft(None, checked_name(name or Draft.name, "target"), vars=checked_variables(variables))
    if (found := _build_system(root, start)) is None:
        notices.warning("found no Makefile or CMakeLists.txt; fill in `build` and `binaries`")
        return _text(draft)
    preset, folder = found
    draft = replace(draft, preset=preset, folder=folder.relative_to(root).as_posix())
    if default_target := presets.load(preset).default_target:
        return _text(replace(draft, name=name or default_target))
    if (
        preset == "cmake"
        and "CMAKE_TOOLCHAIN_FILE" not in variables
        and (file := _toolchain_file(root, folder))
    ):
        draft = replace(draft, vars={"CMAKE_TOOLCHAIN_FILE": f"{{source_dir}}/{file}", **variables})
    return _text(_after_trial_build(root, draft, jobs))


def _build_system(root: Path, start: Path) -> tuple[str, Path] | None:
    for folder in dict.fromkeys([start, root] if start.is_relative_to(root) else [root]):
        if preset := presets.detect(folder):
            return preset, folder
    below = [
        (preset, each)
        for each in sorted(root.iterdir())
        if each.is_dir() and (preset := presets.detect(each))
    ]
    return below[0] if len(below) == 1 else None


def _sources_with(root: Path, pattern: str, text: str) -> list[str]:
    repository = Repository.at(root)
    paths = (
        repository.paths("ls-files", "--cached", "--others", "--exclude-standard", pattern)
        if repository
        else []
    )
    return [
        path
        for path in paths
        if (root / path).is_file() and re.search(text, (root / path).read_text(errors="replace"))
    ]


def _toolchain_file(root: Path, folder: Path) -> str | None:
    """The project's only one, unless CMakeLists.txt already chooses."""
    files = _sources_with(root, "*.cmake", r"(?i)set\s*\(\s*CMAKE_SYSTEM_NAME")
    lists = (folder / "CMakeLists.txt").read_text(errors="replace")
    if len(files) > 1:
        notices.info(
            "to cross-compile, give --var CMAKE_TOOLCHAIN_FILE=FILE with one of %s", ", ".join(files[:5])
        )
    chooses = re.search(r"(?i)set\s*\(\s*CMAKE_TOOLCHAIN_FILE", lists)
    return files[0] if len(files) == 1 and not chooses and os.path.basename(files[0]) not in lists else None


def _after_trial_build(root: Path, draft: Draft, jobs: int | None) -> Draft:
    if Repository.at(root) is None:
        notices.warning("%s is not a git repository, so no trial build was made; fill in `binaries`", root)
        return draft
    section = TargetSection(preset=draft.preset, folder=draft.folder, vars=dict(draft.vars))
    target = Settings(root, None, ConfigFile(targets={draft.name: section}), root).target(draft.name)
    notices.info("building the project once, in a private checkout, to see what it makes")
    with built(
        Job(target, probe(target, root), None), Site(root, Cache.default(), jobs or processors())
    ) as build:
        programs = dict(_programs(build, root))
        if build.failure:
            notices.warning("the trial build failed: %s\nIts log: %s", build.failure.message, build.log)
        if not programs:
            notices.warning("the trial build made no ELF program; fill in `binaries`")
            return draft
        first = next(iter(programs.values()))
        scripts = [] if first.memories else _sources_with(root, "*.ld*", r"\bMEMORY\b")
        toolchain = _cross_compiler(first, build)
        if not first.link_map:
            notices.info(
                "the build writes no link map; with -Wl,-Map=NAME.map footprint also sees regions and libraries"
            )
    names = [binary_name(Path(path)) for path in programs]
    # Programs of one name in several folders are told apart by their folders.
    binaries = {
        (
            name if names.count(name) == 1 else re.sub(r"^\{build_dir\}/|\.elf$", "", path).replace("/", "-")
        ).lstrip(".-"): path
        for name, path in zip(names, programs, strict=True)
    }
    script = scripts[0] if len(scripts) == 1 and toolchain else None
    return replace(draft, binaries=binaries, toolchain=toolchain, linker_script=script)


def _programs(build: Build, root: Path) -> Iterator[tuple[str, Image]]:
    """The ELF programs that the build made, each by its path in footprint.toml."""
    repository = Repository(root)
    sources = set(repository.paths("ls-files", "--recurse-submodules"))
    for folder, prefix in ((build.build_dir, "{build_dir}/"), (build.source_dir, "")):
        for path in sorted(folder.rglob("*")):
            relative = path.relative_to(folder)
            if {".git", "CMakeFiles"} & set(relative.parts) or path.is_symlink() or not path.is_file():
                continue
            if (
                (prefix or relative.as_posix() not in sources)
                and _starts_as_elf(path)
                and ".so" not in path.suffixes
            ):
                try:
                    image = open_program(path, ReadOptions())
                except InputError:
                    continue
                if image.elf and image.elf.type in (ET_EXEC, ET_DYN):
                    yield prefix + relative.as_posix(), image


def _starts_as_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def _cross_compiler(image: Image, build: Build) -> str | None:
    """A compiler on PATH for the program's machine; of several, one that the build's log names."""
    prefix = _CROSS_PREFIXES.get(image.elf.machine) if image.elf else None
    if prefix is None or os.uname().machine.startswith(prefix):
        return None
    folders = (Path(folder) for folder in os.get_exec_path() if os.path.isdir(folder))
    names = sorted(
        {path.name for folder in folders for path in folder.glob(f"{prefix}*-gcc") if shutil.which(path)}
    )
    log = build.log.read_text(errors="replace")
    return min(names, key=lambda name: (name not in log, "linux" in name), default=None)


def _text(draft: Draft) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    def key(text: str) -> str:
        return text if re.fullmatch(r"[\w-]+", text, re.ASCII) else quoted(text)

    needs_binaries = not (draft.preset and presets.load(draft.preset).defaults.binaries)
    lines = ["# Paths that no build reads; a commit that changes only these is not built."] * needs_binaries
    lines += ['ignore = ["*.md"]', ""] * needs_binaries
    lines.append(f"[targets.{key(draft.name)}]")
    lines.append(
        f"preset = {quoted(draft.preset)}" if draft.preset else '# build = ["./build.sh", "{build_dir}"]'
    )
    lines += [f"folder = {quoted(draft.folder)}"] * (draft.folder != ".")
    if draft.vars:
        lines.append(
            f"vars = {{ {', '.join(f'{key(name)} = {quoted(value)}' for name, value in draft.vars.items())} }}"
        )
    lines += [f"toolchain = [{quoted(draft.toolchain)}]"] if draft.toolchain else []
    lines += [f"linker_script = {quoted(draft.linker_script)}"] if draft.linker_script else []
    if draft.binaries:
        lines += ["", f"[targets.{key(draft.name)}.binaries]"]
        lines += [f"{key(name)} = {quoted(path)}" for name, path in draft.binaries.items()]
    elif needs_binaries:
        lines.append(f'# binaries = {{ app = "{"" if draft.preset == "make" else "{build_dir}/"}app.elf" }}')
    return "\n".join(lines) + "\n" + _BUDGET_EXAMPLE
