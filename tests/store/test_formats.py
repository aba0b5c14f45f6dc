"""A store of every format version opens whole. The fixtures are never regenerated."""

import shutil

from footprint.store import record_json, snapshots
from footprint.store.json_format import FORMAT_VERSION
from footprint.store.store import Store
from tests.binary.oracles import link
from tests.support import ROOT, footprint

FIXTURES = ROOT / "tests/fixtures"


def test_there_is_a_fixture_of_the_current_version():
    assert (FIXTURES / f"store-v{FORMAT_VERSION}").is_dir()


def test_version_1():
    store = Store(FIXTURES / "store-v1")
    *rows, broken, overflowed = store.log("board", "app").entries()
    first, inherited, last = sorted(rows, key=lambda row: row.date)
    assert (inherited.record.method, inherited.record.inherited_from) == ("inherited", first.sha)
    assert (broken.failure.stage, overflowed.failure.stage) == ("build", "link")
    assert (
        last.metrics.items()
        >= {"bss": 32, "ticks": 90, "region:RAM": 32, "component:tables@FLASH": 900}.items()
    )
    snapshot = store.snapshot("board", last)
    table = next(row for row in snapshot.rows if row.owner.name == "table")
    assert (table.size, [owner.name for owner in snapshot.chain(table.owner)]) == (900, ["start", "table"])
    assert store.snapshot("board", overflowed).regions[0].free < 0
    assert snapshots.encode(snapshot)[0] == last.record.snapshot
    assert record_json.decode(record_json.encode(last.record), "") == last.record


def test_version_1_serves_the_commands(tmp_path):
    shutil.copytree(FIXTURES / "store-v1", "data")
    (series,) = footprint("trend", "--data-dir", "data", "--format", "json", status=1).json["series"]
    step = series["steps"][0]
    assert (step["symbols"][0]["name"], step["symbols"][0]["delta"]) == ("table", 800)
    assert "+800" in footprint("diff", step["previous_sha"], step["sha"], "--data-dir", "data").out
    elf = link(tmp_path / "new", {"m.c": "void reset(void) {}"})
    footprint("log", elf, "--target", "board", "--name", "app", "--sha", "ab" * 20, "--data-dir", "data")
    assert len(Store(tmp_path / "data").log("board", "app").entries()) == 6
