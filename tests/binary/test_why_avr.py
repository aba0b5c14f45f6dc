"""`footprint why` on AVR. The chains of features.c are in test_why.py, with those of the other processors."""

import random
import re

import pytest

from footprint.binary.references.machines.avr.instructions import decode
from footprint.binary.references.machines.operation import Flow
from tests.binary.oracles import gnu_size
from tests.binary.why_builds import AVR, EMIT_RELOCS, GC_SECTIONS, build
from tests.binary.why_oracle import score
from tests.binary.why_support import NOIPA, chain, referrers, retained_names, why, without_map
from tests.support import need, sh, write

HEADERS = "".join(f"#include <avr/{name}.h>\n" for name in ("eeprom", "interrupt", "pgmspace"))


def program(device, source, *flags, folder="."):
    """Build C source for a device, and return the ELF file."""
    write(folder, {"main.c": HEADERS + NOIPA + "volatile unsigned char input;\n" + source})
    return build(folder, AVR, f"-mmcu={device}", "-Os", *GC_SECTIONS, "main.c", *flags)


def each_form(device, source, *flags):
    """Yield the program with relocations, with only its map, and alone."""
    yield program(device, source, *flags, EMIT_RELOCS, folder="relocations")
    path = program(device, source, *flags, folder="plain")
    yield path
    yield without_map(path)


def test_vectors_and_start_up():
    source = """
        int ticks = 1;
        NOIPA void count(void) { ticks++; }
        ISR(TIMER0_OVF_vect) { count(); }
        __attribute__((constructor)) void early(void) { input = 1; }
        __attribute__((naked, used, section(".init3"))) void before_data(void) { input = 2; }
        int main() { return input; }
    """
    for path in each_form("atmega328p", source):
        assert why(path, "ticks")["root"] == "vector table"
        assert chain(path, "ticks") == ["__vectors", "__vector_16", "count", "ticks"]
        assert referrers(path, "ticks") == {"count"}  # although it lies at __data_start
        assert why(path, "main")["root"] == why(path, "before_data")["root"] == "entry point"
        # Only the map separates the constructors from the vectors before them.
        assert why(path, "early")["root"] == ("init array" if path.name == "fw.elf" else "vector table")


def test_progmem_and_eeprom():
    source = """
        const char font[3000] PROGMEM = {1};
        const char yes[] PROGMEM = "yes", no[] PROGMEM = "no", maybe[] PROGMEM = "maybe";
        const char *const answers[] PROGMEM = {yes, no, maybe};
        const char banner[] PROGMEM = "hello";
        unsigned char EEMEM setting, EEMEM other_setting;
        char line[8];
        NOIPA int glyph(int x) { return pgm_read_byte(font + x); }
        NOIPA void answer(int x) { strcpy_P(line, (const char *)pgm_read_word(answers + x)); }
        NOIPA void greet(void) { strcpy_P(line, banner); }
        NOIPA int load(void) { return eeprom_read_byte(&setting); }
        NOIPA void save(void) { eeprom_write_byte(&other_setting, 1); }
        int main() { answer(input); greet(); save(); return load() + GLYPH(input); }
    """
    smaller = program("atmega328p", source, "-DGLYPH=", folder="smaller")
    for path in each_form("atmega328p", source, "-DGLYPH=glyph"):
        assert chain(path, "maybe")[-3:] == ["answer", "answers", "maybe"]
        assert [referrers(path, name) for name in ("banner", "setting", "other_setting")] == [
            {"greet"},
            {"load"},
            {"save"},
        ]
        assert retained_names(path, "glyph") == {"glyph", "font"}
        assert 0 <= gnu_size(path)[0][3] - gnu_size(smaller)[0][3] - why(path, "glyph")["retained"] <= 24


def test_bytes_of_a_table_are_not_read_as_calls():
    source = """
        NOIPA int target(void) { return input; }
        NOIPA int caller(void) { return target() + 1; }
        __asm__(".section .progmem.data,\\"a\\"\\n.align 1\\nbytes: .word 1, 0x940e, WORD\\n.text");
        extern const char bytes[];
        int main() { return caller() + pgm_read_byte(bytes + input); }
    """
    symbols = sh("avr-nm", program("atmega328p", source.replace("WORD", "0")))
    word = int(re.search(r"(\w+) T target", symbols)[1], 16) // 2
    for path in each_form("atmega328p", source.replace("WORD", str(word))):
        assert referrers(path, "target") == {"caller"}


def test_pointers_beyond_128_kib_go_through_trampolines():
    source = (
        "".join(f"const char {name}[30000] PROGMEM = {{1}};" for name in "abcde")
        + """
        NOIPA int in_table(void) { return input + 1; }
        NOIPA int as_argument(void) { return input + 2; }
        int (*volatile handler)(void) = in_table;
        NOIPA int apply(int (*function)(void)) { return function() + 1; }
        #define READ(name) NOIPA int read_##name(void) { return pgm_read_byte_far(pgm_get_far_address(name)); }
        READ(a) READ(b) READ(c) READ(d) READ(e)
        int main() { return handler() + apply(as_argument) + read_a() + read_b() + read_c() + read_d() + read_e(); }
    """
    )
    for path in each_form("atmega2560", source):
        assert int(re.search(r"(\w+) T in_table", sh("avr-nm", path))[1], 16) > 128 * 1024
        assert chain(path, "in_table")[-3:] == ["main", "handler", "in_table"]
        assert referrers(path, "as_argument") == {"main"}
        assert retained_names(path, "handler") == {"handler", "in_table"}
        assert [referrers(path, name) for name in "abcde"] == [{f"read_{name}"} for name in "abcde"]


def test_relative_call_round_the_end_of_the_flash():
    source = """
        NOIPA int low(void) { return input; }
        NOIPA void filler(void) { __asm__ volatile(".skip 6000"); }
        __attribute__((section(".text.zz"))) int main() { filler(); return low() + 1; }
    """
    path = program("atmega8", source, "-fno-toplevel-reorder")
    targets = re.findall(r"rcall\s+\.\+(\d+)", sh("avr-objdump", "-d", path).partition("<main>:")[2])
    assert any(int(offset) > 2000 for offset in targets)
    assert referrers(path, "low") == {"main"}


def test_reduced_core():
    source = "char count; NOIPA void step(void) { count++; } int main() { step(); return input; }"
    assert referrers(program("attiny10", source, "-mabsdata"), "count") == {"step"}


def test_constants_that_equal_an_address():
    source = """
        char first[7], buffer[40];
        NOIPA int use(char *text) { return text[input] + first[input]; }
        NOIPA int owner(void) { return use(buffer); }
        NOIPA void set_timer(void) { OCR1A = NUMBER; }
        NOIPA int divide(int x) { return x / NUMBER; }
        NOIPA int compare(int x) { return x == NUMBER ? input : 3; }
        int main() { set_timer(); return owner() + divide(input) + compare(input); }
    """
    symbols = sh("avr-nm", program("atmega328p", source, "-DNUMBER=301"))
    address = re.search(r"(\w{4}) B buffer", symbols)[1]
    assert referrers(program("atmega328p", source, f"-DNUMBER=0x{address}"), "buffer") == {"owner"}


def test_array_that_is_indexed_from_a_letter():
    source = """
        char widths[26] = {1};
        NOIPA int width(int letter) { return widths[letter - 'a']; }
        int main() { return width(input); }
    """
    for path in each_form("atmega328p", source):
        assert chain(path, "widths")[-2:] == ["width", "widths"]


def test_floating_point_routines_each_have_their_own_bytes():
    """avr-libc gives __addsf3x a size that reaches over the functions after it."""
    source = "volatile float x; int main() { x = x + 1; x = x / 3; return x < 2; }"
    path = program("atmega328p", source, EMIT_RELOCS)
    assert chain(path, "__divsf3x")[-3:] == ["main", "__divsf3", "__divsf3x"]
    assert "__divsf3" not in retained_names(path, "__addsf3x")
    result = score(path)
    assert len(result.confirmed) > 10 and not result.wrong | result.missed


@pytest.mark.parametrize("is_reduced_core", [False, True])
def test_decoding_agrees_with_objdump(tmp_path, is_reduced_core):
    need("avr-objdump")
    generator = random.Random(1)
    # Every seventh word, and all of the crowded group 9. The second word is an LDI, so it never starts a long one.
    words = sorted({*range(0, 0x10000, 7), *range(0x9000, 0x9800)})
    if is_reduced_core:
        words = range(0xA000, 0xB000, 3)
    content = b"".join(
        (word | (0xE000 + generator.randrange(4096)) << 16).to_bytes(4, "little") for word in words
    )
    (tmp_path / "words.bin").write_bytes(content)
    machine = "avr:100" if is_reduced_core else "avr:107"
    listing = sh("avr-objdump", "-Dz", "-bbinary", f"-m{machine}", "--adjust-vma=0x10000", "words.bin")
    flows = {"call": Flow.CALL, "jmp": Flow.JUMP, "icall": Flow.INDIRECT_CALL, "ijmp": Flow.INDIRECT_JUMP}
    flows |= {
        "rcall": Flow.CALL,
        "rjmp": Flow.JUMP,
        "eicall": Flow.INDIRECT_CALL,
        "eijmp": Flow.INDIRECT_JUMP,
    }
    flows |= dict.fromkeys(("cpse", "sbrc", "sbrs", "sbic", "sbis"), Flow.BRANCH)
    flows |= dict.fromkeys(("ret", "reti"), Flow.RETURN)
    lines = re.findall(r"^ +(\w+):\t((?:\w\w )+) *\t(\w+)\t?([^;\n]*)(?:; +(\w+))?", listing, re.MULTILINE)
    assert len(lines) > len(words)
    for address, code, name, operands, comment in lines:
        operation = decode(
            content, int(address, 16) - 0x10000, int(address, 16), is_reduced_core=is_reduced_core
        )
        is_branch, case = name.startswith("br") and name != "break", (code, name, operands)
        fields = operands.replace(",", " ").split()
        assert operation.size == len(code.split()), case
        assert operation.flow is (Flow.BRANCH if is_branch else flows.get(name, Flow.NEXT)), case
        if is_branch or name in ("rcall", "rjmp", "call", "jmp"):
            assert operation.target == int(comment, 16), case
        if is_reduced_core and name in ("lds", "sts"):  # objdump 2.26 leaves out bit 7 of the address
            assert 0x40 <= operation.immediate < 0xC0, case
            operation = operation._replace(immediate=operation.immediate & 0x7F)
        if name in ("ldi", "subi", "sbci", "cpi", "lds", "adiw", "sbiw", "in"):
            assert (operation.mnemonic, operation.immediate) == (name, int(fields[1], 16)), case
        if name in ("sts", "out"):
            assert (operation.immediate, f"r{operation.sources[0]}") == (int(fields[0], 16), fields[1]), case
        if name in ("ld", "ldd", "st", "std"):
            assert "XYZ"[(operation.sources[0] - 26) // 2] in operands, case
        if fields and re.fullmatch(
            r"ld[isd]?|movw?|ad[dc]|subi?|sbci?|adiw|sbiw|in|pop|e?lpm|inc|com|lsr", name
        ):
            assert f"r{operation.destination}" == fields[0], case
