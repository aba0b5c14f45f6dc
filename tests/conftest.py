import json
import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from tests.repos import Repo
from tests.support import Result, footprint, need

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


@pytest.fixture(autouse=True)
def ccache_is_on_again(own_world):
    """Tests share the cache and their targets' names, so one whose build turns ccache off would do so for the rest."""
    for guard in Path(os.environ["FOOTPRINT_CACHE_DIR"]).glob("ccache/guard-" + "?" * 16 + ".json"):
        if json.loads(guard.read_text())["assembler_input"]:
            guard.unlink()


@pytest.fixture
def repo(tmp_path):
    """An empty repository, configured for the program of tests/repos.py."""
    return Repo(tmp_path / "firmware")


@pytest.fixture
def propose(monkeypatch):
    """Replace the rules of `advise` by ones that each find a saving of so many bytes, by region."""
    from footprint.advice import advise
    from footprint.advice.finding import Finding
    from footprint.advice.savings import Saving

    def replace_rules(**savings):
        def rule(name):
            saving = Saving(added={region: -size for region, size in savings[name].items()})
            return lambda subject: [Finding(name, f"<{name}>", f"Fix {name}.", saving)]

        monkeypatch.setattr(advise, "all_rules", lambda: {name: rule(name) for name in savings})

    return replace_rules


@pytest.fixture(scope="session")
def demo(own_world, tmp_path_factory):
    """The demo's folder and what the command printed. All test processes share one; copy it to change it."""
    need("arm-none-eabi-gcc", "qemu-system-arm")
    base = tmp_path_factory.getbasetemp()
    base = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    with FileLock(base / "demo.lock"):
        if not (base / "demo.out").exists():
            (base / "demo.out").write_text(footprint("demo", base / "demo").out)
    return base / "demo", Result(0, (base / "demo.out").read_text(), "")
