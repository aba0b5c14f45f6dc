"""`tune --suggest`, and the worked example."""

import shutil
import sys
import tomllib

import pytest

from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.tuning.plan import make_plan
from tests.repos import Repo
from tests.support import ROOT, need, sh

PROGRAM = """\
int unused(int n) { int sum = 0; for (int i = 0; i < n; i++) sum += i * i % 7; return sum; }
int main(int count, char **words) { int a = count, b = a + 1, c = b * 2; return c - b + !words; }
"""


def configured(tmp_path, preset, files):
    repo = Repo(tmp_path / "project", None)
    config = f'# mine\n[targets.host]\npreset = "{preset}"\nbinaries = ["app"]'
    repo.commit({"footprint.toml": config, "app.c": PROGRAM, **files})
    return repo


@pytest.mark.parametrize(
    ("preset", "files"),
    [
        ("make", {"Makefile": "OPT = -O0\napp: app.c\n\tcc $(OPT) app.c -o app\n"}),
        (
            "cmake",
            {
                "CMakeLists.txt": "cmake_minimum_required(VERSION 3.17)\nproject(p C)\nadd_executable(app app.c)"
            },
        ),
    ],
)
def test_the_suggested_knobs_shrink_a_project(tmp_path, preset, files):
    need(preset)
    repo = configured(tmp_path, preset, files)
    repo.run("tune", "--suggest")
    result = repo.json("tune", "--max-builds", 6)
    assert result["baseline"]["vars"] == {} and not any(each["failure"] for each in result["trials"])
    assert result["best"]["size"] < result["baseline"]["size"]
    assert "EXTRA_CFLAGS" not in (repo.root / "footprint.toml").read_text()


def test_it_warns_when_the_makefile_reads_none_of_the_knobs(tmp_path):
    repo = configured(tmp_path, "make", {"Makefile": "app: app.c\n"})
    assert "the build reads none of OPT" in repo.run("tune", "--suggest").err


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("cp1252", "\r\n"), ("utf-16", "\r\n")])
def test_it_only_appends_and_never_replaces_a_tune_section(repo, encoding, newline):
    path = repo.root / "footprint.toml"
    text = path.read_text().replace("targets.board", 'targets."carte-é"') + "# no line end"
    path.write_bytes(before := text.replace("\n", newline).encode(encoding))
    assert "--suggest" in repo.run("tune", status=2).err
    repo.run("tune", "--suggest")
    after = path.read_bytes()
    assert after.startswith(before) and "\n" not in after.decode(encoding).replace(newline, "")
    assert tomllib.loads(after.decode(encoding))["tune"]["target"] == "carte-é"
    assert "has a [tune] section already" in repo.run("tune", "--suggest", status=2).err
    assert path.read_bytes() == after


def test_a_tflm_checkout_needs_no_other_configuration(tmp_path):
    repo = Repo(tmp_path / "tflm", None)
    repo.commit({"tensorflow/lite/micro/tools/make/Makefile": ""})
    repo.run("tune", "--suggest")
    plan = make_plan(Settings.load(repo.root), Selection())
    assert (plan.target.preset, plan.target.name, plan.binary) == ("tflm", "linux", "keyword_benchmark")
    assert {"KERNEL_OPTIMIZATION_LEVEL", "CORE_OPTIMIZATION_LEVEL"} <= plan.space.variable_names


def test_the_digits_example_saves_a_third_of_its_model_within_two_points_on_held_out_data(tmp_path):
    pytest.importorskip("sklearn")
    need("arm-none-eabi-gcc", "gcc")
    repo = Repo(shutil.copytree(ROOT / "examples/digits", tmp_path / "digits"), None)
    sh(sys.executable, "-B", "split.py", cwd=repo.root)
    config = (repo.root / "footprint.toml").read_text()
    repo.commit({"footprint.toml": config.replace("from = 0, to = -15", "from = -8, to = -8")})
    result = repo.json("tune", "--max-builds", 9)
    before, after = (result[name]["sizes"]["component:model@FLASH"] for name in ("baseline", "best"))
    assert before == 2 * (65 * 24 + 25 * 16 + 17 * 10) and after <= 0.65 * before
    held_out = result["validation"]
    assert held_out["metrics"]["accuracy"] >= held_out["reference_metrics"]["accuracy"] - 2 > 90
