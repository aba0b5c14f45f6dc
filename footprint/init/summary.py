"""What `footprint init` prints: the files that it wrote, and what is left for the user to do.

`cli.init` passes the result of `run.init` to `summary`.
"""

from collections.abc import Iterator

from footprint.config.locate import CONFIG_NAME
from footprint.init.ci_jobs import GITLAB_INCLUDED_FILE, GITLAB_MAIN_FILE, CiJobs, JobFileOutcome, JobKind
from footprint.init.run import InitResult
from footprint.render.document import Block, Line, Verbatim


def summary(result: InitResult) -> list[Block]:
    """Return the output of `init`. A new configuration is shown without its comments and empty lines."""
    blocks: list[Block] = []
    if result.config_text is None:
        blocks.append(Line(f"Kept {CONFIG_NAME}."))
    else:
        lines = [line for line in result.config_text.splitlines() if line and not line.startswith("#")]
        blocks += [Line(f"Wrote {result.config_path}:"), Verbatim("\n".join(lines))]

    if not result.is_complete:
        blocks.append(Line(f"Next: complete {result.config_path.name}; its comments show how.", "warn"))
    elif result.ci_jobs is None:
        blocks.append(Line("Next: `footprint build-and-log`."))

    if result.ci_jobs:
        blocks += [_file_line(path, outcome) for path, outcome in result.ci_jobs.files.items()]
        blocks += _next_steps(result.ci_jobs)
    return blocks


def _file_line(path: str, outcome: JobFileOutcome) -> Line:
    if outcome is JobFileOutcome.WRITTEN:
        return Line(f"Wrote {path}.")
    if outcome is JobFileOutcome.UP_TO_DATE:
        return Line(f"{path} is up to date.")
    return Line(f"Kept {path}, which differs from what init writes; delete it to get that.", "warn")


def _next_steps(jobs: CiJobs) -> Iterator[Block]:
    if jobs.crontab_line:
        yield Line("Commit and push the new files, then add this line with `crontab -e`:")
        yield Verbatim(jobs.crontab_line)
    else:
        yield from _github_or_gitlab_steps(jobs)
    if jobs.data_branch:
        yield Line(f"The nightly job starts the branch {jobs.data_branch} and keeps the log there.")
    else:
        yield Line(
            "The nightly job pushes the log to the default branch; if that is protected, use --data-branch."
        )


def _github_or_gitlab_steps(jobs: CiJobs) -> Iterator[Block]:
    if GITLAB_INCLUDED_FILE in jobs.files:
        yield Line(
            f"{GITLAB_MAIN_FILE} is unchanged. Add this to it, and keep `test` among its stages:", "warn"
        )
        yield Verbatim(f"include:\n  - local: {GITLAB_INCLUDED_FILE}")
    yield from (Line(advice, "warn") for advice in jobs.advice)
    yield Line("See that the jobs install your toolchain, then commit and push the new files.")
    if jobs.install_source:
        yield Line(
            f"The jobs install {jobs.install_source}; the CI variable FOOTPRINT_SOURCE overrides that."
        )
    else:
        yield Line(
            "Put footprint's URL (git+https://HOST/PATH@COMMIT) in the jobs' line from=\"\". "
            "Or set the CI variable FOOTPRINT_SOURCE, which jobs for forks do not get.",
            "warn",
        )
    if jobs.needs_ssh_key:
        yield Line(
            "That URL needs an SSH key, and the jobs have none. Set FOOTPRINT_SOURCE to a git+https URL, "
            "with a token if the repository is private, or add a step that loads a key.",
            "warn",
        )
    if jobs.kind is JobKind.gitlab:
        yield Line(
            "Add a pipeline schedule, and allow Git pushes in Settings > CI/CD > Job token permissions."
        )
