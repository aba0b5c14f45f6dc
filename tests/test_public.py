"""What programs depend on: names, options, configuration keys and JSON keys.

fixtures/public.txt has a line for each. Add a line for something new; never change or remove one.
"""

import inspect
import re
from typing import get_args, get_origin

from pydantic import BaseModel

import footprint as api
from footprint.cli.commands import COMMANDS, load_command
from footprint.config import schema
from footprint.errors import Status
from tests.binary.model_builds import build_application, make_model
from tests.binary.stack.test_command import build_unbounded
from tests.repos import CONFIG, Repo
from tests.runtime import samples
from tests.support import ROOT, footprint, sh, write
from tests.tuning.test_verify import project as wasteful_project

PINNED = ROOT / "tests/fixtures/public.txt"
# Their keys are the user's names, not footprint's.
OPEN_TABLES = {
    "metrics",
    "vars",
    "labels",
    "operators",
    "parts",
    "arenas",
    "lower_bounds",
    "estimate",
    "measured",
    "combined",
}
TUNE = '[tune]\nminimize = "text"\nknobs = [{ name = "CFLAGS", values = ["-O0", "-Os", "-Owrong"] }]\n'


def key_paths(value, path):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, path + "[]")
    elif isinstance(value, dict) and path.rpartition(".")[2] not in OPEN_TABLES:
        for key, item in value.items():
            if ":" not in key:
                yield f"{path}.{key}"
                yield from key_paths(item, f"{path}.{key}")


def names():
    yield from (f"exit {status.value} {status.name}" for status in Status)
    for name in api.__all__:
        member = getattr(api, name)
        yield f"python {name}"
        for place, each in (
            enumerate(inspect.signature(member).parameters.values()) if inspect.isfunction(member) else ()
        ):
            default = "" if each.default is each.empty else f"={each.default!r}"
            yield f"python {name}({'*' if each.kind == each.KEYWORD_ONLY else place}, {each.name}{default})"
    for name in COMMANDS:
        yield f"command {name}"
        yield from (
            f"command {name} {word}"
            for each in load_command(name).params
            for word in each.opts
            if word[0] == "-"
        )
    yield from (f"config {path}" for path in config_keys(schema.ConfigFile, ""))


def config_keys(annotation, path):
    """Each key by its path in footprint.toml, with * for a name of the user's and [] for an array of tables."""
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            key = f"{path}.{field.alias or name}".lstrip(".")
            yield key
            yield from config_keys(field.annotation, key)
    for argument in get_args(annotation):
        yield from config_keys(argument, path + {dict: ".*", list: "[]"}.get(get_origin(annotation), ""))


def json_keys(folder):
    repo = Repo(folder / "firmware", CONFIG + TUNE)
    shas = repo.history([100, None, 500, 900, 1300, 1700, 2100, 2500, 4000])
    elf = build_application(folder / "app", {"g_model": make_model()})
    write(
        folder, {"run.log": samples.took(("ADD", 9)), "a.json": '{"m": "PASS"}', "b.json": '{"m": "setup"}'}
    )
    in_repo = [
        ["backfill", "HEAD"],
        ["trend"],
        ["bisect", shas[0]],
        ["build-and-log"],
        ["diff", "HEAD~", "HEAD"],
        ["diff", shas[1], "HEAD"],
    ]
    in_repo += [
        ["check", "--base", "HEAD~"],
        ["report"],
        ["tune"],
        ["log", elf, "--target", "other"],
    ]
    commands = [[*command, "--repo", repo.root] for command in in_repo]
    commands += [
        *[["size", elf, "--by", by] for by in ("symbol", "template", "string")],
        ["report", elf, "--base-file", elf],
        ["why", elf, "main"],
        ["why", elf, "mai*"],
        ["stack", build_unbounded()],
        ["model", elf],
        ["model", elf, "--strip", folder / "model.c"],
        ["profile", "run.log"],
    ]
    commands += [["compare", "--old", "a.json", "--new", "b.json"], ["cache"]]
    wasteful = wasteful_project(folder, config='[[budgets]]\nmetric = "FLASH"\nmax = 100\n')
    for command in (["advise", "--verify"], ["build-and-log"], ["report"], ["check"]):
        commands.append([*command, "--repo", wasteful.root])
    sh("git", "clone", "-q", repo.root, folder / "clone")
    commands += [["nightly", "--repo", folder / "clone", "--data-branch", "sizes"]]
    for command in commands:
        yield from key_paths(footprint(*command, "--format", "json", status=None).json, f"json {command[0]} ")


def test_the_public_surface_is_the_pinned_one(tmp_path):
    current, pinned = {*names(), *json_keys(tmp_path)}, set(PINNED.read_text().splitlines())
    (tmp_path / "current.txt").write_text("".join(line + "\n" for line in sorted(current)))
    # A required parameter may gain a default, which breaks no caller.
    without_defaults = {re.sub(r"=.*\)$", ")", line) for line in current}
    assert sorted(pinned - current - without_defaults) == [], "a released name is gone"
    assert sorted(current - pinned) == [], "add these to the pinned ones"
