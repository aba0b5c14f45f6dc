"""The stack depth as a metric: in the log, `trend`, `bisect`, `diff`, `check` and `report`."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import footprint as api
from footprint.binary import stack_measurement
from footprint.binary.image import ReadOptions
from footprint.binary.snapshot import take_snapshot
from footprint.binary.stack_summary import stack_settings_id
from footprint.config.rules import StackRules
from footprint.history.trend import TrendOptions, trend
from footprint.measure.project import Project
from footprint.render.charts.trend import Window, _stacks_to_draw
from footprint.store import snapshot_lines, snapshots
from tests.binary.stack.support import PRELUDE, build
from tests.repos import CONFIG, Repo
from tests.support import footprint, need, sh, write

MAKEFILE = """\
$(BUILD)/app.elf: main.c
\tarm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -Os -g -nostdlib -Wl,-e,start,-T,link.ld,-Map=$(BUILD)/app.map main.c -o $@
"""
RECURSION = "KEEP void walk(int n) { FRAME(64); if (n) walk(n - 1); NO_TAIL_CALL; }\n"


def source(frame=600, recursive=False, extra=""):
    """Its depth is `frame` and the 8 B that `start` pushes. A frame over 508 B changes no size."""
    return (
        f"{PRELUDE}{RECURSION if recursive else ''}{extra}KEEP void parse(void) {{ FRAME({frame}); }}\n"
        f"void start(void) {{ parse(); {'walk(3);' if recursive else ''} NO_TAIL_CALL; }}\n"
    )


def config(stack="", budget="", metric="stack_depth"):
    text = CONFIG + (f"[targets.board.stack]\n{stack}\n" if stack else "")
    return text + (f'[[budgets]]\nmetric = "{metric}"\n{budget}\n' if budget else "")


@pytest.fixture
def board(repo):
    need("arm-none-eabi-gcc")
    repo.write({"Makefile": MAKEFILE})
    return repo


def commit(repo, frame=600, recursive=False, settings=None, **keys):
    files = {"main.c": source(frame, recursive, **keys)} | ({"footprint.toml": settings} if settings else {})
    return repo.commit(files, f"Use {frame} bytes")


def forget_the_stack(repo):
    """Make the log what a release without the analysis wrote."""
    records = repo.records()
    for record in records:
        del record["stack"]
        record.pop("packed", None)
        record["metrics"] = {name: value for name, value in record["metrics"].items() if "stack" not in name}
    (repo.data / "board/app.jsonl").write_text(
        "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records)
    )


def check_files(old, new, settings, status, *arguments):
    write(".", {"footprint.toml": settings})
    files = [build(text.removeprefix(PRELUDE), name=name) for name, text in (("old", old), ("app", new))]
    return footprint("check", files[1], "--base-file", files[0], *arguments, status=status)


def verdicts(result):
    return [(each["rule"], each["verdict"]) for each in result["results"] if "stack" in each["metric"]]


def test_a_commit_that_only_deepens_the_stack(board):
    shas = [commit(board, 600), board.commit({"README.md": "."}), commit(board, 1600)]
    board.run("backfill", shas[1])
    out = board.run("build-and-log").out
    assert "stack_depth 1,608 (+1,000)" in out
    assert [record["metrics"]["stack:start"] for record in board.records()] == [608, 608, 1608]
    assert len({row["total"] for row in board.rows()}) == 1

    (series,) = board.json("trend")["series"]
    step = series["steps"][0]
    assert (step["metric"], step["delta"], step["flagged"]) == ("stack_depth", 1000, False)
    assert [(each["name"], each["delta"]) for each in step["frames"]] == [("parse", 1000)]

    stack = board.json("diff", shas[0], shas[2])["binaries"][0]["stack"]
    assert (stack["old_depth"], stack["depth"], stack["delta"]) == (608, 1608, 1000)
    assert [step["name"] for step in stack["path"]] == ["start", "parse"]
    (culprit,) = board.json("bisect", shas[0], "--metric", "stack_depth")["culprits"]
    assert (culprit["sha"], culprit["delta"]) == (shas[2], 1000)

    comment = board.run("check", "--base", shas[1], "--format", "markdown").out
    assert "Size check passed" in comment and "main stack: 1,608 B (+1,000)" in comment
    assert "| +1,000 | 600 | 1,600 | `parse` |" in comment and "deepest path" in comment

    (binary,) = board.json("report", "--from", shas[0])["binaries"]
    assert binary["steps"][0]["delta"] == {"stack_depth": 1000}
    assert binary["stack"]["frames"][0]["name"] == "parse"

    board.write({"footprint.toml": config(budget='max = "4K"')})
    assert [step["flagged"] for step in board.json("trend", status=1)["series"][0]["steps"]] == [True, False]


def test_a_diff_shows_the_deepest_path_only_if_it_changed():
    def program(name, *, parse, send):
        functions = f"KEEP void parse(void) {{ FRAME({parse}); }} KEEP void send(void) {{ FRAME({send}); }}"
        return build(functions + "void start(void) { parse(); send(); NO_TAIL_CALL; }", name=name)

    def diff(**frames):
        old = program("app", parse=600, send=200).rename("old.elf")
        return footprint("diff", old, program("app", **frames)).out

    off_the_path, as_deep = diff(parse=600, send=400), diff(parse=200, send=600)
    assert "(no change)" in off_the_path and "send" in off_the_path and "deepest path" not in off_the_path
    assert "(no change)" in as_deep and "send" in as_deep.partition("deepest path")[2]


def test_a_depth_with_no_bound_is_no_point_and_no_pass(board):
    shas = [commit(board), commit(board, recursive=True), commit(board, 1600)]
    board.run("backfill", "HEAD")
    assert [record["metrics"].get("stack_depth") for record in board.records()] == [608, None, 1608]
    assert board.records()[1]["stack"]["unbounded"]["stack_depth"] == 608
    assert api.read_history(board.root)["stack_depth"].isna().tolist() == [False, True, False]

    (series,) = api.trend(board.root, after=shas[0])["series"]
    bounds = [
        (each["bounded"], each["delta"]) for each in series["bounds"] if each["metric"] == "stack_depth"
    ]
    assert (series["steps"], series["flagged"], bounds) == ([], False, [(False, None), (True, 1000)])
    out = board.run("bisect", shas[0], shas[1], "--metric", "stack_depth").out
    assert "stack_depth became unbounded" in out and "walk: calls itself" in out

    board.write({"footprint.toml": config(budget='max = "4K"')})
    (series,) = api.trend(board.root, after=shas[0])["series"]
    assert [each["flagged"] for each in series["bounds"] if each["metric"] == "stack_depth"] == [True, True]
    review = board.json("report", "--from", shas[0], "--to", shas[1])
    assert (review["judgement"], review["binaries"][0]["stack"]["bounded"]) == ("breached", False)
    assert board.json("report", "--from", shas[1], "--to", shas[1])["judgement"] == "not_judged"
    board.run("report", "--from", shas[0], "--to", shas[1], "--output", "page.html")
    assert "main stack: unbounded, at least 608 B" in Path("page.html").read_text()


def test_rows_from_before_the_metric(board):
    shas = [commit(board, 600), commit(board, 1600)]
    board.run("backfill", shas[0])
    forget_the_stack(board)
    assert "measuring" not in board.run("check", "--base", shas[0]).err
    assert board.json("backfill", "HEAD")["build_count"] == 1
    (series,) = api.trend(board.root)["series"]
    assert (series["steps"], series["judgement"]) == ([], "passed")

    board.write({"footprint.toml": config(budget='max = "4K"')})
    assert "measuring" not in board.run("check", "--base", shas[0]).err
    assert api.trend(board.root)["judgement"] == "not_judged"
    board.write({"footprint.toml": config(budget="max_growth = 100")})
    assert verdicts(board.json("check", "--base", shas[0], status=1)) == [("max_growth", "breach")]

    board.write({"footprint.toml": config()})
    assert board.json("bisect", shas[0], "--metric", "stack_depth")["culprits"][0]["delta"] == 1000


def test_new_settings_are_no_growth_and_hide_none(board):
    budget = "max_growth = 100"
    first = commit(board, recursive=True, settings=config("recursion.walk = 20", budget))
    board.run("build-and-log")
    board.commit({"footprint.toml": config("recursion.walk = 40", budget)})
    assert "not compared, as the stack settings changed" in board.run("build-and-log").out
    before, after = board.records()
    assert (after["method"], after["sources_id"]) == ("full", before["sources_id"])
    assert after["metrics"]["stack_depth"] > before["metrics"]["stack_depth"] + 1000
    (series,) = api.trend(board.root)["series"]
    assert (series["steps"], series["flagged"], series["not_judged"][0]["cause"]) == (
        [],
        False,
        "stack_settings",
    )
    (binary,) = board.json("report", "--from", first)["binaries"]
    assert binary["steps"] == [] and "stack settings changed" in binary["notes"][0]
    assert verdicts(board.json("check", "--base", first)) == [("max_growth", "ok")]

    # Under its own settings the base is the deeper one.
    commit(board, 1200, recursive=True, settings=config("recursion.walk = 2", budget))
    (result,) = board.json("check", "--base", first, status=1)["results"]
    assert (result["old"], result["new"]) == (608, 1208)

    board.run("build-and-log")
    board.run("backfill", "HEAD")
    steps = api.trend(board.root)["series"][0]["steps"]
    assert [step["delta"] for step in steps if step["metric"] == "stack_depth"] == [600]


def test_growth_that_comes_with_new_settings_raises_the_alarm(board):
    commit(board, settings=config(budget='max = "4K"'))
    board.run("build-and-log")
    commit(board, 1600, settings=config("interrupt_levels = 2", 'max = "4K"'))
    board.run("build-and-log")
    (series,) = api.trend(board.root)["series"]
    assert (series["steps"], series["flagged"]) == ([], True)
    assert series["not_judged"][0]["reason"].endswith("stack_depth may have grown")


def test_a_raised_setting_does_not_excuse_an_overflow(board):
    base = commit(board, recursive=True, settings=config('size = "1K"\nrecursion.walk = 2'))
    board.commit({"footprint.toml": config('size = "1K"\nrecursion.walk = 40')})
    assert verdicts(board.json("check", "--base", base, status=1)) == [("stack_size", "breach")]


def test_a_setting_that_matches_nothing(board):
    shas = [commit(board), commit(board, recursive=True, settings=config("recursion.walk = 20"))]
    assert "walk" not in board.run("backfill", "HEAD").err
    before, after = board.records()
    assert (before["metrics"]["stack_depth"], list(before["stack"]["stale"])) == (608, ["walk"])
    assert "stale" not in after["stack"]
    assert api.trend(board.root)["series"][0]["steps"][0]["sha"] == shas[1]

    commit(board)
    assert "stack.recursion names 'walk'" in board.run("build-and-log").err
    assert len(board.rows()) == 3


@pytest.mark.parametrize(
    ("stack", "budget", "status"), [("", "", 0), ("", 'max = "4K"', 2), ('size = "4K"', "", 2)]
)
def test_a_stale_setting_stops_check_only_if_a_verdict_depends_on_it(stack, budget, status):
    result = check_files(source(), source(), config(f"frames.gone = 8\n{stack}", budget), status)
    assert "stack.frames names 'gone'" in (result.err if status else result.out)


def test_a_call_with_a_missing_target_is_not_narrowed_to_the_others():
    elf = build(
        "KEEP void small(void) {}\nKEEP void renamed(void) { FRAME(600); }\n"
        "void (*volatile hook)(void);\nvoid start(void) { hook = small; hook = renamed; hook(); NO_TAIL_CALL; }"
    )
    rules = replace(ReadOptions().rules, stack=StackRules(calls=(("start", ("small", "large")),)))
    stack = take_snapshot(elf, ReadOptions(rules=rules)).stack
    assert stack.main.depth > 600 and stack.basis.unused_calls == ("start",)


@pytest.mark.parametrize(
    ("old", "new", "stack", "budget", "status", "expected", "words"),
    [
        (
            600,
            3000,
            'size = "2K"',
            "",
            1,
            [("stack_size", "breach")],
            "is 3,008, 960 over its stack of 2,048",
        ),
        (600, 2040, 'size = "2K"', "", 0, [], "main stack: 2,048 of 2,048 B (+1,440)"),
        (2600, 3000, 'size = "2K"', "", 0, [], "over its stack of 2,048"),
        (None, 3000, 'size = "2K"', "", 1, [("stack_size", "breach")], "1 stack can overflow"),
        (600, None, 'size = "2K"', "", 0, [], "walk: calls itself"),
        (600, None, "", 'max = "4K"', 1, [("max", "breach")], "has no bound (at least 608)"),
        (600, None, "", 'max_growth = "4K"', 1, [("max_growth", "breach")], "it was 608"),
        (None, None, "", 'max = "4K"', 1, [("max", "not_judged")], "stack_depth has no bound"),
        (None, None, "", "max = 100", 1, [("max", "breach")], "breaches its max of 100"),
        (
            None,
            600,
            "",
            'max = "4K"\nmax_growth = 0',
            0,
            [("max", "ok"), ("max_growth", "new")],
            "not judged",
        ),
        (600, 1200, 'size = "2K"', 'max = "50%"', 1, [("max", "breach")], "over its max of 1,024"),
        (600, 800, 'size = "2K"', 'max_growth = "10%"', 0, [("max_growth", "ok")], "(+200)"),
    ],
)
def test_verdicts(old, new, stack, budget, status, expected, words):
    """A frame of None stands for recursion."""
    sources = [source(frame) if frame else source(recursive=True) for frame in (old, new)]
    assert words in check_files(*sources, config(stack, budget), status, "--junit", "junit.xml").out
    result = footprint("check", "app.elf", "--base-file", "old.elf", "--format", "json", status=status).json
    assert verdicts(result) == expected


def test_a_percentage_needs_the_stacks_size():
    assert (
        "needs the size of that stack" in check_files(source(), source(), config(budget='max = "50%"'), 2).err
    )


def test_a_component_called_stack_keeps_its_meaning():
    settings = config(budget="max = 1", metric="stack") + '[components]\nstack = ["symbol:parse"]\n'
    (result,) = check_files(source(), source(), settings, 1, "--format", "json").json["results"]
    assert result["metric"].startswith("component:stack@")


def test_a_task_is_set_against_its_own_stack():
    task = "KEEP void radio(void) {{ FRAME({}); }}\nvoid (*volatile task)(void) = radio;\n"
    old, new = (
        source(extra=task.format(size)).replace("parse(); ", "(void)task; parse(); ") for size in (600, 1600)
    )
    result = check_files(old, new, config('size = "4K"\ntasks.radio = "1K"'), 1, "--format", "json").json
    assert [(each["metric"], each["limit"]) for each in result["results"] if each["verdict"] == "breach"] == [
        ("stack:radio", 1024)
    ]


def test_two_files_and_their_stored_forms():
    old, new = (
        build(source(600).removeprefix(PRELUDE), name="a"),
        build(
            source(1600, extra="KEEP void grow(int n) { FRAME(n); }\n")
            .removeprefix(PRELUDE)
            .replace("parse(); ", "parse(); grow(9); "),
            name="b",
        ),
    )
    out = footprint("diff", old, new).out
    for words in ("main stack: unbounded", "(was 608 B)", "grow: has alloca", "+1,000", "deepest known path"):
        assert words in out
    assert "stack" not in footprint("diff", old, old).out

    before, after = (take_snapshot(elf, ReadOptions()) for elf in (old, new))
    assert {frame.is_known for frame in after.frames.values()} == {True, False}
    assert snapshots.decode(snapshots.encode(after), "") == after
    in_base = snapshots.index_owners(before)
    assert snapshot_lines.decode(snapshot_lines.encode(after, in_base), in_base, "") == after


def test_a_fault_in_the_analysis_costs_no_other_figure(monkeypatch):
    monkeypatch.setattr(stack_measurement, "analyse_stack", lambda *_: 1 / 0)
    snapshot = take_snapshot(build(source().removeprefix(PRELUDE)), ReadOptions())
    assert snapshot.stack is None and snapshot.sizes.text and snapshot.kept_by


def test_the_id_of_the_settings_is_pinned():
    rules = StackRules(size=2048, calls=(("a", ("c", "b")),), recursion=(("f", 2), ("e", 3)))
    assert stack_settings_id(StackRules()) is None
    assert stack_settings_id(rules) == stack_settings_id(replace(rules, recursion=rules.recursion[::-1]))
    assert stack_settings_id(rules) == "90633e2b7027c2d6"


def test_dozens_of_handlers_flood_nothing(board):
    names = [f"irq{number}" for number in range(40)]
    handlers = "void parse(void);\nvoid start(void);\n" + "".join(
        f"KEEP void {name}(void) {{ parse(); NO_TAIL_CALL; }}\n" for name in names
    )
    table = (
        f"(void *)0x82000, start, {', '.join(names[:5])}, 0, 0, 0, 0, irq5, irq6, 0, {', '.join(names[7:])}"
    )
    handlers += f'__attribute__((section(".vectors"), used)) void *const vectors[] = {{{table}}};\n'
    script = (board.root / "link.ld").read_text().replace("*(.text*)", "KEEP(*(.vectors)) *(.text*)")
    board.write({"link.ld": script})
    commit(board, 600, extra=handlers)
    commit(board, 1600, extra=handlers)
    board.run("backfill", "HEAD~")
    outputs = [
        board.run("build-and-log").out,
        board.run("trend").out,
        board.run("report", "--format", "table").out,
    ]
    assert sum(name.startswith("stack:irq") for name in board.records()[-1]["metrics"]) == 40
    assert "38 more entry points" in outputs[1]
    assert all(out.count("irq") <= 3 for out in outputs)
    (found,) = trend(Project.open(board.root), TrendOptions())
    assert _stacks_to_draw(Window().select(found), limits={}) == ["stack_depth"]


def test_nightly_raises_no_alarm_for_a_stack_without_a_budget(board, tmp_path):
    commit(board, 600)
    sh("git", "clone", "-q", board.root, tmp_path / "clone")
    clone = Repo(tmp_path / "clone", config=None)
    night = ("nightly", "--data-branch", "sizes")
    clone.run(*night)
    commit(board, 1600)
    assert clone.run(*night).out == ""
    commit(board, 1600, recursive=True, settings=config(budget='max = "4K"'))
    assert "! stack_depth became unbounded" in clone.run(*night, status=1).out
