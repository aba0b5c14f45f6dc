"""Changing flags in a build that cannot be observed, by a script in front of each compiler and linker on PATH.

A compiler that the build names by its path is not reached, and `FlagNotes` then says that nothing was applied.
"""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from footprint.builder.ccache.settings import stand_in_for_compilers
from footprint.builder.flags.editor import TOOL
from footprint.builder.flags.request import EDITOR, FlagRequest
from footprint.files import OwnFolder
from footprint.text.read import read_text


class PathWrappers:
    """The wrappers of one build."""

    def __init__(self, workspace: OwnFolder) -> None:
        self._workspace = workspace
        self._folder = workspace.root / "wrappers"

    def add_to(self, env: Mapping[str, str], request: FlagRequest) -> dict[str, str]:
        """Return the environment variables with the wrappers first on PATH."""
        search_path = env.get("PATH", os.defpath)
        if not self._folder.exists():
            folder = self._workspace.subfolder(self._folder)
            folder.write(self._folder / "request.json", json.dumps(request.as_plain_data()).encode())
            stand_in_for_compilers(search_path, folder, self._write_wrapper, names=TOOL)
        return {**env, "PATH": f"{self._folder}{os.pathsep}{search_path}"}

    def notes(self) -> list[list[str]]:
        """Return what the wrappers have noted."""
        path = self._folder / "notes"
        lines = read_text(path).splitlines() if path.is_file() else []
        return [note for line in lines for note in json.loads(line)]

    def _write_wrapper(self, wrapper: Path, program: Path) -> None:
        editor = shlex.join([sys.executable, "-I", "-S", str(EDITOR), str(self._folder), str(program)])
        script = f'#!/bin/sh\ncommands=$({editor} "$@") || exit\neval "$commands"\n'
        self._workspace.write_script(wrapper, os.fsencode(script))
