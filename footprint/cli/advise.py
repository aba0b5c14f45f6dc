"""`footprint advise`: options for `history.advise`, and without a file for `tuning.advise`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.binary.read_options import FileOptions
from footprint.cli import console, options
from footprint.errors import InputError, Status, refuse_options
from footprint.history.advise import advise_logged_file
from footprint.render.formats import Format
from footprint.render.views.advise import advise_view


def command(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A linked ELF file. Default: build the working tree.")
    ] = None,
    verify: Annotated[
        bool, Option("--verify", help="Rebuild with each fix that is a flag, and measure what it saves.")
    ] = False,
    need: Annotated[
        list[str] | None,
        Option("--need", metavar="REGION=BYTES", help="Pick the least risky findings that free this much."),
    ] = None,
    top: options.TopOption = 10,
    link_map: options.MapOption = None,
    linker_script: options.LinkerScriptOption = None,
    debug_file: options.DebugFileOption = None,
    targets: options.TargetsOption = None,
    binaries: options.BinariesOption = None,
    build_type: options.BuildTypeOption = None,
    arch: options.ArchOption = None,
    variables: Annotated[
        list[str] | None, Option("--var", metavar="NAME=VALUE", help="Set a build variable; repeatable.")
    ] = None,
    jobs: options.JobsOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> int:
    """List ways to get bytes back, largest first, each with its fix and its risk."""
    if file:
        for_builds = {
            "--verify": verify,
            "--binary": binaries,
            "--build-type": build_type,
            "--target-arch": arch,
            "--var": variables,
            "--jobs": jobs,
        }
        refuse_options(for_builds, "`advise` without FILE, which builds the targets")
        if targets and len(targets) > 1:
            raise InputError("--target: FILE comes from one target, so give it once")
        given = FileOptions(
            repo=repo,
            config=config,
            target=targets[0] if targets else None,
            link_map=link_map,
            linker_script=linker_script,
            debug_file=debug_file,
        )
        console.show(advise_view([advise_logged_file(file, given, need or ())], top), format, output)
        return Status.OK

    from footprint.measure.project import Project  # `advise FILE` does not wait for these
    from footprint.tuning.advise import advise_targets

    refuse_options(
        {"--map": link_map, "--linker-script": linker_script, "--debug-file": debug_file}, "a FILE"
    )
    selection = options.selection(
        targets=targets, binaries=binaries, variables=variables, arch=arch, build_type=build_type
    )
    advised = advise_targets(
        Project.open(repo, config), selection, need=need or (), with_verify=verify, jobs=jobs
    )
    console.show(advise_view(advised, top), format, output)
    failures = [(each.name, each.fault) for each in advised]
    return console.report_failures(failures, format, output)
