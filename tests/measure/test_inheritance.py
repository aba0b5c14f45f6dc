"""A commit is skipped only on evidence, and what lies outside the repository is part of the environment."""

import getpass
import gzip
import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from footprint.binary.paths import Roots
from tests.history.test_nightly import executable
from tests.repos import CONFIG, MAKEFILE, program
from tests.support import need, sh, write

NO_IGNORE = CONFIG.partition("\n\n")[2]
VERSIONED = program(extra="const char version[] = VERSION;\n")
WITH_OBJECT = MAKEFILE.replace("main.c", "$(BUILD)/main.o") + (
    "$(BUILD)/main.o: main.c\n\t$(CC) -Os $(CFLAGS) -fno-asynchronous-unwind-tables -c main.c -o $@\n"
)


def sources(repo, *options):
    return [result["source"] for result in repo.json("backfill", "HEAD", *options)["results"]]


def texts(repo):
    return [result["text"] for result in repo.json("backfill", "HEAD")["results"]]


def flagged(repo, status=1):
    steps = repo.json("trend", status=status)["series"][0]["steps"]
    return [(step["delta"], step["cause"]) for step in steps if step["flagged"] and step["metric"] == "text"]


def test_only_commits_that_change_an_input_are_built(repo):
    repo.commit({"footprint.toml": NO_IGNORE, "main.c": program(), "other/pins.c": "0"})
    for files in (
        {"other/pins.c": "1"},
        {"other/new.c": ""},
        {"main.c": program(200)},
        {"other/pins.c": None},
    ):
        repo.commit(files)
    assert sources(repo) == ["built", "inherited", "inherited", "built", "inherited"]
    repo.commit({"main.c": program()})  # a revert
    repo.commit({"other/pins.c": "2"})
    assert sources(repo)[-2:] == ["inherited", "inherited"]


def test_a_file_that_a_wildcard_tries_to_list_is_not_read(repo):
    makefile = "FOUND := $(foreach name,$(wildcard docs/*),$(wildcard $(name)/*))\n" + MAKEFILE
    repo.commit({"main.c": program(), "Makefile": makefile, "docs/notes.md": "0"})
    repo.commit({"docs/notes.md": "1"})
    result = repo.run("backfill", "HEAD", "--format", "json")
    assert [entry["source"] for entry in result.json["results"]] == ["built", "inherited"]
    assert "although `ignore` covers it" not in result.err


def test_a_listing_shows_that_a_link_became_a_file(repo):
    makefile = MAKEFILE.replace("main.c", "main.c $(shell find parts -type f)")
    repo.write({"table.c": "const char more[3000] = {1};\n", "parts/empty.c": ""})
    (repo.root / "parts/table.c").symlink_to("../table.c")
    repo.commit({"main.c": program(), "Makefile": makefile})
    (repo.root / "parts/table.c").unlink()
    repo.commit({"parts/table.c": (repo.root / "table.c").read_text()})
    first, second = texts(repo)
    assert second - first >= 3000


def test_a_build_in_the_users_tree_is_evidence_too(repo):
    repo.commit({"footprint.toml": NO_IGNORE, "main.c": program(), "other/pins.c": "0"})
    repo.run("build-and-log")
    repo.git("add", "data")
    repo.commit({"other/pins.c": "1"})
    assert repo.json("build-and-log")["results"][0]["method"] == "inherited"


def test_a_file_that_git_ignores_does_not_reach_a_logged_size(repo):
    source = '#if __has_include("stale.inc")\n#include "stale.inc"\n#endif\n' + program()
    repo.commit({"main.c": source, ".gitignore": "*.inc\n"})
    repo.write({"stale.inc": "const char stale[5000] = {1};\n"})
    assert repo.json("build-and-log")["results"][0]["text"] < 1000


def test_an_ignored_file_that_is_read_is_an_input(repo, tmp_path):
    repo.commit({"main.c": '#include "size.md"\n' + program("SIZE"), "size.md": "#define SIZE 100\n"})
    assert "reads size.md although `ignore` covers it" in repo.run("backfill", "HEAD").err
    repo.commit({"README.md": ""})
    shutil.rmtree(Path(os.environ["FOOTPRINT_CACHE_DIR"]) / "inputs")
    repo.commit({"size.md": "#define SIZE 900\n"})
    first, _, last = texts(repo)
    assert last - first == 800


def test_an_unobserved_row_is_not_inherited_across_an_ignored_file_that_a_source_names(repo, monkeypatch):
    repo.commit({"main.c": '#include "size.md"\n' + program("SIZE"), "size.md": "#define SIZE 100\n"})
    monkeypatch.setenv("FOOTPRINT_OBSERVE", "0")
    repo.run("backfill", "HEAD")
    monkeypatch.delenv("FOOTPRINT_OBSERVE")
    repo.commit({"README.md": ""})
    repo.commit({"size.md": "#define SIZE 900\n"})
    assert sources(repo) == ["logged", "inherited", "built"]


def test_without_observation_it_says_so_once_and_builds(repo, monkeypatch):
    monkeypatch.setenv("FOOTPRINT_OBSERVE", "0")
    for files in ({"main.c": program()}, {"other.txt": "1"}, {"README.md": ""}):
        repo.commit(files)
    result = repo.run("backfill", "HEAD", "--format", "json")
    assert [entry["source"] for entry in result.json["results"]] == ["built", "built", "inherited"]
    assert result.err.count("builds are not observed") == 1


def test_a_build_that_hands_its_work_to_a_service_is_never_inherited_from(repo, tmp_path_factory):
    address = str(tmp_path_factory.mktemp("service") / "s")
    ask = f"import socket; socket.socket(socket.AF_UNIX).connect('{address}')"
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(address)
        service.listen()
        repo.commit(
            {"main.c": program(), "Makefile": MAKEFILE + f'\t{sys.executable} -Ic "{ask}"\n', "a/b": "0"}
        )
        repo.commit({"a/b": "1"})
        assert sources(repo) == ["built", "built"]


def test_a_build_that_needs_ptrace_itself_still_works(repo):
    trace_me = "import ctypes, sys; sys.exit(ctypes.CDLL(None).ptrace(0, 0, 0, 0))"
    repo.commit({"main.c": program(), "Makefile": MAKEFILE + f'\t{sys.executable} -Ic "{trace_me}"\n'})
    assert "built without observation" in repo.run("build-and-log").err
    assert len(repo.rows()) == 1


# Git


def asking_git(question):
    return f"CFLAGS += -DVERSION='\"$(shell {question})\"'\n" + MAKEFILE


@pytest.mark.parametrize(
    "question",
    [
        "git describe --tags | sed s/^v//",
        "git rev-list --count HEAD | sed s/3/three/",
        "git log -1 --format=%s",
        "git ls-files | wc -l | sed s/6/six/",
        "git show HEAD:docs/notes",
        "git rev-parse -q --verify HEAD^2",
        "cut -c1-3 .git/HEAD | sed 's/[0-7]/low/g'",
    ],
)
def test_an_answer_of_gits_that_reaches_the_binary_has_every_commit_built(repo, question):
    repo.commit({"main.c": VERSIONED, "Makefile": asking_git(question), "docs/notes": "0"}, "First")
    repo.git("tag", "v1.0.0")
    repo.commit({"docs/notes": "1"}, "Second")
    repo.commit({"docs/notes": "22", "docs/more": ""}, "A longer one")
    repo.commit({"docs/notes": "333"}, "Last")
    assert sources(repo) == ["built"] * 4


def test_the_body_of_a_message_is_an_answer_too(repo):
    repo.commit({"main.c": VERSIONED, "Makefile": asking_git("git log -1 --format=%b"), "docs/notes": "0"})
    repo.commit({"docs/notes": "1"}, "Subject\n\nFour")
    first, second = texts(repo)
    assert second - first == len("Four")


def test_an_answer_that_is_shown_not_to_matter_costs_one_more_build(repo):
    repo.commit(
        {"main.c": program(), "Makefile": asking_git("git describe --always --dirty"), "docs/notes": "0"}
    )
    for number in range(1, 4):
        repo.commit({"docs/notes": str(number)})
    assert sources(repo) == ["built", "inherited", "inherited", "inherited"]
    repo.commit({"docs/notes": "released"})
    repo.git("tag", "v2")
    repo.commit({"main.c": VERSIONED})
    repo.commit({"docs/notes": "later"})
    assert sources(repo)[-3:] == ["built"] * 3


def test_a_part_of_the_nearest_tag_is_noticed(repo):
    question = "git describe --tags --abbrev=0 | cut -d. -f2"
    repo.commit({"main.c": VERSIONED, "Makefile": asking_git(question), "docs/notes": "0"})
    repo.git("tag", "v1.9")
    for number in range(3):
        repo.commit({"docs/notes": f"{number}."})
    repo.git("tag", "v1.10", "HEAD~")
    assert [text - texts(repo)[0] for text in texts(repo)] == [0, 0, 1, 1]


# Outside the repository


@pytest.fixture
def sdk(repo, tmp_path, monkeypatch):
    """A logged commit whose table has the size that $SDK/include/hal.h gives."""
    write(tmp_path, {"sdk/include/hal.h": "#define SIZE 100\n", "sdk/override/README": ""})
    monkeypatch.setenv("SDK", str(tmp_path / "sdk"))
    makefile = "CFLAGS += -I$(SDK)/override -I$(SDK)/include\n" + WITH_OBJECT
    repo.commit({"main.c": "#include <hal.h>\n" + program("SIZE"), "Makefile": makefile})
    repo.run("build-and-log")
    return tmp_path / "sdk"


@pytest.mark.parametrize("keeps_cache", [True, False])
@pytest.mark.parametrize("change", ["edited", "shadowed", "another one"])
def test_a_change_of_the_sdk_is_the_environments(repo, sdk, change, keeps_cache, monkeypatch):
    folder = {"edited": "include", "shadowed": "override", "another one": "../sdk2/include"}[change]
    write(sdk, {f"{folder}/hal.h": "#define SIZE 2100\n"})
    if change == "another one":
        monkeypatch.setenv("SDK", str(sdk.parent / "sdk2"))
    if not keeps_cache:
        monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(sdk.parent / "empty cache"))
    repo.git("checkout", "-qb", "feature")
    repo.commit({"README.md": "only words"})
    assert repo.json("check")["judgement"] == "passed"
    repo.run("build-and-log")
    assert flagged(repo) == [(2000, "environment")]


@pytest.mark.parametrize(
    ("setting", "before", "after"),
    [
        ("SDK = ROOT/$(RELEASE)", {"RELEASE": "old"}, {"RELEASE": "new"}),
        ("SDK ?= ROOT/old", {}, {"SDK": "ROOT/new"}),
        ("SDK ?= ROOT/new", {"SDK": "ROOT/old"}, {}),
        ("SDK = ROOT/old\nifdef NEXT\nSDK = ROOT/new\nendif", {}, {"NEXT": "1"}),
        ("SDK = ROOT/$(shell sh choose.sh)", {}, {"CHOICE": "new"}),
        ("include sdk.inc\nSDK = ROOT/$(chosen)", {}, {"NEXT": "1"}),
        ("include make/include/sdk.mk\nSDK = ROOT/$(chosen)", {}, {"NEXT": "1"}),
    ],
)
def test_a_variable_that_chooses_another_sdk_is_the_environments(
    repo, tmp_path, monkeypatch, setting, before, after
):
    def set_variables(variables):
        for name in before | after:
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, value.replace("ROOT", str(tmp_path)))

    write(tmp_path, {"old/hal.h": "#define SIZE 100\n", "new/hal.h": "#define SIZE 2100\n"})
    makefile = setting.replace("ROOT", str(tmp_path)) + "\nCFLAGS += -I$(SDK)\n" + WITH_OBJECT
    source = "#include <hal.h>\n" + program("SIZE")
    fragment = "chosen = old\n  ifdef NEXT\nchosen = new\n  endif\n"
    repo.write({"sdk.inc": fragment, "make/include/sdk.mk": fragment})
    repo.commit({"main.c": source, "Makefile": makefile, "choose.sh": "echo ${CHOICE:-old}\n"})
    set_variables(before)
    repo.run("build-and-log")
    set_variables(after)
    repo.git("checkout", "-qb", "feature")
    repo.commit({"main.c": source + "/* a comment */\n"})
    assert repo.json("check")["judgement"] == "passed"
    repo.run("build-and-log")
    assert flagged(repo) == [(2000, "environment")]


def test_an_sdk_on_a_ram_disk_counts(repo):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as sdk:
        makefile = f"CFLAGS += -I{sdk}\n" + WITH_OBJECT
        repo.commit({"main.c": "#include <hal.h>\n" + program("SIZE"), "Makefile": makefile})
        for size in (100, 2100):
            write(Path(sdk), {"hal.h": f"#define SIZE {size}\n"})
            repo.commit({"README.md": str(size)})
            repo.run("build-and-log")
    assert flagged(repo) == [(2000, "environment")]


def test_a_variable_that_no_script_names_outdates_no_row(repo, sdk, monkeypatch):
    monkeypatch.setenv("SOMETHING_ELSE", "1")
    assert sources(repo) == ["logged"]


def test_a_macro_that_a_header_asks_about_is_no_variable(repo, monkeypatch):
    header = "#ifdef VERBOSE\n#  ifndef QUIET\n#  endif\n#endif\n"
    repo.commit({"main.c": '#include "table.inc"\n' + program(), "table.inc": header})
    repo.run("build-and-log")
    monkeypatch.setenv("VERBOSE", "1")
    monkeypatch.setenv("QUIET", "1")
    assert sources(repo) == ["logged"]


def test_growth_after_a_change_of_the_sdk_stays_the_commits_own(repo, sdk):
    write(sdk, {"include/hal.h": "#define SIZE 2100\n"})
    repo.commit({"notes.md": "never logged"})
    repo.commit({"main.c": "#include <hal.h>\n" + program("SIZE + 5000")})
    repo.run("backfill", "--last", "1")
    assert flagged(repo) == [(2000, "environment"), (5000, "code")]


@pytest.mark.parametrize("place", ["sdk", "repository"])
def test_a_build_in_the_users_tree_that_reads_a_pointer_is_refused(repo, sdk, place):
    folder = {"sdk": sdk, "repository": repo.root}[place]
    write(
        folder, {"model.bin": f"version https://git-lfs.github.com/spec/v1\noid sha256:{0:064}\nsize 5000\n"}
    )
    repo.commit({"main.c": program() + f'__asm__(".incbin \\"{folder}/model.bin\\"");\n'})
    result = repo.run("build-and-log", status=3)
    assert "model.bin: only a Git LFS pointer" in result.out + result.err


def test_a_source_in_a_home_folder_does_not_name_its_user(monkeypatch):
    monkeypatch.setenv("HOME", "/data/people/alice")
    for compiled_in in ("/data/people/builds/app", "/var/cache/app", "/data/people/alice/app"):
        assert Roots().source("/data/people/alice/sdk/hal.c", compiled_in) == "sdk/hal.c"


def test_rows_from_two_sdks_differ_by_their_environment(repo, sdk):
    write(sdk, {"include/hal.h": "#define SIZE 2100\n"})
    repo.commit({"README.md": "only words"})
    repo.run("backfill", "--last", "1")
    assert flagged(repo) == [(2000, "environment")]


def test_an_sdk_in_another_place_is_the_same_environment(repo, sdk, monkeypatch):
    sdk.rename(sdk.parent / "moved")
    monkeypatch.setenv("SDK", str(sdk.parent / "moved"))
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(sdk.parent / "cache2"))
    repo.run("backfill", "HEAD")  # the first row is from the user's tree, and holds no path, so it serves
    assert len(repo.rows()) == 1


def test_the_store_names_no_path_and_no_user(repo, sdk):
    files = [path for path in repo.data.rglob("*") if path.is_file()]
    assert any(".outside" in path.parts for path in files)
    for path in files:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for private in (str(sdk.parent), "/usr/", "hal.h", f"/{getpass.getuser()}"):
            assert private.encode() not in content


@pytest.mark.parametrize("change", ["edited", "earlier on PATH", "CC"])
def test_the_compiler_that_ran_counts_without_a_toolchain_key(repo, tmp_path, monkeypatch, change):
    def compiler(folder, name, size):
        return executable(tmp_path / folder / name, f'exec {shutil.which("gcc")} -DSIZE={size} "$@"\n')

    compiler("bin", "vendor-compiler", 100)
    monkeypatch.setenv("PATH", f"{tmp_path}/first:{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("CC", "vendor-compiler")
    repo.commit({"main.c": program("SIZE"), "Makefile": WITH_OBJECT})
    repo.run("build-and-log")
    if change == "CC":
        monkeypatch.setenv("CC", str(compiler("other", "newer", 2100)))
    else:
        compiler("bin" if change == "edited" else "first", "vendor-compiler", 2100)
    repo.commit({"README.md": "only words"})
    repo.run("build-and-log")
    assert flagged(repo) == [(2000, "environment")]


def test_a_new_system_header_is_the_commits_own(repo):
    repo.commit(100)
    repo.commit({"main.c": "#include <stdint.h>\n" + program(900)})
    repo.run("backfill", "HEAD")
    assert flagged(repo) == [(800, "code")]


# ccache


@pytest.mark.parametrize("generated", [False, True])
def test_ccache_notices_a_header_that_begins_to_shadow_another(repo, generated):
    need("ccache")
    makefile = "CFLAGS += -I$(BUILD)/made -Ifirst -Iinc\n" + WITH_OBJECT
    repo.commit(
        {
            "main.c": "#include <size.h>\n" + program("SIZE"),
            "inc/size.h": "#define SIZE 100\n",
            "Makefile": makefile,
        }
    )
    sh(
        "touch", "-d", "1 hour ago", repo.root / "main.c", repo.root / "inc/size.h"
    )  # or ccache would not trust them
    repo.run("build-and-log")
    rule = (
        "$(BUILD)/main.o: made\nmade:\n\tmkdir $(BUILD)/made; echo '#define SIZE 900' >$(BUILD)/made/size.h\n"
    )
    repo.commit({"Makefile": makefile + rule} if generated else {"first/size.h": "#define SIZE 900\n"})
    assert repo.json("build-and-log")["results"][0]["delta"]["text"] == 800


@pytest.mark.parametrize("folder", ["first", "../first", None])
def test_the_users_tree_gets_a_private_checkouts_objects_unless_a_header_shadows_another(
    repo, folder, tmp_path, monkeypatch
):
    need("ccache")
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(tmp_path / "cache"))
    makefile = f"CFLAGS += -I{folder or 'first'} -Isecond\n" + WITH_OBJECT
    files = {"main.c": "#include <size.h>\n" + program("SIZE"), "second/size.h": "#define SIZE 100\n"}
    repo.commit({**files, "Makefile": makefile})
    repo.run("backfill", "HEAD")
    shadow = {f"{folder}/size.h": "#define SIZE 2100\n"} if folder else {}
    repo.commit({**shadow, "Makefile": makefile + "# a comment\n"})
    ccache = {**os.environ, "CCACHE_DIR": str(tmp_path / "cache/ccache")}
    sh("ccache", "--zero-stats", env=ccache)
    repo.run("build-and-log")
    before, after = (row["text"] for row in repo.rows())
    assert after - before == (2000 if folder else 0)
    assert ("direct_cache_hit\t1" in sh("ccache", "--print-stats", env=ccache)) == (folder is None)


def test_a_commit_that_ccache_builds_alone_still_has_the_preprocessors_inputs(repo):
    need("ccache")
    makefile = "CFLAGS += -Ifirst -Iinc\n" + WITH_OBJECT
    files = {
        "main.c": "#include <size.h>\n" + program("SIZE"),
        "inc/size.h": "#define SIZE 100\n",
        "first/x": "",
    }
    repo.commit({**files, "Makefile": makefile})
    sh("touch", "-d", "1 hour ago", repo.root / "main.c", repo.root / "inc/size.h")
    repo.run("build-and-log")
    repo.commit({"Makefile": makefile + "# a comment\n"})
    repo.run("build-and-log")
    repo.commit({"first/size.h": "#define SIZE 900\n"})
    assert repo.json("build-and-log")["results"][0]["delta"]["text"] == 800


@pytest.mark.parametrize("version_reaches_every_object", [False, True])
def test_ccache_is_dropped_only_where_the_version_spoils_every_object(
    repo, tmp_path, version_reaches_every_object
):
    need("ccache")
    notes = tmp_path / "notes"
    table = "const char name[] = " + ("VERSION" if version_reaches_every_object else '"fixed"') + ";\n"
    makefile = (
        "$(BUILD)/app.elf: $(BUILD)/main.o $(BUILD)/table.o\n"
        "\tcc -nostdlib -static -Wl,--build-id=none,-e,start,-T,link.ld $^ -o $@\n"
        f"\t@echo $${{CCACHE_DISABLE:-0}} $$(awk '/TracerPid/ {{ print ($$2 > 0) }}' /proc/self/status) >>{notes}\n"
        "$(BUILD)/%.o: %.c\n"
        "\tcc -DVERSION='\"$(shell git describe --always)\"' -c $< -o $@\n"
    )
    repo.commit({"Makefile": makefile, "main.c": VERSIONED, "table.c": table, "docs/notes": ""})
    for number in range(3):
        repo.commit({"docs/notes": str(number)})
    assert sources(repo) == ["built"] * 4
    is_off, is_observed = zip(*(line.split() for line in notes.read_text().splitlines()), strict=True)
    assert is_observed == ("1", "0", "0", "0")
    assert is_off == (("0", "0", "1", "1") if version_reaches_every_object else ("0",) * 4)
