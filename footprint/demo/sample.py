"""Creating the sample firmware as a git repository with a history.

`run.demo` calls `create_sample`. The sample is in data/sample/: firmware/ has the first version of every file,
history.toml says what each commit changes, and footprint.toml.j2 becomes a configuration for this machine's tools.
"""

import shutil
import subprocess
import tempfile
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from jinja2 import Environment

from footprint.config.locate import CONFIG_NAME
from footprint.errors import InputError
from footprint.git.new_repository import NewCommit, create_repository
from footprint.resources import packaged_path

MAIN_BRANCH = "main"
_AUTHOR = "footprint demo <demo@footprint.invalid>"
_DAYS_BETWEEN_COMMITS = 4
_MONITOR_LIST_END = "    /* monitors */"

# One [[commits]] table of history.toml.
_CommitTable = dict[str, Any]


def create_sample(folder: Path) -> None:
    """Create the repository in `folder`, with the branch that breaks a budget checked out."""
    configuration = _configuration_text()
    sample = packaged_path("data") / "sample"
    commits = tomllib.loads((sample / "history.toml").read_text(encoding="utf-8"))["commits"]
    first_versions = _read_firmware(sample / "firmware")
    added_later = {path for commit in commits for path in _added_paths(commit)}
    files = {path: text for path, text in first_versions.items() if path not in added_later}
    files[CONFIG_NAME] = configuration

    history = []
    for commit, date in zip(commits, _commit_dates(len(commits)), strict=True):
        files = _files_after(commit, files, first_versions)
        history.append(
            NewCommit(
                branch=commit.get("branch", MAIN_BRANCH),
                author=_AUTHOR,
                date=date,
                subject=commit["subject"],
                files=files,
                tag=commit.get("tag"),
            )
        )
    create_repository(folder, history)


def _read_firmware(folder: Path) -> dict[str, str]:
    """Return the text of each file, by its path in the sample's repository."""
    texts = {
        path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8")
        for path in folder.rglob("*")
        if path.is_file()
    }
    # Under its real name, this file would act on footprint's own checkout.
    texts[".gitignore"] = texts.pop("gitignore")
    return texts


def _commit_dates(count: int) -> list[datetime]:
    """Return dates that end a few days ago, oldest first. They are a little uneven, as a real history's are."""
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    dates = []
    for number in range(1, count + 1):
        age = timedelta(days=_DAYS_BETWEEN_COMMITS * (count - number) + 1)
        jitter = timedelta(days=number % 3, hours=number * 5 % 11)
        dates.append(today - age - jitter)
    return dates


def _added_paths(commit: _CommitTable) -> list[str]:
    paths = list(commit.get("add", []))
    if "monitor" in commit:
        paths.append(f"src/monitors/{commit['monitor']}.c")
    return paths


def _files_after(
    commit: _CommitTable, before: dict[str, str], first_versions: dict[str, str]
) -> dict[str, str]:
    """Return the files as they are after a commit has added, edited and removed some."""
    files = before | {path: first_versions[path] for path in _added_paths(commit)}
    edits = list(commit.get("edits", []))
    if monitor := commit.get("monitor"):
        edits.append(["src/monitors.c", _MONITOR_LIST_END, f"    X({monitor}) \\\n{_MONITOR_LIST_END}"])
    for path, old, new in edits:
        assert old in files[path], f"{commit['subject']}: {path} lacks the text to edit"
        files[path] = files[path].replace(old, new, 1)
    for path in commit.get("remove", []):
        del files[path]
    return files


def _configuration_text() -> str:
    """Return the sample's footprint.toml, which uses a cross compiler and QEMU only if they are installed."""
    compilers = [name for name in ("cc", "gcc", "clang") if shutil.which(name)]
    missing = [name for name in ("git", "make") if not shutil.which(name)]
    if not compilers:
        missing.append("gcc")
    if missing:
        raise InputError(f"the demo needs {' and '.join(missing)} (Debian: apt install {' '.join(missing)})")
    source = (packaged_path("data") / "sample" / "footprint.toml.j2").read_text(encoding="utf-8")
    template = Environment(trim_blocks=True, keep_trailing_newline=True).from_string(source)
    return template.render(
        host_compiler=compilers[0], cortex_m=_can_build_for_cortex_m(), qemu=shutil.which("qemu-system-arm")
    )


def _can_build_for_cortex_m() -> bool:
    """Return whether both the Arm compiler and newlib are installed. They are packaged separately."""
    if not shutil.which("arm-none-eabi-gcc"):
        return False
    command = ["arm-none-eabi-gcc", "--specs=nano.specs", "-fsyntax-only", "-xc", "-"]
    source = b"#include <stdio.h>\n"
    finished = subprocess.run(command, input=source, capture_output=True, cwd=tempfile.gettempdir())
    return finished.returncode == 0
