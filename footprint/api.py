"""The commands as Python functions, which `footprint/__init__.py` exports.

Each converts its arguments, calls the same function as its command in `cli`, and returns the object that the
command prints with `--format json`. Bad input raises `FootprintError`. Growth and failed builds are results, not
errors. The signatures are public: tests/test_public.py pins them.

The imports are inside the functions so that, say, `size` does not wait for what `tune` needs.
"""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from footprint.binary.grouping import GroupBy
from footprint.binary.read_options import FileOptions
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.errors import InputError, refuse_options
from footprint.history.steps import Thresholds
from footprint.measure.project import Project
from footprint.render.formats import json_object
from footprint.runtime.comparison import DEFAULT_TOLERANCE, Tolerances
from footprint.store.metrics import DEFAULT_THRESHOLD
from footprint.text.read import PathLike

if TYPE_CHECKING:
    import pandas

Grouping = Literal[
    "section", "symbol", "file", "component", "library", "folder", "template", "source", "string"
]
Json = dict[str, Any]


def size(
    file: PathLike,
    *,
    by: Grouping | None = None,
    depth: int | None = None,
    map: PathLike | None = None,
    linker_script: PathLike | None = None,
    debug_file: PathLike | None = None,
    repo: PathLike | None = None,
) -> Json:
    """Return a file's text, data, bss, total and regions; with `by`, also what fills each region.

    `depth` limits the levels of `by="folder"`.
    """
    from footprint.binary.size import size
    from footprint.render.views.size import size_view

    given = FileOptions(
        repo=_path(repo),
        link_map=_path(map),
        linker_script=_path(linker_script),
        debug_file=_path(debug_file),
    )
    result = size([Path(file)], given, by=GroupBy(by) if by else None, all_regions=True, depth=depth)
    if result.errors:
        raise result.errors[0]
    return json_object(size_view(result.binaries, result.by, top=0))


def diff(
    old: PathLike,
    new: PathLike | None = None,
    *,
    by: Grouping = "symbol",
    depth: int | None = None,
    debug_files: PathLike | Sequence[PathLike] = (),
    repo: PathLike | None = None,
    data_dir: PathLike | None = None,
    targets: Sequence[str] = (),
    binaries: Sequence[str] = (),
    vars: Mapping[str, str] | None = None,
    jobs: int | None = None,
) -> Json:
    """Return what changed between two files, two revisions, or a revision and the working tree.

    A `Path` is always a file. Strings are files if either names one, and otherwise revisions, which are built
    if they are not in the log. `debug_files` are those of the old and the new file, or one folder with both.
    `depth` limits the levels of `by="folder"`. By "source" and by "string", only files can be compared.
    """
    from footprint.history.diff import diff
    from footprint.render.views.diff import diff_view

    given = FileOptions(repo=_path(repo), data_dir=_path(data_dir))
    result = diff(
        old,
        new,
        by=GroupBy(by),
        depth=depth,
        given=given,
        selection=_selection(targets, binaries, vars),
        debug_files=_paths(debug_files),
        jobs=jobs,
    )
    return json_object(diff_view(result, top=0))


def why(
    file: PathLike, symbol: str, *, debug_file: PathLike | None = None, repo: PathLike | None = None
) -> Json:
    """Return the chain of references that keeps a symbol in a binary."""
    from footprint.binary.references.why import why
    from footprint.render.views.why import why_view

    given = FileOptions(repo=_path(repo), debug_file=_path(debug_file))
    return json_object(why_view(why(Path(file), symbol, given), top=0))


def stack(
    file: PathLike,
    *,
    entries: Sequence[str] = (),
    target: str | None = None,
    debug_file: PathLike | None = None,
    repo: PathLike | None = None,
) -> Json:
    """Return the worst-case stack depth of a binary. `entries` replaces the entry points that are detected."""
    from footprint.binary.stack.command import stack
    from footprint.render.views.stack import stack_view

    given = FileOptions(repo=_path(repo), target=target, debug_file=_path(debug_file))
    return json_object(stack_view(stack(Path(file), given, entries), top=0))


def advise(
    file: PathLike | None = None,
    *,
    verify: bool = False,
    need: Sequence[str] = (),
    debug_file: PathLike | None = None,
    repo: PathLike | None = None,
    targets: Sequence[str] = (),
    binaries: Sequence[str] = (),
    vars: Mapping[str, str] | None = None,
    jobs: int | None = None,
) -> Json:
    """Return the ways to make a binary smaller. Each of `need` is a region and a size, such as "FLASH=3K".

    Without a file it builds the targets, and with `verify` it builds them again with each fix that is a flag.
    """
    from footprint.history.advise import advise_logged_file
    from footprint.render.views.advise import advise_view
    from footprint.tuning.advise import advise_targets

    if file is None:
        refuse_options({"debug_file": debug_file}, "a file")
        selection = _selection(targets, binaries, vars)
        advised = advise_targets(_project(repo), selection, need=_names(need), with_verify=verify, jobs=jobs)
        return json_object(advise_view(advised, top=0))
    for_builds = {"verify": verify, "binaries": binaries, "vars": vars, "jobs": jobs}
    refuse_options(for_builds, "`advise` without a file, which builds the targets")
    target = next(iter(_names(targets)), None)
    if len(targets) > 1:
        raise InputError("targets: a file comes from one target, so give only one")
    given = FileOptions(repo=_path(repo), target=target, debug_file=_path(debug_file))
    return json_object(advise_view([advise_logged_file(Path(file), given, _names(need))], top=0))


def model(
    file: PathLike,
    *,
    models: Sequence[PathLike] = (),
    strip: PathLike | None = None,
    symbol: str | None = None,
    one_zero_point: bool = False,
    keep_metadata: Sequence[str] = (),
    debug_file: PathLike | None = None,
    repo: PathLike | None = None,
) -> Json:
    """Return the TFLite models, kernels and arenas in a binary, or the figures of one .tflite file.

    With `strip`, write the model to that file without what TFLM never reads, and return its sizes.
    """
    from footprint.binary.ml.strip.command import strip_model
    from footprint.history.model import model
    from footprint.render.views.model import model_view
    from footprint.render.views.model_strip import stripped_view

    given = FileOptions(repo=_path(repo), debug_file=_path(debug_file))
    if strip is None:
        if symbol or one_zero_point or keep_metadata:
            raise InputError("symbol, one_zero_point and keep_metadata need strip")
        return json_object(model_view(model(Path(file), given, models=_paths(models)), top=0))
    if models:
        raise InputError("strip takes the model in file; leave out models")
    stripped = strip_model(
        Path(file),
        Path(strip),
        given,
        symbol=symbol,
        one_zero_point=one_zero_point,
        keep_metadata=_names(keep_metadata),
    )
    return json_object(stripped_view(stripped))


def build_and_log(
    repo: PathLike | None = None,
    *,
    targets: Sequence[str] = (),
    binaries: Sequence[str] = (),
    vars: Mapping[str, str] | None = None,
    jobs: int | None = None,
) -> Json:
    """Build HEAD and log its sizes. A build that fails is a result with the outcome "failed"."""
    from footprint.history.build_and_log import build_and_log
    from footprint.render.views.log import log_view

    rows = build_and_log(_project(repo), _selection(targets, binaries, vars), BuildOptions(jobs))
    return json_object(log_view(rows))


def log(
    files: PathLike | Sequence[PathLike],
    repo: PathLike | None = None,
    *,
    target: str | None = None,
    name: str | None = None,
    sha: str | None = None,
    date: datetime | str | None = None,
    map: PathLike | None = None,
    linker_script: PathLike | None = None,
    debug_file: PathLike | None = None,
    profiles: Sequence[PathLike] = (),
    vars: Mapping[str, str] | None = None,
    data_dir: PathLike | None = None,
) -> Json:
    """Log one or more binaries that something else built, as those of HEAD or of `sha`.

    `profiles` are console logs with arena use and ticks. A `date` with no time zone is in UTC.
    """
    from footprint.history.log_files import log_files
    from footprint.measure.external import ExternalFile
    from footprint.render.views.log import log_view
    from footprint.store.dates import parse_option_date

    external = [
        ExternalFile(
            path,
            name=name,
            link_map=_path(map),
            linker_script=_path(linker_script),
            profiles=_paths(profiles),
            debug_file=_path(debug_file),
        )
        for path in _paths(files)
    ]
    rows = log_files(
        _project(repo, data_dir),
        external,
        _selection([] if target is None else [target], variables=vars),
        sha=sha,
        date=None if date is None else parse_option_date(str(date), "date"),
    )
    return json_object(log_view(rows))


def backfill(
    commits: str,
    repo: PathLike | None = None,
    *,
    last: int | None = None,
    targets: Sequence[str] = (),
    jobs: int | None = None,
    explain: bool = False,
    verify: int | None = None,
) -> Json:
    """Measure and log a range of past commits, such as "v1.0..HEAD". Those that are logged are skipped.

    `explain` adds "commits", with the reason why each was built or skipped. `verify` rebuilds that many skipped or
    cached commits from scratch, and adds "verification", whose "passed" is true only if they all equal the log.
    """
    from footprint.history.backfill import CommitChoice, backfill
    from footprint.render.views.backfill import backfill_view

    choice = CommitChoice(commits, last)
    result = backfill(
        _project(repo), choice, selection=_selection(targets), options=BuildOptions(jobs), verify_count=verify
    )
    return json_object(backfill_view(result, explain=explain))


def bisect(
    old: str,
    new: str = "HEAD",
    repo: PathLike | None = None,
    *,
    threshold: int = DEFAULT_THRESHOLD,
    targets: Sequence[str] = (),
    jobs: int | None = None,
) -> Json:
    """Find the commits between two revisions that changed a size by more than `threshold` bytes."""
    from footprint.history.bisect import bisect
    from footprint.render.views.bisect import bisect_view

    result = bisect(
        _project(repo),
        old,
        new,
        selection=_selection(targets),
        threshold=threshold,
        options=BuildOptions(jobs),
    )
    return json_object(bisect_view(result, top=0))


def check(
    repo: PathLike | None = None,
    *,
    base: str | None = None,
    targets: Sequence[str] = (),
    jobs: int | None = None,
) -> Json:
    """Build the working tree and judge it against its merge base and the budgets."""
    from footprint.budgets.check import check
    from footprint.render.views.check import check_view

    return json_object(check_view(check(_project(repo), _selection(targets), base=base, jobs=jobs), top=0))


def trend(
    repo: PathLike | None = None,
    *,
    data_dir: PathLike | None = None,
    after: str | None = None,
    threshold: int = DEFAULT_THRESHOLD,
) -> Json:
    """Return the steps and creep in every series. It draws no charts."""
    from footprint.history.trend import TrendOptions, trend
    from footprint.render.views.trend import trend_view

    trends = trend(_project(repo, data_dir), TrendOptions(thresholds=Thresholds(threshold), after=after))
    return json_object(trend_view(trends, charts=[]))


def report(
    repo: PathLike | None = None,
    *,
    start: str | None = None,
    end: str | None = None,
    targets: Sequence[str] = (),
    binaries: Sequence[str] = (),
    threshold: int = DEFAULT_THRESHOLD,
    data_dir: PathLike | None = None,
    html: PathLike | None = None,
    measure: bool = False,
    jobs: int | None = None,
    file: PathLike | None = None,
    base_file: PathLike | None = None,
    map: PathLike | None = None,
    linker_script: PathLike | None = None,
    debug_file: PathLike | None = None,
    base_map: PathLike | None = None,
    base_debug_file: PathLike | None = None,
) -> Json:
    """Return the release review from `start` (--from) to `end` (--to). With `html`, also write its page there.

    With `measure`, the ends that are not measured are built and logged first. With `file`, or a file in place of
    `repo`, return the report on that one binary instead, and with `base_file` its growth too.
    """
    from footprint.files import write_named

    if html is not None and Path(html).is_dir():
        raise InputError(f"{html}: is a folder; name a file in it")
    if file is None and repo is not None and Path(repo).is_file():
        file, repo = repo, None
    if base_file is None:
        refuse_options({"base_map": base_map, "base_debug_file": base_debug_file}, "a base_file")
    if file is not None:
        from footprint.render.report.file_page import file_page
        from footprint.render.views.file_report import file_report_view
        from footprint.review.one_file.report import BaseFile, report_file

        for_review = {
            "start": start,
            "end": end,
            "binaries": binaries,
            "data_dir": data_dir,
            "measure": measure,
        }
        for_review |= {"jobs": bool(jobs), "threshold": threshold != DEFAULT_THRESHOLD}
        refuse_options(for_review, "the release review, which takes no file")
        if len(_names(targets)) > 1:
            raise InputError("targets: a file comes from one target, so give only one")
        given = FileOptions(
            repo=_path(repo),
            target=next(iter(_names(targets)), None),
            link_map=_path(map),
            linker_script=_path(linker_script),
            debug_file=_path(debug_file),
        )
        base = BaseFile(Path(base_file), _path(base_map), _path(base_debug_file)) if base_file else None
        result = report_file(Path(file), given, base)
        if html is not None:
            write_named(Path(html), file_page(result))
        return json_object(file_report_view(result))

    from footprint.render.report.html import review_page
    from footprint.render.views.report import report_view
    from footprint.review.report import ReviewOptions, report

    for_file = {"base_file": base_file, "map": map, "linker_script": linker_script, "debug_file": debug_file}
    refuse_options(for_file, "the report on a file")
    options = ReviewOptions(
        start=start,
        end=end,
        targets=_names(targets),
        binaries=_names(binaries),
        threshold=threshold,
        measure=measure,
        jobs=jobs,
    )
    review = report(_project(repo, data_dir), options)
    if html is not None:
        write_named(Path(html), review_page(review))
    return json_object(report_view(review, charts=Path()))


def compare(
    old: PathLike,
    new: PathLike,
    *,
    perf_tol_regression: float = DEFAULT_TOLERANCE,
    perf_tol_progression: float = DEFAULT_TOLERANCE,
    repo: PathLike | None = None,
    data_dir: PathLike | None = None,
    targets: Sequence[str] = (),
    binaries: Sequence[str] = (),
) -> Json:
    """Return stage and time changes between two status files, two profiles, or two revisions in the log.

    A `Path` is always a file or folder. It writes no report.
    """
    from footprint.history.compare import compare
    from footprint.render.views.compare import compare_view

    result = compare(
        old,
        new,
        Tolerances(regression=perf_tol_regression, progression=perf_tol_progression),
        given=FileOptions(repo=_path(repo), data_dir=_path(data_dir)),
        selection=_selection(targets, binaries),
    )
    return json_object(compare_view(result))


def tune(
    repo: PathLike | None = None,
    *,
    target: str | None = None,
    binary: str | None = None,
    vars: Mapping[str, str] | None = None,
    max_builds: int | None = None,
    max_seconds: float | None = None,
    fresh: bool = False,
    lean: bool = False,
    jobs: int | None = None,
) -> Json:
    """Search the knobs of [tune] for the smallest build within its limits. It draws no chart.

    `best` is None if no build is within the limits. A second call resumes the first, unless `fresh` is set.
    """
    from footprint.render.views.tune import tune_view
    from footprint.tuning.options import TuneOptions
    from footprint.tuning.tune import tune

    selection = _selection([target] if target else [], [binary] if binary else [], vars)
    options = TuneOptions(max_builds=max_builds, max_seconds=max_seconds, lean=lean, fresh=fresh, jobs=jobs)
    return json_object(tune_view(tune(_project(repo), selection, options), chart=None))


def nightly(
    repo: PathLike | None = None,
    *,
    branch: str | None = None,
    data_branch: str | None = None,
    threshold: int = DEFAULT_THRESHOLD,
    creep: int = Thresholds.creep,
    jobs: int | None = None,
) -> Json:
    """Measure the remote's new commits, push their sizes, and return what grew or broke. It draws no charts.

    The push marks the commits as judged, so a later run does not report them again.
    """
    from footprint.history.nightly import NightlyOptions, NightlyOutput, nightly
    from footprint.render.views.nightly import nightly_view

    options = NightlyOptions(
        repo=_path(repo),
        branch=branch,
        data_branch=data_branch,
        thresholds=Thresholds(threshold, creep),
        jobs=jobs,
    )
    return json_object(nightly_view(nightly(options, NightlyOutput())))


def read_history(
    repo: PathLike | None = None, *, data_dir: PathLike | None = None, rev: str | None = None
) -> "pandas.DataFrame":
    """Return every row of every log, in the order of history, with a column for each metric."""
    from footprint.history.dataframe import history_dataframe

    return history_dataframe(_project(repo, data_dir), rev)


def _project(repo: PathLike | None, data_dir: PathLike | None = None) -> Project:
    return Project.open(repo=_path(repo), data_dir=_path(data_dir))


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def _paths(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    if isinstance(paths, str | os.PathLike):
        return [Path(paths)]
    return [Path(path) for path in paths]


def _names(names: Sequence[str]) -> Sequence[str]:
    """Take a single name as a list of one, not as a list of its letters."""
    return [names] if isinstance(names, str) else names


def _selection(
    targets: Sequence[str], binaries: Sequence[str] = (), variables: Mapping[str, str] | None = None
) -> Selection:
    return Selection(targets=_names(targets), binaries=_names(binaries), vars=variables or {})
