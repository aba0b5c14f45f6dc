"""The trial build of `init`, which tells what a project makes and with which toolchain."""

import math
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from footprint.binary.elf import ET_DYN, ET_EXEC, MAGIC
from footprint.binary.figures import Sizes
from footprint.binary.image import Image, ReadOptions, open_program
from footprint.builder.cache import Cache
from footprint.builder.driver import Build, run_build
from footprint.builder.environment import detect_environment
from footprint.builder.executors import processors
from footprint.builder.jobs import BuildHost, BuildJob
from footprint.config.schema import ConfigFile, TargetSection
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.git.repository import Repository
from footprint.init.draft import Draft
from footprint.measure.external import binary_name
from footprint.progress import logger
from footprint.store.metrics import BUILT_IN

# How a cross compiler's name starts, by ELF machine.
_CROSS_PREFIXES = {8: "mips", 40: "arm", 83: "avr", 94: "xtensa", 105: "msp430", 183: "aarch64", 243: "riscv"}


def after_trial_build(root: Path, draft: Draft, jobs: int | None) -> Draft:
    if Repository.at(root) is None:
        logger.warning("%s is not a git repository, so no trial build was made; fill in `binaries`", root)
        return draft
    section = TargetSection(preset=draft.preset, folder=draft.folder, vars=dict(draft.vars))
    target = Settings(root, None, ConfigFile(targets={draft.name: section}), root).target(draft.name)
    logger.info("building the project once, in a private checkout, to see what it makes")
    with run_build(
        BuildJob(target, detect_environment(target, root), None),
        BuildHost(root, Cache.default(), jobs or processors()),
    ) as build:
        programs = dict(_programs(build, root))
        if build.failure:
            logger.warning("the trial build failed: %s\nIts log: %s", build.failure.message, build.log)
        if not programs:
            logger.warning("the trial build left no ELF program; see to `build` and fill in `binaries`")
            return draft
        # A build may also make tools for this machine.
        compilers = {path: _cross_compiler(image, build) for path, image in programs.items()}
        firmware = min(programs, key=lambda path: compilers[path] is None)
        first, toolchain = programs[firmware], compilers[firmware]
        scripts = [] if first.memories else sources_with(root, "*.ld*", r"\bMEMORY\b")
        script = scripts[0] if len(scripts) == 1 and toolchain else None
        if script:
            first = open_program(Path(first.name), ReadOptions(linker_script=root / script))
        budget = _example_budget(first)
        if _lacks_build_type(build):
            logger.warning("no CMake build type is set, so the code may not be optimised; set `build_type`")
        if not first.link_map:
            logger.info(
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
    return replace(draft, binaries=binaries, toolchain=toolchain, linker_script=script, budget=budget)


def _lacks_build_type(build: Build) -> bool:
    cache = build.build_dir / "CMakeCache.txt"
    return cache.is_file() and bool(re.search(rb"(?m)^CMAKE_BUILD_TYPE:\w+=$", cache.read_bytes()))


def _example_budget(image: Image) -> tuple[str, str]:
    """One that holds for this program: a share of the region with its code, or else bytes."""
    code = image.elf.section(".text") if image.elf else None
    try:
        regions = image.regions
    except InputError:  # a linker script that cannot be read, as `build-and-log` will explain
        regions = ()
    # The regions of AVR's default linker scripts are those of a whole family, not of the chip.
    if code and image.elf and _CROSS_PREFIXES.get(image.elf.machine) != "avr":
        for region in regions:
            if (
                region.length
                and region.origin is not None
                and 0 <= code.address - region.origin < region.length
            ):
                return f"region:{region.name}" if region.name in BUILT_IN else region.name, "90%"
    return "text", f"{math.ceil(1.1 * (image.sizes or Sizes()).text / 1024)}K"


def _programs(build: Build, root: Path) -> Iterator[tuple[str, Image]]:
    """The ELF programs that the build made, each by its path in footprint.toml."""
    repository = Repository(root)
    sources = set(repository.working_tree.tracked_files(in_submodules=True))
    for folder, prefix in ((build.build_dir, "{build_dir}/"), (build.source_dir, "")):
        for path in sorted(folder.rglob("*")):
            relative = path.relative_to(folder)
            if {".git", "CMakeFiles"} & set(relative.parts) or path.is_symlink() or not path.is_file():
                continue
            if (
                (prefix or relative.as_posix() not in sources)
                and _is_linked_elf(path)
                and ".so" not in path.suffixes
            ):
                try:
                    yield prefix + relative.as_posix(), open_program(path, ReadOptions())
                except InputError:
                    continue


def _is_linked_elf(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(18)
    kind = int.from_bytes(header[16:], "big" if header[5:6] == b"\2" else "little")
    return header.startswith(MAGIC) and kind in (ET_EXEC, ET_DYN)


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


def source_files(root: Path, pattern: str) -> list[str]:
    repository = Repository.at(root)
    return repository.working_tree.files_matching(pattern) if repository else []


def sources_with(root: Path, pattern: str, text: str) -> list[str]:
    return [
        path
        for path in source_files(root, pattern)
        if (root / path).is_file() and re.search(text, (root / path).read_text(errors="replace"))
    ]
