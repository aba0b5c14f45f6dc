"""TFLM console logs: the profiler's three forms, arena reports, and what serial monitors do to them."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.runtime.arena_and_ticks import DeviceFigures, read_device_figures
from footprint.runtime.readers.tflm.arena import Allocation, ArenaUse
from footprint.runtime.readers.tflm.console_log import read_console_log
from tests.runtime.samples import took
from tests.support import footprint, sh, write

MODEL = [("CONV_2D", 500), ("ethos-u", 40), ("CONV_2D", 300), ("SOFTMAX", 7)]
LATER = [(tag, ticks + 1) for tag, ticks in MODEL]
ARENA = "[RecordingMicroAllocator] Arena allocation total 9000 bytes\n"


def listed(events):
    return '"Event","Tag","Ticks"\n' + "".join(
        f"{n},{tag},{ticks}\n" for n, (tag, ticks) in enumerate(events)
    )


def per_tag(rows, total):
    header = '"Unique Tag","Total ticks across all events with that tag."\n'
    return (
        header + "".join(f"{tag}, {ticks}\n" for tag, ticks in rows) + f'"total number of ticks", {total}\n'
    )


TABLE = per_tag([("CONV_2D", 800), ("ethos-u", 40), ("SOFTMAX", 7)], 847)
FORMS = [took(*MODEL), listed(MODEL), TABLE]


@pytest.fixture
def profile(tmp_path):
    def run(text):
        write(tmp_path, {"device.log": text})
        result = footprint("profile", "device.log", "--format", "json")
        return result.json["groups"][0], result.err

    return run


def ticks(text):
    return read_device_figures(text, "log").ticks


def times(group):
    return {operator["name"]: operator["time"]["mean"] for operator in group["operators"]}


@pytest.mark.parametrize("form", FORMS, ids=["took", "csv", "per-tag"])
@pytest.mark.parametrize(
    "line",
    [
        "{}\n",
        "{}\r\n",
        "{}\n\r",
        "\x1b[0;32m{}\x1b[0m\n",
        "12:30:01.123 -> {}\n",
        "12:30:01.123 > {}\n",
        "[00:00:01.234,567] <inf> tflm: {}\n",
        "\x1b[0;32mI (1234) main: {}\x1b[0m\n",
        "[2025-01-02 03:04:05.678] {}\n",
        "2025-01-02T03:04:05.6789012Z {}\n",
        "[   12.345678] {}\n",
        "12.345 {}\n",
        "00> {}\n",
    ],
)
def test_every_form_reads_through_what_monitors_add(profile, form, line):
    text = "".join(map(line.format, f"boot\n{form}{ARENA}".splitlines()))
    group, warnings = profile(b"\xfe\x00\xff\n" + text.encode())
    assert times(group) == {"CONV_2D": 800, "ethos-u": 40, "SOFTMAX": 7}
    assert (group["trial_count"], group["arena"], group["time"]["unit"], warnings) == (1, 9000, "ticks", "")


def test_an_inference_printed_in_every_form_counts_once():
    assert ticks("".join(FORMS) * 2) == (847, 847)


def test_setup_totals_and_nested_events_are_no_operators():
    text = took(("InitializeRunner", 9), ("tflite::GetModel", 9), ("Iterations(10)", 9), *MODEL)
    assert ticks(text + took(("DecompressToBufferWidth4_16", 9), ("left open", 2**32 - 1))) == (847,)


@pytest.mark.parametrize("between", ["result: 3\n", "\n", "", took(("Invoke", 999))])
def test_repeated_inferences(between):
    assert ticks(took(*MODEL) + between + took(*LATER)) == (847, 851)


def test_like_layers_are_one_inference_even_when_double_spaced():
    layers = "hello\n" + took(*[("FULLY_CONNECTED", 5)] * 3)
    assert ticks(layers) == ticks(layers.replace("\n", "\n\n")) == (15,)


def test_a_model_of_one_operator_with_empty_lines_between_inferences():
    assert ticks("boot\nready\n\n" + "\n".join([took(("ethos-u", 5))] * 3)) == (5, 5, 5)


def test_a_profiler_that_is_never_cleared_repeats_earlier_events():
    assert ticks(took(*MODEL) + "next\n" + took(*MODEL, *LATER)) == (847, 851)


def test_other_output_inside_an_inference_does_not_split_it():
    broken = took(*LATER[:3]) + "wifi: connected\n" + took(*LATER[3:])
    assert ticks(broken) == (851,)
    assert ticks(took(*MODEL) + "next\n" + broken) == (847, 851)


def test_inferences_cut_by_the_capture_are_left_out_with_a_warning(profile):
    group, warnings = profile("run\n".join([took(*MODEL[2:]), took(*MODEL), took(*LATER), took(*MODEL[:2])]))
    assert (group["trial_count"], group["time"]["mean"]) == (2, 849)
    assert "line 1: this inference has only 2 of 4 operators" in warnings


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (took(*MODEL) + "RESHAPE took 1#3 ticks (0 ms).\n", "line 5: a damaged timing line"),
        (ARENA + listed(MODEL).replace("1,ethos-u,40\n", ""), "line 2: event 1 of this table is missing"),
        (took(*MODEL[:3]) + TABLE, "line 4: this table's total matches no inference"),
        (ARENA + TABLE.rsplit('"total', 1)[0], "line 2: this table ends before its total"),
    ],
)
def test_lost_lines_are_reported(profile, text, warning):
    assert warning in profile(text)[1]


@pytest.mark.parametrize("damage", ["", "nan", "4#", "4.5", "12.000"])
def test_a_table_with_a_damaged_row_gives_no_short_total(damage):
    assert ticks(listed(MODEL).replace(",40", "," + damage) + listed(LATER)) == (851,)


@pytest.mark.parametrize(
    "text",
    [
        "Event;Tag;Ticks;;\n0;ADD;11.703;;\n;;;;\n1;MUL;7.0;;\n",
        'Title\nticks,note,tag,event\n"11,703",a,ADD,0\n7e0,b,MUL,1E+00\n',
        '"Event","Tag","Ticks"\n0,ADD,11703\nwifi up, 3 bars\n1,MUL,7\n0,0.25,9\n',
    ],
)
def test_event_tables_from_spreadsheets_or_with_other_output(text):
    assert ticks(text) == (11_710,)


def test_a_table_that_still_holds_the_setup_rows_is_repaired(profile):
    setup = per_tag([("tflite::GetModel", 4), ("tflite::AllocateTensors", 900)], 904)
    group, _ = profile(setup + per_tag([("CONV_2D", 804), ("ADD", 940), ("SOFTMAX", 7)], 847))
    assert times(group) == {"CONV_2D": 800, "ADD": 40, "SOFTMAX": 7}


def test_rows_that_do_not_add_up_leave_only_the_total(profile):
    group, warnings = profile(per_tag([("CONV_2D", 5)], 847))
    assert times(group) == {"[unattributed]": 847}
    assert "do not add up" in warnings


@pytest.mark.parametrize("ending", ["\r", "\r\n", "\r\r\n"])
def test_text_that_keeps_its_carriage_returns(ending):
    assert [ticks(form.replace("\n", ending)) for form in FORMS] == [(847,)] * 3


def test_a_counter_printed_as_signed():
    assert ticks(took(("CONV_2D", -(2**31)))) == (2**31,)


def test_all_zero_ticks_are_no_time(profile):
    text = took(("CONV_2D", 0), ("SOFTMAX", 0)) + ARENA
    assert read_device_figures(text, "log") == DeviceFigures(9000, ())
    assert profile(text)[0]["time"]["mean"] is None
    assert "no timer" in footprint("profile", "device.log").out


@pytest.mark.parametrize(
    ("style", "row"),
    [
        ("Table", lambda *cells: " | ".join(cells)),
        ("CSV", lambda name, *cells: ",".join([f'"{name}"', *cells])),
    ],
)
def test_the_generic_benchmarks_arena_tables(style, row):
    lines = ["Configured arena size = 4096", row("Total", "1", "2"), f"[[ {style} ]]: Arena"]
    lines += [
        row("Total", "900", "100.00"),
        row("NonPersistent", "600", "66.67"),
        row("Persistent", "300", "33.33"),
    ]
    lines += [f"[[ {style} ]]: Allocations", row("Eval tensor data", "0", "48", "44", "4", "5.33")]
    expected = ArenaUse(900, 600, 300, 4096, (Allocation("Eval tensor data", 48, 44, 4),))
    assert read_console_log("\n".join(lines), "log").arena == expected


def test_the_largest_arena_counts_and_capacity_does_not():
    assert read_device_figures(ARENA + ARENA.replace("9000", "100"), "log").arena == 9000
    assert read_device_figures("Configured arena size = 4096\nhello\n", "log") == DeviceFigures(None, ())


def test_device_figures_need_no_heavy_library():
    loaded = sh(
        sys.executable, "-c", "import sys, footprint.runtime.arena_and_ticks; print(*sys.modules)"
    ).split()
    assert "footprint.runtime.arena_and_ticks" in loaded
    assert not {"pandas", "numpy", "pydantic"} & set(loaded)


@given(
    st.lists(st.sampled_from(["CONV_2D", "ADD", "my op", "ns::op"]), min_size=1, max_size=6),
    st.integers(2, 4),
    st.sampled_from([lambda events: took(*events), listed]),
    st.data(),
)
def test_each_inference_totals_its_events(tags, count, form, data):
    runs = [[(tag, data.draw(st.integers(1, 2**31))) for tag in tags] for _ in range(count)]
    assert ticks("done\n".join(map(form, runs))) == tuple(sum(t for _, t in run) for run in runs)


@given(st.lists(st.sampled_from("".join([*FORMS, ARENA]).splitlines()) | st.text(max_size=12), max_size=30))
def test_shuffled_lines_never_crash(lines):
    assert all(total > 0 for total in ticks("\n".join(lines)))
