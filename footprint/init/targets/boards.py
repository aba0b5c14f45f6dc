"""Targets that differ only in the variable that names their board."""

import re
from collections.abc import Iterable
from dataclasses import replace

from footprint.config import presets
from footprint.init.draft import TargetDraft


def board_variable(target: TargetDraft) -> str:
    """Return the variable in which the target's preset expects the board."""
    variable = presets.load(target.preset).board_var if target.preset else None
    assert variable
    return variable


def target_for_each(boards: Iterable[str], target: TargetDraft) -> list[TargetDraft]:
    """Return a target for each board. nrf52840dk/nrf52840 is called nrf52840dk_nrf52840, since it names a folder."""
    return [
        replace(
            target, name=re.sub(r"[^\w.-]", "_", board), vars={**target.vars, board_variable(target): board}
        )
        for board in dict.fromkeys(boards)
    ]
