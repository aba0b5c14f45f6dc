"""Removing this machine's paths, and with them the user's name, from text that will be shared.

Failure messages, toolchain versions and recipes pass through here before they go into the store, and so does
text in the HTML report.
"""

import os
import re
from collections.abc import Mapping

# The folders of an absolute path, up to its file name.
_ABSOLUTE_FOLDERS = re.compile(
    r"(?:(?<![\w.}/+-])|(?<=\s-[ILTB])|(?<=^-[ILTB]))"  # at the start of a word, or after -I, -L, -T or -B
    r"/(?:[\w.+@~-]+/+)+"
    r"(?=[\w.+@~-])"
)


def remove_private_paths(text: str, folders: Mapping[object, str]) -> str:
    """Replace known folders by their labels, and cut any other absolute path down to its file name.

    `folders` maps a folder's path to its label. The user's home folder is always known, and becomes /home.
    """
    labels = {str(folder): label for folder, label in folders.items()}
    labels[os.path.expanduser("~")] = "/home"
    for folder in sorted(labels, key=len, reverse=True):  # a folder before the one that contains it
        # A top-level folder such as /src would also match inside unrelated paths.
        if folder.count("/") > 1 or folder == "/root":
            text = re.sub(re.escape(folder) + r"(?![\w.-])", labels[folder], text)
    return _ABSOLUTE_FOLDERS.sub(".../", text)
