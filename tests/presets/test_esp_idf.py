"""The esp-idf preset, with a small imitation of idf.py and its CMake files."""

import pytest

from tests.presets.projects import MEMORY, SECTIONS, follow_the_manual, project, stray_files
from tests.support import need, write

# As the real one, it writes sdkconfig among the sources, where that file's lines beat the defaults'.
IDF_PY = """
import argparse, os, subprocess
parser = argparse.ArgumentParser()
parser.add_argument("-B")
parser.add_argument("-D", action="append")
parser.add_argument("action", choices=["build"])
args = parser.parse_args()
path = dict(each.split("=") for each in args.D).get("SDKCONFIG", "sdkconfig")
lines = [line for name in ("sdkconfig.defaults", path) if os.path.exists(name) for line in open(name).read().split()]
config = dict(line.split("=") for line in lines)
assert os.environ["IDF_TARGET"] in config.get("CONFIG_IDF_TARGET", os.environ["IDF_TARGET"])
open(path, "w").write("\\n".join(map("=".join, config.items())))
flags = "-DLOOKUP" if config.get("CONFIG_ESP_ERR_TO_NAME_LOOKUP") == "y" else ""
subprocess.run(["cmake", "-GNinja", "-B", args.B, f"-DCMAKE_C_FLAGS={flags}", *("-D" + each for each in args.D)], check=True)
subprocess.run(["cmake", "--build", args.B], check=True)
"""
PROJECT_CMAKE = """
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
macro(project name)
  _project(${name} C)
  add_library(main STATIC main/main.c)
  add_library(led STATIC components/led/led.c)
  add_executable(${name}.elf $ENV{IDF_PATH}/start.c)
  target_link_libraries(${name}.elf -nostdlib -T$ENV{IDF_PATH}/${IDF_TARGET}.ld -Wl,-Map=${name}.map -Wl,--whole-archive main led)
endmacro()
"""
FILES = {
    ".gitignore": "build\nsdkconfig\n",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\ninclude($ENV{IDF_PATH}/tools/cmake/project.cmake)\nproject(lamp)\n",
    "sdkconfig.defaults": "CONFIG_ESP_ERR_TO_NAME_LOOKUP=y\n",
    "main/main.c": "#ifdef LOOKUP\nconst char names[400] = {1};\n#endif\n",
    "components/led/led.c": "char pixels[24];\n",
}


@pytest.fixture
def idf(tmp_path, monkeypatch):
    need("cmake", "ninja", "arm-none-eabi-gcc")
    sdk = {
        "esp32s3.ld": MEMORY + SECTIONS,
        "tools/idf.py": IDF_PY,
        "tools/cmake/project.cmake": PROJECT_CMAKE,
        "esp32c3.ld": MEMORY + SECTIONS,
    }
    write(tmp_path / "idf", {**sdk, "start.c": "void reset(void) {}\n"})
    monkeypatch.setenv("IDF_PATH", str(tmp_path / "idf"))
    monkeypatch.delenv("IDF_PYTHON_ENV_PATH", raising=False)


def test_a_committed_sdkconfig_holds_only_for_its_own_chip(idf, tmp_path):
    sdkconfig = 'CONFIG_IDF_TARGET="esp32c3"\r\nCONFIG_ESP_ERR_TO_NAME_LOOKUP=n\r\n'
    repo = project(tmp_path / "lamp", {**FILES, ".gitignore": "build\n", "sdkconfig": sdkconfig})
    assert "builds for esp32s3 go without it" in repo.run("init", "--board=esp32c3", "--board=esp32s3").err
    repo.run("backfill", "--last", "1")
    (own,), (other,) = repo.rows("esp32c3", "lamp"), repo.rows("esp32s3", "lamp")
    assert other["text"] - own["text"] == 400


def test_a_project_goes_from_init_to_a_chart_and_takes_kconfig_options(idf, tmp_path):
    repo = project(tmp_path / "lamp", FILES)
    follow_the_manual(repo, "esp-idf.md", board="esp32c3")
    assert "CONFIG_ESP_ERR_TO_NAME_LOOKUP" in repo.run("tune", "--suggest").out
    repo.run("backfill", "--last", "1", "--var", "CONFIG_ESP_ERR_TO_NAME_LOOKUP=n")
    assert not stray_files(repo)
    (usual,) = repo.records("esp32c3", "lamp")
    (small,) = repo.records("esp32c3+CONFIG_ESP_ERR_TO_NAME_LOOKUP=n", "lamp")
    assert usual["text"] - small["text"] == 400 == usual["metrics"]["component:main@FLASH"]
    assert usual["metrics"]["component:led@RAM"] == 24
    assert list(usual["environment"]["compilers"]) == ["arm-none-eabi-gcc"]


@pytest.mark.parametrize("file", ["sdkconfig", "sdkconfig.defaults"])
def test_without_the_sdk_init_still_writes_the_chip_and_the_binary(file, tmp_path, monkeypatch):
    monkeypatch.delenv("IDF_PATH", raising=False)
    repo = project(tmp_path / "lamp", {**FILES, file: 'CONFIG_IDF_TARGET="esp32s3"\n'})
    result = repo.run("init")
    assert 'IDF_TARGET = "esp32s3"' in result.out and 'binaries = ["lamp"]' in result.out
    assert "source its export.sh" in result.err
    assert ("git ignores sdkconfig" in result.err) == (file == "sdkconfig")
