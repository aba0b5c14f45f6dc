"""The meson preset, with the real Meson."""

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
from tests.support import need, sh

BINARIES = "[binaries]\nc = 'arm-none-eabi-gcc'\nar = 'arm-none-eabi-ar'\nstrip = 'arm-none-eabi-strip'\n"
MACHINE = "[host_machine]\nsystem = 'none'\ncpu_family = 'arm'\ncpu = 'cortex-m4'\nendian = 'little'\n"
FLAGS = (
    "[built-in options]\nc_args = ['-mcpu=cortex-m4', '-mthumb']\nc_link_args = ['-nostdlib', '-mthumb']\n"
)


def uart(table):
    return f"char queue[64]; const char table[{table}] = {{1}};\n"


FIRMWARE = {
    "meson.build": "project('fw', 'c', default_options: ['buildtype=minsize', 'debug=false', 'b_staticpic=false'])\n"
    "subdir('lib/crc')\n"
    "executable('blink.elf', 'src/main.c', 'drivers/uart.c', link_with: crc,\n"
    "  link_args: ['-T', meson.current_source_dir() / 'chip.ld'])\n",
    "cross/arm.ini": BINARIES + MACHINE + FLAGS,
    "chip.ld": MEMORY + SECTIONS,
    "src/main.c": "extern char crc_state[]; const char *reset(int n) { return n ? __FILE__ : crc_state; }\n",
    "drivers/uart.c": uart(100),
    "lib/crc/meson.build": "crc = static_library('crc', 'crc.c')\n",
    "lib/crc/crc.c": "char crc_state[32];\n",
    "tests/test_uart.c": "",
}
HOST = {
    "meson.build": "project('tool', 'c')\nexecutable('tool', 'main.c')\n",
    "main.c": "#include <stdio.h>\nint main(int n, char **v) { for (int i = 0; i < n; i++) puts(__FILE__); }\n",
    "cross/mingw.txt": "[binaries]\nc = 'x86_64-w64-mingw32-gcc'\n[host_machine]\nsystem = 'windows'\n",
}


@pytest.fixture(autouse=True)
def _meson():
    need("meson", "ninja", "arm-none-eabi-gcc")


def test_firmware_goes_from_init_to_a_chart_and_equals_a_plain_build(tmp_path):
    repo = project(tmp_path / "fw", FIRMWARE)
    skipped = repo.commit({"tests/test_uart.c": "int unused;\n"})
    grown = repo.commit({"drivers/uart.c": uart(1100)})
    follow_the_manual(repo, "meson.md")
    assert not stray_files(repo)
    assert list(Path().rglob("*.png"))

    plain = plain_clone(repo, tmp_path / "plain")
    sh("meson", "setup", "--cross-file", "cross/arm.ini", "build", cwd=plain)
    sh("ninja", "-C", "build", cwd=plain)
    assert logged_sizes(repo, "firmware", "blink")[grown] == gnu_size(plain / "build/blink.elf")

    records = {record["sha"]: record for record in repo.records("firmware", "blink")}
    assert [sha for sha, record in records.items() if record["inherited_from"]] == [skipped]
    metrics, environment = records[grown]["metrics"], records[grown]["environment"]
    assert (metrics["component:drivers@RAM"], metrics["component:crc@RAM"], metrics["region:RAM"]) == (
        64,
        32,
        96,
    )
    assert metrics["component:drivers@FLASH"] == 1100
    assert list(environment["compilers"]) == ["arm-none-eabi-gcc"]
    assert environment["linker"] == sh("arm-none-eabi-ld", "--version").splitlines()[0]


def test_a_host_program_equals_a_plain_build_and_the_knobs_reach_the_compiler(tmp_path):
    repo = project(tmp_path / "repo", {f"tool/{name}": text for name, text in HOST.items()})
    assert "Meson's build type is debug" in repo.run("init").err
    assert 'name = "optimization"' in repo.run("tune", "--suggest").out
    head = repo.commit()
    repo.run("build-and-log")
    repo.run("build-and-log", "--var", "optimization=s")
    plain = plain_clone(repo, tmp_path / "plain") / "tool"
    sh("meson", "setup", "build", cwd=plain)
    sh("ninja", "-C", "build", cwd=plain)
    usual = logged_sizes(repo, "firmware", "tool")[head]
    assert (
        usual == gnu_size(plain / "build/tool") != logged_sizes(repo, "firmware+optimization=s", "tool")[head]
    )


def test_layered_cross_files_are_a_target_each(tmp_path):
    layers = {
        "cross/arm.ini": BINARIES + MACHINE,
        "cross/m4.ini": MACHINE + FLAGS,
        "cross/m0.ini": MACHINE + FLAGS.replace("m4", "m0"),
    }
    repo = project(tmp_path / "fw", FIRMWARE | layers)
    out = repo.run("init").out
    assert 'options = ["--cross-file=cross/arm.ini", "--cross-file=cross/m0.ini"]' in out
    assert "[targets.m0]" in out and "[targets.m4]" in out and "[targets.arm]" not in out
    repo.write({"footprint.toml": None})
    assert "no cross file 'm5'" in repo.run("init", "--board", "m5", status=2).err


def test_an_overflow_is_measured_and_a_missing_compiler_is_named(tmp_path):
    repo = project(tmp_path / "fw", FIRMWARE)
    repo.run("init")
    repo.commit({"drivers/uart.c": uart(20000)})
    repo.run("build-and-log", status=None)
    assert "region FLASH overflowed by" in repo.records("firmware", "blink")[-1]["failure"]["message"]
    repo.commit({"cross/arm.ini": FIRMWARE["cross/arm.ini"].replace("arm-none-eabi-gcc", "other-gcc")})
    result = repo.run("build-and-log", status=None)
    assert "other-gcc is missing" in result.out + result.err
