"""`footprint log`: options for `history.log_files`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.cli import console, options
from footprint.history.log_files import log_files
from footprint.measure.external import ExternalFile
from footprint.measure.project import Project
from footprint.render.formats import Format
from footprint.render.views.log import log_view


def command(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="ELF files, archives or link maps.")],
    target: Annotated[
        str | None,
        Option(
            "--target",
            metavar="NAME",
            help="A name for the board or configuration. Default: the only configured target.",
        ),
    ] = None,
    name: options.NameOption = None,
    sha: Annotated[
        str | None, Option("--sha", metavar="SHA", help="The files' commit. Default: HEAD.")
    ] = None,
    date: Annotated[
        str | None, Option("--date", metavar="DATE", help="The row's date, in UTC unless it has a zone.")
    ] = None,
    link_map: options.MapOption = None,
    linker_script: options.LinkerScriptOption = None,
    debug_file: options.DebugFileOption = None,
    profiles: options.ProfilesOption = None,
    build_type: options.BuildTypeOption = None,
    arch: options.ArchOption = None,
    variables: options.VarsOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> int:
    """Add binaries that something else built to the log."""
    external = [
        ExternalFile(
            file,
            name=name,
            link_map=link_map,
            linker_script=linker_script,
            profiles=profiles or (),
            debug_file=debug_file,
        )
        for file in files
    ]
    selection = options.selection(
        targets=None if target is None else [target], variables=variables, arch=arch, build_type=build_type
    )
    project = Project.open(repo, config, data_dir)
    rows = log_files(project, external, selection, sha=sha, date=options.parse_date(date, "--date"))
    console.show(log_view(rows), format, output)
    return console.report_failures([(row.binary, row.entry.failure) for row in rows], format, output)
