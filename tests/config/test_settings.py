import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.config import presets
from footprint.config.quantities import parse_amount, parse_bytes, parse_seconds
from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.config.target import Target, expand
from footprint.errors import InputError
from tests.support import write

BOARD = '[targets.board]\nbuild = ["make"]\nbinaries = { app = "app.elf" }\n'


def load(text):
    write(".", {"footprint.toml": text})
    return Settings.load()


def test_a_preset_beside_a_target_of_its_own():
    text = """
[targets.linux]
preset = "tflm"
binaries = ["keyword_benchmark"]
[targets.board]
arch = "cortex-m4"
build = ["make", "BUILD={build_dir}"]
binaries = { app = "{build_dir}/app.elf" }
timeout = "30m"
regions = { FLASH = { origin = 0x08000000, length = "512K" } }
"""
    linux, board = load(text).targets(Selection())
    assert (linux.series, list(linux.binaries)) == ("linux_x86_64_release", ["keyword_benchmark"])
    assert (board.series, board.timeout, board.rules.memories[0].length) == (
        "board_cortex-m4",
        1800,
        512 << 10,
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('datadir = "x"', "line 1: unknown key datadir; did you mean 'data_dir'"),
        (BOARD + "timout = 3", "line 4: unknown key targets.board.timout; did you mean 'timeout'"),
        (
            '[[budgets]]\nmetric = "a"\nmax = 1\n[[budgets]]\nmetric = "a"\nmax_grwth = 1',
            "line 6.*'max_growth'",
        ),
        ('[[budgets]]\nmetric = "a"', "needs max or max_growth"),
        ('[[budgets]]\nmetric = "a"\nmax = "lots"', "line 3.*neither bytes nor a share"),
        ('[targets.a]\nbuild = "make all"', "line 2.*list of words"),
        ("[targets.a]\nregions = { F = { origin = 0, lenght = 1 } }", "did you mean 'length'"),
        ('[targets.a]\nkeep = ["../x"]', "inside the repository"),
        ('[targets.a]\npreset = "cmak"', "did you mean 'cmake'"),
        ('[targets."../up"]\nbuild = ["make"]', "cannot be a target name"),
        ('[targets.a]\nbuild = ["make"]\nbinaries = { "a/b" = "x" }', "cannot be a binary name"),
        ('[targets.a]\nbuild = ["make"]\nbinaries = ["app"]', "needs each binary's path"),
        ("data_dir = “x”", "curly quotes"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("<<<<<<< HEAD\n", "line 1: a merge-conflict marker"),
        ("", "footprint init"),
    ],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(InputError, match=words):
        load(text).targets(Selection())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(encoding):
    assert load(BOARD.replace("\n", "\r\n").encode(encoding)).target_names == ["board"]


def test_every_preset_is_valid():
    assert {"cmake", "make", "tflm"} <= set(presets.names())
    assert [name for name in presets.names() if not presets.load(name).defaults.build] == []


def test_a_tflm_target_under_another_name_keeps_its_defaults():
    (target,) = load('[targets.small]\npreset = "tflm"\nvars = { TARGET = "bluepill" }').targets(Selection())
    assert (target.series, target.toolchain) == ("small_cortex-m3_release", ("arm-none-eabi-g++",))


variables = st.dictionaries(st.sampled_from(["A", "B"]), st.text(max_size=6))


@given(variables, variables)
def test_other_variables_give_another_series_inside_the_data_folder(first, second):
    names = [Target("t", series_vars=each).series for each in (first, second)]
    assert (names[0] == names[1]) == (first == second)
    assert "/" not in names[0]


def test_placeholders():
    values = {"vars": ["A={jobs}", "B=x y"], "arch": None, "jobs": "2"}
    command = ["-j{jobs}", "-D{vars}", "ARCH={arch}", "${jobs} {other}"]
    assert expand(command, values) == ["-j2", "-DA={jobs}", "-DB=x y", "${jobs} {other}"]


def test_quantities():
    assert [parse_bytes(each) for each in (512, "480K", "1.5 MiB", "0x100")] == [512, 491520, 1572864, 256]
    assert parse_amount("0.5%").of(1000) == 5
    assert [parse_seconds(each) for each in (90, "30m", "1h 30m")] == [90, 1800, 5400]
