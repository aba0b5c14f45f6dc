"""VGF neural statistics records, as raw metadata, in JSON files and in ETDumps."""

import json
import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.errors import InputError
from footprint.runtime.readers.vgf.etdump import read_etdump
from footprint.runtime.readers.vgf.records import parse_vgf_record, parse_vgf_records
from tests.runtime.samples import blob, encoded, etdump, vgf
from tests.support import footprint, write

EVENT = "VGF_NEURAL_STATISTICS"
FOREIGN = [None, b"", "", b"\xff\xfe\0", "[1]", '{"schema": "other"}', "\ud800", 5]
DUMP = etdump([[None, ("other", b"\xff\0"), (EVENT, encoded(vgf(1)))], [], [(EVENT, encoded(vgf()))]])


def with_blob(**changes):
    return encoded({**vgf(), "segments": [{"statistics_info": {**blob(b"abc"), **changes}}]})


def records(content, *options):
    write(".", {"capture": content})
    return footprint("profile", "capture", "--format", "json", *options).json["vgf_records"]


def test_raw_values_of_every_type_among_foreign_ones():
    own = encoded(vgf())
    found = parse_vgf_records([own, *FOREIGN, bytearray(own), encoded(vgf(1)).decode()])
    assert [record.schema_version for record in found] == [2, 2, 1]
    assert found[0].segments[0].debug_database.data == b"db\0\xff"
    with pytest.raises(InputError, match="a list"):
        parse_vgf_records(own)


@pytest.mark.parametrize("value", FOREIGN, ids=ascii)
def test_the_strict_form_refuses_foreign_data(value):
    with pytest.raises(InputError, match="not a VGF"):
        parse_vgf_record(value)


MALFORMED = {
    "not valid JSON": encoded(vgf())[:60],
    "not UTF-8": encoded(vgf()) + b"\xff",
    "versions 1 and 2": encoded(vgf(3)),
    "schema_version is True": encoded(vgf(True)),
    "version 2 needs statistics_mode, target": encoded({**vgf(1), "schema_version": 2}),
    "segments must be a list": encoded({**vgf(), "segments": None}),
    "segments.0 must be an object": encoded({**vgf(), "segments": [3]}),
    "words_per_task is 0": encoded(vgf(words_per_task=0)),
    "words_per_task: should be a valid integer": encoded(vgf(words_per_task="4")),
    "statistics_info: its data are not valid base64": with_blob(data="@@"),
    "not valid base64": with_blob(data=None),
    "'hex'": with_blob(encoding="hex"),
    "size of 4 and holds 3": with_blob(size=4),
    "available: should be a valid boolean": with_blob(available="yes"),
    "nested deeper": encoded(vgf())[:-1] + b', "x": ' + b"[" * 100_000,
}


@pytest.mark.parametrize("message", MALFORMED)
def test_a_malformed_record_is_never_swallowed(message):
    with pytest.raises(InputError, match=f"metadata value 1.*{message}"):
        parse_vgf_records([b"foreign", MALFORMED[message]])


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        ({}, [[0x0100, 0x0302, 0x0504, 0x0706], [0x0908, 0x0B0A, 0x0D0C, 0x0F0E]]),
        (
            {"endianness": "big", "word_type": "uint32", "words_per_task": 3},
            [[0x010203, 0x04050607, 0x08090A0B]],
        ),
        ({"words_per_task": 10**30}, []),
        ({"word_type": "float7"}, None),
        ({"available": False, "words_per_task": 0}, None),
    ],
)
def test_counter_words_follow_the_layout(layout, words):
    [record] = records(encoded(vgf(**layout)))
    assert record["segments"][0]["counter_words"] == words
    assert "Test NPU; mode 1; 1 segment" in footprint("profile", "capture").out


def test_counter_words_as_csv():
    write(".", {"capture": encoded(vgf(memory=struct.pack("<4H", 5, 6, 7, 8)))})
    assert (
        footprint("profile", "capture", "--format", "csv").out
        == "record,segment,task,w0,w1,w2,w3\n1,0,0,5,6,7,8\n"
    )


def test_an_unavailable_blob_is_not_zero_counters():
    memory = {"available": False, "reason": "not host visible"}
    [record] = records(encoded({**vgf(), "segments": [{"statistics_memory": memory}]}), "--extract", "blobs")
    assert record["segments"][0]["counter_words"] is None
    assert not Path("blobs").exists()
    assert "not available: not host visible" in footprint("profile", "capture").out


@pytest.mark.parametrize(
    "content",
    [
        DUMP,
        DUMP[4:],
        json.dumps([vgf(1), {"schema": "other"}, vgf()], indent=2).encode("utf-16"),
        encoded(vgf(1)) + b"\r\n" + encoded(vgf()),
    ],
    ids=["etdump", "no size prefix", "array", "lines"],
)
def test_containers_and_extraction(content):
    assert [record["schema_version"] for record in records(content, "--extract", "blobs")] == [1, 2]
    assert len(list(Path("blobs").iterdir())) == 4
    assert Path("blobs/record2-segment0-statistics_memory.bin").read_bytes() == bytes(range(16))


def test_sound_files_with_no_record_say_so():
    write(".", {"a.etdp": etdump([[None]]), "b.json": '{"schema": "other"}'})
    out = footprint("profile", "a.etdp", "b.json").out
    assert "a.etdp: this ETDump has no VGF record" in out
    assert "b.json: it is another backend's record" in out


DAMAGED = {
    "should have": DUMP[:-40],
    "outside the file": DUMP[:4] + b"\xf0\xff\xff\x7f" + DUMP[8:],
    "past the end": DUMP.replace(b"\x02\0\0\0\xff\0", b"\xff\xff\xff\xff\xff\0"),
    "over and over": etdump([[None]], repeat=5000),
    "run 1, event 2: not a VGF": etdump([[None, (EVENT, b'{"sche')]]),
}


@pytest.mark.parametrize("message", DAMAGED)
def test_a_damaged_etdump(message):
    write(".", {"a.etdp": DAMAGED[message]})
    assert message in footprint("profile", "a.etdp", status=2).err


@given(st.integers(0, 120), st.binary(min_size=1, max_size=4))
def test_changed_offsets_are_read_or_refused(at, patch):
    try:
        runs = read_etdump(DUMP[:at] + patch + DUMP[at + len(patch) :], "a.etdp")
    except InputError as error:
        assert "a.etdp: a damaged ETDump" in str(error)
    else:
        assert sum(run.event_count for run in runs) <= len(DUMP) // 2


@given(st.binary(max_size=64))
def test_blobs_survive_transport(data):
    assert parse_vgf_record(encoded(vgf(memory=data))).segments[0].statistics_memory.data == data
