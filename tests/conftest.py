import os

import pytest
from hypothesis import settings

from tests.repos import Repo

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

GIT_IDENTITY = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test Author",
    "GIT_AUTHOR_EMAIL": "author@example.invalid",
    "GIT_COMMITTER_NAME": "Test Author",
    "GIT_COMMITTER_EMAIL": "author@example.invalid",
}


@pytest.fixture(autouse=True, scope="session")
def own_world(tmp_path_factory):
    """No test sees the user's git settings, cache or CI variables."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GITHUB_", "GITLAB_", "CI_", "GIT_")):
                patch.delenv(name)
        for name, value in GIT_IDENTITY.items():
            patch.setenv(name, value)
        patch.setenv("FOOTPRINT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def repo(tmp_path):
    """An empty repository, configured for the program of tests/repos.py."""
    return Repo(tmp_path / "firmware")
