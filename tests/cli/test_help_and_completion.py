"""`--help`, and Tab completion in real shells."""

import os
import pty
import select
import shlex
import subprocess
import time

import pytest

from footprint.cli.commands import COMMANDS, JOBS, example_of, load_command
from tests.support import FOOTPRINT, footprint, need, sh, write

CONFIG = '[targets.nucleo]\npreset = "make"\nbinaries = { app = "app.elf" }\n'
START = {
    "bash": (["bash", "--norc", "-i"], 'eval "$(footprint completion bash)"'),
    "zsh": (["zsh", "-f", "-i"], 'autoload -U compinit; compinit -u -D; eval "$(footprint completion zsh)"'),
    "fish": (["fish", "--no-config", "--private", "-i"], "footprint completion fish | source"),
}
# What is typed before Tab, and the line that it must become.
COMPLETIONS = {
    "backf": "backfill",
    "size --linker-s": "size --linker-script",
    "size --by comp": "size --by component",
    "size firmw": "size firmware.elf",
    "size firmware.elf --map firmw": "size firmware.elf --map firmware.elf",
    "check --target nuc": "check --target nucleo",
}


def test_the_overview_has_each_command_under_its_job_with_an_example():
    sections = {text.split(":")[0]: text for text in footprint("--help").out.split("\n\n")}
    for job, names in JOBS.items():
        for name in names:
            assert f"\n  {name} " in sections[job]
            assert f"$ footprint {name} " in sections[job]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_has_an_example_that_it_accepts(name):
    assert example_of(name) in footprint(name, "--help").out
    load_command(name).make_context(name, shlex.split(example_of(name))[2:])


@pytest.fixture
def shell_environment(tmp_path):
    """A `footprint` on PATH that completes as the real one, and otherwise only notes its arguments."""
    real = shlex.join(FOOTPRINT)
    script = f'#!/bin/sh\ncase "$1" in ""|completion) exec {real} "$@";; esac\necho "$*" >>typed.txt\n'
    write(".", {"bin/footprint": script, "firmware.elf": "", "footprint.toml": CONFIG, "typed.txt": ""})
    os.chmod("bin/footprint", 0o755)
    return {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "xterm"}


@pytest.mark.parametrize("shell", START)
def test_tab_completes_commands_options_values_files_and_targets(shell, shell_environment, tmp_path):
    need(shell, "setsid")
    command, load_script = START[shell]
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    process = subprocess.Popen(["setsid", "--ctty", *command], env=os.environ | shell_environment, **streams)
    typed = tmp_path / "typed.txt"
    screen = b""
    try:
        lines = [f"{load_script}; footprint ready", *(f"footprint {start}\t" for start in COMPLETIONS)]
        for count, line in enumerate(lines, 1):
            os.write(keyboard, f"{line}\n".encode())
            deadline = time.monotonic() + 120
            while len(typed.read_text().splitlines()) < count:
                assert time.monotonic() < deadline, screen
                if select.select([keyboard], [], [], 0.05)[0]:
                    screen += os.read(keyboard, 4096)
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)
    assert typed.read_text().splitlines() == ["ready", *COMPLETIONS.values()]


def test_a_broken_configuration_only_leaves_no_target_to_complete():
    write(".", {"footprint.toml": "[targets"})
    request = {
        "_FOOTPRINT_COMPLETE": "complete_bash",
        "COMP_WORDS": "footprint check --target",
        "COMP_CWORD": "3",
    }
    assert sh(*FOOTPRINT, env=request).strip() == ""
