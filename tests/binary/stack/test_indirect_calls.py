"""Where an indirect call can go: never fewer functions than it can reach, and few more."""

from pathlib import Path

import pytest

from footprint.binary.image import ReadOptions, open_program
from footprint.binary.stack.analysis import analyse_stack
from footprint.config.rules import BinaryRules, StackRules
from tests.binary.stack.support import AARCH64, AVR, M0, M4, PRELUDE, RV32, X86, build
from tests.support import need, sh, write

PIE = ("gcc", "-fPIE", "-static-pie")


def report_of(elf):
    return analyse_stack(open_program(elf, ReadOptions()), given=["start"])


def targets(report, caller):
    calls = [call for call in report.indirect_calls if call.name.partition("(")[0] == caller]
    return {target.partition("(")[0] for call in calls for target in call.targets}


def rules(report, caller):
    return {call.rule for call in report.indirect_calls if call.name.partition("(")[0] == caller}


def functions(parameters, *names):
    return "".join(
        f"KEEP void {name}({parameters}) {{ FRAME({8 + 8 * len(name) + index}); }}\n"
        for index, name in enumerate(names)
    )


TABLES = (
    functions("int x", "a1", "a2", "a3", "b1", "b2", "b3", "c1", "c2", "d1", "d2")
    + """
const struct { const char *name; void (*run)(int); } commands[] = {{"a", a1}, {"b", a2}, {"c", a3}};
void (*const digits[])(int) = {b1, b2, b3};
void (*const from_one[])(int) = {c1, c2};
struct module { char id; void (*run)(int); };
const struct module first = {1, d1}, second = {2, d2}, *const modules[] = {&first, &second};
KEEP void command(int i) { commands[i].run(i); }
KEEP void digit(long c) { digits[c - '0'](c); }
KEEP void numbered(long i) { from_one[i - 1](i); }
KEEP void module(int i) { modules[i]->run(i); }
volatile int n;
void start(void) { command(n); digit(n); numbered(n); module(n); }
"""
)
IN_TABLES = {
    "command": {"a1", "a2", "a3"},
    "digit": {"b1", "b2", "b3"},
    "numbered": {"c1", "c2"},
    "module": {"d1", "d2"},
}


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        (M0, ["-O2", "-Wl,-Ttext=0"]),
        (M4, ["-O0"]),
        (M4, ["-O2", "-fno-data-sections"]),
        (M4, ["-flto"]),
        (RV32, ["-O2"]),
        (AVR, ["-O0"]),
        (AVR, ["-gdwarf-4"]),
        (AARCH64, ["-O2", "-fno-data-sections"]),
        (X86, ["-O2", "-fno-pie"]),
        (PIE, ["-O2"]),
    ],
)
def test_a_table_gives_all_of_its_entries_whatever_is_taken_from_the_index(compiler, flags):
    report = report_of(build(TABLES, *flags, compiler=compiler))
    for caller, expected in IN_TABLES.items():
        assert targets(report, caller) >= expected, caller
    if (compiler != AVR or "-gdwarf-4" in flags) and "-fno-data-sections" not in flags:
        assert (targets(report, "command"), rules(report, "command")) == (IN_TABLES["command"], {"table"})


@pytest.mark.parametrize("compiler", [M0, (*M4, "-mslow-flash-data"), RV32, AVR])
def test_a_small_address_is_seen_to_be_taken_also_if_the_function_is_called(compiler):
    source = (
        functions("int x", "both", "only_taken")
        + """
    struct device { void (*done)(int); } uart;
    KEEP void set(struct device *device, int a, int b, void (*done)(int)) { device->done = done; }
    KEEP void finish(struct device *device) { device->done(1); }
    void start(void) { both(1); set(&uart, 0, 0, both); set(&uart, 0, 0, only_taken); finish(&uart); }
    """
    )
    assert targets(report_of(build(source, "-Wl,-Ttext=0x144", compiler=compiler)), "finish") == {
        "both",
        "only_taken",
    }


@pytest.mark.parametrize(("compiler", "flag"), [(M4, "-fno-data-sections"), (X86, "-fno-pie")])
def test_a_folded_index_that_lands_on_the_table_before_gives_both(compiler, flag):
    source = (
        functions("int x", "a1", "a2", "a3", "a4", "b1", "b2", "b3", "b4")
        + """
    void (*const low[])(int) = {a1, a2, a3, a4}, (*const high[])(int) = {b1, b2, b3, b4};
    KEEP void run(long i) { if (i < 4) low[i](1); else high[i - 4](2); }
    volatile int n;
    void start(void) { run(n); }
    """
    )
    assert (
        len(targets(report_of(build(source, "-O2", "-fno-toplevel-reorder", flag, compiler=compiler)), "run"))
        == 8
    )


def test_a_table_that_the_linker_makes_gives_every_entry():
    source = (
        functions("int x", "one", "two", "other")
        + """
    #define ENTRY(f) __attribute__((used, section("steps"))) static void (*const entry_##f)(int) = f;
    ENTRY(one) ENTRY(two)
    extern void (*const __start_steps[])(int), (*const __stop_steps[])(int);
    void (*volatile hook)(int);
    volatile int n;
    void start(void) { hook = other; __start_steps[n](1); n = __stop_steps - __start_steps; }
    """
    )
    assert targets(report_of(build(source)), "start") == {"one", "two"}


TYPES = (
    functions("int x", "by_number")
    + functions(
        "char *p, int n", "by_buffer", "cast_at_start", "cast_by_code", "cast_by_setter", "through_void"
    )
    + functions("float a, float b, float c", "fits_nothing")
    + """
typedef void (*on_number)(int);
struct device { int state; void (*write)(char *, int); on_number done; } uart;
on_number volatile hook = (on_number)cast_at_start;
void *volatile anything;
struct device *volatile unknown;
KEEP struct device *find(void) { return unknown; }
KEEP void set(struct device *device, on_number done) { device->done = done; }
KEEP void call_hook(void) { hook(1); }
KEEP void finish(int first, struct device *device) { device->done(first); }
KEEP void send(struct device *device) { device->write(0, 1); }
void start(void) {
  uart.write = by_buffer; set(&uart, by_number); set(&uart, (on_number)cast_by_setter);
  hook = (on_number)cast_by_code; anything = through_void; find()->done = (on_number)fits_nothing;
  call_hook(); finish(1, &uart); send(&uart);
}
"""
)


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        (M4, ["-O0"]),
        (M4, ["-gdwarf-2"]),
        (M4, ["-flto"]),
        (RV32, ["-O2"]),
        (AVR, ["-gdwarf-4"]),
        (X86, ["-gsplit-dwarf"]),
    ],
)
def test_a_declared_type_leaves_out_what_does_not_fit_but_keeps_what_was_cast(compiler, flags):
    report = report_of(build(TYPES, "-g", *flags, compiler=compiler))
    for caller in ("call_hook", "finish"):
        assert rules(report, caller) == {"type"}
        assert targets(report, caller) == {
            "by_number",
            "cast_at_start",
            "cast_by_code",
            "cast_by_setter",
            "through_void",
            "fits_nothing",
        }
    assert "by_buffer" in targets(report, "send") and "by_number" not in targets(report, "send")


def test_a_function_with_no_debug_data_fits_every_type():
    other = PRELUDE + "KEEP void plain(void) { FRAME(64); } void (*volatile elsewhere)(void) = plain;"
    write(".", {"other.c": other})
    need(M4[0])
    sh(*M4, "-Os", "-c", "other.c")
    report = report_of(build(TYPES, "-g", "other.o", "-Wl,-u,elsewhere"))
    assert "plain" in targets(report, "finish")


def test_a_cast_pointer_that_is_copied_from_a_table_is_followed():
    source = (
        functions("char *p, int n", "cast")
        + functions("int x", "plain")
        + """
    void (*const table[])(char *, int) = {cast, 0};
    struct device { int state; void (*done)(int); } uart = {0, plain};
    volatile int n;
    KEEP void choose(struct device *device) { device->done = (void (*)(int))table[n]; }
    KEEP void finish(struct device *device) { device->done(1); }
    void start(void) { table[n](0, 0); choose(&uart); finish(&uart); }
    """
    )
    assert targets(report_of(build(source, "-g")), "finish") == {"cast", "plain"}


def test_a_hook_that_nothing_sets_calls_nothing():
    source = """
    void (*volatile trace)(char *, int), (*volatile task)(void);
    KEEP void work(void) { if (trace) trace(0, 0); NO_TAIL_CALL; }
    void start(void) { task = work; task(); }
    """
    report = report_of(build(source, "-g"))
    assert report.main.is_bounded and targets(report, "work") == set()


CLASSES = """
struct Sensor { virtual int read(); };
struct Named { virtual int name() { return 2; } int id; };
struct Light : Named, Sensor { int read() override { FRAME(40); return 3; } };
struct Logger { virtual int flush() { FRAME(400); return 4; } };
struct Board { int state; Sensor *sensor; };
Light light; Logger logger; Board board = {0, &light};
KEEP int measure(Board *board) { return board->sensor->read() + 1; }
KEEP int drain(Logger *logger) { return logger->flush() + 1; }
Sensor *plain();
extern "C" void start() { measure(&board); board.sensor = plain(); drain(&logger); }
"""
SENSOR = "struct Sensor { virtual int read(); }; int Sensor::read() { return 1; } Sensor one; Sensor *plain() { return &one; }"


@pytest.mark.parametrize("flags", [["-g"], ["-g", "-O0"], []])
def test_a_virtual_call_goes_to_its_slot_and_with_types_only_to_its_method(flags):
    report = report_of(
        build(CLASSES, "-fno-rtti", "-fno-exceptions", *flags, suffix=".cpp", files={"sensor.cpp": SENSOR})
    )
    overriders = {"Sensor::read", "non-virtual thunk to Light::read"}
    assert rules(report, "measure") == {"vtable"}
    assert targets(report, "measure") == overriders | (set() if flags else {"Named::name", "Logger::flush"})


# The C libraries

NEWLIB = (*M4, "--specs=nosys.specs")
NANO = (*M0, "--specs=nosys.specs", "--specs=nano.specs", "-Wl,-u,_printf_float")
PICOLIBC = (*RV32, "--specs=picolibc.specs", "--oslib=semihost")
HEADERS = "".join(f"#include <{name}.h>\n" for name in ("assert", "stdio", "stdlib")) + PRELUDE
STREAM = """
static int put(char c, FILE *file) { FRAME(300); %s return 0; }
static FILE console = FDEV_SETUP_STREAM(put, NULL, %s _FDEV_SETUP_WRITE);
"""


def with_library(compiler, source, *flags):
    need(compiler[0])
    write(".", {"fw.c": HEADERS + source + "int main(void) { start(); }"})
    sh(*compiler, "-Os", "-w", "-ffunction-sections", "-Wl,--gc-sections", *flags, "fw.c", "-o", "fw.elf")
    return report_of(Path("fw.elf"))


@pytest.mark.parametrize("compiler", [NEWLIB, NANO, PICOLIBC, AVR])
def test_common_use_of_the_c_library_has_a_bound_with_no_types_and_no_settings(compiler):
    source = """
    volatile int n; volatile double real; char text[32]; int numbers[20];
    static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }
    static void show(int x) { printf("%d", x); assert(x); }
    static void quit(int x) { exit(x); }
    static const struct { const char *name; void (*run)(int); } commands[] = {{"show", show}, {"quit", quit}};
    KEEP void start(void) {
      snprintf(text, 32, "%f", real); free(malloc(n)); qsort(numbers, 20, sizeof(int), compare); commands[n].run(n);
    }
    """
    assert with_library(compiler, source).main.unknowns == ()


@pytest.mark.parametrize("flags", [[], ["-g"]])
@pytest.mark.parametrize(
    "install", ["stdout->_write = mine;", "stdout->_write = writers[n];", "install(stdout, mine);"]
)
def test_a_callback_in_one_of_newlibs_streams_is_counted(install, flags):
    source = f"""
    static int mine(struct _reent *r, void *cookie, const char *text, int size) {{ FRAME(5000); return size; }}
    static __typeof__(mine) *const writers[] = {{mine, 0}};
    volatile int n;
    KEEP void install(FILE *file, __typeof__(mine) *write) {{ file->_write = write; }}
    KEEP void start(void) {{ {install} puts("a"); }}
    """
    main = with_library(NANO, source, *flags).main
    assert main.is_bounded and main.path[-1].name == "mine"


def test_handlers_of_exit_and_of_signals_are_counted_only_there():
    source = "#include <signal.h>\n" + functions("void", "at_end") + functions("int x", "on_signal")
    report = with_library(
        NEWLIB,
        source
        + 'KEEP void start(void) { atexit(at_end); signal(SIGABRT, on_signal); puts("a"); if (rand()) abort(); exit(0); }',
    )
    assert "at_end" in targets(report, "__call_exitprocs")
    assert targets(report, "raise") | targets(report, "_raise_r") == {"on_signal"}
    assert targets(report, "__sflush_r") == {"__sseek", "__swrite"}


@pytest.mark.parametrize(
    ("compiler", "stream"),
    [(PICOLIBC, ("NULL,", "FILE *const stdout = &console;", "")), (AVR, ("", "", "stdout = &console;"))],
)
@pytest.mark.parametrize(
    ("body", "is_bounded"), [('snprintf(buffer, 9, "%d", c);', True), ('printf("%d", c);', False)]
)
def test_a_stream_of_ones_own_may_print_to_a_string_but_not_to_a_stream(compiler, stream, body, is_bounded):
    flush, definition, statement = stream
    source = (
        STREAM % (body, flush) + definition + f'KEEP void start(void) {{ {statement} printf("%d", rand()); }}'
    )
    main = with_library(compiler, source).main
    assert main.is_bounded == is_bounded
    assert not is_bounded or "put" in [step.name for step in main.path]


def test_a_limit_of_the_library_does_not_hide_recursion_through_the_users_code():
    source = 'int _write(int file, char *text, int size) { printf("%d", size); return size; } KEEP void start(void) { printf("%d", rand()); }'
    assert not with_library(NEWLIB, source).main.is_bounded


@pytest.mark.parametrize(
    ("compiler", "count", "activations"),
    [(NEWLIB, "500", 1), (NEWLIB, "600", 2), (NEWLIB, "n", 4), (AVR, "12", 12), (AVR, "n", None)],
)
def test_qsort_recurses_as_deep_as_its_elements_allow(compiler, count, activations):
    source = f"""
    volatile int n; char items[600];
    static int compare(const void *a, const void *b) {{ return *(char *)a - *(char *)b; }}
    KEEP void start(void) {{ qsort(items, {count}, 1, compare); }}
    """
    main = with_library(compiler, source).main
    assert ([step.name for step in main.path].count("qsort") if main.is_bounded else None) == activations


def test_a_preset_leaves_out_only_the_functions_that_it_names():
    source = (
        functions("int x", "lower", "added")
        + """
    void (*volatile hooks[3])(int);
    KEEP void layer(int x) { hooks[1](x); NO_TAIL_CALL; }
    void start(void) { hooks[0] = layer; hooks[1] = lower; hooks[2] = added; hooks[0](1); }
    """
    )
    elf, calls = build(source), (("layer", ("lower",)),)
    for optional, expected in (({"layer"}, {"lower", "added"}), (set(), {"lower"})):
        rules = BinaryRules(stack=StackRules(calls=calls, optional=frozenset(optional)))
        report = analyse_stack(open_program(elf, ReadOptions(rules=rules)), given=["start"])
        assert report.main.is_bounded and targets(report, "layer") == expected


def test_damaged_types_cost_only_the_narrowing():
    elf = build(TYPES, "-g")
    content = bytearray(elf.read_bytes())
    section = open_program(elf, ReadOptions()).elf.section(".debug_info")
    content[section.offset + 60 : section.offset + section.size] = b"\xff" * (section.size - 60)
    elf.write_bytes(content)
    report = report_of(elf)
    assert rules(report, "finish") == {"address_taken"} and "by_buffer" in targets(report, "finish")
