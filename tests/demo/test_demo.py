"""The demo, from the checkout and from installed copies."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

from tests.binary.oracles import gnu_size
from tests.repos import Repo
from tests.support import ROOT, footprint, need, sh, write

HOST_TOOLS = ("git", "make", "cc", "as", "ld", "sh", "mkdir")


def test_the_demo_finds_what_its_history_holds(demo):
    folder, result = demo
    for words in (
        "_dtoa_r",
        "history +1,536",
        "drop printf",
        "frame of monitor_spread +960",
        "Creep",
        "Broken",
        "Size check failed",
        "is flagged",
        "is 1,698 B over its RAM budget",
        "is compiled with -O0",
        "Verified: a rebuild with it saves 296 B of FLASH, and the firmware still runs.",
    ):
        assert words in result.out
    for name in (
        "footprint-report.html",
        "footprint-charts/host/sensor.png",
        "footprint-charts/overview.png",
    ):
        assert name in result.out
        assert (folder / name).stat().st_size > 10_000
    page = (folder / "footprint-report.html").read_text()
    assert "over budget" in page and "-1,698 B" in page and "All met" not in page
    assert "Ways to get bytes back" in page and "is compiled with -O0" in page
    repo = Repo(folder, config=None)
    assert repo.json("report")["judgement"] == "not_judged"
    assert len(repo.git("tag").split()) == 3
    records = repo.records("board_cortex-m4", "sensor")
    assert len(records) == 32
    before, after = (
        record["metrics"] for record in sorted(records, key=lambda record: record["date"])[-3:-1]
    )
    assert {name for name in after if after[name] != before[name]} - {"ticks"} == {
        "stack_depth",
        "stack:reset",
    }
    assert {record["method"] for record in records} == {"full", "inherited"}
    assert all(
        record["metrics"]["ticks"] > 0 and record["metrics"]["arena"] == 800
        for record in records
        if record["total"]
    )
    assert "not empty" in footprint("demo", folder, status=2).err


@pytest.mark.parametrize(("series", "board"), [("host", "host"), ("board_cortex-m4", "cortex-m4")])
def test_its_rows_equal_plain_builds(demo, series, board):
    sh("git", "clone", "-q", "--branch", "v0.2", demo[0], "plain")
    sh("make", "-j2", f"BOARD={board}", cwd="plain")
    sha = sh("git", "rev-parse", "HEAD", cwd="plain").strip()
    (row,) = [row for row in Repo(demo[0], config=None).rows(series, "sensor") if row["sha"] == sha]
    assert [tuple(row.values())[2:]] == gnu_size("plain/build/sensor.elf")


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_an_installed_copy_runs_the_demo_with_only_git_make_and_a_compiler(source, tmp_path):
    need(*HOST_TOOLS)
    names = [
        "footprint",
        "targets",
        "data",
        "scripts",
        "pyproject.toml",
        "README.md",
        "LICENSE",
        ".gitignore",
    ]
    copy = Repo(tmp_path / "copy", config=None)
    sh("cp", "-r", *(ROOT / name for name in names), copy.root)
    copy.git("add", "-A")
    copy.commit()
    requirement = f"git+{copy.root.as_uri()}"
    if source == "wheel":
        sh(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", copy.root)
        requirement = next(Path("dist").glob("*.whl"))
    # The new environment borrows this one's libraries, but not its link to the checkout.
    sh(sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env/bin/python"
    packages = sh(python, "-c", "import site; print(site.getsitepackages()[0])").strip()
    write(packages, {"borrowed.pth": "\n".join(site.getsitepackages())})
    sh(
        python,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--ignore-installed",
        requirement,
    )
    shutil.rmtree(copy.root)
    assert sh(python, "-c", "import footprint; print(footprint.__file__)").startswith(packages)

    Path("bin").mkdir()
    for tool in HOST_TOOLS:
        Path("bin", tool).symlink_to(shutil.which(tool))
    env = {
        "PATH": str(tmp_path / "bin"),
        "HOME": str(tmp_path),
        "FOOTPRINT_CACHE_DIR": os.environ["FOOTPRINT_CACHE_DIR"],
    }
    done = subprocess.run([tmp_path / "env/bin/footprint", "demo"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "host/sensor is flagged" in done.stdout
    assert "cortex-m4" not in done.stdout
