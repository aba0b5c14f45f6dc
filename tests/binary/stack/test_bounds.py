"""Generated programs under an emulator. scripts/check_stack_bounds.py runs many more."""

import pytest

from tests.binary.stack.family import check


@pytest.mark.parametrize("seed", [1, 2, 3, 4, 40])
def test_a_program_that_uses_the_c_library_stays_within_its_bound(seed, tmp_path):
    outcome = check(seed, tmp_path)
    assert outcome.unknowns == []
    assert outcome.measured <= outcome.bound <= 1.5 * outcome.measured


@pytest.mark.parametrize("seed", [6, 8])
def test_a_program_that_takes_its_deepest_path_reaches_its_bound(seed, tmp_path):
    outcome = check(seed, tmp_path)
    assert (outcome.unknowns, outcome.took_path, outcome.bound) == ([], True, outcome.measured)
