"""The trial build of `init`, which shows what programs a project makes and with which toolchain.

`detect` calls `run_trial_build` once it knows the targets. The working tree is built in a private
checkout, so the user's files stay as they are.
"""

import math
import os
import re
import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from footprint.binary.elf import ET_DYN, ET_EXEC, MAGIC
from footprint.binary.image import Image, ReadOptions, open_program
from footprint.binary.linkmap.advice import how_to_get_map
from footprint.builder.binaries import maps_of_build
from footprint.builder.cache import Cache
from footprint.builder.driver import Build, run_build
from footprint.builder.environment import detect_environment, tools_of_build
from footprint.builder.executors import available_processors
from footprint.builder.jobs import BuildHost, BuildJob
from footprint.config import presets
from footprint.config.globs import path_matcher
from footprint.config.schema import ConfigFile, TargetSection
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.git.repository import Repository
from footprint.init.draft import ExampleBudget, TargetDraft
from footprint.init.source_files import contains, source_files_containing
from footprint.measure.external import binary_name
from footprint.progress import logger
from footprint.store.metrics import BUILT_IN

# How a cross compiler's name starts, by the ELF header's e_machine.
_CROSS_PREFIXES = {8: "mips", 40: "arm", 83: "avr", 94: "xtensa", 105: "msp430", 183: "aarch64", 243: "riscv"}
# Where the ELF header has the byte order (EI_DATA) and the kind of file (e_type).
_EI_DATA, _E_TYPE = slice(5, 6), slice(16, 18)
_BIG_ENDIAN = b"\2"
_BUILD_DIR_PREFIX = "{build_dir}/"
_SAME_IN_EVERY_PATH = r"^\{build_dir\}/|.*\bfootprint-build/|(?:/zephyr){0,2}\.elf$"
_GENERATED_LAYOUT = "{build_dir}/memory.x"  # where targets/cargo-rustc.sh copies it
_TEXT_BUDGET_FACTOR = 1.1  # the example budget leaves 10% of room above today's text


@dataclass(frozen=True)
class TrialBuild:
    """What a trial build has shown."""

    target: TargetDraft  # with its binaries, toolchain and linker script
    budget: ExampleBudget | None = None
    files_read: frozenset[str] | None = (
        None  # in the repository; None unless the build succeeded and was observed
    )


def run_trial_build(root: Path, draft: TargetDraft, jobs: int | None) -> TrialBuild:
    """Build a target once, to find its binaries, toolchain, linker script and an example budget.

    A build that fails may still leave programs, and those are used. If there are none, or the project is not a
    git repository, the draft is returned unchanged after a warning.
    """
    if Repository.at(root) is None:
        logger.warning("%s is not a git repository, so no trial build was made; fill in `binaries`", root)
        return TrialBuild(draft)
    section = TargetSection(
        preset=draft.preset, folder=draft.folder, vars=dict(draft.vars), options=draft.options
    )
    target = Settings(root, None, ConfigFile(targets={draft.name: section}), root).target(draft.name)
    logger.info("building %s once, in a private checkout, to see what it makes", draft.name)
    job = BuildJob(target, detect_environment(target, root), sha=None)
    cache = Cache.default()
    try:
        with run_build(job, BuildHost(root, cache, jobs or available_processors())) as build:
            return _read_build(draft, build, root)
    finally:
        cache.finish()


def _read_build(draft: TargetDraft, build: Build, root: Path) -> TrialBuild:
    programs = _built_programs(build, root)
    if build.failure:
        logger.warning("the trial build failed: %s\nIts log: %s", build.failure.message, build.log)
    if not programs:
        if draft.expected_binaries:
            logger.warning("`binaries` has the usual name, which no build has confirmed")
        elif build.failure:
            logger.warning("fill in `binaries`, or fix that, delete the configuration and run `init` again")
        else:
            logger.warning(
                "the trial build left no ELF program; check `build` and fill in `binaries`, "
                "or choose another build system with --preset"
            )
        return TrialBuild(draft)

    inputs = None if build.failure else build.inputs()
    files_read = inputs.opened - inputs.made if inputs else None
    firmware, toolchain = _find_firmware(list(programs.values()), build)
    path = Path(firmware.name)
    options = ReadOptions(other_maps=maps_of_build(build, path))
    firmware = open_program(path, options)
    linker_script = None
    if not firmware.memories and (files_read is not None or _is_for_another_machine(firmware)):
        linker_script = _only_linker_script(root, build, files_read)
    if linker_script:
        firmware = open_program(path, replace(options, linker_script=build.path(linker_script)))
    if _lacks_cmake_build_type(build):
        logger.warning("no CMake build type is set, so the code may not be optimised; set `build_type`")
    if _is_meson_debug_build(build):
        logger.warning("Meson's build type is debug, so the code is not optimised; set `build_type`")
    if not firmware.link_map:
        advice = how_to_get_map(firmware.linker)
        logger.info("the build writes no link map; %s, and footprint also sees regions and libraries", advice)
    target = replace(
        draft, binaries=_name_binaries(programs), toolchain=toolchain, linker_script=linker_script
    )
    return TrialBuild(target, budget=_example_budget(firmware), files_read=files_read)


def _built_programs(build: Build, root: Path) -> dict[str, Image]:
    """Return the ELF programs that the build made, by their paths as footprint.toml spells them."""
    assert build.job.target.preset
    is_wanted = path_matcher(presets.load(build.job.target.preset).programs)
    tracked = set(Repository(root).working_tree.tracked_files(in_submodules=True))
    in_build_dir = _programs_in(build.build_dir, is_wanted)
    in_source_dir = _programs_in(build.source_dir, lambda path: path not in tracked and is_wanted(path))
    return {_BUILD_DIR_PREFIX + path: image for path, image in in_build_dir.items()} | in_source_dir


def _programs_in(folder: Path, is_wanted: Callable[[str], bool]) -> dict[str, Image]:
    """Return the programs below a folder by relative path, without shared libraries or CMake's own test programs."""
    programs = {}
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if {".git", "CMakeFiles"} & set(relative.parts) or path.is_symlink() or not path.is_file():
            continue
        if not is_wanted(relative.as_posix()) or not _is_linked_elf(path) or ".so" in path.suffixes:
            continue
        try:
            programs[relative.as_posix()] = open_program(path, ReadOptions())
        except InputError:
            continue
    return programs


def _is_linked_elf(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(_E_TYPE.stop)
    file_type = int.from_bytes(header[_E_TYPE], "big" if header[_EI_DATA] == _BIG_ENDIAN else "little")
    return header.startswith(MAGIC) and file_type in (ET_EXEC, ET_DYN)


def _name_binaries(paths: Collection[str]) -> dict[str, str]:
    """Return each path under a name for `binaries`. Programs of the same name are told apart by their folders."""
    names = [binary_name(Path(path)) for path in paths]
    binaries = {}
    for name, path in zip(names, paths, strict=True):
        if names.count(name) > 1:
            name = re.sub(_SAME_IN_EVERY_PATH, "", path).replace("/", "-")
        binaries[name.lstrip(".-")] = path  # a binary's name cannot start with these
    return binaries


def _find_firmware(programs: list[Image], build: Build) -> tuple[Image, str | None]:
    """Return the first program that has a cross compiler, with that compiler, or else just the first program.

    The first program is not always the firmware, because a build may also make tools for this machine.
    A preset's script has noted which compiler it was. That is named only if PATH has it, as other machines' will.
    """
    target = build.job.target
    compiler, _ = tools_of_build(target, build.build_dir)
    if compiler:
        name = os.path.basename(compiler)
        on_path = shutil.which(name)
        is_new = name not in target.toolchain and on_path and compiler in (name, on_path)
        largest_first = sorted(programs, key=lambda image: -(image.sizes.text if image.sizes else 0))
        return next(filter(_is_for_another_machine, largest_first), programs[0]), name if is_new else None
    for program in programs:
        if compiler := _find_cross_compiler(program, build):
            return program, compiler
    return programs[0], None


def _find_cross_compiler(image: Image, build: Build) -> str | None:
    """Return a GCC on PATH for the program's machine, or None if there is none or the program is for this one.

    Of several, it prefers one that the build's log names, and then one that is not for Linux.
    """
    prefix = _cross_prefix(image)
    if not _is_for_another_machine(image):
        return None
    names: set[str] = set()
    for folder in os.get_exec_path():
        if os.path.isdir(folder):
            names.update(path.name for path in Path(folder).glob(f"{prefix}*-gcc") if shutil.which(path))
    log = build.log.read_text(errors="replace")
    return min(sorted(names), key=lambda name: (name not in log, "linux" in name), default=None)


def _is_for_another_machine(image: Image) -> bool:
    prefix = _cross_prefix(image)
    return prefix is not None and not os.uname().machine.startswith(prefix)


def _cross_prefix(image: Image) -> str | None:
    if image.elf is None:
        return None
    return _CROSS_PREFIXES.get(image.elf.machine)


def _only_linker_script(root: Path, build: Build, files_read: Collection[str] | None) -> str | None:
    """Return the project's linker script, if exactly one has a MEMORY block, of those that the build may have read."""
    scripts = [
        path for glob in ("*.ld*", "*.x") for path in source_files_containing(root, glob, r"\bMEMORY\b")
    ]
    if files_read is not None:
        scripts = [path for path in scripts if path in files_read]
    if len(scripts) != 1 and build.path(_GENERATED_LAYOUT).is_file():
        return _GENERATED_LAYOUT
    return scripts[0] if len(scripts) == 1 else None


def _lacks_cmake_build_type(build: Build) -> bool:
    is_plain_cmake = build.job.target.preset in ("cmake", "make")
    return is_plain_cmake and contains(build.build_dir / "CMakeCache.txt", r"(?m)^CMAKE_BUILD_TYPE:\w+=$")


def _is_meson_debug_build(build: Build) -> bool:
    options = build.path("{folder}/footprint-build/meson-info/intro-buildoptions.json")
    return contains(options, r'"name": "optimization",\s*"value": "0"')


def _example_budget(image: Image) -> ExampleBudget:
    """Return a budget that suits this program: a share of the region with its code, or else bytes of text."""
    if region := _code_region_name(image):
        metric = f"region:{region}" if region in BUILT_IN else region
        return ExampleBudget(metric, max="90%")
    text_bytes = image.sizes.text if image.sizes else 0
    return ExampleBudget("text", max=f"{math.ceil(_TEXT_BUDGET_FACTOR * text_bytes / 1024)}K")


def _code_region_name(image: Image) -> str | None:
    """Return the name of the region that holds .text, if that region's length is the chip's."""
    code = image.elf.section(".text") if image.elf else None
    try:
        regions = image.regions
    except InputError:  # a linker script that cannot be read, as `build-and-log` will explain
        return None
    # The regions of AVR's default linker scripts are those of a whole family, not of the chip.
    if code is None or _cross_prefix(image) == "avr":
        return None
    for region in regions:
        if region.length and region.origin is not None and 0 <= code.address - region.origin < region.length:
            return region.name
    return None
