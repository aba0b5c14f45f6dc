"""`footprint check`: options for `budgets.check`, and the extra outputs that CI systems read."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.budgets.check import check
from footprint.cli import console, options
from footprint.errors import InputError
from footprint.files import append_named, write_named
from footprint.measure.external import ExternalFile
from footprint.measure.project import Project
from footprint.render.formats import Format
from footprint.render.junit import junit_text
from footprint.render.views.check import check_view, comment, verdict


def command(
    file: Annotated[
        Path | None,
        Argument(metavar="[FILE]", help="A binary that is already built. Default: build the working tree."),
    ] = None,
    base: Annotated[
        str | None,
        Option(
            "--base",
            metavar="REV",
            help="The branch to compare with. Default: the pull request's target in CI, else the default branch.",
        ),
    ] = None,
    base_file: Annotated[
        Path | None,
        Option(
            "--base-file",
            metavar="FILE",
            help="Compare FILE with this binary instead of the base's logged size.",
        ),
    ] = None,
    name: options.NameOption = None,
    link_map: options.MapOption = None,
    linker_script: options.LinkerScriptOption = None,
    debug_file: options.DebugFileOption = None,
    profiles: options.ProfilesOption = None,
    junit: Annotated[
        Path | None, Option("--junit", metavar="FILE", help="Also write the result as JUnit XML.")
    ] = None,
    top: options.TopOption = 10,
    targets: options.TargetsOption = None,
    binaries: options.BinariesOption = None,
    build_type: options.BuildTypeOption = None,
    arch: options.ArchOption = None,
    variables: options.VarsOption = None,
    jobs: options.JobsOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> int:
    """Compare the working tree, or a built binary, with its merge base.

    Exits 1 if a size budget is exceeded, and 3 if a build fails or this machine cannot measure the base.
    """
    external = None
    if file:
        external = ExternalFile(
            file,
            name=name,
            link_map=link_map,
            linker_script=linker_script,
            profiles=profiles or (),
            debug_file=debug_file,
        )
    elif debug_file:
        raise InputError("--debug-file needs a FILE to check")
    elif base_file or name or link_map or linker_script or profiles:
        raise InputError("--base-file, --name, --map, --linker-script and --profile need a FILE to check")
    selection = options.selection(
        targets=targets, binaries=binaries, variables=variables, arch=arch, build_type=build_type
    )
    result = check(
        Project.open(repo, config, data_dir),
        selection,
        base=base,
        file=external,
        base_file=base_file,
        jobs=jobs,
    )

    if junit:
        write_named(junit, junit_text(result))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        append_named(Path(summary), comment(result, top).encode())
    console.show(check_view(result, top), format, output)
    failures = [(f"{binary.series}/{binary.binary}", binary.failure) for binary in result.binaries]
    console.report_failures(failures, format, output)
    if result.count("not_judged") and (output or format is not Format.table):
        console.error(verdict(result))  # or a CI job's log would not say why it failed
    return result.status
