"""`footprint init --ci`: the files that make GitHub, GitLab or cron run footprint.

`run.init` calls `add_jobs`. The GitHub and GitLab files come from the templates in data/ci/, and every kind gets
a copy of the nightly script. No existing file is overwritten.
"""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

from footprint.builder.debian_packages import packages_for_ci
from footprint.config import presets
from footprint.config.settings import Settings
from footprint.config.target import Target, expand
from footprint.files import create_named
from footprint.git import lfs
from footprint.git.repository import Repository
from footprint.init.crontab import crontab_line
from footprint.resources import packaged_path

SCRIPT = "scripts/footprint-cron.sh"  # its path in footprint's package and in the user's repository
GITLAB_MAIN_FILE = ".gitlab-ci.yml"
GITLAB_INCLUDED_FILE = ".gitlab/footprint.yml"  # used if the project has a main file of its own
_SCP_STYLE_URL = re.compile(r"^(?:ssh://)?(\w[\w.-]*@[\w.-]+):(?!\d+/)/?")  # git@HOST:PATH


class JobKind(StrEnum):
    """The values of --ci."""

    github = "github"
    gitlab = "gitlab"
    cron = "cron"


class JobFileOutcome(Enum):
    """What `init` did about one file of the jobs."""

    WRITTEN = auto()
    UP_TO_DATE = auto()  # it was there already, with the same content
    KEPT = auto()  # something else is there, and was left alone


@dataclass(frozen=True)
class CiJobs:
    """The jobs that `init --ci` set up."""

    kind: JobKind
    files: Mapping[str, JobFileOutcome]  # by their paths in the repository
    data_branch: str | None
    install_source: str | None  # the URL that the jobs install footprint from, if one is known
    crontab_line: str | None  # only for cron
    advice: Sequence[str] = ()  # what the presets say is left to add

    @property
    def needs_ssh_key(self) -> bool:
        """Whether the jobs install footprint over SSH, for which they have no key."""
        return bool(self.install_source and self.install_source.startswith("git+ssh:"))


def add_jobs(settings: Settings, kind: JobKind, data_branch: str | None) -> CiJobs:
    """Write those files of the jobs that do not exist yet."""
    source = install_source()
    texts = {}
    for path, template in _templates_by_path(kind, settings.root).items():
        texts[path] = _render(template, settings, data_branch=data_branch, source=source)
    texts[SCRIPT] = packaged_path(SCRIPT).read_text()

    files = {}
    for path, text in texts.items():
        files[path] = _write_if_missing(settings.root / path, text, executable=path == SCRIPT)
    line = None
    if kind is JobKind.cron:
        command = [str(settings.root / SCRIPT), "--repo", str(settings.root)]
        if data_branch:
            command += ["--data-branch", data_branch]
        line = crontab_line(command, _programs_used(settings))
    return CiJobs(
        kind,
        files,
        data_branch=data_branch,
        install_source=source,
        crontab_line=line,
        advice=_advice(settings),
    )


def install_source() -> str | None:
    """Return the git commit that this copy of footprint was installed from, as a URL for pip.

    The result is None unless pip installed it from a remote git repository. A user name or password in the
    URL is dropped, because the jobs' files are committed.
    """
    try:
        origin = json.loads(metadata.distribution("footprint").read_text("direct_url.json") or "")
        url = urlsplit(_SCP_STYLE_URL.sub(r"ssh://\1/", origin["url"]))
        commit = origin["vcs_info"]["commit_id"]
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return None
    if origin["vcs_info"].get("vcs") != "git" or url.scheme not in ("https", "http", "ssh", "git"):
        return None
    _, _, host = url.netloc.rpartition("@")
    if url.scheme == "ssh":
        host = f"git@{host}"
    source = f"git+{url.scheme}://{host}{url.path}@{commit}"
    if subdirectory := origin.get("subdirectory"):
        source += f"#subdirectory={subdirectory}"
    # The URL goes into YAML and shell text without quoting.
    if not re.fullmatch(r"[\w+:/.@#=%~-]+", source, re.ASCII):
        return None
    return source


def _templates_by_path(kind: JobKind, root: Path) -> dict[str, str]:
    """Return the name of the template for each file that this kind of job needs, besides the script."""
    if kind is JobKind.github:
        return {
            ".github/workflows/footprint-check.yml": "github-check.yml.j2",
            ".github/workflows/footprint-nightly.yml": "github-nightly.yml.j2",
        }
    if kind is JobKind.gitlab:
        main_file = root / GITLAB_MAIN_FILE
        has_footprint_jobs = main_file.is_file() and b"\nfootprint-check:" in main_file.read_bytes()
        if os.path.lexists(main_file) and not has_footprint_jobs:
            return {GITLAB_INCLUDED_FILE: "gitlab.yml.j2"}
        return {GITLAB_MAIN_FILE: "gitlab.yml.j2"}
    return {}


def _render(template: str, settings: Settings, *, data_branch: str | None, source: str | None) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    from footprint.render.views.check import MARKER

    # Workflows use Jinja's usual delimiters themselves. No value needs escaping: each is checked or our own.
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
    uses_lfs = lfs.is_used(Repository(settings.root))
    packages = ["ccache", "git-lfs"] if uses_lfs else ["ccache"]
    for program in _programs_used(settings):
        packages += packages_for_ci(os.path.basename(program))
    return templates.get_template(template).render(
        data_branch=data_branch,
        source=source,
        packages=" ".join(dict.fromkeys(packages)),
        commands=_install_commands(settings),
        advice=_advice(settings),
        uses_lfs=uses_lfs,
        script=SCRIPT,
        marker=MARKER,
    )


def _programs_used(settings: Settings) -> list[str]:
    """Return the targets' toolchains, then the programs that their setup, build and run commands start."""
    targets = _targets(settings)
    programs: list[str] = []
    for target in targets:
        programs += target.toolchain
    for target in targets:
        programs += [command[0] for command in (*target.setup, *target.build, target.run) if command]
        programs += presets.load(target.preset).tools if target.preset else ()
    return programs


def _install_commands(settings: Settings) -> list[str]:
    """Return the lines of shell that install what the presets need and Debian does not have."""
    lines = []
    for target in _targets(settings):
        if target.preset:
            values = {"folder": shlex.quote(target.folder), "arch": target.arch and shlex.quote(target.arch)}
            lines += expand(presets.load(target.preset).ci.commands, values)
    return list(dict.fromkeys(lines))


def _advice(settings: Settings) -> list[str]:
    names = dict.fromkeys(target.preset for target in _targets(settings))
    return [advice for name in names if name and (advice := presets.load(name).ci.advice)]


def _targets(settings: Settings) -> list[Target]:
    return [settings.target(name) for name in settings.target_names]


def _write_if_missing(path: Path, text: str, executable: bool) -> JobFileOutcome:
    if not os.path.lexists(path):
        create_named(path, text, executable=executable)
        return JobFileOutcome.WRITTEN
    if path.is_file() and path.read_bytes() == text.encode():
        return JobFileOutcome.UP_TO_DATE
    return JobFileOutcome.KEPT
