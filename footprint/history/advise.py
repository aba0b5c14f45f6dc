"""`footprint advise FILE`, with the one figure that is not in the file: the arena use that the log has for it."""

from collections.abc import Sequence
from pathlib import Path

from footprint.advice.command import AdvisedBinary, advise_file
from footprint.binary.read_options import FileOptions
from footprint.errors import InputError
from footprint.progress import logger


def advise_logged_file(path: Path, given: FileOptions, need: Sequence[str] = ()) -> AdvisedBinary:
    """Advise on a linked file. The log is read only if the file has an arena."""

    def logged_arena() -> int | None:
        from footprint.history.model import arena_in_size_log

        try:
            return arena_in_size_log(path, given)
        except InputError as error:
            logger.warning("the arena's use is not known: %s", error)
            return None

    return advise_file(path, given, need, logged_arena=logged_arena)
