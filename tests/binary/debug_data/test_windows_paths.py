"""Paths from a Windows machine, in DWARF and in maps, give the same files as those from any other."""

import re
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.binary.paths import Roots, object_file_name
from tests.binary.debug_data.programs import FILES, SOURCES, build, replace_section, section, symbol_files
from tests.binary.oracles import link, measure, rows_named
from tests.support import footprint, sh, write


def build_as_on_windows(folder, drive_folder, *, absolute=False, sources=SOURCES):
    """Build with DWARF whose paths have a drive and backslashes. IAR gives absolute names, and no folder."""
    here = Path(folder).resolve()
    maps = [f"-fdebug-prefix-map={here}={drive_folder}"]
    if absolute:
        maps = [f"-fdebug-prefix-map={here}=", f"-fdebug-prefix-map=src={drive_folder}/src"]
    path = build(folder, "-gdwarf-4", *maps, sources=sources)
    replace_section(path, ".debug_str", section(path, ".debug_str").replace(b"/", b"\\"))
    return path


@pytest.mark.parametrize(
    "folder", ["C:/fw", "d:/Code/My Projects/fw", "//server/share/fw", "C:/Users/you/fw"]
)
def test_dwarf_from_windows(folder):
    assert symbol_files(build_as_on_windows(".", folder)) == FILES


@pytest.mark.parametrize("absolute", [False, True])
def test_components_and_diffs_agree_with_a_build_in_the_repository(absolute):
    sh("git", "init", "-q")
    write(".", {"footprint.toml": '[components]\nnet = ["/boards/one/src/net/**"]\n'})
    Path(build("boards/one", "-gdwarf-4")).rename("here.elf")
    there = build_as_on_windows("boards/one", "E:/ci/job 7/boards/one", absolute=absolute)
    assert symbol_files(there) == {(name, f"boards/one/{file}") for name, file in FILES}
    assert footprint("diff", "here.elf", there, "--by", "file", "--format", "json").json["rows"] == []
    [binary] = footprint("size", there, "--by", "component", "--format", "json").json["binaries"]
    assert ("net", "ram", 76) in [(row["name"], row["region"], row["size"]) for row in binary["rows"]]


def test_a_name_in_the_windows_code_page():
    path = build(".", "-gdwarf-4")
    replace_section(path, ".debug_str", section(path, ".debug_str").replace(b"tables", b"tabl\xe9s"))
    assert ("curve", "src/tablés.c") in symbol_files(path)


def test_a_map_from_windows():
    path = link(".", SOURCES)
    whole = measure(path)
    text = Path("fw.map").read_text()
    Path("fw.map").write_text(re.sub(r"src/\S+", lambda name: ".\\" + name[0].replace("/", "\\"), text))
    assert measure(path)["symbol"] == whole["symbol"]
    assert rows_named(whole, "curve") == [("FLASH", "src/tables.o", 200)]


@pytest.mark.parametrize("root", [PureWindowsPath("C:/Code/fw"), PurePosixPath("/Code/fw")])
@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("..\\Core\\Src\\main.c", "C:\\Code\\fw\\MDK-ARM"),
        ("Core/Src\\main.c", "c:\\code\\FW"),
        ("C:\\Code\\fw\\Core\\Src\\main.c", ""),
        ("C:/Code/fw/Core/Src/main.c", "D:\\elsewhere"),
        ("\\\\?\\C:\\Code\\fw\\Core\\Src\\main.c", ""),
        ("Core/Src/main.c", "/cygdrive/c/Code/fw"),
    ],
)
def test_a_source_inside_the_repository(root, name, folder):
    assert Roots([root]).source(name, folder) == "Core/Src/main.c"


@pytest.mark.parametrize("folder", ["/c/Code/fw/build", "/mnt/c/Code/fw/build"])
def test_msys_and_wsl_name_the_same_drive(folder):
    assert Roots([PureWindowsPath("C:/Code/fw")]).source("main.c", folder) == "build/main.c"


def test_case_matters_in_posix_paths():
    assert Roots([PurePosixPath("/code/fw")]).source("main.c", "/code/FW/build") == "main.c"


@pytest.mark.parametrize(
    ("name", "shown", "is_system"),
    [
        ("C:\\Code\\fw\\Debug\\Obj\\main.o", "Debug/Obj/main.o", False),
        (".\\objects\\main.o", "objects/main.o", False),
        ("c:\\code\\fw\\lib\\net.a(obj\\tcp.o)", "lib/net.a(tcp.o)", False),
        ("c:/arm/bin/../lib/gcc\\libc.a(memcpy.o)", "libc.a(memcpy.o)", True),
        ("C:\\Keil_v5\\ARM\\ARMCC\\LIB\\armlib\\mc_w.l(memcpya.o)", "mc_w.l(memcpya.o)", True),
        ("C:\\Users\\you\\AppData\\Local\\Temp\\main-1a2b3c.o", "main.o", False),
        ("C:\\Users\\you\\AppData\\Local\\Temp\\ccAb12Cd.o", None, False),
    ],
)
def test_linker_inputs(name, shown, is_system):
    roots = Roots([PureWindowsPath("C:/Code/fw")])
    assert (roots.linker_input(name), roots.is_from_system_library(name)) == (shown, is_system)
    assert "\\" not in object_file_name(name)


PARTS = st.lists(st.sampled_from(["src", "lib", "a b", "build", "..", "."]), max_size=4)


@given(folder=PARTS, name=PARTS, is_absolute=st.booleans(), is_inside=st.booleans())
def test_either_spelling_of_a_path_gives_one_file(folder, name, is_absolute, is_inside):
    def shown(top, slash, root):
        top = [top, "a", "b", "c", "d", "e", "f", "g", "h", "i", "fw"]
        source = [*(top if is_absolute else []), *name, "x.c"]
        return Roots([root] if is_inside else []).source(slash.join(source), slash.join([*top, *folder]))

    root = "/a/b/c/d/e/f/g/h/i/fw"
    assert shown("C:", "\\", PureWindowsPath("C:" + root)) == shown("", "/", PurePosixPath(root))
