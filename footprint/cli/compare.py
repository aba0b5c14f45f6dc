import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from footprint.cli import console, options
from footprint.config.locate import enclosing_repository
from footprint.errors import InputError, Status
from footprint.files import write_named
from footprint.progress import notices
from footprint.render.compare import comparison_view, report, report_json
from footprint.render.formats import Format
from footprint.runtime.comparison import DEFAULT_TOLERANCE, Tolerances, compare_sides
from footprint.runtime.sides import read_sides


def command(
    old: Annotated[
        str, Option(metavar="A", help="The earlier status file, profile, folder or logged revision.")
    ],
    new: Annotated[str, Option(metavar="B", help="The later one.")],
    report_file: Annotated[
        Path,
        Option("--report-file", "-f", metavar="FILE", help="The Markdown report; its JSON goes beside it."),
    ] = Path("regression_report.md"),
    perf_tol_regression: Annotated[
        float,
        Option("--perf-tol-regression", "-r", metavar="FRACTION", help="A larger rise in time is flagged."),
    ] = DEFAULT_TOLERANCE,
    perf_tol_progression: Annotated[
        float,
        Option("--perf-tol-progression", "-p", metavar="FRACTION", help="A larger fall in time is listed."),
    ] = DEFAULT_TOLERANCE,
    stages: Annotated[
        str | None, Option(metavar="A,B,C", help="Another pipeline's stages, from worst to best.")
    ] = None,
    labels: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Labels in file names, as in `profile`; repeatable.")
    ] = None,
    exit_zero: Annotated[bool, Option("--exit-zero", help="Exit with 0 even after a regression.")] = False,
    targets: options.TargetsOption = None,
    binaries: options.BinariesOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> int:
    """Find stage and time regressions between two runs.

    Compares two status files model by model, two profiles operator by operator, or two revisions in the log
    binary by binary. Exits with 1 if an entry stops at an earlier stage than before, or is slower beyond the
    tolerance.
    """
    json_file = _json_beside(report_file, inputs=(old, new))
    for tolerance in (perf_tol_regression, perf_tol_progression):
        if 1 < tolerance <= 100:
            notices.warning("tolerances are fractions: %g means %g%%", tolerance, 100 * tolerance)
    if not old or not new:
        raise InputError(f"{'--new' if old else '--old'} needs a value")
    if not _are_revisions(old, new, repo, data_dir):
        options.refuse_unused({"--target": targets, "--binary": binaries}, "revisions, not files")
        sides = read_sides(Path(old), Path(new), None if stages is None else stages.split(","), labels or ())
    else:
        options.refuse_unused({"--stages": stages, "--labels": labels}, "files, not revisions")
        from footprint.history.project import Project
        from footprint.history.stages import logged_sides

        sides = logged_sides(Project.open(repo, config, data_dir), old, new, targets or (), binaries or ())
    comparison = compare_sides(sides, Tolerances(perf_tol_regression, perf_tol_progression))
    if sides.old.keys().isdisjoint(sides.new):
        notices.warning("%s and %s have no name in common, so nothing was compared", old, new)
    write_named(report_file, report(comparison))
    write_named(json_file, report_json(comparison))
    console.show(comparison_view(comparison), format, output)
    notices.info("wrote %s and %s", report_file, json_file)
    return Status.FLAGGED if comparison.regressed and not exit_zero else Status.OK


def _are_revisions(old: str, new: str, repo: Path | None, data_dir: Path | None) -> bool:
    root = enclosing_repository(repo or Path())
    paths = [side for side in (old, new) if os.path.exists(side)]
    if not paths:
        return bool(root or data_dir)
    if not root or len(paths) == 2 or not os.path.isdir(paths[0]):
        return False
    # A folder often has a branch's name, such as main.
    from footprint.build.git import Repository

    return all(map(Repository(root).find, (old, new)))


def _json_beside(report_file: Path, inputs: Sequence[str]) -> Path:
    if report_file.is_dir() or report_file.suffix.lower() == ".json":
        raise InputError(f"--report-file {report_file}: name a Markdown file; its JSON goes beside it")
    json_file = report_file.with_name(report_file.stem + ".json")
    for written in (report_file, json_file):
        if written.exists() and any(os.path.exists(name) and written.samefile(name) for name in inputs):
            raise InputError(
                f"--report-file {report_file}: would overwrite the input {written}; name another"
            )
    return json_file
