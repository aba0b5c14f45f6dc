"""`build-and-log`, `backfill` and `tune`, killed at a random moment. tests/killing.py has the checks."""

import pytest

from tests.killing import COMMANDS, Arena


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_at_a_random_moment_loses_nothing(name, tmp_path):
    arena = Arena(tmp_path, seed=1)
    landed = [arena.round(name) for _ in range(2)]
    while not any(landed):
        assert len(landed) < 10
        arena.seconds[name] /= 2
        landed.append(arena.round(name))
