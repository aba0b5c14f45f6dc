"""`footprint why` and its graph of references, on programs that real compilers and linkers build."""

import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.binary.diff import diff_snapshots
from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references import graph as graph_module
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.snapshot import take_snapshot
from footprint.render.formats import Format, render
from footprint.render.views.diff import file_diff_view
from tests.binary.oracles import gnu_size, measure, rows_named
from tests.binary.why_builds import (
    BARE_METAL,
    EMIT_RELOCS,
    GC_SECTIONS,
    HOSTED,
    SOURCES,
    THUMB,
    build,
    build_for,
)
from tests.binary.why_oracle import score
from tests.binary.why_support import NOIPA, chain, firmware, why
from tests.support import footprint, need, sh, write

# How features.c keeps its symbols: the end of the chain to each.
CHAINS = [
    ["main", "tail"],
    ["main", "heavy", "only_for_heavy", "curve"],
    ["main", "heavy", "only_for_heavy", "scratch"],
    ["main", "dispatch", "commands", "on_close"],
    ["main", "callback"],
    ["main", "count_first", "first_count"],
    ["main", "count_second", "second_count"],
    ["main", "counts", "third_count"],
    ["main", "sum", "samples"],
    ["main", "peek", "neighbour"],
    ["main", "choose", "in_case"],
    ["main", "ping", "pong"],
    ["early", "warm_up"],
]


@pytest.fixture(scope="module")
def thumb(tmp_path_factory):
    """features.c, built for a Cortex-M4."""
    return build_for(tmp_path_factory.mktemp("thumb"), "thumb", "features.c")


@pytest.mark.parametrize("machine", BARE_METAL | HOSTED)
def test_chains_are_those_of_the_source(tmp_path, machine):
    for flags in ((), (EMIT_RELOCS,)):
        path = build_for(tmp_path / str(len(flags)), machine, "features.c", *flags)
        snapshot = take_snapshot(path, ReadOptions())
        owners = {row.owner.name: row.owner for row in snapshot.rows}
        for expected in CHAINS:
            assert [owner.name for owner in snapshot.chain(owners[expected[-1]])][
                -len(expected) :
            ] == expected
    result = score(path)
    assert len(result.confirmed) > 25
    assert (result.wrong, result.missed) == (set(), set())


@pytest.mark.parametrize(
    "machine", ["thumb", "thumb-at-zero", "rv32", "x86-64-pie", "x86-64-fixed", "xtensa", "atmega"]
)
def test_cpp_names_and_vtables(tmp_path, machine):
    path = build_for(tmp_path, machine, "classes.cc", "-fno-devirtualize")
    assert chain(path, "_ZN6shapes5timesEi")[-5:] == [
        *("main", "shapes::Square::Square()", "vtable for shapes::Square"),
        *("shapes::Square::area(int) const", "shapes::times(int)"),
    ]
    for spelling in ("shapes::times(int, int)", "shapes::times(int,int)", "_ZN6shapes5timesEii"):
        assert why(path, spelling)["symbol"] == "shapes::times(int, int)"
    assert (
        why(path, "area")["symbol"]
        == why(path, "Square::area")["symbol"]
        == "shapes::Square::area(int) const"
    )
    assert why(path, "shapes::twice<int>")["symbol"] == "int shapes::twice<int>(int)"
    assert "2 symbols are named 'times'" in footprint("why", path, "times", status=2).err


def test_roots(thumb):
    assert (why(thumb, "main")["root"], chain(thumb, "main")) == ("entry point", ["reset", "main"])
    assert chain(thumb, "reset") == ["reset"]
    assert why(thumb, "ticks")["root"] == "vector table"
    assert chain(thumb, "count_tick") == ["handlers", "on_timer", "count_tick"]
    assert why(thumb, "warm_up")["root"] == "init array"


def test_vector_table_is_found_without_a_map_or_a_conventional_name(thumb, tmp_path):
    (tmp_path / "alone.elf").write_bytes(thumb.read_bytes())
    assert chain(tmp_path / "alone.elf", "count_tick") == ["handlers", "on_timer", "count_tick"]


def test_retained_bytes_are_what_the_linker_drops(thumb, tmp_path):
    source = (SOURCES / "features.c").read_text().replace("heavy(sink) + shared", "tail(sink) + shared")
    before, after = measure(thumb), measure(firmware("thumb", source))
    gone = {row["name"] for row in before["symbol"]} - {row["name"] for row in after["symbol"]}
    found = why(thumb, "heavy")
    assert {row["name"] for row in found["rows"]} == gone == {"heavy", "only_for_heavy", "curve", "scratch"}
    assert found["retained"] == sum(size for name in gone for _, _, size in rows_named(before, name))
    assert abs(gnu_size(thumb)[0][3] - gnu_size(tmp_path / "fw.elf")[0][3] - found["retained"]) <= 8
    assert [row["name"] for row in why(thumb, "pong")["rows"]] == ["pong"]
    assert {row["name"] for row in why(thumb, "ping")["rows"]} == {"ping", "pong"}


def test_nodes_cover_the_pieces(thumb):
    image = open_program(thumb, ReadOptions())
    nodes = ReferenceGraph(image).nodes
    assert all(node.end > node.start for node in nodes)
    assert sum(node.end - node.start for node in nodes) == gnu_size(thumb)[0][3]


def test_aliases_and_partial_names(thumb):
    assert why(thumb, "shared_alias")["size"] == why(thumb, "shared")["size"]
    assert chain(thumb, "shared_alias")[-2:] == ["main", "shared_alias"]
    assert {referrer["name"] for referrer in why(thumb, "shared")["referrers"]} == {"main", "heavy"}
    listed = footprint("why", thumb, "_COUNT", status=2).err
    assert re.findall(r"\w+_count", listed) == [
        "third_count",
        *sorted({"first_count", "second_count"}, key=listed.find),
    ]
    assert "did you mean 'dispatch'" in footprint("why", thumb, "dispacth", status=2).err
    assert "only marks an address" in footprint("why", thumb, "_sdata", status=2).err


def test_statics_with_the_same_name(tmp_path):
    unit = NOIPA + "static int state[%d]; NOIPA int %s(int x) { return state[x]++; }"
    write(".", {"a.c": unit % (2, "from_a"), "b.c": unit % (5, "from_b")})
    path = firmware(
        "thumb", "int from_a(int), from_b(int); int main() { return from_a(1) + from_b(1); }", "a.c", "b.c"
    )
    listed = footprint("why", path, "state", status=2).err
    assert chain(path, "a.c:state")[-2:] == ["from_a", "state"]
    assert chain(path, "b.c:state")[-2:] == ["from_b", "state"]
    address = re.search(r"(0x\w+) +20 B +b.c:state", listed)[1]
    assert why(path, address)["file"] == "b.c"


def test_no_chain_is_invented(tmp_path):
    source = "int orphan_data = 4; NOIPA int orphan() { return orphan_data; } int main() { return 0; }"
    path = firmware("thumb-anchors", source)
    # orphan_data lies at _sdata, which the start-up code names.
    assert chain(path, "orphan") == chain(path, "orphan_data") == []
    assert "No chain of references to orphan was found" in footprint("why", path, "orphan").out


@pytest.mark.parametrize("machine", ["thumb-at-zero", "rv32-at-zero"])
def test_numbers_are_not_addresses(machine):
    source = """
        const unsigned steps[] = {%s};
        const unsigned masks[] = {0x10000000, 0x20000000, 0x40000000, 1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12};
        int first_in_ram = 1;
        volatile unsigned sink;
        NOIPA int target() { return first_in_ram++; }
        NOIPA int inner() { return target() + 1; }
        NOIPA int outer() { return inner() + 1; }
        int main() { sink = steps[sink] + masks[sink]; return outer(); }
    """
    path = firmware(machine, source % ",".join(map(str, range(1, 1500))))
    assert chain(path, "first_in_ram") == ["reset", "main", "outer", "inner", "target", "first_in_ram"]
    assert [referrer["name"] for referrer in why(path, "target")["referrers"]] == ["inner"]


def test_a_call_beats_a_constant_that_equals_the_address():
    source = """
        volatile unsigned baud = BAUD;
        NOIPA int target() { return 1; }
        NOIPA int inner() { return target() + 1; }
        NOIPA int outer() { return inner() + 1; }
        int main() { return outer() + baud; }
    """
    symbols = sh("arm-none-eabi-nm", firmware("thumb-at-zero", source, "-DBAUD=1"))
    path = firmware("thumb-at-zero", source, f"-DBAUD=0x{re.search(r'(.*) T target', symbols)[1]}|1")
    assert chain(path, "target")[-3:] == ["outer", "inner", "target"]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_veneer_to_ram(tmp_path, linker):
    source = """
        NOIPA __attribute__((section(".fast"))) int in_ram(int x) { return x + 1; }
        int main() { return in_ram(1) + 1; }
    """
    write(".", {"main.c": NOIPA + source})
    need("ld.lld-19" if linker == "lld" else THUMB[0])
    sh(*THUMB, "-Os", "-c", "main.c")
    command = "ld.lld-19" if linker == "lld" else "arm-none-eabi-ld"
    sh(
        command,
        "main.o",
        "-e",
        "main",
        "-Ttext=0x08000000",
        "--section-start=.fast=0x20008000",
        "-o",
        "fw.elf",
    )
    first, veneer, last = chain("fw.elf", "in_ram")
    assert (first, last) == ("main", "in_ram")
    assert re.fullmatch("__in_ram_veneer|__Thumb.*Thunk_in_ram", veneer)


def test_kept_table_that_code_walks():
    source = """
        NOIPA int on_a() { return 1; }
        NOIPA int on_b() { return 2; }
        #define HOOK __attribute__((section("hooks"), used))
        HOOK int (*const hook_a)() = on_a;
        HOOK int (*const hook_b)() = on_b;
        extern int (*const __start_hooks[])(), (*const __stop_hooks[])();
        int main() { for (int (*const *hook)() = __start_hooks; hook < __stop_hooks; hook++) (*hook)(); }
    """
    path = firmware("thumb", source)
    for letter in "ab":
        assert why(path, f"on_{letter}")["root"] == "kept section"
        assert chain(path, f"on_{letter}") == [f"hook_{letter}", f"on_{letter}"]


@pytest.mark.parametrize("section", [".params", ".context", ".metadata", ".flash_config", ".program_id"])
def test_kept_section_whose_name_resembles_an_ordinary_one(tmp_path, section):
    source = f"""
        NOIPA int on_load() {{ return 1; }}
        __attribute__((section("{section}"), used)) int (*const settings)() = on_load;
        int main() {{ return 0; }}
    """
    script = (SOURCES / "bare.ld").read_text()
    write(
        ".",
        {
            "main.c": NOIPA + source,
            "keep.ld": script.replace("KEEP(*(.vectors", f"KEEP(*(.vectors {section}"),
        },
    )
    path = build(tmp_path, BARE_METAL["thumb"], "-nostdlib", "-T", "keep.ld", "startup.c", "main.c")
    assert (why(path, "on_load")["root"], chain(path, "on_load")) == ("kept section", ["settings", "on_load"])


@pytest.mark.parametrize(
    "section", [".text.params", ".ramfunc", ".itcm_text", ".iram1.5", ".ccmram", ".RamFunc"]
)
def test_unused_code_in_an_ordinary_section_is_no_root(section):
    source = f'__attribute__((section("{section}"))) int orphan() {{ return 1; }} int main() {{ return 0; }}'
    assert chain(firmware("thumb-anchors", source), "orphan") == []


def test_link_that_overflowed(tmp_path):
    source = "const char font[2 << 20] = {1}; volatile int input; int main() { return font[input]; }"
    with pytest.raises(AssertionError, match="overflowed") as failure:
        firmware("thumb", source)
    excess = int(re.search(r"overflowed by (\d+) bytes", str(failure.value))[1])
    for file in ("fw.elf", "fw.map"):
        error = footprint("why", file, "font", status=2).err
        assert f"overflowed FLASH by {excess:,} B" in error and "-Wl,--noinhibit-exec" in error
    assert chain(firmware("thumb", source, "-Wl,--noinhibit-exec"), "font") == ["reset", "main", "font"]


def test_assembly_that_falls_through():
    code = "".join(
        f".global {name}\n.type {name},%function\n{name}: {body}\n.size {name},.-{name}\n"
        for name, body in (("negate", "negs r1, r1"), ("plus", "adds r0, r1\nbx lr"), ("after", "bx lr"))
    )
    write(".", {"sums.S": ".syntax unified\n.thumb\n" + code})
    path = firmware("thumb", "int negate(int, int); int main() { return negate(1, 2) + 1; }", "sums.S")
    assert (chain(path, "plus")[-3:], chain(path, "after")) == (["main", "negate", "plus"], [])


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_shared_object_through_plt_and_got(tmp_path, compiler):
    source = """
        #include <stdio.h>
        int level;
        static NOIPA int hidden() { return puts("x") + level; }
        int inner() { return hidden() + 1; }
        int outer() { return inner() + 1; }
    """
    write(".", {"lib.c": NOIPA + source})
    path = build(tmp_path, (compiler, "-O2", "-fPIC", "-shared"), "lib.c")
    assert (why(path, "hidden")["root"], chain(path, "hidden")) == ("exported symbol", ["inner", "hidden"])
    assert [referrer["name"] for referrer in why(path, "inner")["referrers"]] == ["outer"]
    assert [referrer["name"] for referrer in why(path, "level")["referrers"]] == ["hidden"]
    assert "is not defined here" in footprint("why", path, "puts", status=2).err


def test_unwind_tables_keep_the_unwinder(tmp_path):
    write(".", {"main.c": "int main() { return 0; }"})
    path = build(tmp_path, (*THUMB, "-Os", "-funwind-tables", "--specs=nosys.specs", *GC_SECTIONS), "main.c")
    assert chain(path, "__gnu_unwind_execute")[-3:] == [
        "__aeabi_unwind_cpp_pr0",
        "__gnu_unwind_pr_common",
        "__gnu_unwind_execute",
    ]


def as_unknown_processor(path):
    """Change an ELF file's e_machine to the MSP430's, for which there is no decoder."""
    content = bytearray(path.read_bytes())
    content[18] = 105
    path.write_bytes(content)
    return path


def test_other_processor_has_the_chain_of_the_map_or_of_relocations(tmp_path):
    source = '#include <stdio.h>\nchar text[9]; NOIPA void show(int x) { sprintf(text, "%d", x); }\n'
    write(".", {"main.c": NOIPA + source + "int main() { show(text[0]); }"})
    avr = ("avr-gcc", "-mmcu=atmega328p", "-Os", *GC_SECTIONS)
    need(avr[0])
    sh(*avr, "-c", "main.c")
    path = as_unknown_processor(build(tmp_path, avr, "main.o"))
    found = why(path, "fputc")
    assert [(link["name"], link["file"]) for link in found["chain"]] == [
        ("main.o", "main.o"),
        ("sprintf", "libc.a(sprintf.o)"),
        ("vfprintf", "libc.a(vfprintf_std.o)"),
        ("fputc", "libc.a(fputc.o)"),
    ]
    assert (found["retained"], chain(path, "show")) == (None, [])
    path = as_unknown_processor(build(tmp_path, avr, "main.o", EMIT_RELOCS))
    assert chain(path, "fputc")[-5:] == [
        "main",
        "show",
        "sprintf",
        "vfprintf",
        "fputc",
    ]


def test_stripped_file_with_its_map(thumb, tmp_path):
    sh("arm-none-eabi-strip", thumb, "-o", "bare.elf")
    assert "has no symbols" in footprint("why", "bare.elf", "main", status=2).err
    found = why("bare.elf", "curve", "--map", thumb.with_suffix(".map"))
    assert [link["name"] for link in found["chain"]] == ["reset", "main", "heavy", "only_for_heavy", "curve"]


def test_object_file_is_refused():
    need(THUMB[0])
    sh(*THUMB, "-c", SOURCES / "features.c")
    assert "give a linked one" in footprint("why", "features.o", "main", status=2).err


@pytest.mark.parametrize("format", ["table", "markdown", "csv"])
def test_formats(thumb, format):
    out = footprint("why", thumb, "on_open", "--format", format).out
    assert re.search(r"reset.*\n.*main.*\n.*dispatch.*\n.*commands.*\n.*on_open", out)


def test_diff_says_what_pulled_in_float_printf(tmp_path):
    source = """
        #include <stdio.h>
        char line[32];
        volatile float reading;
        NOIPA void log_reading(void) { %s; }
        int main() { log_reading(); return line[0]; }
    """
    snapshots = []
    for name, body in (("old", "line[0] = reading > 1"), ("new", 'snprintf(line, 32, "%f", reading)')):
        write(name, {"main.c": NOIPA + source % body})
        path = build(tmp_path / name, (*THUMB, "-Os", "--specs=nosys.specs", *GC_SECTIONS), "main.c")
        snapshots.append(take_snapshot(path, ReadOptions()))
    result = diff_snapshots(*snapshots)
    (change,) = [row for row in result.changes if row.name == "_dtoa_r"]
    assert change.chain[-5:] == ("main", "log_reading", "snprintf", "_svfprintf_r", "_dtoa_r")
    text = render(file_diff_view("old", "new", result, 10), Format.table)
    assert re.search("_dtoa_r is new, through .*main → log_reading → snprintf", text)
    assert render(file_diff_view("old", "new", result, 1), Format.table).count("is new, through") == 1


def test_snapshot_is_the_same_in_every_process_and_imports_only_what_it_needs(thumb):
    script = """if True:
        import sys, pathlib
        from footprint.binary.snapshot import ReadOptions, take_snapshot
        print(take_snapshot(pathlib.Path(sys.argv[1]), ReadOptions(), explain=sys.argv[2] == "yes").kept_by)
        print([name for name in ("capstone", "numpy", "tflite") if name in sys.modules])
    """
    one, other, plain = (
        sh(sys.executable, "-c", script, thumb, explain, env={"PYTHONHASHSEED": seed})
        for explain, seed in (("yes", "1"), ("yes", "2"), ("no", "1"))
    )
    assert one == other and "on_close" in one and one.endswith("['capstone']\n")
    assert plain == "{}\n[]\n"


def test_a_fault_in_the_graph_does_not_fail_a_measurement(thumb, monkeypatch):
    monkeypatch.setattr(graph_module, "collect_references", lambda *_: 1 / 0)
    assert take_snapshot(thumb, ReadOptions()) == take_snapshot(thumb, ReadOptions(), explain=False)


@pytest.fixture(
    scope="module",
    params=["thumb", "arm", "rv32", "aarch64-pie", "x86-64-fixed", "xtensa", "xtensa-properties", "atmega"],
)
def program(request, tmp_path_factory):
    """features.c with its relocations, built for each decoder."""
    return build_for(tmp_path_factory.mktemp("noise"), request.param, "features.c", EMIT_RELOCS)


@given(noise=st.randoms(use_true_random=True), anywhere=st.booleans())
def test_any_bytes_give_a_graph_or_a_clear_error(program, noise, anywhere):
    content = bytearray(program.read_bytes())
    text = open_program(program, ReadOptions()).elf.section(".text")
    content[text.offset : text.offset + text.size] = noise.randbytes(text.size)
    if anywhere:  # also damage the tables at the end of the file
        for _ in range(40):
            content[noise.randrange(len(content) - 4096, len(content))] = noise.randrange(256)
    path = program.with_name("noise.elf")
    path.write_bytes(content)
    footprint("why", path, "main", status=None if anywhere else 0)
