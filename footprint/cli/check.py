import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.build.executors import open_executor
from footprint.cli import console, options
from footprint.errors import InputError, Status
from footprint.files import append_named, write_named
from footprint.history.external import binary_name, read_product, read_runs
from footprint.history.gate import POLICY, Checker
from footprint.history.measurer import Measurer
from footprint.history.project import Project
from footprint.render import gates
from footprint.render.formats import Format
from footprint.render.junit import junit_text


def command(
    file: Annotated[
        Path | None,
        Argument(metavar="[FILE]", help="A binary that is already built. Default: build the working tree."),
    ] = None,
    base: Annotated[
        str | None,
        Option("--base", metavar="REV", help="Default: the branch that CI names, or the remote's default."),
    ] = None,
    base_file: Annotated[
        Path | None, Option("--base-file", metavar="FILE", help="The base's binary, in place of the log.")
    ] = None,
    name: options.NameOption = None,
    link_map: options.MapOption = None,
    linker_script: options.LinkerScriptOption = None,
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
    """Judge the working tree, or a binary, against its merge base and the budgets. Exits 1 on a breach."""
    if file is None and (base_file or name or link_map or linker_script or profiles):
        raise InputError("--base-file, --name, --map, --linker-script and --profile need a FILE to judge")
    if file and len(targets or ()) > 1:
        raise InputError("a FILE belongs to one --target")
    project = Project.open(repo, config, data_dir)
    selection = options.selection(targets, binaries, variables, arch, build_type)
    with open_executor(project.settings.root, jobs) as executor:
        checker = Checker(project, Measurer(project, executor, POLICY), base, needs_base=base_file is None)
        if file is None:
            gate = checker.working_tree(selection)
        else:
            target = project.settings.one_target(targets[0] if targets else None, selection)
            product = replace(
                read_product(project, target, file, link_map, linker_script),
                run=read_runs(profiles or []),
            )
            base_product = (
                read_product(project, target, base_file, None, linker_script) if base_file else None
            )
            gate = checker.file(target, name or binary_name(file), product, base_product)
    if junit:
        write_named(junit, junit_text(gate))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        append_named(Path(summary), gates.comment(gate, top).encode())
    console.show(gates.gate_view(gate, top), format, output)
    failures = [(f"{each.series}/{each.binary}", each.failure) for each in gate.binaries]
    return console.status_of_failures(failures, format, output) or (
        Status.OK if gate.passed else Status.FLAGGED
    )
