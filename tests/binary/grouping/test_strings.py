"""`--by string`: each string's text, its size and its users."""

import csv
import io

import pytest

from tests.binary.grouping.support import SECTIONS, grouped, rows_in
from tests.binary.oracles import SCRIPT, link
from tests.support import footprint, sh

SOURCES = {
    "main.c": r"""
        void say(const void *); void warn(void); void odd(void);
        const char banner[] = "Acme 3000";
        const char *const names[] = {"north", "south"};
        const unsigned numbers[] = {0x41424344, 0x00454647, 7};
        void reset(int x) { say("fatal sensor error"); say(banner); say(names[x]); say(numbers); warn(); odd(); }
    """,
    "warn.c": r"""
        const void *volatile last;
        __attribute__((noipa)) void say(const void *text) { last = text; }
        void warn(void) { say("sensor error"); say("north"); }
        void odd(void) {
            say("=SUM(A1:A9)"); say("\x1b[2J\"red\"\r\n"); say("<b>|`@all`|</b>"); say("25 \xc2\xb0""C");
            say(L"wide text");
        }
    """,
}


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return link(tmp_path_factory.mktemp("strings"), SOURCES, "-g", *SECTIONS)


def users(row):
    return [user["name"] for user in row["users"]]


@pytest.mark.parametrize("has_map", [True, False])
def test_each_string_has_its_text_size_and_users(firmware, tmp_path, has_map):
    path = firmware
    if not has_map:
        path = tmp_path / "alone.elf"
        path.write_bytes(firmware.read_bytes())
    rows = {row["text"]: row for row in grouped(path, "string")["rows"] if row["text"]}
    assert {text: users(row) for text, row in rows.items()} == {
        "fatal sensor error": ["reset"],
        "Acme 3000": ["banner", "reset"],
        "north": ["names", "warn"],
        "south": ["names"],
        "=SUM(A1:A9)": ["odd"],
        '\x1b[2J"red"\r\n': ["odd"],
        "<b>|`@all`|</b>": ["odd"],
        "25 °C": ["odd"],
        "wide text": ["odd"],
    }
    for text, row in rows.items():
        assert row["size"] == (40 if text == "wide text" else len(text.encode()) + 1)
    assert rows["fatal sensor error"]["tails"] == [
        {"text": "sensor error", "users": [{"name": "warn", "file": "warn.c"}]}
    ]


def test_text_stays_text_in_every_format(firmware):
    def output(format):
        return footprint("size", firmware, "--by", "string", "--format", format).out

    assert r'"\x1b[2J\"red\"\r\n"' in output("table")
    assert 'reset; its end "sensor error": warn' in output("table")
    assert not any(
        "\x1b" in output(format) or "\r" in output(format) for format in ("table", "csv", "markdown")
    )
    assert "<b>" not in output("markdown") and "@all" not in output("markdown")
    assert '"=SUM(A1:A9)"' in [row["name"] for row in csv.DictReader(io.StringIO(output("csv")))]


def test_strings_that_were_not_merged_are_counted(tmp_path):
    path = link(tmp_path, SOURCES, "-fno-merge-constants")
    rows = rows_in("FLASH", path, "string")
    assert (rows['"north"']["copies"], rows['"north"']["size"], users(rows['"north"'])) == (
        2,
        12,
        ["names", "warn"],
    )
    assert (rows['"sensor error"']["size"], rows['"fatal sensor error"']["tails"]) == (13, [])


def test_an_object_or_a_stripped_file_has_text_but_no_users(firmware):
    sh("arm-none-eabi-strip", firmware, "-o", "stripped.elf")
    for path, note in (
        (firmware.with_name("main.o"), "only in a linked program"),
        ("stripped.elf", "no symbols"),
    ):
        binary = grouped(path, "string")
        assert [users(row) for row in binary["rows"] if row["text"] == "fatal sensor error"] == [[]]
        assert note in binary["notes"][-1]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_row_is_spelled_so_that_c_reads_the_same_string(tmp_path, level):
    source = r"""
        const void *volatile last; volatile int port;
        void reset(void) {
            last = "ready\n"; last = L"wide text"; last = "\033c resets it";
            for (const __WCHAR_TYPE__ *letter = L"letter by letter"; *letter; letter++) port = *letter;
        }
    """
    rows = rows_in("FLASH", link(tmp_path, {"main.c": source}, level), "string")
    assert {name: row["size"] for name, row in rows.items() if row["text"]} == {
        r'"ready\n"': 7,
        'U"wide text"': 40,
        r'"\033c resets it"': 13,
        'U"letter by letter"': 68,
    }


@pytest.mark.parametrize("origin", ["0x08000020", "0x4120"])
def test_a_jump_table_after_strings_is_no_string(tmp_path, origin):
    source = """
        const char *volatile last;
        void reset(int x) {
            switch (x) {
                case 0: last = "first case"; break; case 1: last = "ok"; break; case 2: last = "no"; break;
                case 3: last++; break; case 4: last--; break; case 5: last = 0; break;
            }
        }
    """
    compiler = ("arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb")
    path = link(
        tmp_path, {"m.c": source}, "-O0", compiler=compiler, script=SCRIPT.replace("0x08000000", origin)
    )
    rows = rows_in("FLASH", path, "string")
    assert {row["text"] for row in rows.values()} == {None, "first case", "ok", "no"}
    assert rows.get("[string padding]", {"size": 0})["size"] <= 3
