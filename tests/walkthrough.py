"""Following a page of the manual as its reader would, and comparing what it shows with what happens.

These parts of a page are steps, in their order:

    ```console                    each line after `$ ` is run, and must print the lines below it.
                                  A line `...` stands for one or more that are left out
    ```console exit=1             the same, and the block's last command exits with that status, not 0
    ```diff file=src/main.c       the file is edited so
    ```toml append=footprint.toml the block is added to the file; with write=, it replaces the file
    <!-- run: make -s -->         a command that the reader need not see

Of footprint's standard error, a page shows the warnings and errors, and not the progress.
"""

import difflib
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support import footprint

GAP = "..."
READERS_HOME = "/home/you"

_STEP = re.compile(
    r"^<!-- run: (?P<hidden>[^\n]*) -->$|^```(?P<language>\w+)(?P<settings>[^\n]*)\n(?P<body>.*?)^```",
    re.DOTALL | re.MULTILINE,
)
COMMAND = re.compile(r"^\$ (?P<line>.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.MULTILINE)
_HASH_OR_DATE = re.compile(r"\b(?:[0-9a-f]{40}|[0-9a-f]{8}|\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d+)?)?)\b")


@dataclass
class Output:
    """What one command printed, and what the page shows in its characters from `start` to `end`."""

    command: str
    shown: list
    printed: list
    start: int
    end: int

    @property
    def is_current(self):
        pattern = "".join(
            r"(?:.*\n)+?" if line == GAP else re.escape(_steady(line)) + "\n" for line in self.shown
        )
        return re.fullmatch(pattern, "".join(_steady(line) + "\n" for line in self.printed)) is not None

    def refreshed(self):
        """The printed lines, with gaps where the page has them now."""
        if GAP not in self.shown:
            return self.printed
        old, new = ([_shape(line) for line in lines] for lines in (self.shown, self.printed))
        lines = []
        for _, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(
            None, old, new, autojunk=False
        ).get_opcodes():
            was, now = self.shown[old_start:old_end], self.printed[new_start:new_end]
            if GAP in was:
                before, after = was.index(GAP), was[::-1].index(GAP)
                if len(now) > before + after:
                    now = [*now[:before], GAP, *now[len(now) - after :]]
            lines += now
        return lines

    def difference(self):
        lines = difflib.unified_diff(self.shown, self.refreshed(), "the page", "printed", lineterm="")
        return "\n".join([f"$ {self.command}", *lines])


def _steady(line):
    """A line without what differs between two runs."""
    return _HASH_OR_DATE.sub("#", line.rstrip())


def _shape(line):
    """A line without its numbers and column widths, to find it again after they have changed."""
    return " ".join(re.sub(r"\d[\d,.]*", "0", _steady(line)).split())


def follow(text, monkeypatch, demo_folder):
    """Take a page's steps in the current folder, and return the output of each command that it shows.

    `demo_folder` returns a finished demo. A copy of it stands in for `footprint demo`, which takes a minute.
    """
    outputs = []
    for step in _STEP.finditer(text):
        settings = dict(word.split("=") for word in (step["settings"] or "").split())
        if step["hidden"]:
            _run(step["hidden"], 0, monkeypatch, demo_folder)
        elif step["language"] == "console":
            commands = list(COMMAND.finditer(text, *step.span("body")))
            for command in commands:
                status = int(settings.get("exit", 0)) if command is commands[-1] else 0
                printed = _run(command["line"], status, monkeypatch, demo_folder)
                lines = [
                    line.rstrip() for line in printed.replace(str(Path.home()), READERS_HOME).splitlines()
                ]
                outputs.append(
                    Output(command["line"], command["shown"].splitlines(), lines, *command.span("shown"))
                )
        elif step["language"] == "diff":
            _edit(Path(settings["file"]), step["body"].splitlines())
        elif "append" in settings:
            path = Path(settings["append"])
            path.write_text(f"{path.read_text()}\n{step['body']}")
        elif "write" in settings:
            Path(settings["write"]).write_text(step["body"])
    return outputs


def refresh(text, outputs):
    """Return the page with the outputs that are out of date replaced."""
    by_place = {output.start: output for output in outputs}
    for _, output in sorted(by_place.items(), reverse=True):
        if not output.is_current:
            lines = "".join(f"{line}\n" for line in output.refreshed())
            text = text[: output.start] + lines + text[output.end :]
    return text


def _run(line, status, monkeypatch, demo_folder):
    program, *arguments = (
        os.path.expanduser(os.path.expandvars(word)) for word in shlex.split(line, comments=True)
    )
    if program == "cd":
        (folder,) = arguments
        monkeypatch.chdir(folder)
        monkeypatch.setenv("PWD", os.getcwd())
        return ""
    if program == "export":
        (assignment,) = arguments
        monkeypatch.setenv(*assignment.split("=", 1))
        return ""
    if program == "footprint" and arguments == ["demo"]:
        folder, result = demo_folder()
        shutil.copytree(folder, "footprint-demo")
        return result.out
    if program == "footprint":
        result = footprint(*arguments, status=status)
        warnings, errors = (
            re.findall(rf"^{kind}: .*\n", result.err, re.MULTILINE) for kind in ("warning", "error")
        )
        return "".join([*warnings, result.out, *errors])
    done = subprocess.run(["sh", "-c", line], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, f"$ {line}\n{done.stdout}"
    return done.stdout


def _edit(path, diff):
    old, new = ("".join(f"{line[1:]}\n" for line in diff if not line.startswith(sign)) for sign in "+-")
    text = path.read_text()
    assert text.count(old) == 1, f"{path} must have these lines once:\n{old}"
    path.write_text(text.replace(old, new))
