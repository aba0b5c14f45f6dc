import re

import pytest

from tests.binary.oracles import SCRIPT
from tests.builder.tflm_tree import SERIES, tflm_repo
from tests.repos import Repo
from tests.support import need

MAIN = "int level = 1; void reset(void) { level++; }\n"
TOOLCHAIN = """
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
"""
# Its object holds only LTO bytecode, which is no cause for a warning.
HOST = {
    "Makefile": "app: main.c\n\tcc -flto -c main.c && cc -flto main.o -o $@\n",
    "main.c": "int main(void) { return 0; }\n",
}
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


@pytest.mark.parametrize("kind", [*PROJECTS, "host"])
def test_the_examples_hold_once_they_are_uncommented(kind, tmp_path):
    need("arm-none-eabi-gcc", "cmake")
    repo = Repo(tmp_path / "project", config=None)
    repo.commit(PROJECTS.get(kind, HOST))
    assert ("no CMake build type" in repo.run("init").err) == (kind == "cmake")
    text = (repo.root / "footprint.toml").read_text().replace('"GOAL", ', "")
    repo.commit({"footprint.toml": re.sub(r"(?m)^# (?=\[|\w+ = )", "", text)})
    assert repo.json("check")["results"][0]["metric"] == ("text" if kind == "host" else "region:FLASH")


def test_components_match_a_cmake_build_that_has_no_debug_data(tmp_path):
    need("arm-none-eabi-gcc", "cmake")
    repo = Repo(tmp_path / "project", config=None)
    files = PROJECTS["cmake"]
    lists = files["CMakeLists.txt"].replace("main.c", "main.c drivers/uart.c")
    repo.commit({**files, "CMakeLists.txt": lists, "drivers/uart.c": "char queue[64];\n"})
    repo.run("init")
    text = (repo.root / "footprint.toml").read_text()
    repo.commit({"footprint.toml": text + '[components]\ndrivers = ["drivers/**"]\n'})
    repo.run("build-and-log")
    assert repo.records("firmware", "blink")[0]["metrics"]["component:drivers@RAM"] == 64


def test_a_project_deep_in_the_tree_is_found_and_several_are_named(tmp_path):
    repo = Repo(tmp_path / "project", config=None)
    repo.commit({**{f"boot/avr/{name}": text for name, text in HOST.items()}, "boot/avr/lib/Makefile": ""})
    result = repo.run("init")
    assert 'folder = "boot/avr"' in result.out and "warning" not in result.err
    repo.write({"footprint.toml": None, "app/CMakeLists.txt": ""})
    assert "several projects: app, boot/avr;" in repo.run("init", status=2).err


def test_a_tool_for_this_machine_does_not_hide_the_cross_compiler(tmp_path):
    need("arm-none-eabi-gcc")
    repo = Repo(tmp_path / "project", config=None)
    files = PROJECTS["make"]
    tool = "\techo 'int main(){}' | cc -xc - -o a-tool\n"
    repo.commit({**files, "fw/Makefile": files["fw/Makefile"] + tool})
    assert 'toolchain = ["arm-none-eabi-gcc"]' in repo.run("init").out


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
    result = repo.run("init")
    assert words in result.err and "Next: complete footprint.toml" in result.out
    assert "targets.firmware needs" in repo.run("build-and-log", status=2).err
