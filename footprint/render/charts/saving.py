"""Writing the charts that have changed, and leaving the others alone.

Each file ends with a seal: a hash of its sketch, of the code that painted it, and of the rest of the file. So the
file alone tells whether it is current. One that was edited, cut short, or drawn from other data or by another
version has no matching seal, and is drawn again. There is no index to keep or to commit beside the charts.
"""

import hashlib
import json
import pkgutil
import struct
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import matplotlib

from footprint.files import OwnFolder
from footprint.render.charts.sketch import Floats, Sketch
from footprint.render.charts.workers import PaintJob, paint_all

_PAINTING_CODE = ("painter.py", "style.py")
_PNG_END_BYTES = 12  # the IEND chunk, which must stay last


def save_charts(sketches: Mapping[Path, Sketch], folder: Path) -> None:
    """Make each file show its sketch. The files lie in `folder`, and their suffixes choose PNG or SVG."""
    output = OwnFolder(folder)
    for path in sketches:
        output.require(path)
    jobs = {path: PaintJob(sketch, path.suffix.removeprefix(".")) for path, sketch in sketches.items()}
    stale = {path: job for path, job in jobs.items() if not _is_current(path, job)}
    for (path, job), image in zip(stale.items(), paint_all(list(stale.values())), strict=True):
        output.write(path, _sealed(image, job))


def _is_current(path: Path, job: PaintJob) -> bool:
    try:
        content = path.read_bytes() if path.is_file() else b""
    except OSError:
        return False
    if not content:
        return False
    end = _place_of_seal(content, job)
    start = end - len(_seal("", job.image_format))
    return content == _sealed(content[:start] + content[end:], job)


def _sealed(image: bytes, job: PaintJob) -> bytes:
    digest = hashlib.sha256(_painter_id())
    digest.update(json.dumps(job, default=_array_id).encode())
    digest.update(image)
    place = _place_of_seal(image, job)
    return image[:place] + _seal(digest.hexdigest(), job.image_format) + image[place:]


def _place_of_seal(content: bytes, job: PaintJob) -> int:
    return len(content) - (_PNG_END_BYTES if job.image_format == "png" else 0)


def _seal(digest: str, image_format: str) -> bytes:
    """Return a comment in SVG, or a text chunk in PNG. Its length is always the same."""
    if image_format == "svg":
        return f"<!-- footprint {digest:64} -->\n".encode()
    text = f"footprint\0{digest:64}".encode()
    chunk = b"tEXt" + text
    return struct.pack(">I", len(text)) + chunk + struct.pack(">I", zlib.crc32(chunk))


def _array_id(array: Floats) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()


@cache
def _painter_id() -> bytes:
    sources = [pkgutil.get_data(__name__, name) or b"" for name in _PAINTING_CODE]
    return hashlib.sha256(b"".join([matplotlib.__version__.encode(), *sources])).digest()
