"""Options that mean the same in every command."""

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
    png = "png"
    svg = "svg"


def byte_count(text: str) -> int:
    """As the configuration spells bytes: 512 or 1K."""
    from footprint.config.quantities import parse_bytes

    try:
        return parse_bytes(text)
    except ValueError as error:
        raise BadParameter(str(error)) from None


RepoOption = Annotated[
    Path | None, Option("--repo", metavar="DIR", help="The repository. Default: the one around this folder.")
]
ConfigOption = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Default: footprint.toml at the repository's root.")
]
DataDirOption = Annotated[
    Path | None, Option("--data-dir", metavar="DIR", help="Where the logs are. Default: the configured one.")
]
TargetsOption = Annotated[
    list[str] | None, Option("--target", metavar="NAME", help="A target; repeatable. Default: all of them.")
]
TargetOption = Annotated[
    str | None,
    Option("--target", metavar="NAME", help="The target whose regions and components apply to the file."),
]
BinariesOption = Annotated[
    list[str] | None, Option("--binary", metavar="NAME", help="A binary; repeatable. Default: all of them.")
]
BinaryListOption = Annotated[
    str | None, Option("--binary-list", metavar="A,B", help="Binaries, separated by commas.")
]
BuildTypeOption = Annotated[
    str | None, Option("--build-type", metavar="NAME", help="Overrides the target's; TFLM's is release.")
]
ArchOption = Annotated[
    str | None, Option("--target-arch", metavar="NAME", help="Overrides the target's architecture.")
]
VarsOption = Annotated[
    list[str] | None,
    Option("--var", metavar="NAME=VALUE", help="A build variable; repeatable. It gets a series of its own."),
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
LinkerScriptOption = Annotated[
    Path | None,
    Option("--linker-script", metavar="FILE", help="Its MEMORY block gives the regions where no map does."),
]
NameOption = Annotated[
    str | None, Option("--name", metavar="NAME", help="The binary's name. Default: its file's, less .elf.")
]
ProfilesOption = Annotated[
    list[Path] | None,
    Option("--profile", metavar="FILE", help="A console log with arena and ticks; repeat it for each trial."),
]
ThresholdOption = Annotated[
    int,
    Option(
        "--threshold", metavar="BYTES", parser=byte_count, help="A change counts when it is larger than this."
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
    variables = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--var {assignment}: write it as NAME=VALUE")
        variables[name] = value
    return variables


def binary_names(binaries: list[str] | None, binary_list: str | None) -> tuple[str, ...]:
    listed = [name.strip() for name in (binary_list or "").split(",") if name.strip()]
    if binary_list is not None and not listed:
        raise InputError("--binary-list needs a value")
    return tuple(dict.fromkeys([*(binaries or []), *listed]))


def parse_date(text: str | None, option: str) -> datetime | None:
    """Read the value of a date option, in UTC."""
    from footprint.store.dates import parse_option_date

    return None if text is None else parse_option_date(text, option)
