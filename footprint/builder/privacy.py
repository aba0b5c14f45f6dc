"""Text that is going into the store, without this machine's paths and user."""

import os
import re
from collections.abc import Mapping

_ABSOLUTE_PATH = re.compile(r"(?:(?<![\w.}/+-])|(?<=\s-[ILTB])|(?<=^-[ILTB]))/(?:[\w.+@~-]+/+)+(?=[\w.+@~-])")


def remove_private_paths(text: str, folders: Mapping[object, str]) -> str:
    """Replace known folders by their labels, and cut any other absolute path down to its file name."""
    known = {str(folder): label for folder, label in folders.items()} | {os.path.expanduser("~"): "/home"}
    for folder in sorted(known, key=len, reverse=True):
        if folder.count("/") > 1 or folder == "/root":
            text = re.sub(re.escape(folder) + r"(?![\w.-])", known[folder], text)
    return _ABSOLUTE_PATH.sub(".../", text)
