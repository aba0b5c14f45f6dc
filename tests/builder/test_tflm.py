"""The tflm preset, tested on the small imitation of TensorFlow Lite Micro in tflm_tree.py."""

import shutil

import pytest

from footprint.builder.environment import detect_environment
from footprint.config.settings import Settings
from tests.binary.oracles import gnu_size
from tests.builder.tflm_tree import BINARIES, FILES, MAKE, MICRO, SERIES, plain_build, tflm_repo
from tests.support import need, sh, write

KEYWORD = f"{MICRO}/benchmarks/keyword_benchmark.cc"


@pytest.fixture
def tflm(tmp_path):
    need("g++")
    return tflm_repo(tmp_path / "tflite-micro")


def figures(row):
    """Return a row's sizes in the form that `gnu_size` gives."""
    return [(row["text"], row["data"], row["bss"], row["total"])]


def test_two_targets_equal_plain_builds_and_leave_the_tree_alone(tflm, tmp_path):
    need("arm-none-eabi-g++")
    tflm.write({"gen/mine": "keep"})
    result = tflm.run("build-and-log", "--target", "linux", "--target", "bluepill")
    for target, series in (("linux", SERIES), ("bluepill", "bluepill_cortex-m3_release")):
        plain = plain_build(tflm, tmp_path / target, "HEAD", f"TARGET={target}")
        for binary in BINARIES:
            (row,) = tflm.rows(series, binary)
            assert figures(row) == gnu_size(plain / binary)
            assert f"{row['total']:,}" in result.out
    assert [path.name for path in (tflm.root / "gen").iterdir()] == ["mine"]
    assert tflm.git("status", "--porcelain") == "?? data/"
    metrics = tflm.records("bluepill_cortex-m3_release", "keyword_benchmark")[0]["metrics"]
    assert (metrics["component:model@FLASH"], metrics["component:arena@RAM"], metrics["region:RAM"]) == (
        300,
        1024,
        1024,
    )


def test_a_changed_header_is_seen(tflm):
    tflm.run("build-and-log")
    tflm.commit({f"{MICRO}/sizes.h": "const int kArena = 4096;\n"})
    assert "+3,072" in tflm.run("build-and-log").out


def test_the_old_scripts_options(tflm):
    tflm.run(
        "build-and-log", "--binary_list", "keyword_benchmark", "--build_type=debug", "--target_arch", "x86_64"
    )
    assert [path.name for path in tflm.data.glob("*/*.csv")] == ["keyword_benchmark.csv"]
    assert tflm.rows("linux_x86_64_debug", "keyword_benchmark")
    for arguments in (["--build_type"], ["--build_type", "--lean"], ["--binary_list", ""]):
        tflm.run("build-and-log", *arguments, status=2)


def test_a_variable_gets_a_series_of_its_own(tflm):
    tflm.run("build-and-log")
    tflm.run("build-and-log", "--var", "OPTIMIZED_KERNEL_DIR=cmsis_nn")
    plain, optimized = (
        tflm.rows(SERIES + end, BINARIES[0]) for end in ("", "+OPTIMIZED_KERNEL_DIR=cmsis_nn")
    )
    assert optimized[0]["text"] - plain[0]["text"] == 2048


def test_one_failure_does_not_stop_the_others(tflm):
    tflm.commit({KEYWORD: "int main() { return undeclared; }\n"})
    result = tflm.run("build-and-log", status=3)
    (record,) = tflm.records(SERIES, BINARIES[0])
    assert (record["outcome"], record["failure"]["stage"]) == ("failed", "build")
    assert "undeclared" in record["failure"]["tail"]
    assert "undeclared" in result.out
    assert [len(tflm.rows(SERIES, binary)) for binary in BINARIES] == [0, 1, 1]


def test_a_bumped_download_shows_its_bytes(tflm, tmp_path, monkeypatch):
    monkeypatch.setenv("DOWNLOAD_LOG", str(tmp_path / "downloads"))
    tflm.run("build-and-log")
    tflm.commit({f"{MICRO}/sizes.h": "const int kArena = 2048;\n"})
    tflm.commit({f"{MAKE}/third_party_downloads.inc": "FFT_BYTES := 1088\n"})
    tflm.commit({f"{MICRO}/sizes.h": "const int kArena = 4096;\n"})
    assert "was downloaded before" in tflm.run("build-and-log").err
    tflm.run("backfill", "--last", "4")
    first, newest, second, bump = (row["text"] for row in tflm.rows(SERIES, BINARIES[0]))
    assert (second, bump, newest) == (first, first + 1024, first + 1024)
    assert (tmp_path / "downloads").read_text().split() == ["64", "1088", "64"]  # five builds


def test_a_parallel_build_waits_for_the_sources_that_a_rule_downloads(tflm):
    fetched = f"{MAKE}/downloads/printf"
    rules = f"""
THIRD_PARTY_TARGETS := {fetched}
THIRD_PARTY_CC_SRCS := {fetched}/printf.c
MICROLITE_THIRD_PARTY_OBJS := $(GENDIR)obj/third_party/{fetched}/printf.o
{fetched}: ; sleep 1 && mkdir $@ && echo 'int printed;' > $@/printf.c
$(GENDIR)obj/third_party/%.o: %.c $(THIRD_PARTY_TARGETS) ; @$(COMPILE)
$(LIBRARY): $(MICROLITE_THIRD_PARTY_OBJS)
"""
    tflm.commit({f"{MAKE}/Makefile": FILES[f"{MAKE}/Makefile"] + rules})
    tflm.run("build-and-log", "--jobs", "4", "--binary", BINARIES[1])
    assert len(tflm.rows(SERIES, BINARIES[1])) == 1


ARM_COMPILER = f"{MAKE}/downloads/gcc_embedded/bin/arm-none-eabi-g++"


def test_a_downloaded_compiler_is_one_environment_before_and_after_its_download(tflm):
    need("arm-none-eabi-g++")
    wrapper = f'#!/bin/sh\n[ "$1" != --version ] || exec echo pinned 14\nexec {shutil.which("arm-none-eabi-g++")} "$@"\n'
    download = f"$(shell test -e {ARM_COMPILER} || install -D {MAKE}/compiler {ARM_COMPILER})\nCXX := {ARM_COMPILER}\n"
    tflm.commit({f"{MAKE}/compiler": wrapper, f"{MAKE}/Makefile": FILES[f"{MAKE}/Makefile"] + download})
    options = ("--target", "bluepill", "--binary", BINARIES[1])
    tflm.run("backfill", "HEAD", "--last", "1", *options)
    for size in (2048, 4096):  # the first build downloads it into this tree
        tflm.commit({f"{MICRO}/sizes.h": f"const int kArena = {size};\n"})
        assert "toolchain" not in tflm.run("build-and-log", *options).err
    first, *others = (
        record["environment"] for record in tflm.records("bluepill_cortex-m3_release", BINARIES[1])
    )
    assert others == [first, first]
    assert first["compilers"] == {"arm-none-eabi-g++": "pinned 14"}
    assert "GNU ld" in first["linker"]


@pytest.mark.parametrize("case", ["empty folder", "link", "cortex_a_generic"])
def test_a_compiler_that_is_not_downloaded_is_asked_for_its_version(tflm, tmp_path, case):
    need("arm-none-eabi-g++")
    folder = (tflm.root / ARM_COMPILER).parent.parent
    folder.parent.mkdir()
    own = folder if case == "cortex_a_generic" else tmp_path / "own"
    for name in ("bin/arm-none-eabi-g++", "bin/arm-none-eabi-gcc"):
        write(own, {name: "#!/bin/sh\necho own 13\n"})
        (own / name).chmod(0o755)
    if case == "link":
        folder.symlink_to(own)
    elif case == "empty folder":
        folder.mkdir()
    target = Settings.load(tflm.root, None, None).target(case if "_" in case else "bluepill")
    on_path = sh(target.toolchain[0], "--version").splitlines()[0]
    assert detect_environment(target, tflm.root).toolchain == ("own 13" if case == "link" else on_path)


def test_documents_and_tests_need_no_build_but_the_generator_does(tflm):
    tflm.commit({"README.md": "More.\n", f"{MICRO}/kernels/testing/conv_test.cc": "", "python/x.py": ""})
    tflm.commit({f"{MICRO}/tools/generate_cc_arrays.py": ""})
    tflm.run("backfill", "HEAD")
    assert sorted(record["method"] for record in tflm.records(SERIES, BINARIES[0])) == [
        "full",
        "full",
        "inherited",
    ]


def test_lean_compiles_less_for_the_same_bytes(tflm, tmp_path, monkeypatch):
    log = tmp_path / "compiled"
    monkeypatch.setenv("COMPILE_LOG", str(log))
    tflm.run("build-and-log", "--lean")
    changes = [
        {
            f"{MICRO}/kernels/pool.cc": "int Pool(int x) { return x / 5; }\n",
            KEYWORD: FILES[KEYWORD].replace("return", "int Pool(int); return Pool(n) +"),
        },
        {KEYWORD: FILES[KEYWORD].replace("return", "int Conv(int); return Conv(n) +")},
    ]
    for number, (change, method) in enumerate(zip(changes, ("lean", "full"), strict=True)):
        tflm.commit(change)
        log.unlink()
        tflm.run("build-and-log", "--lean")
        assert ("conv.cc" in log.read_text()) == (method == "full")
        assert tflm.records(SERIES, BINARIES[0])[-1]["method"] == method
        plain = plain_build(tflm, tmp_path / f"plain{number}")
        assert figures(tflm.rows(SERIES, BINARIES[0])[-1]) == gnu_size(plain / BINARIES[0])


def test_a_lean_row_is_never_the_base_of_a_check(tflm):
    tflm.run("build-and-log")
    tflm.commit({f"{MICRO}/sizes.h": "const int kArena = 2048;\n"})
    tflm.run("build-and-log", "--lean")
    assert "measuring" in tflm.run("check", "--base", "HEAD").err
    assert "measuring" not in tflm.run("check", "--base", "HEAD~", status=1).err


def test_downloads_placed_by_hand_serve_every_variable_that_cannot_choose_them(tflm, tmp_path, monkeypatch):
    monkeypatch.setenv("DOWNLOAD_LOG", str(tmp_path / "fetches"))
    write(tmp_path, {"unpacked/fft/fft.h": "const int kFft = 64;\n"})
    tflm.commit({f"{MAKE}/third_party_downloads.inc": "FFT_BYTES := 64\n\n"})
    (tmp_path / "unpacked").rename(tflm.root / MAKE / "downloads")
    options = ("backfill", "--last", "1", "--binary", BINARIES[1], "--var")
    tflm.run(*options, "OPTIMIZED_KERNEL_DIR=fast")
    assert not (tmp_path / "fetches").exists()
    tflm.run(*options, "FFT_BYTES=128")
    assert (tmp_path / "fetches").read_text().split() == ["128"]


@pytest.mark.parametrize("target", ["cortex_m_generic", "cortex_a_generic"])
def test_a_target_that_cannot_link_tracks_its_library(target, tmp_path):
    repo = tflm_repo(tmp_path / "tflm")
    repo.run("build-and-log", "--target", target)
    (series,) = (path.name for path in repo.data.iterdir() if path.name.startswith(target))
    (row,) = repo.rows(series, "microlite")
    library = plain_build(repo, tmp_path / "plain").parent / "lib/libtensorflow-microlite.a"
    assert row["total"] == int(sh("size", "--totals", library).splitlines()[-1].split()[3])
