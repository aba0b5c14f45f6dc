"""Snapshots as differences, and packed records: what a commit adds, and what a lost file costs."""

import base64
import bz2
import json
import random
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from footprint import limits
from footprint.binary.figures import Owner, Row, Sizes
from footprint.binary.snapshot import Snapshot
from footprint.history.new_commits import NewCommits
from footprint.store import record_json, snapshot_files, snapshot_lines, snapshots
from footprint.store.snapshot_files import Base, SnapshotFile, base_in, is_whole
from footprint.store.store import Store
from tests.binary.oracles import link
from tests.history.test_nightly import Team, before_first
from tests.repos import DATA_DIR, program
from tests.store.make_fixture import variables
from tests.support import FOOTPRINT, ROOT, footprint, sh

MANY = variables(300)
RECORD = Store(ROOT / "tests/fixtures/store-v1").log("board", "app").last_row().record


def snapshot_of(sizes):
    rows = tuple(Row(Owner(name), ".text", "FLASH", size) for name, size in sizes.items())
    return Snapshot(Sizes(sum(sizes.values())), (), rows)


def random_sizes(count, seed=1):
    dice = random.Random(seed)
    return {f"f{dice.getrandbits(32):x}": dice.randrange(999) for _ in range(count)}


def append(store, sizes):
    return store.append("board", "app", RECORD, snapshot_of(sizes))


def size_of(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def log_tables(repo, *tables):
    """Log a commit for each size of table, in a program whose snapshot is not a small one."""
    shas = []
    for table in tables:
        shas.append(repo.commit({"main.c": program(table, extra=MANY)}))
        repo.run("build-and-log")
    return shas


def readable(data):
    store = Store(data)
    return [store.snapshot("board", row) is not None for row in store.log("board", "app").entries()]


def test_a_change_to_one_of_5000_symbols_adds_under_2500_bytes(tmp_path):
    """One table keeps all the others, and 30 components make the record long."""
    sizes = random_sizes(5000)
    components = "".join(f'component{number} = ["part{number}.*"]\n' for number in range(30))
    Path("footprint.toml").write_text(
        '[targets.board]\nbinaries = { app = "fw.elf" }\n[components]\n' + components
    )

    def log(number, symbols, keeper="table"):
        files = {f"part{part}.c": "" for part in range(30)}
        for index, (name, size) in enumerate(symbols.items()):
            files[f"part{int(name[-2:], 16) % 30}.c"] += (
                f"const char {name}[{size % 5 + 1}] = {{{index % 9}}};\n"
            )
        files["main.c"] = "".join(f"extern const char {name}[];\n" for name in symbols)
        files["main.c"] += f"const char *const {keeper}[] = {{{','.join(symbols)}}};\n"
        files["main.c"] += f"const void *reset(void) {{ return {keeper}; }}"
        script = "MEMORY { FLASH : o = 64K, l = 1M } SECTIONS { .text : { *(.text* .rodata*) } > FLASH } ENTRY(reset)"
        elf = link(tmp_path / str(number), files, script=script)
        before = size_of("data")
        footprint(
            "log", elf, "--target", "board", "--name", "app", "--sha", f"{number:040x}", "--data-dir", "data"
        )
        return size_of("data") - before

    first, *_ = sizes
    others = {name: size for name, size in sizes.items() if name != first}
    assert log(1, sizes) > 20_000
    added = [
        log(2, sizes | {first: sizes[first] + 1}),
        log(3, {"new00": 3} | sizes),
        log(4, others),
        log(5, sizes, keeper="renamed"),
    ]
    assert max(added) < 1600
    store = Store(Path("data"))
    last = store.log("board", "app").last_row()
    assert len(store.snapshot("board", last).kept_by) >= 5000
    assert sum(name.startswith("component:") for name in last.metrics) >= 30


def test_a_long_history_takes_a_new_base_now_and_then_and_has_no_chain(tmp_path):
    store, sizes, logged = Store(tmp_path), random_sizes(400), []
    for number in range(80):
        sizes = sizes | random_sizes(1, seed=100 + number)
        logged.append((append(store, sizes), snapshot_of(sizes)))
    names = [entry.record.snapshot for entry, _ in logged]
    wholes = [name[:12] for name in names if is_whole(name)]
    assert 3 <= len(wholes) <= 8
    assert {base_in(name) for name in names} <= {None, *wholes}
    assert [store.snapshot("board", entry) for entry, _ in logged] == [snapshot for _, snapshot in logged]


def test_a_large_change_is_a_new_base_and_the_old_one_stays_in_use(tmp_path):
    store, one, other = Store(tmp_path), random_sizes(900), random_sizes(900, seed=2)
    history = [one, other, other | {"a": 1}, one | {"a": 1}, one, one | {"a": 1}]
    names = [append(store, sizes).record.snapshot for sizes in history]
    assert list(map(base_in, names[:4])) == [None, None, names[1][:12], names[0][:12]]
    assert names[4:] == [names[0], names[3]]


def test_a_snapshot_of_version_1_is_a_base(tmp_path):
    store, sizes = Store(tmp_path), random_sizes(400)
    text = snapshots.encode(snapshot_of(sizes))
    name = snapshots.id_for(text) + ".json.gz"
    store.append("board", "app", replace(RECORD, snapshot=name))
    (tmp_path / "board/snapshots").mkdir()
    (tmp_path / "board/snapshots" / name).write_bytes(zlib.compress(text, wbits=31))
    assert append(store, sizes).record.snapshot == name
    assert base_in(append(store, sizes | {"a": 1}).record.snapshot) == name[:12]
    assert readable(tmp_path) == [True] * 3


@pytest.mark.parametrize("name", ["", "0", "../app.csv"])
def test_a_name_of_another_form_finds_no_snapshot(tmp_path, name):
    store = Store(tmp_path)
    append(store, {"a": 1})
    assert store.snapshot("board", store.append("board", "app", replace(RECORD, snapshot=name))) is None


OWNERS = st.builds(Owner, st.sampled_from("abcde\n\udc80"), file=st.sampled_from([None, "a.c"]))
SNAPSHOTS = st.builds(
    Snapshot,
    sizes=st.none(),
    regions=st.just(()),
    rows=st.lists(
        st.builds(Row, OWNERS, st.just(".text"), st.just("F"), st.integers(0, 9), st.booleans())
    ).map(tuple),
    kept_by=st.dictionaries(OWNERS, OWNERS),
)


@given(SNAPSHOTS, SNAPSHOTS)
def test_any_snapshot_comes_back_from_any_base(snapshot, base):
    as_stored = snapshots.decode(snapshots.encode(base), "")
    in_base = snapshots.index_owners(as_stored)
    assert snapshot_lines.decode(snapshot_lines.encode(snapshot, in_base), in_base, "") == snapshot


@pytest.mark.parametrize("damage", ["missing", "damaged"])
@pytest.mark.parametrize(("lost", "left"), [(0, [False, False, False]), (1, [True, False, True])])
def test_a_lost_file_costs_symbols_until_its_commit_is_built_again(repo, damage, lost, left):
    shas = log_tables(repo, 100, 900, 1900)
    path = repo.data / "board/snapshots" / repo.records()[lost]["snapshot"]
    path.unlink() if damage == "missing" else path.write_bytes(path.read_bytes()[:-9])
    trend = repo.run("trend", "--format", "json", status=1)
    assert f"{path}: this snapshot is {damage}" in trend.err
    assert [step["delta"] for step in trend.json["series"][0]["steps"] if step["metric"] == "text"] == [
        800,
        1000,
    ]
    assert readable(repo.data) == left
    repo.git("checkout", "-q", shas[lost])
    repo.run("build-and-log")
    assert all(readable(repo.data))


def test_a_difference_whose_base_is_lost_returns_with_its_own_commit(repo):
    log_tables(repo, 100, 900)
    (repo.data / "board/snapshots" / repo.records()[0]["snapshot"]).unlink()
    repo.run("build-and-log")
    assert readable(repo.data)[:2] == [False, True]


def test_a_lost_base_is_made_whole_again_although_a_newer_base_would_serve(tmp_path):
    store, sizes = Store(tmp_path), random_sizes(400)
    base = append(store, sizes).record.snapshot
    append(store, sizes | {"a": 1})
    (tmp_path / "board/snapshots" / base).unlink()
    append(store, sizes | {"a": 2})
    assert append(store, sizes).record.snapshot == base
    assert readable(tmp_path) == [True] * 4


@pytest.mark.parametrize("how", [[], ["--squash"]])
def test_branches_that_stored_one_binary_in_different_ways_merge(repo, monkeypatch, how):
    def log_and_commit(*seeds_and_tables):
        for seed, table in seeds_and_tables:
            append(Store(repo.data), random_sizes(900, seed) | {"table": table})
        repo.git("add", "data")
        repo.commit()

    log_and_commit((1, 100))
    repo.git("branch", "side")
    log_and_commit((1, 200), (2, 100), (2, 200), (3, 100))
    repo.git("checkout", "-q", "side")
    monkeypatch.setattr(bz2, "compress", lambda text, compress=bz2.compress: compress(text, 1))
    log_and_commit((1, 200), (2, 200), (2, 100), (3, 100))
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", *how, "side")
    assert len(list((repo.data / "board/snapshots").iterdir())) == 8
    assert all(readable(repo.data))


def test_a_difference_that_is_pushed_during_the_night_too_stays_intact(tmp_path, monkeypatch):
    team = Team(tmp_path, data_branch=None)
    team.push({"main.c": program(100, extra=MANY)})
    team.night()
    team.push({"main.c": program(110, extra=MANY)})

    def log_the_same_commit():
        sh(*FOOTPRINT, "build-and-log", cwd=team.dev.root)
        team.dev.git("add", "data")
        team.push({})

    before_first(monkeypatch, NewCommits, "measure_and_judge", log_the_same_commit)
    team.night()
    data = team.new_clone("afterwards") / DATA_DIR
    assert sorted(path.suffix for path in (data / "board/snapshots").iterdir()) == [".bz2", ".zst"]
    assert readable(data) == [True] * 3


def test_a_file_that_inflates_past_the_limit_is_damaged(monkeypatch):
    snapshot = snapshot_of(random_sizes(400))
    base = Base("0" * 24, snapshot)
    whole = snapshot_files.encode_whole(snapshots.encode(snapshot))
    difference = snapshot_files.encode_difference(snapshot, base.id, base)
    content = zstandard.ZstdCompressor(write_content_size=False).compress(base.dictionary)
    unsized = SnapshotFile(f"{base.id}-{snapshot_files.check_for(base.id, content)}.zst", content)
    with pytest.raises(ValueError, match="over the limit"):
        snapshot_files.decode_difference(unsized, base, "")
    monkeypatch.setattr(limits, "SNAPSHOT_BYTES", 5000)
    with pytest.raises(ValueError, match="does not match"):
        snapshot_files.decode_whole(whole, "")
    with pytest.raises(ValueError, match="over the limit"):
        snapshot_files.decode_difference(difference, base, "")


def test_a_long_record_is_packed_and_loses_nothing():
    metrics = {f"component:part{number}@FLASH": number * 997 for number in range(60)}
    record = replace(RECORD, metrics=RECORD.metrics | metrics)
    line = record_json.encode(record)
    assert len(line) < 1300
    assert record_json.decode(line, "") == record
    bomb = zlib.compress(b"{}" + b" " * limits.RECORD_BYTES)
    for packed in (json.loads(line)["packed"][:-8], "AAAA", base64.b64encode(bomb).decode(), 5):
        with pytest.raises(ValueError):
            record_json.decode(json.dumps(json.loads(line) | {"packed": packed}).encode(), "")
