import pytest

from tests.tuning.projects import Tunable


@pytest.fixture
def project(repo, tmp_path):
    return Tunable(repo, tmp_path / "notes")
