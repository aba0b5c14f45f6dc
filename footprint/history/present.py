"""`build-and-log` and `log`: adding the present to the store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from footprint.binary.diff import Diff, diff
from footprint.binary.figures import overflow_message
from footprint.binary.image import ReadOptions
from footprint.binary.snapshot import take_snapshot
from footprint.build.diagnosis import Failure
from footprint.build.git import WHOLE_SHA
from footprint.build.jobs import Outcome, Product
from footprint.build.running import RunFigures, run_figures
from footprint.config.target import Target, checked_name
from footprint.errors import InputError
from footprint.history import metrics
from footprint.history.measurer import Measurement, Measurer, Policy, record_of
from footprint.history.project import Project, listed
from footprint.history.records import EXTERNAL, Entry
from footprint.history.spelling import now
from footprint.history.timeline import Timeline
from footprint.progress import notices
from footprint.textfile import read_text

POLICY = Policy(reuse_failures=False)
_ANCESTORS_SEARCHED = 32
_PROGRAM_SUFFIXES = (".elf", ".axf", ".out", ".so", ".a", ".o", ".map")


@dataclass(frozen=True)
class Logged:
    series: str
    binary: str
    entry: Entry
    previous: Entry | None
    deltas: dict[str, int]
    growth: Diff | None = None  # since the last good build, for a link that overflowed
    build_log: Path | None = None


def build_and_log(measurer: Measurer, targets: Sequence[Target]) -> Iterator[Logged]:
    project = measurer.project
    head = project.clean_head("see their effect with `footprint diff HEAD`")
    measurer.prepare(targets)
    for target in targets:
        previous = {binary: previous_row(project, target.series, binary, head) for binary in target.binaries}
        previous |= _in_this_environment(measurer, target, previous, head)
        measurement = _measure_head(measurer, target, head, previous)
        for binary, entry in measurement.entries.items():
            yield _logged(project, target.series, binary, entry, previous[binary], measurement.build_log)


def previous_row(project: Project, series: str, binary: str, sha: str) -> Entry | None:
    """The newest row at or before a commit."""
    log, repository = project.store.log(series, binary), project.repository_if_any
    is_known = repository is not None and repository.find(sha) is not None
    if repository and is_known:
        for ancestor in reversed(repository.first_parents(sha, limit=_ANCESTORS_SEARCHED)):
            if row := next(log.rows_of(ancestor), None):
                return row
    if not is_known:
        return log.last_row()
    rows = Timeline(repository, sha).history(series, binary, log.entries()).rows
    return rows[-1] if rows else None


def _in_this_environment(
    measurer: Measurer, target: Target, previous: dict[str, Entry | None], head: str
) -> dict[str, Entry]:
    """Measure the previous commit again after a change of environment, so that its bytes are a step of their own."""
    here = measurer.environment(target).id
    outdated = {
        binary: row.sha
        for binary, row in previous.items()
        if row and row.record and row.record.environment.id != here and row.sha != head
    }
    again: dict[str, Entry] = {}
    for sha in measurer.project.repository.known(outdated.values()):
        notices.info(
            "the toolchain or recipe of %s changed; measuring %s again first", target.series, sha[:8]
        )
        # Even if it is logged from this environment: the newest row must be, or the two changes merge.
        (outcome,) = measurer.build([measurer.job(target, sha)])
        date = measurer.project.repository.commits([sha])[sha].date
        entries = measurer.keep(outcome, sha, date, measurer.sources_id(target, sha)).entries
        again |= {
            binary: entries[binary]
            for binary in outdated
            if outdated[binary] == sha and entries[binary].sizes
        }
    return again


def _measure_head(
    measurer: Measurer, target: Target, head: str, previous: dict[str, Entry | None]
) -> Measurement:
    sources, date = measurer.sources_id(target, head), now()
    # Asked for the same commit twice, build it: something that footprint cannot see may have changed.
    is_repeat = any(row and row.sha == head for row in previous.values())
    if not is_repeat and (inherited := measurer.inherit(target, head, sources, date)):
        return inherited
    notices.info("building %s at %s: %s", target.series, head[:8], ", ".join(target.binaries))
    project = measurer.project
    if not target.builds_in_source_tree and (strays := project.strays(target)):
        return _measure_without_strays(measurer, target, head, sources, strays)
    (outcome,) = measurer.build([measurer.job(target, head, in_place=True)])
    if not target.builds_in_source_tree and (
        project.uncommitted() or project.repository.find("HEAD") != head
    ):
        notices.warning(
            "the working tree changed during the build; building the commit in a private checkout"
        )
        (outcome,) = measurer.build([measurer.job(target, head)])
    elif not is_repeat and not _is_alike(outcome, previous):
        # The previous row is from another place. One from there too keeps the code's step apart from the path's.
        (private,) = measurer.build([measurer.job(target, head)])
        if _is_alike(private, previous):
            measurer.keep(private, head, date, sources)
    return measurer.keep(outcome, head, now(), sources)


def _measure_without_strays(
    measurer: Measurer, target: Target, head: str, sources: str, strays: list[str]
) -> Measurement:
    notices.info("building in a private checkout, which holds only the commit, because of %s", listed(strays))
    (private,) = measurer.build([measurer.job(target, head)])
    if failed := [binary for binary, product in private.products.items() if product.snapshot is None]:
        (own,) = measurer.build([measurer.job(target, head, in_place=True)])
        project = measurer.project
        is_unchanged = not project.uncommitted() and project.repository.find("HEAD") == head
        if is_unchanged and any(own.products[binary].was_built for binary in failed):
            notices.warning("%s builds only with files that are not part of the commit", target.series)
            return measurer.keep(own, head, now())  # with no sources id, so that no commit inherits from it
    return measurer.keep(private, head, now(), sources)


def _is_alike(outcome: Outcome, previous: dict[str, Entry | None]) -> bool:
    rows = ((outcome.products[binary], row.record) for binary, row in previous.items() if row)
    return all(record is None or product.traces.alike(record.traces) for product, record in rows)


def binary_name(file: Path) -> str:
    return file.stem if file.suffix.lower() in _PROGRAM_SUFFIXES else file.name


def read_product(
    project: Project, target: Target, file: Path, link_map: Path | None, script: Path | None
) -> Product:
    """A binary that something else built."""
    root = project.settings.root
    configured = (
        root / target.linker_script if target.linker_script and "{" not in target.linker_script else None
    )
    snapshot = take_snapshot(file, ReadOptions(link_map, script or configured, target.rules, [root]))
    if snapshot.sizes:
        return Product(snapshot)
    if not (message := overflow_message(snapshot.regions)):
        raise InputError(f"{file}: is a link map; give the ELF file")
    return Product(snapshot, Failure("link", message))


def read_profiles(profiles: Sequence[Path]) -> RunFigures:
    figures = run_figures([(str(path), read_text(path)) for path in profiles])
    if profiles and figures.arena is None and figures.ticks is None:
        raise InputError(f"{profiles[0]}: holds neither ticks nor arena use; give a TFLM console log")
    return figures


def log_products(
    project: Project, target: Target, products: dict[str, Product], sha: str | None, date: datetime | None
) -> list[Logged]:
    repository = project.repository_if_any
    if sha is None:
        sha = project.clean_head("name the binary's commit with --sha")
    else:
        if WHOLE_SHA.fullmatch(sha.lower()):
            sha = sha.lower()
        elif repository and (found := repository.find(sha)):
            sha = found
        else:
            raise InputError(
                f"--sha {sha}: is neither a whole SHA (40 or 64 hex digits) nor a commit of the repository"
            )
        if date is None and repository and (commit := repository.commits([sha]).get(sha)):
            date = commit.date
    project.store.check_writable(target.series, [checked_name(binary, "binary") for binary in products])
    results = []
    for binary, product in products.items():
        previous = previous_row(project, target.series, binary, sha)
        record = record_of(target, product, sha, date or now(), "external", EXTERNAL)
        entry = project.store.append(target.series, binary, record, product.snapshot)
        results.append(_logged(project, target.series, binary, entry, previous))
    return results


def _logged(
    project: Project,
    series: str,
    binary: str,
    entry: Entry,
    previous: Entry | None,
    build_log: Path | None = None,
) -> Logged:
    if previous is None or entry.sizes:
        return Logged(
            series,
            binary,
            entry,
            previous,
            metrics.changes(previous, entry) if previous else {},
            None,
            build_log,
        )
    before, after = (project.store.snapshot(series, each) for each in (previous, entry))
    return Logged(
        series, binary, entry, previous, {}, diff(before, after) if before and after else None, build_log
    )
