"""The manual's commands run and print what it shows, its configurations are valid, and its links lead somewhere.

After a change to what footprint prints, this rewrites the outputs in the manual:

    REFRESH_DOCS=1 scripts/test tests/test_docs.py

Read the diff afterwards: the text around an output may no longer be true.
"""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from footprint.cli.dispatch import COMMANDS
from footprint.config.reader import parse
from footprint.config.schema import ConfigFile
from tests import walkthrough
from tests.binary.model_builds import build_application, make_model
from tests.runtime import samples
from tests.support import ROOT, footprint, need, sh, write

README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
GUIDES = [ROOT / "docs" / name for name in ("tutorial.md", "tflm.md", "groupings.md")]
GUIDES += sorted(ROOT.glob("docs/guides/*.md"))
# The commands of these pages run in the demo's folder.
REFERENCE = [page for page in sorted(ROOT.glob("docs/*.md")) if page not in GUIDES]

# The sizes in the pages are from Debian 12's compiler and newlib.
COMPILER_OF_THE_PAGES = "(15:12.2.rel1-1)"


def page_name(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, language):
    return re.findall(rf"^```{language}(?: [^\n]*)?\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    lines += [
        line[2:] for block in blocks(page, "console") for line in block.splitlines() if line.startswith("$ ")
    ]
    return [line for line in lines if line.startswith(("footprint ", "mkdir ", "make "))]


def shown_outputs(page):
    """Where a reference page shows each command's output, except in a block marked `compare=no`."""
    text = page.read_text()
    return {
        command["line"]: command
        for block in re.finditer(r"^```console\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
        for command in walkthrough.COMMAND.finditer(text, *block.span(1))
    }


def compare_or_refresh(page, outputs):
    if os.environ.get("REFRESH_DOCS"):
        page.write_text(walkthrough.refresh(page.read_text(), outputs))
        return
    stale = [output.difference() for output in outputs if not output.is_current]
    assert not stale, "\n\n".join(["REFRESH_DOCS=1 rewrites these outputs.", *stale])


def firmware_at(tag):
    """The board's firmware at one of the demo's tags, built beside the current folder."""
    clone = Path("..", tag)
    if not clone.exists():
        sh("git", "clone", "-q", "--branch", tag, ".", clone)
        sh("make", "BOARD=cortex-m4", cwd=clone)
    return clone / "build/sensor.elf"


def supply_the_files_that_examples_name(line):
    """The rest of an example's world, in a copy of the demo."""
    named = set(shlex.split(line, comments=True))
    for name, tag in {"old": "v0.1", "new": "v0.2", "fw": "v0.2", "build/app": "v0.2"}.items():
        if named & {f"{name}.elf", f"{name}.map"}:
            built = firmware_at(tag)
            write(".", {name + suffix: built.with_suffix(suffix).read_bytes() for suffix in (".elf", ".map")})
    if "keyword_benchmark" in named:
        shutil.copy(
            build_application(Path("../model").resolve(), {"g_model": make_model()}), "keyword_benchmark"
        )
    log = samples.took(("CONV_2D", 90)) + "[RecordingMicroAllocator] Arena allocation total 900 bytes\n"
    write(
        ".",
        {
            "serial.log": log,
            "run.log": log,
            "yesterday.json": '{"resnet50": {"exit_status": "PASS", "time_ms": 4.83}, "bert": "PASS"}',
            "today.json": '{"resnet50": {"exit_status": "PASS", "time_ms": 5.61}, "bert": "compilation"}',
        },
    )
    for path, content in samples.experiment().items():
        name = Path(path).name
        numbered = re.sub(r"(_bs\d+)\.", r"\1_1.", name)
        write(
            ".",
            {
                f"traces/{numbered.replace('_bs', '_l1_bs')}": content,
                f"sweep/{name.replace('_bs', '_size')}": content,
            },
        )
    for folder in named & {"logs/", "../size-data"}:
        shutil.copytree("data/continuous_builds/size_profiling", folder)


@pytest.mark.parametrize("page", [page for page in REFERENCE if commands(page)], ids=page_name)
def test_commands_run(page, demo, monkeypatch):
    shutil.copytree(demo[0], "demo")
    monkeypatch.chdir("demo")
    shown = shown_outputs(page) if COMPILER_OF_THE_PAGES in sh("arm-none-eabi-gcc", "--version") else {}
    outputs = []
    for line in commands(page):
        supply_the_files_that_examples_name(line)
        if not line.startswith("footprint "):
            sh("sh", "-c", line)
            continue
        arguments = shlex.split(line, comments=True)[1:]
        if arguments == ["init"]:
            sh("git", "rm", "-q", "footprint.toml")
            sh("git", "commit", "-qm", "Start again")
        elif arguments[0] == "init":
            sh("git", "clean", "-fdq", ".github", "scripts")
        result = footprint(*arguments, status=None)
        assert result.status in (0, 1), f"{line}\n{result.err}"
        if command := shown.get(line):
            printed = [each.rstrip() for each in result.out.splitlines()]
            outputs.append(
                walkthrough.Output(line, command["shown"].splitlines(), printed, *command.span("shown"))
            )
    compare_or_refresh(page, outputs)
    for code in blocks(page, "python"):
        sh(sys.executable, "-c", code)


@pytest.mark.parametrize("page", [README, *GUIDES], ids=page_name)
def test_a_page_shows_what_its_commands_print(page, tmp_path, monkeypatch, request):
    need("arm-none-eabi-gcc", "make")
    home = tmp_path / "home"
    shutil.copytree(ROOT / "examples", home / "footprint/examples", ignore=shutil.ignore_patterns("build"))
    if "footprint demo" in page.read_text():
        request.getfixturevalue("demo")  # before HOME changes
    monkeypatch.chdir(home)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PWD", str(home))
    monkeypatch.setenv("FOOTPRINT_CACHE_DIR", str(home / ".cache/footprint"))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Ada")

    text = page.read_text()
    outputs = walkthrough.follow(text, monkeypatch, lambda: request.getfixturevalue("demo"))
    assert outputs
    if COMPILER_OF_THE_PAGES not in sh("arm-none-eabi-gcc", "--version"):
        pytest.skip("the commands ran, but another compiler gives other sizes than the page's")
    compare_or_refresh(page, outputs)


@pytest.mark.parametrize("page", GUIDES, ids=page_name)
def test_the_figures_in_a_guides_text_are_in_its_outputs(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    figure = r"\d{1,3}(?:,\d{3})+|\d+(?= B\b)"
    shown = re.findall(r"\d+(?:,\d{3})*", "".join(blocks(page, "console")))
    assert set(re.findall(figure, text)) <= set(shown)


@pytest.mark.parametrize("page", [README, *GUIDES], ids=page_name)
def test_commands_for_the_readers_own_project_have_real_options(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("footprint "):
            _, command, *arguments = shlex.split(line, comments=True)
            known = re.findall(r"--[\w-]+", footprint(command, "--help").out)
            assert {each for each in arguments if each.startswith("--")} <= set(known), line


@pytest.mark.parametrize(
    ("shown", "printed", "refreshed"),
    [
        ("1a2b3c4d on 2026-01-02", "99887766 on 2027-11-12", None),
        ("a|...|d", "a|b|c|d", None),
        ("FLASH 1,024", "FLASH 1,028", "FLASH 1,028"),
        ("0x08000000", "0x08000004", "0x08000004"),
        ("a", "a|b", "a|b"),
        ("a|...|b", "a|b", "a|b"),
        ("...|RAM 5|...", "a|b|RAM  16|c|d", "...|RAM  16|..."),
        ("old|...", "new|b|c", "new|..."),
    ],
)
def test_only_hashes_dates_and_gaps_may_differ_from_the_page(shown, printed, refreshed):
    output = walkthrough.Output("true", shown.split("|"), printed.split("|"), start=0, end=0)
    assert output.is_current == (refreshed is None)
    if refreshed:
        assert output.refreshed() == refreshed.split("|")


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / path for path in re.findall(r"\]\(([^)#]+)", index.read_text())}
    assert set(ROOT.glob("docs/**/*.md")) - listed == {index}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_configurations_are_valid_and_links_lead_somewhere(page):
    for text in blocks(page, "toml"):
        parse(text, ConfigFile, page)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_a_line_in_the_manual(name):
    assert f"Usage: footprint {name}" in footprint(name, "--help").out
    assert f"`{name}" in (ROOT / "docs/commands.md").read_text()
