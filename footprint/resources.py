"""Finding the files that ship with footprint: presets, CI templates, the cron script and the demo's sample."""

from pathlib import Path


def packaged_path(name: str) -> Path:
    """Return the path of a shipped file or folder, such as "targets".

    A wheel has these inside the package. In a checkout they are beside it.
    """
    package = Path(__file__).resolve().parent
    if (package / name).exists():
        return package / name
    return package.parent / name
