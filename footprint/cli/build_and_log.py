"""`footprint build-and-log`: options for `history.build_and_log`."""

from footprint.builder.options import BuildOptions
from footprint.cli import console, options
from footprint.history.build_and_log import build_and_log
from footprint.measure.project import Project
from footprint.render.formats import Format
from footprint.render.views.log import log_view


def command(
    targets: options.TargetsOption = None,
    binaries: options.BinariesOption = None,
    binary_list: options.BinaryListOption = None,
    build_type: options.BuildTypeOption = None,
    arch: options.ArchOption = None,
    variables: options.VarsOption = None,
    lean: options.LeanOption = False,
    jobs: options.JobsOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> int:
    """Build targets at HEAD, each into an empty folder, and add their sizes to the log."""
    selection = options.selection(
        targets=targets,
        binaries=options.binary_names(binaries, binary_list),
        variables=variables,
        arch=arch,
        build_type=build_type,
    )
    rows = build_and_log(Project.open(repo, config, data_dir), selection, BuildOptions(jobs=jobs, lean=lean))
    console.show(log_view(rows), format, output)
    failures = [(f"{row.series}/{row.binary}", row.entry.failure) for row in rows]
    return console.report_failures(failures, format, output)
