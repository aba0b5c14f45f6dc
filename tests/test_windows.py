"""The commands that build nothing, in a Python that lacks what Windows lacks."""

import json
import os
import subprocess
import sys

import pytest

from tests.binary.model_builds import build_application, make_model
from tests.runtime import samples
from tests.support import footprint, sh, write

MODULES = "fcntl pwd grp resource termios tty pty posixshmem syslog readline curses _curses"
OS_NAMES = (
    "fork killpg setsid getpgid getuid geteuid getgid sched_getaffinity fchmod chown mkfifo pread "
    "O_NONBLOCK O_NOFOLLOW O_DIRECTORY O_CLOEXEC"
)
SIGNALS = "SIGHUP SIGKILL SIGPIPE SIGALRM SIGUSR1"
WITHOUT_POSIX = f"""
import os, signal, sys, warnings
warnings.filterwarnings("ignore", "only soft file lock")  # on Windows filelock has msvcrt
for name in {MODULES.split()}:
    sys.modules[name] = None
for name in {OS_NAMES.split()}:
    delattr(os, name)
for name in {SIGNALS.split()}:
    delattr(signal, name)
from footprint.cli.main import main
main()
"""


def start(*arguments):
    return subprocess.Popen(
        [sys.executable, "-c", WITHOUT_POSIX, *map(str, arguments)],
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def run(*arguments):
    process = start(*arguments)
    out, err = process.communicate()
    return process.returncode, out, err


@pytest.fixture
def logged(repo):
    """Two commits that are logged, and a third that is only built."""
    shas = repo.history([100, 2000, 2100])
    repo.run("backfill", f"{shas[1]}")
    sh("make", f"BUILD={repo.root.parent}", cwd=repo.root)
    return shas


def test_every_command_that_builds_nothing_gives_the_same_result(repo, logged, tmp_path):
    application = build_application(tmp_path / "model", {"g_model": make_model()})
    write(".", {"run.log": samples.took(("ADD", 9)), "a.json": '{"m": "PASS"}', "b.json": '{"m": "setup"}'})
    on_files = [
        ["size", "app.elf", "--by", "file"],
        ["size", "app.map", "--by", "symbol"],
        ["diff", "app.elf", application],
        ["why", application, "g_model"],
        ["stack", application],
        ["advise", application],
        ["model", application],
        ["profile", "run.log"],
        ["compare", "--old", "a.json", "--new", "b.json"],
        ["cache"],
    ]
    in_repository = [["check", "app.elf", "--base", logged[1]], ["trend"], ["report", "--format", "markdown"]]
    for command in [*on_files, *([*command, "--repo", repo.root] for command in in_repository)]:
        expected = footprint(*command, status=None)
        status, out, err = run(*command)
        assert (status, out) == (expected.status, expected.out), err
        assert status in (0, 1) and out


def test_several_writers_lose_no_row_and_leave_no_lock_file(repo, logged):
    writers = [start("log", "app.elf", "--repo", repo.root, "--format", "json") for _ in range(3)]
    for writer in writers:
        out, err = writer.communicate()
        assert (writer.returncode, err) == (0, "")
        assert json.loads(out)["results"][0]["outcome"] == "ok"
    assert [row["sha"] for row in repo.rows()][2:] == [logged[2]] * 3
    assert not (repo.data / ".lock").exists()


@pytest.mark.parametrize(
    "command", [["build-and-log"], ["backfill", "HEAD"], ["check"], ["nightly"], ["diff", "HEAD"]]
)
def test_a_command_that_needs_a_build_says_so_and_logs_nothing(repo, logged, command):
    records = repo.records()
    status, _, err = run(*command, "--repo", repo.root)
    assert status == 2 and "cannot build on Windows" in err
    assert repo.records() == records
