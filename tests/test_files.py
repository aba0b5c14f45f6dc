"""footprint changes nothing outside its own folders, whatever links a commit or a build leaves in them."""

import os
import shutil

import pytest

from footprint.files import LinkLeadsOutside, OwnFolder
from tests.repos import CONFIG, MAKEFILE, program
from tests.support import footprint, write

IN_SOURCE_TREE = {
    "footprint.toml": '[targets.board]\npreset = "make"\nbinaries = { app = "app.elf" }\n',
    "Makefile": "app.elf: main.c $(wildcard lib/*.c)\n\tcc -Os -nostdlib -static -e start -o $@ $^\n",
    "main.c": program(),
}


def state_of(folder):
    """Everything below a folder, with its content, permissions, date and number of hard links."""
    return {
        path: (path.is_file() and path.read_bytes(), status.st_mode, status.st_mtime_ns, status.st_nlink)
        for path in [folder, *folder.rglob("*")]
        for status in [path.lstat()]
    }


@pytest.fixture
def outside(tmp_path):
    """A folder of the user's. The test fails if anything in it has changed by the end."""
    folder = tmp_path / "outside"
    write(folder, {"driver.c": "const char driver[700] = {1};\n", "empty.csv": "", "deep/file": "precious"})
    before = state_of(folder)
    yield folder
    assert state_of(folder) == before


CHANGES = {
    "make_folder": lambda own, path: own.make_folder(path),
    "subfolder": lambda own, path: own.subfolder(path),
    "write": lambda own, path: own.write(path, b"x"),
    "write_script": lambda own, path: own.write_script(path, b"x"),
    "write_atomically": lambda own, path: own.write_atomically(own.root / "new", b"x", draft=path),
    "append": lambda own, path: own.append(path, b"x"),
    "append_durably": lambda own, path: own.append_durably(path, b"x", keep=0),
    "make_link": lambda own, path: own.make_link(path / "link", own.root),
    "copy_file": lambda own, path: own.copy_file(own.root / "plain", path),
    "copy_tree": lambda own, path: own.copy_tree(own.root / "plain", path, hard_link=False),
    "rename": lambda own, path: own.rename(own.root / "plain", path / "moved"),
    "touch": lambda own, path: own.touch(path),
    "set_dates": lambda own, path: own.set_dates(path / "file", 0),
    "lock": lambda own, path: own.lock(path, wait=False).__enter__(),
}


@pytest.fixture
def own(tmp_path, outside):
    root = tmp_path / "own"
    write(root, {"plain": "text"})
    (root / "to-folder").symlink_to(outside)
    (root / "to-file").symlink_to("../outside/driver.c")
    (root / "dangling").symlink_to(outside / "absent")
    (root / "chain").symlink_to("to-folder")
    return OwnFolder(root)


WAYS_OUT = [
    "to-folder/driver.c",
    "to-folder/a/b",
    "to-file",
    "dangling",
    "chain/deep/file",
    "../outside/deep",
]


def test_every_method_that_changes_files_is_tried():
    methods = {name for name in vars(OwnFolder) if not name.startswith("_")}
    assert methods - CHANGES.keys() == {"contains", "require", "remove", "make_unique_folder", "lock_all"}


def test_the_lock_file_of_windows_follows_no_link_out(own, outside, monkeypatch):
    monkeypatch.setattr("footprint.files.IS_POSIX", False)
    (own.root / ".lock").symlink_to(outside / "driver.c")
    with pytest.raises(LinkLeadsOutside), own.lock_all():
        pass


@pytest.mark.parametrize("method", CHANGES)
def test_no_change_follows_a_link_out(own, method):
    for way in WAYS_OUT:
        with pytest.raises(LinkLeadsOutside):
            CHANGES[method](own, own.root / way)


def test_removal_takes_the_link_and_leaves_what_it_points_to(own):
    for way in [*WAYS_OUT, "..", "to-folder", "chain"]:
        own.remove(own.root / way)
    assert os.listdir(own.root) == ["plain"]


def test_links_that_stay_inside_and_a_linked_root_are_followed(tmp_path):
    write(tmp_path / "real", {"a/file": "old"})
    (tmp_path / "real/b").symlink_to("a")
    (tmp_path / "root").symlink_to("real")
    OwnFolder(tmp_path / "root").write(tmp_path / "root/b/file", b"new")
    assert (tmp_path / "real/a/file").read_text() == "new"


@pytest.mark.parametrize("staged", [True, False])
@pytest.mark.parametrize("command", [["check", "--base", "HEAD"], ["diff", "HEAD"]], ids=["check", "diff"])
def test_a_folder_that_became_a_link(repo, outside, command, staged):
    repo.commit({**IN_SOURCE_TREE, "lib/driver.c": "const char driver[100] = {1};\n", "lib/deep/file": ""})
    shutil.rmtree(repo.root / "lib")
    (repo.root / "lib").symlink_to(outside)
    if staged:
        repo.git("add", "-A")
    rows = repo.json(*command, status=None)["rows"]
    assert [row["delta"] for row in rows if row["name"] == "driver"] == [600]


def test_a_link_that_became_a_folder(repo, outside):
    (repo.root / "lib").symlink_to(outside)
    repo.commit(IN_SOURCE_TREE)
    (repo.root / "lib").unlink()
    repo.write({"lib/driver.c": "const char driver[100] = {1};\n"})
    repo.git("add", "-A")
    rows = repo.json("diff", "HEAD")["rows"]
    assert [row["delta"] for row in rows if row["name"] == "driver"] == [-600]


def test_kept_paths_are_neither_restored_nor_saved_through_a_link(repo, outside):
    config = CONFIG + 'keep = ["vendor/*"]\n'
    fetching = MAKEFILE + "\ttest -L vendor || (mkdir -p vendor/sdk && touch vendor/sdk/file)\n"
    repo.commit({"footprint.toml": config, "Makefile": fetching, "main.c": program()})
    (repo.root / "vendor").symlink_to(outside)
    repo.commit(200)
    repo.git("rm", "-q", "vendor")
    repo.commit(300)
    assert repo.json("backfill", "HEAD", "--jobs", "1")["build_count"] == 3
    assert [row["text"] - repo.rows()[0]["text"] for row in repo.rows()] == [0, 100, 200]


@pytest.mark.parametrize(
    ("link", "to"),
    [
        ("board", "deep"),
        ("board/snapshots", "deep"),
        ("board/app.csv", "empty.csv"),
        (".gitattributes", "empty.csv"),
    ],
)
def test_the_log_is_not_written_through_a_link(repo, outside, link, to):
    repo.commit(100)
    (repo.data / link).parent.mkdir(parents=True)
    (repo.data / link).symlink_to(outside / to)
    assert f"{repo.data / link}: leads out of" in repo.run("build-and-log", status=2).err


def test_charts_are_not_written_through_a_link(repo, outside, tmp_path):
    repo.commit(100)
    repo.run("build-and-log")
    (tmp_path / "footprint-charts").mkdir()
    (tmp_path / "footprint-charts/board").symlink_to(outside)
    assert "leads out of" in repo.run("trend", status=2).err


def test_the_cache_is_not_trimmed_or_cleared_through_a_link(repo, outside, tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    cache.mkdir()
    for part in ("keep", "logs", "work"):
        (cache / part).symlink_to(outside)
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(cache))
    monkeypatch.setenv("FOOTPRINT_CACHE_SIZE", "1")
    repo.commit(100)
    assert "removed this link out of the cache" in repo.run("build-and-log").err
    footprint("cache", "--clear")
    assert len(repo.rows()) == 1


@pytest.mark.parametrize(
    ("link", "to", "command"),
    [
        ("footprint-report.html", "driver.c", ["report"]),
        ("footprint-report-charts", "deep", ["report", "--format", "markdown"]),
        ("regression_report.md", "driver.c", ["compare", "--old", "HEAD", "--new", "HEAD"]),
        ("regression_report.json", "absent", ["compare", "--old", "HEAD", "--new", "HEAD"]),
        ("footprint-charts", "deep", ["trend"]),
        ("footprint-charts", "deep", ["tune"]),
    ],
)
def test_a_default_output_is_not_written_through_a_committed_link(
    repo, outside, monkeypatch, link, to, command
):
    (repo.root / link).symlink_to(outside / to)
    repo.commit(100)
    repo.run("backfill", "HEAD")
    monkeypatch.chdir(repo.root)
    assert f"{link}: is a symbolic link that git tracks" in repo.run(*command, status=2).err


def test_the_users_own_link_at_a_default_output_is_followed(repo, tmp_path, monkeypatch):
    repo.commit(100)
    repo.run("backfill", "HEAD")
    (repo.root / "footprint-report.html").symlink_to(tmp_path / "published.html")
    monkeypatch.chdir(repo.root)
    repo.run("report")
    assert (tmp_path / "published.html").read_text().startswith("<!doctype html>")


def test_init_creates_nothing_through_a_dangling_link(repo, outside):
    (repo.root / "footprint.toml").unlink()
    (repo.root / "footprint.toml").symlink_to(outside / "absent")
    assert "exists already" in repo.run("init", status=2).err


def test_nightly_removes_nothing_through_a_link(repo, outside):
    repo.commit(100)
    (repo.root / ".git/footprint-cron").symlink_to(outside)
    assert "leads out of" in repo.run("nightly", status=2).err
