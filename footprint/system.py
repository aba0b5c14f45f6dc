"""What this operating system offers. Windows runs every command that builds nothing; see docs/windows.md."""

import os

from footprint.errors import InputError

try:
    import fcntl  # noqa: F401

    IS_POSIX = hasattr(os, "killpg")  # builds need file locks and process groups
except ImportError:
    IS_POSIX = False


def require_posix() -> None:
    """Raise `InputError` on a system where footprint cannot run a project's commands."""
    if not IS_POSIX:
        raise InputError(
            "this needs a build, and footprint cannot build on Windows; run it under WSL, or build with your own "
            "tools and pass the image or its map to `footprint log` or `footprint check`"
        )
