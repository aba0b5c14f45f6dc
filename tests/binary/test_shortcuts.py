"""The shortcuts that make `size` and `diff` quick: each must give what the long way gives."""

import json
import sys
from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footprint.binary import symbol_diff
from footprint.binary.dwarf import units
from footprint.binary.image import ReadOptions, open_program
from footprint.binary.linkmap import gnu_listing
from footprint.binary.linkmap.reader import parse_map
from footprint.errors import InputError
from tests.binary.oracles import link
from tests.support import footprint, sh

SECTIONS = ("-g", "-ffunction-sections", "-fdata-sections")
MAIN = """
extern const short table[], *middle;
extern const char *greet(int);
volatile %s dividend, divisor;
static char flag;
__attribute__((noipa)) int with_a_long_name_that_gets_a_line_of_its_own(int x) { return table[x] + *middle + flag++; }
int alias(int) __attribute__((alias("with_a_long_name_that_gets_a_line_of_its_own")));
void reset(void) { dividend /= divisor; divisor = alias(*greet(1)) + *greet(*"hello"); }
"""
OTHER_SOURCES = {
    "greet.c": 'const char *greet(int x) { return x ? "hello" : "goodbye"; }',
    "table.c": "const short table[5] = {1, 2, 3}, *middle = table + 2;",  # no code tells this object's unit
}


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Two programs. The new one divides 64-bit numbers, which takes a large function from libgcc."""
    return [
        link(tmp_path_factory.mktemp("fw"), {"main.c": MAIN % kind, **OTHER_SOURCES}, *SECTIONS, "-lgcc")
        for kind in ("int", "long long")
    ]


def parsed(text):
    try:
        return parse_map(text, "fw.map")
    except InputError as error:
        return str(error)


DAMAGES = [
    lambda line: line,
    lambda line: "",
    lambda line: line + line,
    lambda line: line.rstrip() + " \n",
    lambda line: line.lstrip(),
    lambda line: line[:30].rstrip() + "\n" + line[30:].lstrip(),
    lambda line: line.rstrip() + " = .\n",
    lambda line: line.replace("0x0", "0x1", 1),
]


@settings(max_examples=200, deadline=None)
@given(st.data())
def test_a_map_reads_the_same_line_by_line(versions, data):
    lines = versions[1].with_suffix(".map").read_text().splitlines(keepends=True)
    with_addresses = [
        number for number, line in enumerate(lines) if " 0x08" in line or line.startswith(" .text.")
    ]
    for number in data.draw(st.lists(st.sampled_from(with_addresses), max_size=3)):
        lines[number] = data.draw(st.sampled_from(DAMAGES))(lines[number])
    text = "".join(lines)
    assert gnu_listing._PLAIN_INPUT.search(text)
    with patch.object(gnu_listing, "_plain_input_at", return_value=None):
        expected = parsed(text)
    assert parsed(text) == expected


def test_named_symbols_lack_only_the_mapping_symbols(versions):
    elf = open_program(versions[1], ReadOptions()).elf
    expected = [symbol for symbol in elf.symbols if symbol.name not in ("$t", "$d")]
    assert len(expected) < len(elf.symbols)
    assert sorted(elf.named_symbols, key=repr) == sorted(expected, key=repr)


def test_only_the_unit_with_a_wanted_address_is_searched_for_variables(versions):
    with patch.object(units, "find_variables", wraps=units.find_variables) as search:
        pieces = open_program(versions[0], ReadOptions()).pieces
    assert search.call_count == 1
    assert {piece.owner.file for piece in pieces if piece.owner.name in ("table", "middle")} == {"table.c"}
    with patch.object(units, "may_have_variable_at", return_value=True):
        assert open_program(versions[0], ReadOptions()).pieces == pieces


def test_letting_go_of_the_map_changes_no_figure(versions):
    whole = open_program(versions[1], ReadOptions())
    lean = open_program(versions[1], replace(whole.options, is_for_sizes_only=True))
    assert lean.rows == whole.rows
    assert not any(section.inputs for section in lean.link_map.sections)
    assert (lean.regions, lean.notes, lean.physical_memories) == (
        whole.regions,
        whole.notes,
        whole.physical_memories,
    )


def test_a_table_says_when_it_leaves_the_stack_out_and_json_never_does(versions, monkeypatch):
    whole = footprint("diff", *versions).out
    result = footprint("diff", *versions, "--format", "json").json
    sizes, _, stack = whole.partition("main stack")
    assert "is new, through reset" in sizes and stack and result["stack"]
    assert footprint("diff", *versions, "--no-stack").out.strip() == sizes.strip()
    assert footprint("diff", *versions, "--no-stack", "--format", "json").json == {**result, "stack": None}

    monkeypatch.setattr(symbol_diff, "QUICK_STACK_CODE_BYTES", 100)
    shortened, _, remedy = footprint("diff", *versions).out.partition("The stacks were not compared")
    assert shortened.strip() == sizes.strip() and "--stack" in remedy
    assert footprint("diff", *versions, "--stack").out == whole
    assert footprint("diff", *versions, "--format", "json").json == result


def test_a_diff_that_shows_no_chain_loads_no_graph_and_no_schema(versions):
    script = """if True:
        import sys
        from footprint.cli.dispatch import run
        run(["diff", *sys.argv[1:], "--no-stack"])
        print([name for name in ("footprint.binary.references.graph", "pydantic") if name in sys.modules])
    """
    assert sh(sys.executable, "-c", script, *reversed(versions)).endswith("\n[]\n")


def test_two_processes_give_the_diff_of_one(versions):
    in_turns = "from footprint.binary.references import second_core; second_core.is_available = lambda: False"
    outputs = [
        sh(sys.executable, "-c", f"{first}\nimport footprint.__main__", "diff", *versions, "--format", "json")
        for first in ("", in_turns)
    ]
    assert outputs[0] == outputs[1] and json.loads(outputs[0])["stack"]["frames"]


def test_work_side_by_side_warns_and_fails_in_order():
    script = """if True:
        import logging, sys
        from footprint.binary.side_by_side import run_both
        from footprint.progress import logger
        logging.basicConfig(stream=sys.stdout, format="%(message)s")

        def work(name, failing):
            logger.warning("from %s", name)
            if name in failing:
                raise ValueError(name + " failed")
            return name

        for failing in ("", "b", "ab"):
            try:
                print(run_both(lambda: work("a", failing), lambda: work("b", failing)))
            except ValueError as error:
                print(error)
    """
    assert sh(sys.executable, "-c", script).splitlines() == [
        *("from a", "from b", "('a', 'b')"),
        *("from a", "from b", "b failed"),
        *("from a", "a failed"),
    ]
