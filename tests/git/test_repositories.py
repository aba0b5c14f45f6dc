"""Repositories and surroundings that are not the usual ones."""

import os
import shutil
import subprocess
import sys

from tests.binary.oracles import link
from tests.repos import CONFIG, Repo, program
from tests.support import FOOTPRINT, footprint, sh


def test_no_repository_and_no_commit(repo, tmp_path):
    assert "no commit yet" in repo.run("build-and-log", status=2).err
    assert "no size logs" in repo.run("trend", status=2).err
    shutil.rmtree(repo.root / ".git")
    for command in (["build-and-log"], ["backfill", "HEAD"], ["check"], ["bisect", "a", "b"]):
        assert "not in a git repository" in repo.run(*command, status=2).err
    repo.run("log", link(tmp_path / "out", {"m.c": "void reset(void) {}"}), "--sha", "ab" * 20)
    assert repo.json("trend")["series"][0]["row_count"] == 1


def test_a_shallow_clone_on_a_detached_head(repo):
    repo.history([100, 900, 1700])
    repo.run("backfill", "HEAD~2")
    sh("git", "clone", "-q", "--depth=2", repo.root.as_uri(), "clone")
    sh("git", "checkout", "-q", "--detach", cwd="clone")
    options = ("--repo", "clone", "--data-dir", repo.data)  # which is in another repository
    assert "git fetch --unshallow" in footprint("backfill", "--last", "5", *options).err
    steps = footprint("trend", *options, "--format", "json", status=1).json["series"][0]["steps"]
    assert [step["delta"] for step in steps if step["metric"] == "text"] == [800, 800]


def test_rewritten_history(repo):
    repo.history([100, 5000])
    repo.run("backfill", "HEAD")
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.commit(200)
    assert "+100" in repo.run("build-and-log").out
    (series,) = repo.json("trend")["series"]
    assert (series["row_count"], series["left_out_count"]) == (2, 1)


def test_a_linked_worktree(repo):
    repo.history([100, 900])
    repo.git("worktree", "add", "-q", "../second")
    assert footprint("backfill", "HEAD", "--repo", "second", "--format", "json").json["build_count"] == 2


def test_crons_bare_environment_with_odd_letters_in_every_path(tmp_path):
    home = tmp_path / "Zoë's höme"
    repo = Repo(home / "my fïrmware")
    repo.commit(100)
    repo.commit({"main.c": (repo.root / "main.c").read_text().replace("100", "900")}, "Größer 表")
    (home / "t mp").mkdir()
    env = {"HOME": str(home), "TMPDIR": str(home / "t mp"), "PATH": "/usr/bin:/bin"}
    for command, status in (
        (["backfill", "HEAD~"], 0),
        (["build-and-log"], 0),
        (["trend"], 1),
        (["check", "--base", "HEAD~"], 1),
    ):
        done = subprocess.run(
            [*FOOTPRINT, *command, "--data-dir", home / "dä ta"],
            cwd=repo.root,
            env=env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        assert ("Größer 表" in done.stdout) == (command == ["trend"])
        assert "\x1b" not in done.stdout + done.stderr


def test_a_closed_pipe_and_a_full_disk_are_no_growth_and_no_traceback(tmp_path):
    elf = link(tmp_path, {"m.c": "void reset(void) {}"})
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full:
        for output, errors in ((writer, ""), (full, "error: No space left on device\n")):
            done = subprocess.run([*FOOTPRINT, "size", elf], stdout=output, stderr=subprocess.PIPE, text=True)
            assert (done.returncode, done.stderr) == (4, errors)
    os.close(writer)


def test_a_closed_stream_is_discarded(tmp_path):
    elf = link(tmp_path, {"m.c": "void reset(void) {}"})
    for descriptor, file, status in ((1, elf, 0), (2, "missing.elf", 2)):
        done = subprocess.run(
            [*FOOTPRINT, "size", file],
            capture_output=True,
            preexec_fn=lambda closed=descriptor: os.close(closed),
        )
        assert (done.returncode, done.stdout, done.stderr) == (status, b"", b"")


def test_ctrl_c_while_the_program_loads_is_no_traceback(tmp_path):
    (tmp_path / "typer.py").write_text("raise KeyboardInterrupt")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-m", "footprint", "cache"], capture_output=True, env=environment)
    assert (done.returncode, done.stderr) == (130, b"")


def test_a_data_folder_inside_a_submodule(repo, tmp_path):
    logs = Repo(tmp_path / "logs", config=None)
    logs.commit({"size.h": ""})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", logs.root, "logs")
    repo.commit({"footprint.toml": 'data_dir = "logs/sizes"\n' + CONFIG, "main.c": program()})
    repo.run("build-and-log")
    repo.git("-C", "logs", "add", "-A")
    repo.git("-C", "logs", "commit", "-qm", "Log")
    repo.run("build-and-log")
    repo.write({"logs/size.h": "changed"})
    assert "uncommitted changes in logs" in repo.run("build-and-log", status=2).err
