"""Builds through footprint.toml: their failures, their processes and their private checkouts."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from footprint.files import OwnFolder
from footprint.store.snapshot_folder import SnapshotFolder
from tests.binary.oracles import gnu_size
from tests.repos import CONFIG, MAKEFILE, Repo, program
from tests.support import FOOTPRINT, footprint, is_running, need, sh, wait_for, write

CMAKE = "cmake_minimum_required(VERSION 3.17)\nproject(fw C)\nadd_executable(app src/main.c)\n"
WITH_PATH = "const char *where = __FILE__; int main(void) { return *where; }\n"


def with_build(command, more=""):
    """Return a footprint.toml with this build command, and `more` lines in its target."""
    return f'[targets.board]\nbuild = {command}\nbinaries = {{ app = "{{build_dir}}/app.elf" }}\n{more}'


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ("avr-no-such-gcc -c main.c", "avr-no-such-gcc is missing: install it (Debian: apt install gcc-avr"),
        ("true && no-such-tool", "no-such-tool is missing"),
        ("python3 -S -I -c 'import PIL'", "pip install pillow"),
        ("printf 'caf\\351 \\377: error: odd\\n'; false", "error: odd"),
        ("echo 'SECTIONS { ! }' > $@.ld; cc -xc /dev/null -T $@.ld -o $@", "app.elf.ld:1: syntax error"),
        ("@echo 'error: linking failed'; echo ' = note: rust-lld: error: no link.x'; false", "no link.x"),
        ("true", "made no {build_dir}/app.elf"),
        ("echo text > $@", "not an ELF file"),
    ],
)
def test_a_failure_names_its_cause(repo, recipe, words):
    repo.commit({"Makefile": f"$(BUILD)/app.elf:\n\t{recipe}\n"})
    assert words in repo.run("build-and-log", status=3).err
    assert words in repo.records()[0]["failure"]["message"]
    assert repo.rows() == []


def test_a_missing_make_is_named(repo, tmp_path, monkeypatch):
    repo.commit(100)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    errors = repo.run("build-and-log", status=3).err
    assert "apt install make" in errors
    assert errors.count("ccache is not installed") == 1


def test_an_overflow_says_by_how_much_and_what_grew(repo):
    repo.commit(16_000)
    repo.run("build-and-log")
    used = repo.records()[0]["regions"][0]["used"]
    repo.commit(17_000)
    out = repo.run("build-and-log", status=3).out
    assert f"link failed: region FLASH overflowed by {used + 1000 - 16384} bytes" in out
    assert "+1,000" in next(line for line in out.splitlines() if line.endswith(" table"))


def test_a_gigabyte_of_output_is_cut_down(repo):
    script = '["sh", "-c", "yes line | head -c 1000000000; echo last words; exit 1", "{build_dir}"]'
    repo.commit({"footprint.toml": with_build(script)})
    (result,) = repo.json("build-and-log", status=3)["results"]
    assert Path(result["build_log"]).stat().st_size < 6 << 20
    assert repo.records()[0]["failure"]["tail"].endswith("last words")


@pytest.mark.parametrize("ending", ["timeout", signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_or_checkout_outlives_a_run(repo, ending, tmp_path, monkeypatch):
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(tmp_path / "cache"))
    pid_file = tmp_path / "pid"
    script = f'["sh", "-c", "(trap \'\' TERM INT; exec sleep 300) & echo $! > {pid_file}; wait"]'
    timeout = "timeout = 1\n" if ending == "timeout" else ""
    repo.commit({"footprint.toml": with_build(script, timeout)})
    process = subprocess.Popen(
        [*FOOTPRINT, "build-and-log"],
        cwd=repo.root,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts its background jobs with SIGINT ignored, and the tests may be one.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: pid_file.exists() and pid_file.read_text())
    if ending != "timeout":
        process.send_signal(ending)
    errors = process.communicate()[1]
    assert process.returncode == {"timeout": 3, signal.SIGKILL: -9}.get(ending, 130), errors
    assert ("timed out" in errors) == (ending == "timeout")
    wait_for(lambda: not is_running(int(pid_file.read_text())))
    repo.commit({"footprint.toml": CONFIG, "main.c": program()})
    repo.run("build-and-log")
    assert [path for path in (tmp_path / "cache/work").iterdir() if path.is_dir()] == []


def test_the_make_preset_builds_privately_and_clean(tmp_path):
    repo = Repo(tmp_path / "fw", config=None)
    repo.commit(
        {
            "Makefile": MAKEFILE.replace("$(BUILD)/", "").replace(",-T,link.ld", ""),
            "main.c": program(),
            ".gitignore": "*.elf\n",
        }
    )
    assert 'app = "app.elf"' in repo.run("init").out
    repo.write({"app.elf": "stale"})
    repo.run("build-and-log")
    assert (repo.root / "app.elf").read_text() == "stale"
    sh("make", "-B", cwd=repo.root)
    assert repo.rows("firmware")[0]["total"] == gnu_size(repo.root / "app.elf")[0][3]
    assert "exists already" in repo.run("init", status=2).err


def test_cmake_with_an_absolute_path_in_the_binary(tmp_path, monkeypatch):
    need("cmake")
    repo = Repo(tmp_path / "a checkout with a rather long näme", config=None)
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    repo.commit({"CMakeLists.txt": CMAKE, "src/main.c": WITH_PATH})
    repo.run("init")
    repo.commit()
    repo.run("backfill", "--last", "1")
    repo.commit({"src/main.c": WITH_PATH + "const char table[1024] = {1};\n"})
    assert "absolute path" in repo.run("build-and-log").err
    sh("cmake", "-S", repo.root, "-B", tmp_path / "plain")
    sh("cmake", "--build", tmp_path / "plain")
    assert repo.rows("firmware")[-1]["text"] == gnu_size(tmp_path / "plain/app")[0][0]
    steps = repo.json("trend", "--threshold", "0", status=None)["series"][0]["steps"]
    assert [step["cause"] for step in steps if step["metric"] == "text"] == ["code", "environment"]
    assert {row["new"] - row["old"] for row in repo.json("check", "--base", "HEAD")["results"]} == {0}
    name = repo.records("firmware")[-1]["snapshot"]
    snapshot = SnapshotFolder(repo.data / "firmware/snapshots", OwnFolder(repo.data)).read(name)
    assert any("main.c.o" in name for name in snapshot.objects)  # the preset's link map was used


def test_a_git_version_in_the_binary(repo):
    flags = "CFLAGS += -DVERSION='\"$(shell git describe --tags --dirty)\"'\n"
    repo.commit({"Makefile": flags + MAKEFILE, "main.c": program(extra="const char version[] = VERSION;\n")})
    repo.git("tag", "v1.0")
    assert "git version" in repo.run("build-and-log").err
    repo.git("add", "data")
    repo.commit({"README.md": "Only words."})
    repo.run("build-and-log")
    repo.run("build-and-log")  # by now the log's own rows make the tree dirty
    tagged, described, again = (row["text"] for row in repo.rows())
    assert described == again > tagged
    assert {record["method"] for record in repo.records()} == {"full"}


def test_submodules_are_at_each_commits_own_pin(repo, tmp_path):
    library = Repo(tmp_path / "library", config=None)
    library.commit({"size.h": "#define SIZE 100\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    repo.commit({"main.c": '#include "lib/size.h"\n' + program("SIZE")})
    write(repo.root, {"lib/size.h": "#define SIZE 900\n"})
    repo.git("-C", "lib", "commit", "-qam", "Grow")
    repo.commit()
    shutil.rmtree(library.root)
    repo.run("backfill", "HEAD")
    assert repo.rows()[1]["text"] - repo.rows()[0]["text"] == 800
    assert repo.git("status", "--porcelain") == "?? data/"


def test_setup_runs_and_kept_paths_follow_their_pins(repo, tmp_path):
    fetch = f"test -d deps || (mkdir deps && cp pin.h deps/size.h && echo fetched >> {tmp_path}/fetches)"
    repo.write(
        {"footprint.toml": CONFIG + f'setup = ["sh", "-c", "{fetch}"]\nkeep = ["deps"]\npins = ["pin.h"]\n'}
    )
    for number, size in enumerate([100, 100, 700, 700, 100]):
        repo.commit(
            {
                "pin.h": f"#define SIZE {size}\n",
                "main.c": f'#include "deps/size.h"\n{program("SIZE")}// {number}\n',
            }
        )
    repo.run("backfill", "HEAD", "--jobs", "1")
    assert [row["text"] - repo.rows()[0]["text"] for row in repo.rows()] == [0, 0, 600, 600, 0]
    assert (tmp_path / "fetches").read_text().count("fetched") == 2


@pytest.mark.parametrize("is_tampered_with", [False, True])
def test_kept_paths_survive_an_archive_that_rounds_dates(repo, tmp_path, monkeypatch, is_tampered_with):
    cache = tmp_path / "cache"
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(cache))
    download = f"mkdir deps && cp pin.h deps && ln -s pin.h deps/size.h && echo fetched >> {tmp_path}/fetches"
    keys = f'setup = ["sh", "-c", "test -d deps || ({download})"]\nkeep = ["deps"]\npins = ["pin.h"]\n'
    source = '#include "deps/size.h"\n' + program("SIZE")
    repo.commit({"footprint.toml": CONFIG + keys, "pin.h": "#define SIZE 100\n", "main.c": source})
    repo.run("backfill", "HEAD")
    for path in (cache / "keep").rglob("*"):
        seconds = int(path.lstat().st_mtime) // 2 * 2  # as in a zip file, which gives a link no date at all
        if is_tampered_with and path.name == "pin.h":
            path.write_text("#define SIZE 900\n")
        os.utime(path, None if path.is_symlink() else (seconds, seconds), follow_symlinks=False)
    repo.commit({"main.c": source + "// changed\n"})
    repo.run("backfill", "HEAD")
    assert repo.rows()[0]["text"] == repo.rows()[1]["text"]
    assert (tmp_path / "fetches").read_text().count("fetched") == (2 if is_tampered_with else 1)


@pytest.mark.parametrize("damage", ["deleted", "corrupt"])
def test_a_damaged_cache_costs_only_time(repo, damage, tmp_path, monkeypatch):
    cache = tmp_path / "a cäche"
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(cache))
    setup = 'setup = ["sh", "-c", "test -d deps || (mkdir deps && cp pin.h deps)"]\nkeep = ["deps"]\npins = ["pin.h"]\n'
    makefile = MAKEFILE.replace("main.c", "$(BUILD)/main.o") + "$(BUILD)/main.o: main.c\n\tcc -c $< -o $@\n"
    repo.commit(
        {
            "footprint.toml": CONFIG + setup,
            "Makefile": makefile,
            "pin.h": "#define SIZE 64\n",
            "main.c": '#include "deps/pin.h"\n' + program("SIZE"),
        }
    )
    repo.run("backfill", "HEAD")
    for path in [path for path in cache.rglob("*") if path.is_file()]:
        if damage == "deleted":
            path.unlink()
        else:
            path.write_bytes(b"\xff junk")
    repo.commit({"other.txt": "a file that a build might read"})
    repo.run("backfill", "HEAD")
    assert repo.rows()[0]["total"] == repo.rows()[1]["total"]


def test_ccache_hits_across_commits_and_checkouts(repo, tmp_path, monkeypatch):
    need("ccache")
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(tmp_path / "cache"))
    makefile = (
        MAKEFILE.replace("main.c", "$(BUILD)/main.o") + "$(BUILD)/main.o: main.c\n\tcc -g -c $< -o $@\n"
    )
    repo.commit({"Makefile": makefile, "main.c": program()})
    repo.commit({"other.txt": "1"})
    time.sleep(1)  # ccache distrusts a source from this very second
    repo.run("build-and-log")
    repo.run("backfill", "HEAD")
    stats = dict(
        line.split()
        for line in sh(
            "ccache", "--print-stats", env={"CCACHE_DIR": str(tmp_path / "cache/ccache")}
        ).splitlines()
    )
    assert (
        int(stats["cache_miss"]),
        int(stats["direct_cache_hit"]) + int(stats["preprocessed_cache_hit"]),
    ) == (1, 1)
    assert len({record["snapshot"] for record in repo.records()}) == 1


def test_the_cache_has_a_limit_and_can_be_cleared(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("FOOTPRINT_CACHE_SIZE", "1M")
    write(tmp_path / "cache", {"logs/old.log": bytes(1 << 20), "mine.txt": "not footprint's"})
    os.utime(tmp_path / "cache/logs/old.log", (0, 0))
    repo.commit(100)
    repo.run("build-and-log")
    assert 0 < footprint("cache", "--format", "json").json["size"] < 1 << 20
    assert footprint("cache", "--clear", "--format", "json").json["size"] == 0
    assert (tmp_path / "cache/mine.txt").exists()


def test_a_git_hooks_variables_do_not_reach_the_users_repository(repo, monkeypatch):
    repo.history([100, 200])
    index = (repo.root / ".git/index").read_bytes()
    monkeypatch.setenv("GIT_DIR", str(repo.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.root / ".git/index"))
    repo.run("backfill", "HEAD")
    assert (repo.root / ".git/index").read_bytes() == index
    assert (repo.git("branch", "--show-current"), len(repo.rows())) == ("main", 2)
