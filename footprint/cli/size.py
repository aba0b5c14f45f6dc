from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.binary.grouping import By, group
from footprint.binary.image import Image, open_images
from footprint.cli import console, options
from footprint.errors import InputError, Status
from footprint.progress import notices
from footprint.project.reading import file_options
from footprint.render.formats import Format
from footprint.render.sizes import Measured, size_view


def command(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="ELF files, archives, or the map of a failed link.")
    ],
    by: Annotated[By | None, Option("--by", help="Also show what fills each region.")] = None,
    top: options.TopOption = 20,
    link_map: options.MapOption = None,
    linker_script: options.LinkerScriptOption = None,
    target: options.TargetOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> int:
    """Show text, data, bss and total as GNU size does, and each memory region as the linker does."""
    if link_map and len(files) > 1:
        raise InputError("--map belongs to one file; without it, each file's map is looked for beside it")
    options_for = file_options(
        repo, config, target, link_map, linker_script, paths=by is not None, components=by is By.component
    )

    def measure(image: Image, alone: bool) -> Measured:
        # In a long list, regions that only stand in would repeat the four totals.
        with_regions = alone or by or format is Format.json or image.memories
        groups = group(image.rows, by, image.options.rules.components) if by else None
        return Measured(image.name, image.sizes, image.regions if with_regions else (), groups)

    status = Status.OK
    measured = []
    for path in map(Path, files):
        try:
            images = open_images(path, options_for(path))
            measured += [measure(image, len(files) == len(images) == 1) for image in images]
        except InputError as error:
            console.error(str(error))
            status = Status.BAD_INPUT
            continue
        if images and images[0].sizes is None and not path.exists():
            notices.warning("%s: was not linked; these figures come from its map", path)
            status = status or Status.BUILD_FAILED
    if measured or not status:
        console.show(size_view(measured, by, top), format, output)
    return status
