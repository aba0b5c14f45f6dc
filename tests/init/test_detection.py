"""Which project `init` takes, and with which targets. Nothing here is built."""

import os
import pty
import subprocess

import pytest

from footprint.config import presets
from footprint.errors import InputError
from footprint.init.components import draft_components
from footprint.init.draft import TargetDraft
from footprint.init.locate import find_project
from footprint.init.request import InitRequest
from footprint.init.targets import find_targets
from tests.presets.projects import project
from tests.support import FOOTPRINT, ROOT, need, sh, write

ZEPHYR = "find_package(Zephyr REQUIRED HINTS $ENV{ZEPHYR_BASE})\nproject(app)\n"
ESP_IDF = "include($ENV{IDF_PATH}/tools/cmake/project.cmake)\nproject(app)\n"
LISTS = "CMakeLists.txt"


@pytest.fixture(autouse=True)
def _no_sdk(monkeypatch):
    for name in ("BOARD", "IDF_TARGET", "IDF_PATH", "ZEPHYR_BASE"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("files", "folder", "preset"),
    [
        ({LISTS: ZEPHYR, "Makefile": "all:\n\twest build\n"}, ".", "zephyr"),
        ({LISTS: "FIND_PACKAGE (\r\n  Zephyr 3.7)\r\n".encode("utf-16")}, ".", "zephyr"),
        ({LISTS: "include($ENV{ZEPHYR_BASE}/cmake/app/boilerplate.cmake NO_POLICY_SCOPE)"}, ".", "zephyr"),
        ({LISTS: ESP_IDF, "Makefile": ""}, ".", "esp-idf"),
        ({LISTS: ESP_IDF, "platformio.ini": ""}, ".", "platformio"),
        ({LISTS: "# find_package(Zephyr)\nfind_package(ZephyrTools)\nproject(p)"}, ".", "cmake"),
        ({LISTS: "project(p)", "Cargo.toml": "", "ports/zephyr/" + LISTS: ZEPHYR}, ".", "cmake"),
        ({"meson.build": "# A tool\nproject('p')", "Makefile": ""}, ".", "meson"),
        ({"Cargo.toml": "", "Makefile": ""}, ".", "cargo"),
        (
            {LISTS: "add_subdirectory(lib)", f"app/{LISTS}": ZEPHYR, f"tests/a/{LISTS}": ZEPHYR},
            "app",
            "zephyr",
        ),
        ({LISTS: "idf_component_register()", f"examples/a/{LISTS}": ESP_IDF}, "examples/a", "esp-idf"),
        ({f"app/{LISTS}": ZEPHYR, "tools/Makefile": "", f"lib/{LISTS}": ""}, "app", "zephyr"),
        ({"Makefile": "all:\n\tidf.py -C fw build\n", f"fw/{LISTS}": ESP_IDF}, "fw", "esp-idf"),
        ({"Makefile": "all:\n\tcd fw && cargo build\n", "fw/Cargo.toml": ""}, "fw", "cargo"),
        ({"Makefile": "all:\n\tcargo build\n\t$(CC) main.c\n", "tool/Cargo.toml": ""}, ".", "make"),
        ({"fw/Makefile": "", f"examples/a/{LISTS}": ZEPHYR}, "fw", "make"),
    ],
)
def test_a_project_is_told_by_content_and_priority(files, folder, preset, tmp_path):
    root = project(tmp_path / "repo", files).root
    assert find_project(root, root, None) == (root / folder, preset)


def test_the_user_can_choose_the_preset(tmp_path):
    repo = project(tmp_path / "repo", {"Cargo.toml": "", "Makefile": "all:\n"})
    assert "has no meson.build" in repo.run("init", "--preset", "meson", status=2).err
    assert "did you mean" in repo.run("init", "--preset", "mason", status=2).err
    assert "--board is for" in repo.run("init", "--board", "x", status=2).err
    assert "takes no --option" in repo.run("init", "--preset", "make", "--option=-B", status=2).err
    assert 'preset = "make"' in repo.run("init", "--preset", "make").out


@pytest.mark.parametrize(("lists", "example"), [(ZEPHYR, "such as plank"), (ESP_IDF, "such as esp32,")])
def test_without_a_terminal_a_missing_board_is_an_error(lists, example, tmp_path):
    repo = project(tmp_path / "repo", {LISTS: lists, "boards/plank.overlay": ""})
    error = repo.run("init", status=2).err
    assert example in error and "pass --board NAME" in error
    assert not (repo.root / "footprint.toml").exists()


def test_on_a_terminal_init_asks_for_the_boards(tmp_path):
    repo = project(tmp_path / "repo", {LISTS: ZEPHYR})
    ours, theirs = pty.openpty()
    os.write(ours, b"plank@2/cpu0 beam\n")
    subprocess.run([*FOOTPRINT, "init"], cwd=repo.root, stdin=theirs, stderr=theirs, check=True, timeout=200)
    os.close(theirs)
    assert b"needs a board" in os.read(ours, 1000)
    os.close(ours)
    config = (repo.root / "footprint.toml").read_text()
    assert (
        "[targets.plank_2_cpu0]" in config
        and 'BOARD = "plank@2/cpu0"' in config
        and "[targets.beam]" in config
    )


def environments(folder, ini, **request):
    write(folder, {"platformio.ini": ini})
    return [each.name for each in find_targets(folder, TargetDraft("platformio"), InitRequest(**request))]


def test_platformio_environments(tmp_path):
    many = "".join(f"[env:e{number}]\n" for number in range(13))
    assert environments(tmp_path, "\ufeff[env]\r\n[env:a] ; first\r\nx = 100%\r\n[env:b]\r\n") == ["a", "b"]
    assert environments(tmp_path, f"[platformio]\ndefault_envs =\n  e3, e1 ; two\n{many}") == ["e3", "e1"]
    assert environments(tmp_path, many, name="e7") == ["e7"]
    for ini, request, words in [
        (many, {}, "choose among 13 environments"),
        (many, {"boards": ("e77",)}, "has no environment 'e77'"),
        ("[env]\n", {}, "has no .env:NAME. section"),
        ("[env:a]\n[env:a]\n", {}, "cannot be read.*already exists"),
    ]:
        with pytest.raises(InputError, match=words):
            environments(tmp_path, ini, **request)


def test_components_are_the_folders_below_containers_and_inner_ones_come_first(tmp_path):
    files = [
        "fw/main.c",
        "fw/src/app.c",
        "fw/src/radio/deep/phy.c",
        "fw/lib/radio/a.c",
        "common/[x].c",
        "doc/a.md",
    ]
    assert draft_components(tmp_path, TargetDraft("make", folder="fw"), files) == {
        "common": ["common/**"],
        "fw-lib-radio": ["fw/lib/radio/**"],
        "fw-src-radio": ["fw/src/radio/**"],
        "src": ["fw/src/**"],
    }


@pytest.mark.parametrize("name", presets.names())
def test_every_preset_has_knobs_and_a_line_in_the_manual(name):
    assert presets.load(name).knobs
    assert f"`{name}`" in (ROOT / "docs/configuration.md").read_text()


def test_the_presets_scripts_are_portable_shell():
    need("shellcheck")
    sh("shellcheck", *(ROOT / "targets").glob("*.sh"))


def test_cross_files_of_one_name_are_called_after_their_folders(tmp_path):
    text = "[binaries]\nc = 'arm-none-eabi-gcc'\n[host_machine]\nsystem = 'none'\n"
    root = project(tmp_path / "fw", {"boards/a/cross.ini": text, "boards/b/cross.ini": text}).root
    assert [each.name for each in find_targets(root, TargetDraft("meson"), InitRequest())] == ["a", "b"]
    (chosen,) = find_targets(root, TargetDraft("meson"), InitRequest(boards=("b",)))
    assert chosen.options == ("--cross-file=boards/b/cross.ini",)


def test_a_folder_that_holds_all_the_sources_is_divided(tmp_path):
    files = ["Printer/main.c", "Printer/src/gcode/a.c", "Printer/src/lcd/a.c", "Printer/src/lcd/menu/b.c"]
    assert draft_components(tmp_path, TargetDraft("make"), files) == {
        "gcode": ["Printer/src/gcode/**"],
        "lcd": ["Printer/src/lcd/**"],
        "Printer": ["Printer/**"],
    }
