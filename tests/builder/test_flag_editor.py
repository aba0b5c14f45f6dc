"""Which commands get which flags. tests/tuning/test_verify.py has real builds."""

import shlex

import pytest

from footprint.advice.finding import FlagChange
from footprint.builder.flags.editor import CommandEditor
from footprint.builder.flags.request import FlagNotes, FlagRequest, ToolchainFlags

ALL = FlagChange(compile=("-C1",), compile_cpp=("-P1",), link=("-Wl,--gc-sections",))
NANO = FlagChange(compile=("--specs=nano.specs",), link=("--specs=nano.specs",))


def edit(command, change=ALL, toolchain="arm-none-eabi", folder="."):
    flags = ToolchainFlags(change, toolchain)
    editor = CommandEditor(FlagRequest({"fix": flags}).as_plain_data())
    edited = editor.edit(shlex.split(command), str(folder))
    return edited and shlex.join(edited), FlagNotes(editor.notes).why_not_applied("fix", flags)


@pytest.mark.parametrize(
    ("command", "added"),
    [
        ("arm-none-eabi-gcc -c a.c -o a.o", "-C1"),
        ("/opt/bin/arm-none-eabi-gcc-12.2 -c a.cpp", "-C1 -P1"),
        ("arm-none-eabi-g++ -c a.c", "-C1 -P1"),
        ("arm-none-eabi-gcc -x c++ -c a.c", "-C1 -P1"),
        ("arm-none-eabi-gcc -include x.cpp -MT y.cc -c a.c", "-C1"),
        ("ccache /opt/arm-none-eabi-gcc -c a.c", "-C1"),
        ("clang --target=arm-none-eabi -c a.c", "-C1"),
        ("clang -target arm-none-eabi -c a.c", "-C1"),
        ("arm-none-eabi-gcc -E a.c", "-C1"),
        ("arm-none-eabi-g++ a.o -o a.elf", "-Wl,--gc-sections"),
        ("arm-none-eabi-gcc a.c -o a.elf", "-C1 -Wl,--gc-sections"),
        ("arm-none-eabi-ld a.o -o a.elf", "--gc-sections"),
        ("arm-none-eabi-gcc -c start.S", ""),
        ("arm-none-eabi-gcc -x assembler-with-cpp -c start.c", ""),
        ("arm-none-eabi-gcc -r a.o -o b.o", ""),
        ("arm-none-eabi-gcc --version", ""),
        ("arm-none-eabi-gcc -print-libgcc-file-name", ""),
        ("arm-none-eabi-gcc -c /usr/share/cmake/CMakeCCompilerABI.c", ""),
        ("gcc tool.c -o tool", ""),
        ("clang -c tool.c", ""),
        ("ccache ./my-compiler -c a.c", ""),
    ],
)
def test_a_command_gets_the_flags_of_its_step_its_language_and_its_toolchain(command, added):
    assert edit(command)[0] == f"{command} {added}".strip()


@pytest.mark.parametrize("command", ["make -j2", "arm-none-eabi-gcc-ar rc a.a a.o", "sh ./gcc a.c", "ldd a"])
def test_other_programs_are_not_claimed(command):
    assert edit(command)[0] is None


@pytest.mark.parametrize(
    ("given", "left"),
    [
        ("-u _printf_float", ""),
        ("-u_printf_float", ""),
        ("-Wl,-u,_printf_float", ""),
        ("-Wl,-u -Wl,_printf_float", ""),
        ("-Wl,--undefined=_printf_float", ""),
        ("-Wl,--cref,-u_printf_float,-s", "-Wl,--cref,-s"),
        ("-u _scanf_float -u _printf_float", "-u _scanf_float"),
    ],
)
def test_a_flag_is_removed_in_every_spelling(given, left):
    edited = edit(f"arm-none-eabi-gcc a.o {given}", FlagChange(remove=("-u _printf_float",)))
    assert edited == (f"arm-none-eabi-gcc a.o {left}".strip(), None)


def test_a_response_file_is_read_and_only_spelt_out_to_remove_a_flag(tmp_path):
    (tmp_path / "args").write_text("-c 'a b.cpp' -DX")
    assert edit("arm-none-eabi-gcc @args", folder=tmp_path)[0] == "arm-none-eabi-gcc @args -C1 -P1"
    without = edit("arm-none-eabi-gcc @args", FlagChange(remove=("-DX",)), folder=tmp_path)
    assert without[0] == "arm-none-eabi-gcc -c 'a b.cpp'"


@pytest.mark.parametrize("given", ["", "-specs=nano.specs", "--specs nano.specs"])
def test_a_specs_file_is_named_once(given):
    assert edit(f"arm-none-eabi-gcc {given} a.c", NANO)[0].count("nano.specs") == 1


@pytest.mark.parametrize(
    ("command", "change", "reason"),
    [
        ("iccarm a.c", ALL, "footprint could not reach the build's compiler, or it is neither GCC nor Clang"),
        ("gcc a.c", ALL, "the build's toolchain is the host's, not arm-none-eabi"),
        ("arm-none-eabi-gcc a.c", FlagChange(compile_cpp=("-fno-rtti",)), "no compilation took -fno-rtti"),
        ("arm-none-eabi-ld a.o", FlagChange(link=("-flto",)), "no link took -flto"),
        ("arm-none-eabi-gcc a.o", FlagChange(remove=("-u x",)), "no command had -u x"),
    ],
)
def test_flags_that_reach_nothing_are_not_applied(command, change, reason):
    assert edit(command, change)[1] == reason
