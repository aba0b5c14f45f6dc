"""The folders that ship with footprint."""

from pathlib import Path


def packaged_path(name: str) -> Path:
    """A wheel carries targets/ and data/ inside the package; a checkout has them beside it."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).exists() else package.parent / name
