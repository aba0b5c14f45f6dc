"""`advise` on a project's targets, `advise --verify`, and the same flags as knobs of `tune`."""

import shutil
import tomllib

import pytest

import footprint as api
from footprint.advice import advise
from footprint.advice.finding import Finding, FlagChange
from footprint.advice.savings import Saving
from footprint.builder.cache import Cache
from tests.advice.support import SCRIPT, START
from tests.repos import Repo
from tests.support import footprint, need, sh

CONFIG = '[targets.board]\npreset = "make"\nbinaries = { fw = "fw.elf" }\n'
# It offers no variable for flags, and builds a tool for the host, which would refuse a flag for Arm.
MAKEFILE = """\
fw.elf: main.o start.o
\t{cc} -mcpu=cortex-m0 -mthumb -nostdlib -T link.ld -Wl,-Map=fw.map $^ -o $@
%.o: %.c tool
\t{cc} -mcpu=cortex-m0 -mthumb -Os -c $< -o $@
tool: tool.c
\tcc -c tool.c -o tool
"""
MAIN = """\
const char unused[3000] = {1};
#ifndef SMALL
char spare[500];
#endif
#ifdef BREAK
#error broken on purpose
#endif
#if defined A && defined B
#error not both
#endif
#ifndef A
char a[200];
#endif
#ifndef B
char b[100];
#endif
int main(void) { return 0; }
"""
GC = FlagChange(compile=("-ffunction-sections", "-fdata-sections", "-mthumb"), link=("-Wl,--gc-sections",))


def define(name):
    return FlagChange(compile=(f"-D{name}",))


def project(tmp_path, files=None, *, config="", cc="arm-none-eabi-gcc"):
    need("arm-none-eabi-gcc")
    repo = Repo(tmp_path / "project", None)
    sources = {"main.c": MAIN, "start.c": START, "tool.c": "int tool;\n", "link.ld": SCRIPT}
    repo.commit(
        {"footprint.toml": CONFIG + config, "Makefile": MAKEFILE.format(cc=cc), **sources, **(files or {})}
    )
    return repo


@pytest.fixture
def plant(monkeypatch):
    """Replace the rules by ones that propose these flags, each for an estimated 1,000 B of FLASH."""

    def replace_rules(**changes):
        def rule(name):
            saving = Saving(added={"FLASH": -1000})
            return lambda subject: [Finding(name, "Found.", "Fix it.", saving, flags=changes[name])]

        monkeypatch.setattr(advise, "all_rules", lambda: {name: rule(name) for name in changes})

    return replace_rules


def verified(repo, *options):
    (binary,) = repo.json("advise", "--verify", *options)["binaries"]
    return binary, {finding["rule"]: finding for finding in binary["findings"]}


def outcome(finding):
    return finding["verification"]["outcome"], finding["verification"]["reason"]


def region_sizes(elf):
    (binary,) = footprint("size", elf, "--format", "json").json["binaries"]
    return {region["name"]: region["occupied"] for region in binary["regions"]}


def test_it_measures_what_the_same_flags_save_by_hand_and_leaves_no_trace(tmp_path):
    """The compiler is named by its path, and the rule is a real one."""
    need("arm-none-eabi-gcc")
    repo = project(tmp_path, cc=shutil.which("arm-none-eabi-gcc"), config='[advise]\nignore = ["lto"]\n')
    (plain,) = api.advise(repo=repo.root)["binaries"]
    assert (plain["path"], plain["series"], plain["binary"], plain["combined"]) == (None, "board", "fw", None)
    assert plain["findings"] and all(finding["measured"] is None for finding in plain["findings"])
    binary, findings = verified(repo)
    assert repo.git("status", "--porcelain", "--ignored") == "" and not repo.data.exists()

    sh("make", cwd=repo.root)
    before = region_sizes(repo.root / "fw.elf")
    repo.write(
        {
            "Makefile": MAKEFILE.format(
                cc="arm-none-eabi-gcc -ffunction-sections -fdata-sections -Wl,--gc-sections"
            )
        }
    )
    sh("make", "-B", cwd=repo.root)
    saved = {name: before[name] - size for name, size in region_sizes(repo.root / "fw.elf").items()}
    assert saved["FLASH"] >= 3000 and findings["gc-sections"]["measured"] == saved == binary["combined"]


def test_each_fix_gets_its_own_outcome_and_those_that_work_together_are_combined(tmp_path, plant):
    plant(
        a=define("A"),
        b=define("B"),
        broken=define("BREAK"),
        by_hand=None,
        idle=define("IDLE"),
        rtti=FlagChange(compile_cpp=("-fno-rtti",)),
        small=define("SMALL"),
    )
    repo = project(tmp_path)
    binary, findings = verified(repo)
    assert findings["small"]["measured"] == {"FLASH": 0, "RAM": 500}
    assert (findings["idle"]["measured"], outcome(findings["idle"])) == ({"FLASH": 0}, ("no_saving", None))
    assert outcome(findings["rtti"]) == ("not_applied", "no compilation took -fno-rtti")
    assert (
        outcome(findings["broken"])[0] == "dropped" and "broken on purpose" in outcome(findings["broken"])[1]
    )
    assert [findings[name]["measured"] for name in ("rtti", "broken", "by_hand")] == [None] * 3
    assert binary["combined"] == {"RAM": 700} and "not both" in outcome(findings["b"])[1]
    assert [findings[name]["verification"]["in_combined"] for name in ("a", "b", "small")] == [
        True,
        False,
        True,
    ]

    text = repo.run("advise", "--verify").out
    assert "Measured: fixes 1 and 7 together save 700 B of RAM." in text and "test the firmware" in text
    assert "Dropped: the build fails" in text and "Not applied" in text and "Left out of the total" in text
    binary, findings = verified(repo, "--need", "ram=400")
    assert [name for name in findings if findings[name]["chosen"]] == ["small"]
    assert binary["need"] == {"needed": {"RAM": 400}, "freed": {"RAM": 500}, "met": True}


def test_ccache_serves_a_variant_again_and_never_gives_its_objects_to_a_plain_build(
    tmp_path, plant, monkeypatch
):
    need("ccache")
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(tmp_path / "cache"))
    plant(small=define("SMALL"))
    repo = project(tmp_path)
    assert verified(repo)[0]["combined"] == {"RAM": 500}
    repo.commit({"README": "So that no trial is resumed"})
    assert verified(repo)[0]["combined"] == {"RAM": 500}
    cache = {"CCACHE_DIR": str(Cache.default().path_of("ccache"))}
    counts = dict(line.split("\t") for line in sh("ccache", "--print-stats", env=cache).splitlines())
    assert int(counts["cache_miss"]) == 4  # each source once, and main.c again with the macro
    repo.run("build-and-log")
    assert repo.rows(binary="fw")[0]["bss"] == 804


def test_without_observation_only_a_compiler_on_the_path_is_reached(tmp_path, plant, monkeypatch):
    monkeypatch.setenv("FOOTPRINT_OBSERVE", "0")
    plant(gc=GC)
    repo = project(tmp_path)
    assert verified(repo)[0]["combined"]["FLASH"] >= 3000
    repo.commit({"Makefile": MAKEFILE.format(cc=shutil.which("arm-none-eabi-gcc"))})
    binary, findings = verified(repo)
    assert binary["combined"] is None and outcome(findings["gc"])[0] == "not_applied"


def test_a_fix_that_fails_run_or_evaluate_or_a_limit_is_dropped(tmp_path, plant):
    plant(a=define("A"), b=define("B"), idle=define("IDLE"), small=define("SMALL"))
    config = """\
run = ["sh", "-c", "nm {binary} | grep -q ' a$'"]
[tune]
evaluate = ["sh", "score.sh", "{binary}"]
limits = { spares = { max_loss = 0 } }
"""
    score = 'nm $1 | grep -q \' b$\' && echo "{\\"spares\\": $(nm $1 | grep -c spare)}"\n'
    _, findings = verified(project(tmp_path, {"score.sh": score}, config=config))
    assert outcome(findings["a"]) == ("dropped", "`run` fails: sh ended with status 1")
    assert outcome(findings["b"]) == ("dropped", "`evaluate` fails: sh ended with status 1")
    assert outcome(findings["small"]) == ("dropped", "spares is 0, beyond its limit of 1")
    assert outcome(findings["idle"])[0] == "no_saving"


def test_a_run_that_fails_anyway_blames_no_fix(tmp_path, plant):
    plant(small=define("SMALL"))
    repo = project(tmp_path, config='run = ["false"]\n')
    binary, _ = verified(repo)
    assert binary["combined"] == {"RAM": 500} and binary["tested_by"] == []
    assert "With no fix at all, `run` fails" in repo.run("advise", "--verify").out


BOOT = '__attribute__((section(".boot2"))) const char boot[200] = {[0 ... 199] = 7};\n'
HANDLER = """\
volatile int x;
void idle(void) { for (;;); }
void tick(void) { x = x * 3 + 1; x ^= 77; x = x * 5 + 2; x ^= 99; }
#ifdef A
#define tick idle
#endif
"""


@pytest.mark.parametrize(
    ("files", "change", "reason"),
    [
        (
            {"link.ld": SCRIPT.replace("KEEP(*(.vectors))", "*(.vectors)")},
            GC,
            "the section .vectors vanished",
        ),
        (
            {
                "link.ld": SCRIPT.replace(
                    "  .vectors : { KEEP(*(.vectors)) } > FLASH\n  .text : {", ".text : { *(.vectors)"
                )
            },
            GC,
            "the vector table vanished",
        ),
        (
            {
                "main.c": MAIN + BOOT,
                "link.ld": SCRIPT.replace(
                    "  .text :", ".boot2 : { *(.boot2) . = 252; LONG(-1) } > FLASH .text :"
                ),
            },
            GC,
            "the section .boot2 was emptied: 4 B of it are not zero, where 204 B were",
        ),
        (
            {"start.c": HANDLER + START.replace("reset};", "reset, idle, idle, tick};")},
            define("A"),
            "the handler of vector 4 was replaced by a default one",
        ),
    ],
)
def test_a_fix_that_takes_away_what_no_code_refers_to_is_dropped_before_it_runs(
    tmp_path, plant, files, change, reason
):
    plant(fix=change)
    runs = tmp_path / "runs"
    config = f'run = ["sh", "-c", "cksum <{{binary}} >>{runs}"]\n'
    binary, findings = verified(project(tmp_path, files, config=config))
    assert outcome(findings["fix"]) == ("dropped", reason) and binary["combined"] is None
    assert len(set(runs.read_text().splitlines())) == 1


def test_a_firmware_that_overflows_is_advised_on_and_verified(tmp_path, plant):
    plant(gc=GC, small=define("SMALL"), undefined=FlagChange(link=("-Wl,--require-defined=x",)))
    repo = project(tmp_path, {"link.ld": SCRIPT.replace("512K", "2K")})
    _, findings = verified(repo)
    assert findings["gc"]["measured"]["FLASH"] >= 3000 and findings["small"]["measured"]["RAM"] == 500
    assert outcome(findings["undefined"])[0] == "dropped" and "required" in outcome(findings["undefined"])[1]
    assert "It overflows FLASH by" in repo.run("advise").out


def test_a_failed_build_and_misplaced_options_are_reported(tmp_path):
    repo = project(tmp_path, {"main.c": "not C"})
    result = repo.run("advise", "--format", "json", status=3)
    assert (
        result.json["binaries"][0]["failure"]["stage"] == "build" and "board/fw: build failed" in result.err
    )
    assert "--verify is for `advise` without FILE" in repo.run("advise", "fw.elf", "--verify", status=2).err
    assert "--map is for a FILE" in repo.run("advise", "--map", "fw.map", status=2).err


CMAKE = """\
cmake_minimum_required(VERSION 3.17)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(fw C)
add_compile_options(-mthumb -Os ${EXTRA})
add_link_options(-nostdlib -T ${CMAKE_SOURCE_DIR}/link.ld)
add_executable(fw.elf main.c start.c)
"""


def test_tune_suggests_the_findings_for_flash_and_resumes_from_their_builds(tmp_path, plant):
    plant(gc=GC, by_hand=None)
    repo = project(tmp_path)
    saved = verified(repo)[0]["combined"]["FLASH"]
    repo.run("tune", "--suggest")
    section = tomllib.loads((repo.root / "footprint.toml").read_text())["tune"]
    flags = {"compile": list(GC.compile), "link": list(GC.link), "toolchain": "arm-none-eabi"}
    assert (section["minimize"], section["knobs"]) == ("FLASH", [{"name": "gc", "flags": flags}])
    result = api.tune(repo.root)
    assert result["baseline"]["size"] - result["best"]["size"] == saved
    assert result["build_count"] == 1  # to confirm it


def test_the_answer_for_cmake_can_be_pasted(tmp_path):
    need("cmake")
    config = """\
[tune]
minimize = "RAM"
knobs = [
  { name = "EXTRA", values = [{}, "-DA"] },
  { name = "small", flags = { compile = ["-DSMALL"], toolchain = "arm-none-eabi" } },
]
"""
    target = '[targets.board]\npreset = "cmake"\nbinaries = { fw = "{build_dir}/fw.elf" }\n'
    text = project(tmp_path, {"CMakeLists.txt": CMAKE, "footprint.toml": target + config}).run("tune").out
    assert "Saves 700 bytes" in text
    assert (
        "add_compile_options(-DSMALL)" in text
        and "-DEXTRA=-DA\n" in text
        and 'vars = { EXTRA = "-DA" }' in text
    )


def test_tune_never_answers_with_variables_that_drop_the_vector_table(tmp_path):
    config = '[tune]\nminimize = "FLASH"\nknobs = [{ name = "GC", values = [{}, "-Wl,--gc-sections"] }]\n'
    files = {"link.ld": SCRIPT.replace("KEEP(*(.vectors))", "*(.vectors)")}
    text = project(tmp_path, files, config=config, cc="arm-none-eabi-gcc $(GC)").run("tune").out
    assert "the vector table vanished" in text and "Saves" not in text


@pytest.mark.parametrize(
    ("knob", "message"),
    [
        ('{ name = "x" }', "needs either `values` or `flags`"),
        ('{ name = "x", values = [1], flags = { link = ["-s"] } }', "needs either `values` or `flags`"),
        ('{ name = "x", flags = {} }', "needs compile, compile_cpp, link or remove"),
        ('{ name = "x", flags = { remove = [" "] } }', "has a flag that is empty"),
    ],
)
def test_a_knob_with_flags_is_checked(tmp_path, knob, message):
    assert message in project(tmp_path, config=f"[tune]\nknobs = [{knob}]\n").run("tune", status=2).err
