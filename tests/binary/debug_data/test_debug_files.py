"""A stripped binary's separate debug file: how it is found, and that one of another build is never used."""

import re
import shutil
from pathlib import Path

import pytest

import footprint as api
from tests.binary.debug_data.programs import FILES, SOURCES, build, symbol_files
from tests.support import footprint, sh, write

OBJCOPY = "arm-none-eabi-objcopy"
# Only a constant differs, so every section and symbol keeps its address and size.
OTHER_SOURCES = {**SOURCES, "src/tables.c": "const char curve[200] = {1, 2};\nint gain = 4;"}
WITH_ID = ("arm-none-eabi-ld", "--build-id", "--section-start=.note.gnu.build-id=0x08010000")


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    return {
        "plain": build(folder / "plain", "-g"),
        "plain other": build(folder / "plain-other", "-g", sources=OTHER_SOURCES),
        "id": build(folder / "id", "-g", linker=WITH_ID),
        "id other": build(folder / "id-other", "-g", linker=WITH_ID, sources=OTHER_SOURCES),
    }


def separate(whole, *, link=True, strip="--strip-all", name="fw"):
    """Make NAME.elf and NAME.debug in the current folder."""
    sh(OBJCOPY, "--only-keep-debug", whole, f"{name}.debug")
    sh(OBJCOPY, strip, *([f"--add-gnu-debuglink={name}.debug"] if link else []), whole, f"{name}.elf")


def move(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def build_id_path(elf):
    digits = re.search(r"Build ID: (\w+)", sh("readelf", "-n", elf))[1]
    return f".build-id/{digits[:2]}/{digits[2:]}.debug"


@pytest.mark.parametrize("strip", ["--strip-all", "--strip-debug", "--discard-all"])
@pytest.mark.parametrize("place", ["fw.debug", ".debug/fw.debug", ".debug/fw.elf"])
def test_a_debug_link_is_followed(builds, strip, place):
    sh(OBJCOPY, "--only-keep-debug", builds["plain"], "whole.debug")
    move("whole.debug", place)
    sh(OBJCOPY, "--strip-debug", strip, f"--add-gnu-debuglink={place}", builds["plain"], "fw.elf")
    assert symbol_files("fw.elf") == FILES


def test_symbols_keep_their_sections_when_stripping_renumbers_them(builds):
    sh(OBJCOPY, "--only-keep-debug", builds["plain"], "fw.debug")
    sh(OBJCOPY, "--strip-all", "-R", ".rodata", "--add-gnu-debuglink=fw.debug", builds["plain"], "fw.elf")
    assert symbol_files("fw.elf") == FILES - {("curve", "src/tables.c")}


def test_a_build_id_is_looked_up_beside_the_binary_and_in_a_given_folder(builds):
    separate(builds["id"], link=False)
    path = build_id_path("fw.elf")
    move("fw.debug", path)
    assert symbol_files("fw.elf") == FILES
    move(path, f"symbols/{path}")
    assert symbol_files("fw.elf") == set()
    assert symbol_files("fw.elf", "--debug-file", "symbols") == FILES


@pytest.mark.parametrize(("kind", "cause"), [("plain", "its CRC is not"), ("id", "its build id differs")])
def test_a_debug_file_of_another_build_is_not_used(builds, kind, cause):
    separate(builds[kind])
    sh(OBJCOPY, "--only-keep-debug", builds[f"{kind} other"], "fw.debug")
    message = f"fw.debug: this debug file does not belong to fw.elf ({cause}"
    assert symbol_files("fw.elf", warning=message) == set()
    for given in ("fw.debug", "."):
        assert message in footprint("size", "fw.elf", "--debug-file", given, status=2).err


@pytest.mark.parametrize("link", [True, False])
def test_the_unstripped_file_serves_if_its_bytes_are_the_same(builds, link):
    separate(builds["plain"], link=link)
    assert symbol_files("fw.elf", "--debug-file", builds["plain"]) == FILES
    error = footprint("size", "fw.elf", "--debug-file", builds["plain other"], status=2).err
    assert "section .data has other content" in error


def test_a_debug_file_that_nothing_ties_to_the_binary_gets_a_warning(builds):
    separate(builds["plain"], link=False)
    assert symbol_files("fw.elf", "--debug-file", "fw.debug", warning="nothing proves") == FILES
    separate(build("larger", "-g", "-O0"), link=False, name="larger")
    assert (
        "another address or size" in footprint("size", "fw.elf", "--debug-file", "larger.debug", status=2).err
    )


def test_a_missing_debug_file_is_named_only_where_it_is_needed(builds):
    separate(builds["plain"])
    Path("fw.debug").unlink()
    assert footprint("size", "fw.elf").err == ""
    assert symbol_files("fw.elf", warning="its debug file fw.debug was not found") == set()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("missing", "no such file"),
        ("empty", "is not an ELF file"),
        ("pointer", "Git LFS pointer"),
        ("cut", "cut short or damaged"),
        ("folder", "has no debug file for fw.elf"),
        ("fw.elf", "holds neither symbols nor debug data"),
        ("/bin/sh", "another processor"),
    ],
)
def test_a_bad_debug_file_is_refused(builds, given, message):
    separate(builds["plain"])
    cut = Path("fw.debug").read_bytes()[:300]
    write(
        ".",
        {"empty": "", "pointer": "version https://git-lfs.github.com/spec/v1\n", "cut": cut, "folder/a": ""},
    )
    assert message in footprint("size", "fw.elf", "--debug-file", given, status=2).err


def test_diff_and_why_take_debug_files(builds):
    larger = build(
        "larger", "-g", sources={**SOURCES, "src/tables.c": "const char curve[264] = {1}; int gain = 3;"}
    )
    separate(builds["plain"], name="old")
    separate(larger, name="new")
    for name in ("old.debug", "new.debug"):
        move(name, f"symbols/{name}")
    for debug_files in (["symbols/old.debug", "symbols/new.debug"], "symbols"):
        rows = api.diff(Path("old.elf"), Path("new.elf"), debug_files=debug_files)["rows"]
        assert [(row["name"], row["file"], row["delta"]) for row in rows] == [("curve", "src/tables.c", 64)]
    assert (
        "twice" in footprint("diff", "old.elf", "new.elf", "--debug-file", "symbols/old.debug", status=2).err
    )
    assert api.why("old.elf", "curve", debug_file="symbols") == api.why(builds["plain"], "curve")
    assert "reset" in footprint("why", "old.elf", "curve", "--debug-file", "symbols/old.debug").out


def test_log_and_check_take_a_debug_file(builds, repo):
    repo.commit({"footprint.toml": '[components]\ntables = ["src/tables.c"]\n'}, "Start")
    separate(builds["plain"])
    move("fw.debug", "symbols/fw.debug")
    options = ["--repo", repo.root, "--target", "board", "--debug-file", "symbols/fw.debug"]
    [row] = footprint("log", "fw.elf", *options, "--format", "json").json["results"]
    assert row["metrics"]["component:tables@flash"] == 204
    sh(OBJCOPY, "--only-keep-debug", builds["plain other"], "symbols/fw.debug")
    assert "does not belong" in footprint("check", "fw.elf", *options, "--base", "HEAD", status=2).err
