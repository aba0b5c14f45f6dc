"""`init --ci`: the files of the jobs, and what is left for the user to do."""

import json
import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

from footprint.builder.debian_packages import packages_for_ci
from footprint.config.settings import Settings
from footprint.files import create_named
from footprint.render.document import Block, Line, Verbatim
from footprint.resources import packaged_path

SCRIPT = "scripts/footprint-cron.sh"
_GITLAB_MAIN, _GITLAB_INCLUDED = ".gitlab-ci.yml", ".gitlab/footprint.yml"


class JobKind(StrEnum):
    github = "github"
    gitlab = "gitlab"
    cron = "cron"


@dataclass(frozen=True)
class JobFile:
    path: str
    text: str


def add_jobs(settings: Settings, kind: JobKind, data_branch: str | None) -> list[Block]:
    """Writes the files that do not exist yet, and tells of each."""
    source = install_source()
    files = [
        *_job_files(settings, kind, data_branch, source),
        JobFile(SCRIPT, packaged_path(SCRIPT).read_text()),
    ]
    written = [_write_new(settings.root, file) for file in files]
    return [*written, *_next_steps(settings, kind, data_branch, source, files)]


def install_source() -> str | None:
    """The git commit that this copy was installed from, as a URL for pip."""
    try:
        origin = json.loads(metadata.distribution("footprint").read_text("direct_url.json") or "")
        url, commit = urlsplit(origin["url"]), origin["vcs_info"]["commit_id"]
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return None
    if origin["vcs_info"].get("vcs") != "git" or url.scheme not in ("https", "http", "ssh", "git"):
        return None
    user = "git@" if url.scheme == "ssh" else ""
    folder = f"#subdirectory={origin['subdirectory']}" if origin.get("subdirectory") else ""
    source = f"git+{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}@{commit}{folder}"
    # It goes into YAML and shell as it is.
    return source if re.fullmatch(r"[\w+:/.@#=%~-]+", source, re.ASCII) else None


def _job_files(
    settings: Settings, kind: JobKind, data_branch: str | None, source: str | None
) -> list[JobFile]:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    from footprint.render.views.check import MARKER

    # Workflows use the usual delimiters themselves. No value needs escaping: each is checked or our own.
    templates = Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        loader=FileSystemLoader(packaged_path("data") / "ci"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    needed = (each for program in _programs(settings) for each in packages_for_ci(os.path.basename(program)))
    values = {
        "data_branch": data_branch,
        "source": source,
        "packages": " ".join(dict.fromkeys(["ccache", *needed])),
        "script": SCRIPT,
        "marker": MARKER,
    }

    def render(template: str) -> str:
        return templates.get_template(template).render(values)

    if kind is JobKind.github:
        return [
            JobFile(f".github/workflows/footprint-{job}.yml", render(f"github-{job}.yml.j2"))
            for job in ("check", "nightly")
        ]
    if kind is JobKind.gitlab:
        main = settings.root / _GITLAB_MAIN
        has_jobs = main.is_file() and b"\nfootprint-check:" in main.read_bytes()
        is_taken = os.path.lexists(main) and not has_jobs
        return [JobFile(_GITLAB_INCLUDED if is_taken else _GITLAB_MAIN, render("gitlab.yml.j2"))]
    return []


def _programs(settings: Settings) -> list[str]:
    targets = [settings.target(name) for name in settings.target_names]
    commands = (command for each in targets for command in (*each.setup, *each.build, each.run))
    return [*(name for each in targets for name in each.toolchain), *(each[0] for each in commands if each)]


def _write_new(root: Path, file: JobFile) -> Line:
    path = root / file.path
    if os.path.lexists(path):
        if path.is_file() and path.read_bytes() == file.text.encode():
            return Line(f"{file.path} is up to date.")
        return Line(f"Kept {file.path}, which differs from what init writes; delete it to get that.", "warn")
    create_named(path, file.text, executable=file.path == SCRIPT)
    return Line(f"Wrote {file.path}.")


def _next_steps(
    settings: Settings, kind: JobKind, data_branch: str | None, source: str | None, files: Sequence[JobFile]
) -> Iterator[Block]:
    if kind is JobKind.cron:
        yield Line("Commit and push the new files, then add this line with `crontab -e`:")
        yield Verbatim(_crontab_line(settings, data_branch))
    else:
        if any(file.path == _GITLAB_INCLUDED for file in files):
            yield Line(
                f"{_GITLAB_MAIN} is unchanged. Add this to it, and keep `test` among its stages:", "warn"
            )
            yield Verbatim(f"include:\n  - local: {_GITLAB_INCLUDED}")
        yield Line("See that the jobs install your toolchain, then commit and push the new files.")
        if source:
            yield Line(f"The jobs install {source}; the CI variable FOOTPRINT_SOURCE overrides that.")
        else:
            yield Line(
                "Put footprint's URL (git+https://HOST/PATH@COMMIT) in the jobs' line from=\"\". "
                "The CI variable FOOTPRINT_SOURCE also does, but not for forks.",
                "warn",
            )
    if kind is JobKind.gitlab:
        yield Line(
            "Add a pipeline schedule, and allow Git pushes in Settings > CI/CD > Job token permissions."
        )
    if data_branch:
        yield Line(f"The nightly job starts the branch {data_branch} and keeps the log there.")
    else:
        yield Line(
            "The nightly job pushes the log to the default branch; if that is protected, use --data-branch."
        )


def _crontab_line(settings: Settings, data_branch: str | None) -> str:
    """cron's own PATH would miss footprint and the toolchain, or find another compiler."""
    found = (
        shutil.which(program) for program in ("git", "ccache", *_programs(settings)) if "/" not in program
    )
    needed = {os.path.dirname(path) for path in found if path}
    folders = [folder for folder in os.get_exec_path() if folder in needed and os.path.isabs(folder)]
    own = os.path.dirname(
        os.path.abspath(shutil.which("footprint") or f"{sysconfig.get_path('scripts')}/footprint")
    )
    path = os.pathsep.join(dict.fromkeys([own, *folders, "/usr/bin", "/bin"]))
    command = [str(settings.root / SCRIPT), "--repo", str(settings.root)]
    command += ["--data-branch", data_branch] if data_branch else []
    # cron ends the command at a bare %.
    return f"17 3 * * * PATH={shlex.quote(path)} {shlex.join(command)}".replace("%", r"\%")
