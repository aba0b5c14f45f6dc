"""`footprint stack`: the stack depth of a file that the user names."""

from collections.abc import Sequence
from pathlib import Path

from footprint.binary.collector import collector_paused
from footprint.binary.read_options import FileOptions, ReadOptionsFinder
from footprint.binary.references.why import open_linked_file
from footprint.binary.stack.analysis import analyse_stack
from footprint.binary.stack.result import FileStack
from footprint.errors import InputError


@collector_paused()
def stack(path: Path, given: FileOptions, entries: Sequence[str] = ()) -> FileStack:
    """Analyse a linked file, with the settings of the target that it seems to come from."""
    finder = ReadOptionsFinder(given)
    targets = finder.targets_for_file(path)
    names = [target.name for target in targets]
    if len({target.rules.stack for target in targets}) > 1:
        raise InputError(
            f"the targets have different stack settings; choose one with --target: {', '.join(names)}"
        )
    image = open_linked_file(path, finder.for_file(path))
    return FileStack(analyse_stack(image, given=entries), names[0] if len(names) == 1 else None)
