"""What the tests of each preset share: a history, a plain build to compare with, and the manual's commands."""

import re
import shlex

from tests.repos import Repo
from tests.support import ROOT, sh

MEMORY = "MEMORY { FLASH (rx) : ORIGIN = 0x10000, LENGTH = 16K  RAM (rw) : ORIGIN = 0x80000, LENGTH = 8K }\n"
SECTIONS = """\
ENTRY(reset)
SECTIONS {
  .text : { *(.text*) *(.rodata*) } > FLASH
  .data : { *(.data*) } > RAM AT> FLASH
  .bss : { *(.bss*) } > RAM
  /DISCARD/ : { *(.note*) *(.eh_frame*) *(.ARM.exidx*) }
}
"""


def project(root, files):
    repo = Repo(root, config=None)
    repo.commit(files, "Start")
    return repo


def plain_clone(repo, folder, sha="HEAD"):
    sh("git", "clone", "-q", repo.root, folder)
    sh("git", "checkout", "-q", sha, cwd=folder)
    return folder


def gnu_size(program):
    """Return text, data and bss as binutils counts them."""
    return tuple(map(int, sh("size", program).splitlines()[1].split()[:3]))


def logged_sizes(repo, series, binary):
    return {row["sha"]: (row["text"], row["data"], row["bss"]) for row in repo.rows(series, binary)}


def stray_files(repo):
    """Return what has appeared in the user's tree, ignored or not, besides footprint's own files."""
    lines = repo.git("status", "--porcelain", "--ignored").splitlines()
    return [line for line in lines if line[3:] not in ("data/", "footprint.toml")]


def follow_the_manual(repo, page, **replacements):
    """Run the footprint commands of a page's first example. `replacements` has our names for the page's."""
    example = re.search(r"(?ms)^```bash\n(.*?)^```", (ROOT / "docs" / page).read_text())[1]
    commands = [
        shlex.split(line, comments=True)[1:] for line in example.splitlines() if line.startswith("footprint ")
    ]
    assert [command[0] for command in commands[:3]] == ["init", "backfill", "trend"]
    for command in commands:
        if command[0] == "init" and "board" in replacements:
            command[command.index("--board") + 1] = replacements["board"]
        result = repo.run(*command, status=None)
        assert result.status == 0 or (command[0], result.status) == ("trend", 1), result.err
