"""The sample firmware as a git repository, from data/sample/."""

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

MAIN = "main"
_AUTHOR = "footprint demo <demo@footprint.invalid>"
_DAYS_APART = 4
_MONITOR_LIST_END = "    /* monitors */"


def create_sample(folder: Path) -> None:
    """Leaves the branch that breaches a budget checked out."""
    config = _configuration()
    sample = packaged_path("data") / "sample"
    commits = tomllib.loads((sample / "history.toml").read_text(encoding="utf-8"))["commits"]
    originals = {
        path.relative_to(sample / "firmware").as_posix(): path.read_text(encoding="utf-8")
        for path in (sample / "firmware").rglob("*")
        if path.is_file()
    }
    originals[".gitignore"] = originals.pop(
        "gitignore"
    )  # under its own name it would act on footprint's checkout
    later = {path for commit in commits for path in _added(commit)}
    files = {path: text for path, text in originals.items() if path not in later} | {CONFIG_NAME: config}
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    history = []
    for number, commit in enumerate(commits, 1):
        _apply(commit, files, originals)
        date = today - timedelta(
            days=_DAYS_APART * (len(commits) - number) + 1 + number % 3, hours=number * 5 % 11
        )
        history.append(
            NewCommit(
                branch=commit.get("branch", MAIN),
                author=_AUTHOR,
                date=date,
                subject=commit["subject"],
                files=dict(files),
                tag=commit.get("tag"),
            )
        )
    create_repository(folder, history)


def _added(commit: dict[str, Any]) -> list[str]:
    return [*commit.get("add", []), *([f"src/monitors/{commit['monitor']}.c"] if "monitor" in commit else [])]


def _apply(commit: dict[str, Any], files: dict[str, str], originals: dict[str, str]) -> None:
    files |= {path: originals[path] for path in _added(commit)}
    edits = list(commit.get("edits", []))
    if monitor := commit.get("monitor"):
        edits.append(["src/monitors.c", _MONITOR_LIST_END, f"    X({monitor}) \\\n{_MONITOR_LIST_END}"])
    for path, old, new in edits:
        assert old in files[path], f"{commit['subject']}: {path} lacks the text to edit"
        files[path] = files[path].replace(old, new, 1)
    for path in commit.get("remove", []):
        del files[path]


def _configuration() -> str:
    compiler = next((name for name in ("cc", "gcc", "clang") if shutil.which(name)), None)
    missing = [name for name in ("git", "make") if not shutil.which(name)] + ["gcc"] * (compiler is None)
    if missing:
        raise InputError(f"the demo needs {' and '.join(missing)} (Debian: apt install {' '.join(missing)})")
    template = (packaged_path("data") / "sample" / "footprint.toml.j2").read_text(encoding="utf-8")
    return (
        Environment(trim_blocks=True, keep_trailing_newline=True)
        .from_string(template)
        .render(
            host_compiler=compiler, cortex_m=_can_build_for_cortex_m(), qemu=shutil.which("qemu-system-arm")
        )
    )


def _can_build_for_cortex_m() -> bool:
    """The compiler is packaged apart from newlib, which the sample needs too."""
    if not shutil.which("arm-none-eabi-gcc"):
        return False
    command = ["arm-none-eabi-gcc", "--specs=nano.specs", "-fsyntax-only", "-xc", "-"]
    source = b"#include <stdio.h>\n"
    return not subprocess.run(
        command, input=source, capture_output=True, cwd=tempfile.gettempdir()
    ).returncode
