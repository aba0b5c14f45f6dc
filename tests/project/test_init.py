import pytest

from tests.binary.oracles import SCRIPT
from tests.build.tflm_tree import SERIES, tflm_repo
from tests.repos import Repo
from tests.support import need

MAIN = "int level = 1; void reset(void) { level++; }\n"
TOOLCHAIN = """
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
"""
PROJECTS = {
    "make": {
        "fw/Makefile": "out/blink.elf: main.c\n\tmkdir -p out && arm-none-eabi-gcc -nostdlib -T chip.ld $< -o $@\n",
        "fw/main.c": MAIN,
        "fw/chip.ld": SCRIPT,
    },
    "cmake": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.17)\nproject(p C)\nadd_executable(blink.elf main.c)\n"
        "target_link_options(blink.elf PRIVATE -nostdlib -T ${CMAKE_SOURCE_DIR}/chip.ld)\n",
        "cmake/arm.cmake": TOOLCHAIN,
        "main.c": MAIN,
        "chip.ld": SCRIPT,
    },
}


@pytest.mark.parametrize("kind", PROJECTS)
def test_a_cross_project_is_logged_with_its_regions_straight_after_init(kind, tmp_path):
    need("arm-none-eabi-gcc", kind)
    repo = Repo(tmp_path / "project", config=None)
    repo.commit(PROJECTS[kind])
    assert f'preset = "{kind}"' in repo.run("init").out
    assert repo.git("status", "--porcelain") == "?? footprint.toml"
    repo.run("build-and-log")
    (record,) = repo.records("firmware", "blink")
    assert list(record["environment"]["compilers"]) == ["arm-none-eabi-gcc"]
    assert record["metrics"]["region:RAM"] == 4


def test_tflm_keeps_its_series(tmp_path):
    repo = tflm_repo(tmp_path / "tflm")
    repo.run("init")
    repo.run("build-and-log")
    assert repo.rows(SERIES, "keyword_benchmark")


@pytest.mark.parametrize(
    ("files", "words"),
    [({"notes.txt": ""}, "found no Makefile"), ({"Makefile": "all:\n\tfalse\n"}, "trial build failed")],
)
def test_what_init_cannot_find_it_asks_for(files, words, tmp_path):
    repo = Repo(tmp_path / "project", config=None)
    repo.commit(files)
    assert words in repo.run("init").err
    assert "targets.firmware needs" in repo.run("build-and-log", status=2).err
