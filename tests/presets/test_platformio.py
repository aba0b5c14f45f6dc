"""The platformio preset, with the real PlatformIO Core and SCons, and a small platform of our own."""

import json
import shutil
from pathlib import Path

import pytest

from tests.presets.projects import (
    MEMORY,
    SECTIONS,
    follow_the_manual,
    gnu_size,
    logged_sizes,
    plain_clone,
    project,
    stray_files,
)
from tests.support import need, sh, write

BUILDER = """
from SCons.Script import DefaultEnvironment, Default
env = DefaultEnvironment()
env.Replace(CC="arm-none-eabi-gcc", CXX="arm-none-eabi-g++", AR="arm-none-eabi-gcc-ar", RANLIB="arm-none-eabi-gcc-ranlib")
env.Replace(PROGSUFFIX=".elf", CCFLAGS=["-O2", "-mthumb"], LINKFLAGS=["-nostdlib", "-T", "chip.ld"])
if env["PROGNAME"] == "program":
    env.Replace(PROGNAME="firmware")
Default(env.BuildProgram())
env.AlwaysBuild(env.Alias("upload", [], "echo uploading && false"))
"""
INI = """\
[platformio]
default_envs = large
extra_configs = boards/*.ini

[env]
platform = tiny

[env:small]
build_flags = -DSLOTS=16 ; a comment
targets = upload
"""
FILES = {
    ".gitignore": ".pio\n",
    "platformio.ini": INI,
    "boards/large.ini": "[env:large]\nbuild_flags = -DSLOTS=64\nextra_scripts = pre:name.py\n",
    "name.py": 'Import("env")\nenv.Replace(PROGNAME="v1")\nenv.Append(CPPDEFINES=["NAMED"])\n',
    "chip.ld": MEMORY + SECTIONS,
    "src/main.c": "#include <radio.h>\n#ifdef NAMED\nint named = 1;\n#endif\nconst char *reset(int n) { return n ? __FILE__ : queue; }\n",
    "lib/radio/radio.h": "extern char queue[];\n",
    "lib/radio/radio.c": "char queue[SLOTS];\n#ifndef NDEBUG\nconst char checks[200] = {1};\n#endif\n",
    "test/test_radio.c": "",
    "Makefile": "all:\n\tpio run\n",
}


@pytest.fixture(autouse=True)
def _core_folder(tmp_path, monkeypatch):
    """Everything that PlatformIO would download is there already, and it sends nothing."""
    need("pio", "arm-none-eabi-gcc")
    python = Path(shutil.which("pio")).resolve().with_name("python")
    ask = "from platformio.dependencies import *; print(get_core_dependencies()['tool-scons'])"
    version = sh(python, "-c", ask).strip("~\n")

    def package(kind, name, version):
        spec = {"owner": "platformio", "id": 1, "name": name, "requirements": None, "uri": None}
        return json.dumps({"type": kind, "name": name, "version": version, "spec": spec})

    write(
        tmp_path / "core",
        {
            "packages/tool-scons/package.json": json.dumps({"name": "tool-scons", "version": version}),
            "packages/tool-scons/.piopm": package("tool", "tool-scons", version),
            "packages/tool-scons/scons.py": "import SCons.Script\nSCons.Script.main()\n",
            "platforms/tiny/platform.json": '{"name": "tiny", "title": "Tiny", "description": "", "version": "1.0.0"}',
            "platforms/tiny/.piopm": package("platform", "tiny", "1.0.0"),
            "platforms/tiny/builder/main.py": BUILDER,
        },
    )
    monkeypatch.setenv("PLATFORMIO_CORE_DIR", str(tmp_path / "core"))
    monkeypatch.setenv("PLATFORMIO_SETTING_ENABLE_TELEMETRY", "no")
    monkeypatch.setenv("PLATFORMIO_DISABLE_UPGRADE_CHECK", "true")


def test_each_environment_is_a_target_that_equals_a_plain_build(tmp_path):
    repo = project(tmp_path / "fw", FILES)
    head = repo.commit({"test/test_radio.c": "int unused;\n"})
    follow_the_manual(repo, "platformio.md")
    assert not stray_files(repo)

    plain = plain_clone(repo, tmp_path / "plain")
    sh("pio", "run", cwd=plain)
    assert logged_sizes(repo, "large", "firmware")[head] == gnu_size(plain / ".pio/build/large/v1.elf")
    for target, slots in (("large", 64), ("small", 16)):
        first, last = repo.records(target, "firmware")
        assert last["metrics"]["component:radio@RAM"] == slots
        assert last["inherited_from"] == first["sha"]
        assert list(last["environment"]["compilers"]) == ["arm-none-eabi-gcc"]


def test_the_knobs_add_to_the_projects_flags(tmp_path):
    repo = project(tmp_path / "fw", FILES)
    assert "[targets.large]" not in repo.run("init", "--board", "small").out
    assert "PLATFORMIO_BUILD_FLAGS" in repo.run("tune", "--suggest").out
    config = (repo.root / "footprint.toml").read_text()
    flags = 'vars = { PLATFORMIO_BUILD_FLAGS = "-Os -DNDEBUG", PLATFORMIO_BUILD_UNFLAGS = "-O2" }'
    repo.commit({"footprint.toml": config.replace("[targets.small]", f"[targets.small]\n{flags}")})
    repo.run("build-and-log")
    (row,) = repo.rows("small", "firmware")
    assert row["bss"] == 16 and row["text"] < 200


def test_the_map_that_a_project_writes_is_read(tmp_path):
    ini = INI.replace("-DSLOTS=16", "-DSLOTS=16 -Wl,-Map,$BUILD_DIR/own.map")
    repo = project(tmp_path / "fw", {**FILES, "platformio.ini": ini})
    assert "no link map" not in repo.run("init", "--board", "small").err
    repo.run("backfill", "--last", "1")
    assert repo.records("small", "firmware")[0]["metrics"]["component:radio@RAM"] == 16
