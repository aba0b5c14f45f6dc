"""Starting the git program and turning its failures into errors. Only this package imports it.

`Git` is for local commands, whose output footprint parses. `run_with_timeout` is for the nightly job, whose
commands wait for a network or need an environment of their own.
"""

import os
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from footprint.errors import InputError
from footprint.git.environment import REDIRECTING_VARIABLES
from footprint.git.errors import GitError

_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    # A private repository borrows objects and gets its tags as packed-refs, whatever the user's defaults are.
    "GIT_DEFAULT_HASH": "sha1",
    "GIT_DEFAULT_REF_FORMAT": "files",
}
_TIMEOUT_SECONDS = 1800
_ERROR_LINES_SHOWN = 4


class Git:
    """Runs git in one working tree or bare repository. The methods differ in how they return its output."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def raw(self, *arguments: str, stdin: bytes | None = None) -> bytes:
        """Return git's standard output, or raise `GitError` if it fails."""
        try:
            done = subprocess.run(
                [*self._program(), *arguments],
                cwd=self._root,
                # Errors are recognised by their English words.
                env=_environment({**_VARIABLES, "LANGUAGE": "C", "LC_ALL": "C"}),
                input=stdin or b"",
                capture_output=True,
            )
        except OSError as error:
            raise GitError(f"git could not be started in {self._root}: {error.strerror}") from None
        status, errors = done.returncode, done.stderr.decode(errors="replace")
        if status and "safe.directory" in errors:
            raise InputError(
                f"git refuses {self._root}, which belongs to another user\n"
                f"If you trust it, run: git config --global --add safe.directory {shlex.quote(str(self._root))}"
            )
        if status:
            lines = errors.strip().splitlines() or [f"exit status {status}"]
            cause = next((line for line in lines if line.startswith(("fatal", "error"))), lines[-1])
            raise GitError(f"git failed in {self._root}: {cause}", status)
        return done.stdout

    def text(self, *arguments: str, stdin: Iterable[str] = ()) -> str:
        """Return the output without its last line break. `stdin` holds lines."""
        lines = "".join(line + "\n" for line in stdin)
        return os.fsdecode(self.raw(*arguments, stdin=lines.encode())).removesuffix("\n")

    def text_or_none(self, *arguments: str) -> str | None:
        """Return the output, or None if git fails, which is how many commands say "not found"."""
        try:
            return self.text(*arguments)
        except GitError:
            return None

    def entries(self, command: str, *arguments: str) -> list[str]:
        """Run a command with -z and return its entries, so that any file name survives."""
        output = os.fsdecode(self.raw(command, "-z", *arguments))
        return [entry for entry in output.split("\0") if entry]

    def _program(self) -> list[str]:
        """Return the words that start git so that it acts on this repository and no other."""
        words = ["git"]
        # Where safe.bareRepository is "explicit", git does not find a git folder by itself. That of a removed
        # submodule also names a work tree that is gone.
        if not (self._root / ".git").exists() and (self._root / "HEAD").is_file():
            words += ["--git-dir=.", "--work-tree=."]
        return words


def run_with_timeout(folder: Path, *arguments: str, variables: Mapping[str, str] | None = None) -> str:
    """Run git with a time limit and return its output. An error quotes several lines, as a remote's need."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=_environment({"GIT_TERMINAL_PROMPT": "0", **(variables or {})}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} did not end within {_TIMEOUT_SECONDS // 60} minutes") from None
    if done.returncode:
        lines = (" ".join(line.split()) for line in os.fsdecode(done.stderr).splitlines())
        causes = [line for line in lines if line and not line.startswith(("hint:", "To "))]
        raise GitError(f"git failed in {folder}: {'; '.join(causes[:_ERROR_LINES_SHOWN]) or done.returncode}")
    return os.fsdecode(done.stdout).strip()


def _environment(variables: Mapping[str, str]) -> dict[str, str]:
    """Return this process's variables with these added, and without those that point git at another repository."""
    inherited = {name: value for name, value in os.environ.items() if name not in REDIRECTING_VARIABLES}
    return {**inherited, **variables}
