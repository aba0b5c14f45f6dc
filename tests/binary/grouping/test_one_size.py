"""`why` gives a symbol the size that `size --by symbol` gives it, or says why the two seem to differ."""

import pytest

from tests.binary.grouping.support import SECTIONS, grouped
from tests.binary.oracles import link
from tests.support import footprint

SOURCE = """
    volatile int sink; int counter = 5;
    __attribute__((noipa)) void leaf(void) { sink = 0x12345678; }
    void other_name(void) __attribute__((alias("leaf")));
    __attribute__((noipa)) void dispatch(int x) {
        switch (x) {
            case 0: sink = 3; break; case 1: leaf(); break; case 2: sink += 9; break; case 3: sink ^= 5; break;
            case 4: sink *= 7; break; case 5: sink = counter++; break; case 6: sink >>= 1; break;
        }
    }
    int *first(void) { static int state[3]; return state; }
    int *second(void) { static int state[5]; return state; }
    int *(*volatile hooks[])(void) = {first, second};
    void reset(int x) { dispatch(x); hooks[x](); }
"""


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    """Cortex-M0 code keeps its jump tables in .rodata."""
    compiler = ("arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb")
    return link(tmp_path_factory.mktemp("sizes"), {"m.c": SOURCE}, "-O2", "-g", *SECTIONS, compiler=compiler)


def test_every_size_that_why_shows_is_a_row_of_size(firmware):
    rows = [row for row in grouped(firmware, "symbol")["rows"] if row["address"] is not None]
    sizes = {(row["name"], row["size"]) for row in rows}
    for row in rows:
        why = footprint("why", firmware, hex(row["address"]), "--format", "json").json
        assert (why["symbol"], why["size"]) == (row["name"], row["size"])
        assert sum(part["size"] for part in why["parts"] if row["region"] in part["regions"]) == row["size"]
        assert {(link["name"], link["size"]) for link in why["chain"]} <= sizes


@pytest.mark.parametrize(
    ("symbol", "explanation"),
    [
        ("dispatch", "28 B in .rodata that the compiler made for it"),
        ("counter", "4 B in FLASH and 4 B in RAM, because it is stored in one and copied to the other"),
        ("other_name", "shares its bytes with leaf"),
        ("state.0", "not counted here: state.1 (20 B)"),
    ],
)
def test_why_explains_a_size_that_seems_to_differ(firmware, symbol, explanation):
    assert explanation in footprint("why", firmware, symbol).out


def test_rows_of_one_name_show_the_suffix_that_why_takes(firmware):
    table = footprint("size", firmware, "--by", "symbol").out
    assert "state.0" in table and "state.1" in table
