"""`footprint log`: add binaries that something else built to the log. `measure.external` reads them."""

from collections.abc import Sequence
from datetime import datetime

from footprint.builder.advice import with_outlined_advice
from footprint.config.selection import Selection
from footprint.config.target import validate_name
from footprint.errors import InputError
from footprint.git.repository import WHOLE_SHA
from footprint.history.new_row import NewRow, compare_with_previous, previous_row
from footprint.measure.advice import advice_settings
from footprint.measure.external import ExternalFile, external_record, measure_file
from footprint.measure.project import Project
from footprint.measure.stack_settings import warn_of_stale_settings
from footprint.store.dates import now
from footprint.store.records import LogName


def log_files(
    project: Project,
    files: Sequence[ExternalFile],
    selection: Selection,
    *,
    sha: str | None = None,
    date: datetime | None = None,
) -> list[NewRow]:
    """Log each file as a binary of the selected target. Nothing is logged unless all of them can be read.

    The rows are for `sha`, by default HEAD. Their date is `date`; otherwise that of the commit which `sha`
    names; otherwise now.
    """
    if not files:
        raise InputError("there is no file to log")
    if len(files) > 1 and any(file.name or file.link_map or file.profiles for file in files):
        raise InputError("--name, --map and --profile belong to one file; log the files one at a time")
    if len({file.binary for file in files}) < len(files):
        raise InputError("two of the files have the same name; log them one at a time, with --name")
    target = project.settings.target_for_external_binary(selection)
    for_advice = advice_settings(project.settings, target)
    binaries = {
        file.binary: with_outlined_advice(measure_file(project, target, file), for_advice) for file in files
    }

    if sha is None:
        sha = project.require_clean_head("name the binary's commit with --sha")
    else:
        sha = _whole_sha(project, sha)
        date = date or _commit_date(project, sha)
    project.store.check_writable(target.series, [validate_name(name, "binary") for name in binaries])

    rows = []
    for name, binary in binaries.items():
        previous = previous_row(project, LogName(target.series, name), sha=sha)
        record = external_record(target, binary, sha=sha, date=date or now())
        entry = project.store.append(target.series, name, record, snapshot=binary.snapshot)
        rows.append(compare_with_previous(project, NewRow(target.series, name, entry), previous))
    warn_of_stale_settings(project.settings, target, {row.binary: row.entry for row in rows})
    return rows


def _whole_sha(project: Project, revision: str) -> str:
    """A whole SHA is taken on trust, since the binary may come from a repository that is not here."""
    if WHOLE_SHA.fullmatch(revision.lower()):
        return revision.lower()
    repository = project.repository_if_any
    if repository and (sha := repository.find(revision)):
        return sha
    raise InputError(
        f"--sha {revision}: is neither a whole SHA (40 or 64 hex digits) nor a commit of the repository"
    )


def _commit_date(project: Project, sha: str) -> datetime | None:
    repository = project.repository_if_any
    if repository and (commit := repository.commits([sha]).get(sha)):
        return commit.date
    return None
