"""Logs as spreadsheets save them."""

from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.binary.figures import Sizes
from footprint.errors import InputError
from footprint.store import size_csv
from footprint.store.size_csv import LogLayout, SizeRow
from tests.binary.oracles import link
from tests.repos import DATA_DIR
from tests.support import footprint, write

A, B, C = "ab" * 20, "cd" * 20, "ef" * 20
CLEAN = f"date,sha,text,data,bss,total\n2024-01-02 10:00:00,{A},81657,1568,22400,105625\n2024-01-25 11:30:00,{B},83000,1568,22400,106968\n"
SEMICOLONS = CLEAN.replace(",", ";")
FORMS = {
    "byte-order mark": b"\xef\xbb\xbf" + CLEAN.encode(),
    "utf-16 with tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "semicolons": "sep=;\n" + SEMICOLONS.replace("81657", "81.657").replace("105625", "105 625,00"),
    "title": "Größen,,,,,\n,,,,,\n".encode("cp1252") + CLEAN.encode(),
    "header case": CLEAN.replace("date,sha,text", "Date, SHA ,Text"),
    "thousands": CLEAN.replace("81657", '"81,657"').replace("22400", "22400.0"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "extra columns": "".join(f'{n or "id"},{line},"a, note"\n' for n, line in enumerate(CLEAN.splitlines())),
    "a first column of pull requests": "".join(
        f"{f'#{n}' if n else 'PR'},{line}\n" for n, line in enumerate(CLEAN.splitlines())
    ),
    "comments": CLEAN + f"# a note\n#2024-01-26,{B},1,2,3,6\n",
    "day first": CLEAN.replace("2024-01-02", "02/01/2024").replace("2024-01-25", "25/01/2024"),
    "month first": CLEAN.replace("2024-01-02 10:00:00", "1/2/2024 10:00 AM").replace("2024-01-25", "1/25/24"),
    "month names": CLEAN.replace("2024-01-02", "2 Jan 2024").replace(
        "2024-01-25 11:30:00", "2024-01-25T12:30:00+01:00"
    ),
    "merged twice": CLEAN.replace("\n2024-01-25", "\ndate,sha,text,data,bss,total\n2024-01-25"),
}


def rows(content):
    return size_csv.parse(content if isinstance(content, bytes) else content.encode(), Path("log.csv")).rows


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return link(tmp_path_factory.mktemp("elf"), {"m.c": "void reset(void) {}"})


@pytest.mark.parametrize("form", FORMS)
def test_reads_as_the_clean_file_and_takes_a_row_without_damage(form, elf):
    path = Path(DATA_DIR, "board/fw.csv")
    write(".", {path: FORMS[form]})
    before = path.read_bytes()
    assert rows(before) == rows(CLEAN)
    footprint("log", elf, "--target", "board", "--sha", C, "--date", "2024-02-03")
    assert path.read_bytes().startswith(before)
    assert rows(path.read_bytes()) == [*rows(CLEAN), SizeRow(datetime(2024, 2, 3), C, Sizes(2, 0, 0))]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("2024-01-02", "01/02/2024"), "line 2: .*day and month"),
        (CLEAN.replace(B, "1.23457E+39"), "line 3: .*turned into a number"),
        (CLEAN.replace(B, "1.23457E+39").rstrip(), "line 3: .*turned into a number"),
        (CLEAN.replace("2024-01-02 10:00:00", "04:44.3"), "line 2: .*not a whole date"),
        (CLEAN.replace("81657", "8.2E+04"), "line 2: .*whole number"),
        (CLEAN.replace("105625", "105"), "line 2: .*total is 105"),
        (CLEAN.replace("105625", '105625,"open'), "line 2: a quotation mark"),
        (CLEAN + "<<<<<<< HEAD\n", "line 4: a merge-conflict marker"),
        (CLEAN.replace("2024-01-02 10:00:00", "########"), "line 2: .*not a whole date"),
        (CLEAN.replace("2024-01-02 10:00:00", "#VALUE!"), "line 2: .*not a whole date"),
        # Some spreadsheets and editors end no last line, and the next writer cuts off what is taken for torn.
        (CLEAN.replace("83000", "83001").rstrip(), "line 3: .*total is 106968"),
        (CLEAN.replace("1568,22400,106968", ",22400,106968").rstrip(), "line 3: .*whole number"),
        (CLEAN + "Largest,,83000,1568,22400,106000", "line 4: .*total is 106000"),
        (f"date,text,data,bss,total,sha\n2024-01-02,1,2,3,7,{A}", "line 2: .*total is 7"),
        (CLEAN + "checked against release 2", "line 4: has 1 of the columns"),
        (CLEAN.replace("bss", "ram"), "line 1: .*needs a header"),
    ],
)
def test_what_is_ambiguous_is_refused(content, words):
    with pytest.raises(InputError, match="log.csv, " + words):
        rows(content)


sizes = st.builds(Sizes, *[st.integers(0, 10**7)] * 3)
size_rows = st.builds(
    SizeRow, st.datetimes(datetime(1990, 1, 1)), st.binary(min_size=20, max_size=20).map(bytes.hex), sizes
)


@given(st.lists(size_rows, max_size=3), st.data())
def test_any_cut_gives_only_whole_rows(written, data):
    content = size_csv.HEADER.encode() + b"".join(map(LogLayout().encode, written))
    cut = content[: data.draw(st.integers(0, len(content)))]
    whole_lines = (cut + b"\n" * content.startswith(cut + b"\n")).count(b"\n")
    assert rows(cut) == written[: max(whole_lines - 1, 0)]


@given(size_rows, st.permutations(range(7)), st.sampled_from(["utf-8", "utf-16-le"]))
def test_a_row_cut_anywhere_in_any_form_is_never_an_error_or_another_size(row, order, encoding):
    names = dict(zip(order, [*size_csv.COLUMNS, "note"], strict=True))
    header = ("\ufeff" + ";".join(names[position] for position in range(7)) + "\r\n").encode(encoding)
    line = LogLayout(";", tuple(order[:6]), 7, "\r\n", encoding).encode(row)
    for length in range(len(line)):
        assert [each.sizes for each in rows(header + line[:length])] in ([], [row.sizes])
