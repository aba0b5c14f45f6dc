"""The zephyr preset, with the real west and the imitation of Zephyr in zephyr_tree.py."""

import pytest

from tests.presets.projects import (
    follow_the_manual,
    gnu_size,
    logged_sizes,
    plain_clone,
    project,
    stray_files,
)
from tests.presets.zephyr_tree import APPLICATION, ZEPHYR, manifest, workspace
from tests.support import need, sh


@pytest.fixture(autouse=True)
def _west(monkeypatch, tmp_path):
    need("west", "cmake", "ninja", "arm-none-eabi-gcc")
    monkeypatch.delenv("ZEPHYR_BASE", raising=False)
    monkeypatch.setenv("WEST_CONFIG_GLOBAL", str(tmp_path / "no-west-config"))


def plain_size(repo, sha, folder):
    """Make a new workspace for a commit, as its users do, and build it there."""
    clone = plain_clone(repo, folder / repo.root.name, sha)
    sh("west", "init", "-l", clone, cwd=folder)
    sh("west", "update", cwd=clone)
    sh("west", "build", "app", "--", "-DBOARD=plank", cwd=clone)
    return gnu_size(clone / "build/zephyr/zephyr.elf")


def test_each_commit_is_built_with_its_own_module_and_the_zephyr_that_it_pins(tmp_path):
    upstream, repo = workspace(tmp_path)
    old_zephyr = repo.git("rev-parse", "HEAD")
    newer = upstream.commit({"kernel/init.c": ZEPHYR["kernel/init.c"].replace("128", "256")})
    old_driver = repo.commit({"west.yml": manifest(upstream, newer)})
    repo.commit({"drivers/sensor.c": APPLICATION["drivers/sensor.c"].replace("16", "48")})
    sh("west", "update", cwd=repo.root)
    settings = (repo.root.parent / ".west/config").read_bytes()

    follow_the_manual(repo, "zephyr.md", board="plank/cpu0")
    assert not stray_files(repo) and (repo.root.parent / ".west/config").read_bytes() == settings
    config = (repo.root / "footprint.toml").read_text()
    assert 'folder = "app"' in config and 'binaries = ["zephyr"]' in config

    sizes = logged_sizes(repo, "plank_cpu0", "zephyr")
    assert [bss for _, _, bss in sizes.values()] == [128 + 16, 256 + 16, 256 + 48]
    for sha in (old_zephyr, old_driver):  # both embed __FILE__
        assert sizes[sha] == plain_size(repo, sha, tmp_path / sha)
    last = repo.records("plank_cpu0", "zephyr")[-1]
    assert (last["metrics"]["component:drivers@RAM"], last["metrics"]["component:kernel@RAM"]) == (48, 256)
    assert list(last["environment"]["compilers"]) == ["arm-none-eabi-gcc"]


def test_a_freestanding_application_needs_zephyr_base_and_gets_its_kconfig_options(tmp_path, monkeypatch):
    _, other = workspace(tmp_path)
    files = {path.removeprefix("app/"): text for path, text in APPLICATION.items() if path.startswith("app/")}
    repo = project(tmp_path / "alone", files)
    assert "is in no west workspace" in repo.run("init", "--board", "plank").err
    monkeypatch.setenv("ZEPHYR_BASE", str(other.root.parent / "zephyr"))
    assert "CONFIG_ASSERT" in repo.run("tune", "--suggest").out
    repo.commit()
    repo.run("build-and-log")
    repo.run("build-and-log", "--var", "CONFIG_ASSERT=n")
    (usual,), (small,) = repo.rows("plank", "zephyr"), repo.rows("plank+CONFIG_ASSERT=n", "zephyr")
    assert usual["text"] - small["text"] >= len("CMAKE_SOURCE_DIR/src/main.c")


def test_a_repository_that_is_the_top_of_its_workspace(tmp_path):
    upstream = project(tmp_path / "upstream", ZEPHYR)
    files = {f"product/{path}": text for path, text in APPLICATION.items()}
    files["product/west.yml"] = manifest(upstream, upstream.git("rev-parse", "HEAD"))
    repo = project(tmp_path / "top", {**files, ".gitignore": "/.west\n/zephyr\n"})
    sh("west", "init", "-l", "product", cwd=repo.root)
    sh("west", "update", cwd=repo.root)
    sh("west", "config", "build.board", "plank", cwd=repo.root)
    sh("west", "build", "-d", tmp_path / "plain", "product/app", "--", "-DBOARD=plank", cwd=repo.root)
    first = repo.git("rev-parse", "HEAD")
    repo.commit({"product/drivers/sensor.c": "char samples[400];\n"})
    repo.run("init")
    repo.run("backfill", "--last", "2")
    assert logged_sizes(repo, "plank", "zephyr")[first] == gnu_size(tmp_path / "plain/zephyr/zephyr.elf")


def test_with_sysbuild_the_application_keeps_its_name(tmp_path):
    _, repo = workspace(tmp_path)
    repo.run("init", "--board", "plank", "--option=--sysbuild")
    repo.run("backfill", "--last", "1")
    for binary in ("zephyr", "mcuboot"):
        assert repo.records("plank", binary)[0]["metrics"]["component:kernel@RAM"] == 128
