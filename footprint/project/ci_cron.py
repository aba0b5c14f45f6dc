"""The program behind scripts/footprint-cron.sh."""

import argparse
import io
import logging
import os
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from footprint.build.executors import open_executor
from footprint.build.git import GitError, Repository
from footprint.config.locate import CONFIG_NAME, project_root
from footprint.config.quantities import parse_bytes
from footprint.config.schema import ConfigFile
from footprint.config.settings import Selection, Settings
from footprint.errors import InputError, Status, describe, status_of
from footprint.files import OwnFolder, create_folder
from footprint.history.base import settings_at
from footprint.history.project import Project
from footprint.history.store import Store
from footprint.history.trend import Thresholds
from footprint.progress import notices
from footprint.project.ci_night import Findings, Night
from footprint.project.ci_remote import LogCopy, Remote, Tips
from footprint.render import terminal
from footprint.render.document import Block, Heading, Line, short
from footprint.render.logged import failure_blocks
from footprint.render.trends import trend_view

_PUSH_ATTEMPTS = 5


@dataclass(frozen=True)
class Options:
    repo: Path | None
    branch: str | None
    data_branch: str | None
    output: Path | None
    threshold: int
    creep: int
    jobs: int | None


def main(arguments: Sequence[str]) -> Status:
    options = _parse(arguments)
    # cron mails whatever is printed, so warnings wait until there is something to say.
    warnings = io.StringIO()
    handler = logging.StreamHandler(sys.stderr if sys.stderr.isatty() else warnings)
    notices.setLevel(logging.INFO if sys.stderr.isatty() else logging.WARNING)
    logging.root.addHandler(handler)
    logging.captureWarnings(True)
    try:
        status, problem = _run_alone(options), None
    except KeyboardInterrupt:
        status, problem = Status.INTERRUPTED, "interrupted; the next run takes the same commits"
    except Exception as error:
        if os.environ.get("FOOTPRINT_DEBUG"):
            traceback.print_exc()
        status, problem = status_of(error), describe(error)
    finally:
        logging.root.removeHandler(handler)
        logging.captureWarnings(False)
    if status:
        lines = [f"warning: {line}" for line in dict.fromkeys(warnings.getvalue().splitlines())]
        for line in lines + (f"error: {problem}".splitlines() if problem else []):
            print(terminal.printable(line), file=sys.stderr)
    return status


def _parse(arguments: Sequence[str]) -> Options:
    def count(text: str) -> int:
        if not text.isdecimal():
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
        return int(text)

    def byte_count(text: str) -> int:
        try:
            return parse_bytes(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    parser = argparse.ArgumentParser(
        "footprint-cron.sh",
        description="Measure the remote's new commits, push their sizes, and report growth and broken builds.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--repo", type=Path, metavar="DIR", help="Default: the repository around this folder, or the script.")
    add("--branch", metavar="NAME", help="The branch to measure. Default: the remote's default.")
    add("--data-branch", metavar="NAME", help="Keep the log on this branch of its own.")
    add(
        "--output", type=Path, metavar="DIR", help="Where the charts go. Default: .git/footprint-cron/charts."
    )
    add(
        "--threshold",
        type=byte_count,
        metavar="BYTES",
        default=Thresholds.step,
        help="A larger change is a step.",
    )
    add(
        "--creep",
        type=byte_count,
        metavar="BYTES",
        default=Thresholds.creep,
        help="The limit for small changes.",
    )
    add("--jobs", type=count, metavar="N", help="Processors to use. Default: all of them.")
    return Options(**vars(parser.parse_args(arguments)))


def _run_alone(options: Options) -> Status:
    repository = Repository.require(project_root(options.repo))
    home = create_folder(repository.common_dir / "footprint-cron")
    with home.lock(home.root / "lock", wait=False) as is_free:
        if not is_free:
            notices.info("another run is at work in this clone")
            return Status.OK
        scratch = home.root / "scratch"
        home.remove(scratch)
        try:
            return _run(repository, options, home.subfolder(scratch), options.output or home.root / "charts")
        finally:
            home.remove(scratch)


def _run(repository: Repository, options: Options, scratch: OwnFolder, charts: Path) -> Status:
    remote = Remote(repository, options.branch, options.data_branch)
    tips = remote.fetch()
    settings = _settings(remote, tips)
    log = LogCopy(remote, tips, settings.inside(settings.data_dir), scratch)
    marker = log.folder / ".judged" / quote(remote.branch, safe="")
    judged = marker.read_text(errors="replace").strip() if marker.exists() else None
    marker_as_fetched = log.file_at(tips.log, marker)
    night = Night(Project(settings, Store(log.folder)), tips.source, judged)
    with open_executor(settings.root, options.jobs) as executor:
        findings = night.run(executor, Thresholds(options.threshold, options.creep))
    OwnFolder(log.folder).write(marker, f"{night.newest}\n".encode())
    has_news = tips.log is None or log.is_changed()
    if has_news or not any(charts.glob("overview*")):
        from footprint.render.trend_charts import Window, draw_trends

        draw_trends(findings.trends, Window(), charts, "png")
    if not has_news:
        return Status.OK

    def is_overtaken() -> bool:
        return log.file_at(tips.log, marker) != marker_as_fetched

    tips = remote.fetch()
    if is_overtaken():  # by a run in another clone, which has raised the alarms
        return Status.OK
    # The push marks the commits as judged. The alarm goes first, so that a failure repeats it and never loses it.
    status = _raise_alarms(findings, remote.branch, charts)
    for attempt in range(1, _PUSH_ATTEMPTS + 1):
        try:
            remote.push(log.commit(tips.log, f"Log sizes of {remote.branch} up to {short(night.newest)}"))
            break
        except GitError as error:
            before, tips = tips, remote.fetch()
            if is_overtaken():
                break
            if tips.log == before.log or attempt == _PUSH_ATTEMPTS:
                advice = "" if remote.data_branch else f" If {remote.branch} is protected, use --data-branch."
                raise GitError(
                    f"{error}\nThe log is not pushed, so the next run repeats this one.{advice}"
                ) from None
    return status


def _settings(remote: Remote, tips: Tips) -> Settings:
    """The remote's configuration. The working tree's may be half edited."""
    root = remote.repository.root
    settings = settings_at(Settings(root, None, ConfigFile(), root), remote.repository, tips.source)
    if not settings.target_names:
        raise InputError(
            f"the remote's {remote.branch} has no footprint.toml with a target; commit and push one"
        )
    settings.targets(Selection())
    return replace(settings, path=root / CONFIG_NAME, data_dir=(root / settings.file.data_dir).resolve())


def _raise_alarms(findings: Findings, branch: str, charts: Path) -> Status:
    if blocks := list(_alarm_blocks(findings)):
        sys.stdout.write(terminal.render([*blocks, Line(f"The charts of {branch} are in {charts}")], False))
        sys.stdout.flush()
    return Status.BUILD_FAILED if findings.breakages else Status.FLAGGED if blocks else Status.OK


def _alarm_blocks(findings: Findings) -> Iterator[Block]:
    for each in findings.breakages:
        name, commit = f"{each.series}/{each.binary}", each.commit
        yield Heading(f"{name} broke at {short(commit.sha)}: {commit.subject} ({commit.author})")
        yield from failure_blocks(name, each.failure, None, with_tail=not each.mended_by)
        yield Line(f"{short(each.mended_by)} mends it." if each.mended_by else "It is still broken.")
    news = [
        replace(
            trend,
            history=replace(trend.history, failures=(), left_out=0),
            steps=[step for step in trend.steps if step.flagged],
            creep=[creep for creep in trend.creep if creep.flagged],
        )
        for trend in findings.trends
        if trend.flagged
    ]
    if news:
        yield from trend_view(news, []).blocks()


if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    sys.exit(main(sys.argv[1:]))
