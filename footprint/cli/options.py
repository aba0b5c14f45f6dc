"""The options that several commands share, as annotations for typer, and the parsing of their values."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from footprint.config.selection import Selection
from footprint.errors import InputError
from footprint.render.formats import Format


class ImageKind(StrEnum):
    """The file formats for charts."""

    png = "png"
    svg = "svg"


def byte_count(text: str) -> int:
    """Read a number of bytes as footprint.toml spells it: 512 or 1K."""
    from footprint.config.quantities import parse_bytes

    try:
        return parse_bytes(text)
    except ValueError as error:
        raise BadParameter(str(error)) from None


def _configured_targets() -> list[str]:
    """Return the targets of the project here, for Tab completion. A configuration with errors has none."""
    from footprint.config.settings import Settings

    try:
        return list(Settings.load(None, None).file.targets)
    except InputError:
        return []


RepoOption = Annotated[
    Path | None,
    Option(
        "--repo", metavar="DIR", help="The git repository. Default: the one that contains the current folder."
    ),
]
ConfigOption = Annotated[
    Path | None,
    Option(
        "--config",
        metavar="FILE",
        help="The configuration. Default: footprint.toml at the repository's root.",
    ),
]
DataDirOption = Annotated[
    Path | None,
    Option(
        "--data-dir",
        metavar="DIR",
        help="The folder with the size logs. Default: `data_dir` in the configuration.",
    ),
]
TargetsOption = Annotated[
    list[str] | None,
    Option(
        "--target",
        metavar="NAME",
        help="Only this target; repeatable. Default: all configured targets.",
        autocompletion=_configured_targets,
    ),
]
TargetOption = Annotated[
    str | None,
    Option(
        "--target",
        metavar="NAME",
        help="The target whose regions and components apply to the file.",
        autocompletion=_configured_targets,
    ),
]
BinariesOption = Annotated[
    list[str] | None,
    Option("--binary", metavar="NAME", help="Only this binary; repeatable. Default: all binaries."),
]
BinaryListOption = Annotated[
    str | None,
    Option("--binary-list", metavar="A,B", help="Like --binary, with the names separated by commas."),
]
BuildTypeOption = Annotated[
    str | None,
    Option("--build-type", metavar="NAME", help="Override the target's build type, such as TFLM's release."),
]
ArchOption = Annotated[
    str | None, Option("--target-arch", metavar="NAME", help="Override the target's architecture.")
]
VarsOption = Annotated[
    list[str] | None,
    Option(
        "--var",
        metavar="NAME=VALUE",
        help="Set a build variable; repeatable. Such builds are logged as a separate series.",
    ),
]
JobsOption = Annotated[
    int | None, Option("--jobs", "-j", metavar="N", min=1, help="Processors to use. Default: all of them.")
]
LeanOption = Annotated[
    bool, Option("--lean", help="Compile only what the last full link used, and what changed since.")
]
SchedulerOption = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Build on this Dask cluster.")
]
MapOption = Annotated[
    Path | None, Option("--map", metavar="FILE", help="The link map. Default: the one beside the binary.")
]
DebugFileOption = Annotated[
    Path | None,
    Option(
        "--debug-file",
        metavar="FILE",
        help="A stripped binary's debug file, or a folder of them. Default: by build id or .gnu_debuglink.",
    ),
]
LinkerScriptOption = Annotated[
    Path | None,
    Option(
        "--linker-script",
        metavar="FILE",
        help="Take the memory regions from this linker script if the link map has none.",
    ),
]
NameOption = Annotated[
    str | None,
    Option(
        "--name", metavar="NAME", help="The binary's name in the log. Default: the file name without .elf."
    ),
]
ProfilesOption = Annotated[
    list[Path] | None,
    Option(
        "--profile",
        metavar="FILE",
        help="A device console log with arena use and ticks; repeatable, one for each run.",
    ),
]
ThresholdOption = Annotated[
    int,
    Option(
        "--threshold",
        metavar="BYTES",
        parser=byte_count,
        help="Report changes that are larger than this, such as 512 or 1K.",
    ),
]
CreepOption = Annotated[
    int,
    Option(
        "--creep",
        metavar="BYTES",
        parser=byte_count,
        help="Flag small changes that add up to more than this.",
    ),
]
FormatOption = Annotated[Format, Option("--format", help="How to print the result.")]
OutputOption = Annotated[
    Path | None, Option("--output", metavar="FILE", help="Write the result here, not to standard output.")
]
ImageOption = Annotated[ImageKind, Option("--image", help="The charts' file format.")]
DepthOption = Annotated[
    int | None,
    Option("--depth", metavar="N", min=1, help="With --by folder, the levels to show. Default: all."),
]
TopOption = Annotated[
    int, Option("--top", metavar="N", min=0, help="Rows to show; 0 for all. JSON and CSV list every row.")
]


def selection(
    *,
    targets: Sequence[str] | None = None,
    binaries: Sequence[str] | None = None,
    variables: list[str] | None = None,
    arch: str | None = None,
    build_type: str | None = None,
) -> Selection:
    """Return the targets and binaries that the options choose."""
    return Selection(
        targets=targets or (),
        binaries=binaries or (),
        vars=parse_vars(variables),
        arch=arch,
        build_type=build_type,
    )


def parse_vars(assignments: list[str] | None) -> dict[str, str]:
    """Read the NAME=VALUE pairs of --var."""
    variables = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--var {assignment}: write it as NAME=VALUE")
        variables[name] = value
    return variables


def binary_names(binaries: list[str] | None, binary_list: str | None) -> tuple[str, ...]:
    """Merge --binary and the comma-separated --binary-list, without repeats."""
    listed = [name.strip() for name in (binary_list or "").split(",") if name.strip()]
    if binary_list is not None and not listed:
        raise InputError("--binary-list needs a value")
    return tuple(dict.fromkeys([*(binaries or []), *listed]))


def parse_date(text: str | None, option: str) -> datetime | None:
    """Read the value of a date option, in UTC."""
    from footprint.store.dates import parse_option_date

    return None if text is None else parse_option_date(text, option)
