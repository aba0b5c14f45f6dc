"""Fixtures for the tests of the history commands."""

import pytest

from tests.history.timed_runs import runs
from tests.repos import CONFIG, program

RUN = CONFIG + 'run = ["sh", "run.sh", "{binary}"]\ntrials = 3\ntimeout = "60s"\n'


@pytest.fixture
def timed(repo):
    """A repository whose one commit, v1, is logged with ticks and arena use."""
    repo.commit(
        {
            "footprint.toml": RUN + '[[budgets]]\nmetric = "ticks"\nmax_growth = "1%"\n',
            "main.c": program(),
            **runs([9000, 10_000, 12_000]),
        }
    )
    repo.git("tag", "v1")
    repo.run("build-and-log")
    return repo
