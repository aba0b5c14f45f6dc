"""Targets of indirect calls that are easy to miss, each of which would make a bound too low."""

import pytest

from tests.binary.stack.entries.support import firmware
from tests.binary.stack.support import M0, M4, PRELUDE, RV32, X86, analyse, build, path_names
from tests.support import need, sh, write

ALL_IN_TEXT = """
SECTIONS {
  .text %s : { KEEP(*(.first)) *(.text*) *(.rodata*) . = ALIGN(8); first = .; KEEP(*(.init_array)) last = .; }
  .data 0x20000000 : { *(.data* .sdata*) }
  .bss : { *(.bss* .sbss*) }
}
"""


def deepest(elf):
    report = analyse(elf, "--entry", "start")
    assert report["bounded"], report["unknowns"]
    return [name.partition("(")[0] for name in path_names(report)]


@pytest.mark.parametrize(("compiler", "flags"), [(M0, []), (M4, []), (M4, ["-mpure-code"])])
def test_a_function_right_after_a_short_vector_table_at_0(compiler, flags):
    source = """
        __attribute__((section(".more"))) KEEP void early(void) { FRAME(400); }
        KEEP void late(void) { FRAME(8); }
        void (*volatile hook)(void) = late;
        void start(void) { hook(); hook = early; hook(); for (;;); }"""
    assert deepest(firmware(source, "", *flags, compiler=compiler))[-1] == "early"


@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
@pytest.mark.parametrize("compiler", [M0, M4, RV32, X86])
def test_a_pointer_to_a_virtual_member(compiler, level):
    source = """
        struct A { virtual void first() { FRAME(8); } virtual void second() { FRAME(400); } void plain() {} } a;
        void (A::*member)();
        KEEP void call(A *object) { (object->*member)(); NO_TAIL_CALL; }
        extern "C" void start() { member = &A::plain; call(&a); member = &A::second; call(&a); }"""
    elf = build(source, level, "-fno-rtti", "-fno-exceptions", compiler=compiler, suffix=".cpp")
    assert "A::second" in deepest(elf)


@pytest.mark.parametrize("compiler", [RV32, X86])
def test_constructors_that_a_script_puts_among_the_code(compiler):
    source = """
        __attribute__((constructor)) static void prepare(void) { FRAME(400); }
        KEEP void small(void) { FRAME(8); }
        void (*volatile hook)(void) = small;
        extern void (*first[])(void), (*last[])(void);
        void start(void) { for (void (**each)(void) = first; each < last; each++) (*each)(); hook(); }"""
    files = {"link.ld": ALL_IN_TEXT % "0x8000000"}
    assert "prepare" in deepest(build(source, "-Tlink.ld", "-fno-pie", compiler=compiler, files=files))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("parameters", ["void", "int"])
def test_a_function_that_is_cast_before_or_after_it_is_returned(level, parameters):
    source = f"typedef void (*result)({parameters});"
    source += """
        typedef void (*plain)(void);
        KEEP void small(void) { FRAME(8); }
        KEEP void other(int x) { FRAME(8); }
        KEEP void large(int x) { FRAME(400); }
        plain volatile hook = small;
        void (*volatile with_number)(int) = other;
        KEEP result choose(void) { return (result)large; }
        KEEP void fire(void) { FRAME(100); hook(); NO_TAIL_CALL; }
        void start(void) { with_number(1); hook = (plain)choose(); fire(); }"""
    assert deepest(build(source, level, "-g"))[-2:] == ["fire", "large"]


def test_zeros_after_a_table_of_labels_do_not_lead_to_address_0():
    source = """
        __asm__(".pushsection .first, \\"ax\\"\\n call start\\n .popsection");
        KEEP void leaf(void) { FRAME(40); }
        KEEP int go(int i) {
            static const void *const labels[] __attribute__((aligned(8))) = {&&one, &&two, &&three};
            goto *labels[i];
            one: leaf(); return 1;
            two: leaf(); leaf(); return 2;
            three: return 3;
        }
        volatile int n;
        void start(void) { n = go(n); }"""
    elf = build(source, "-Tlink.ld", compiler=RV32, files={"link.ld": ALL_IN_TEXT % "0"})
    assert deepest(elf) == ["start", "go", "leaf"]


def test_longjmp_calls_nothing():
    source = """
        #include <setjmp.h>
        jmp_buf back;
        KEEP void leave(void) { FRAME(40); longjmp(back, 1); }
        void start(void) { if (!setjmp(back)) leave(); }"""
    elf = build(source, "-Wl,-u,longjmp,-u,setjmp", "-lc", compiler=M0)
    assert deepest(elf)[:2] == ["start", "leave"]


def test_a_callback_on_linux_does_not_lead_to_the_c_runtimes_own_hooks():
    need("gcc")
    source = """
        KEEP void work(void) { FRAME(400); }
        void (*volatile hook)(void);
        int main(void) { hook = work; hook(); }"""
    write(".", {"main.c": PRELUDE + source})
    sh("gcc", "-O2", "-fno-stack-protector", "main.c", "-o", "main")
    report = analyse("main")
    assert (report["bounded"], path_names(report)[:2]) == (True, ["main", "work"])


@pytest.mark.parametrize(("compiler", "level"), [(M0, "-Os"), (M4, "-O0"), (RV32, "-Os"), (X86, "-O2")])
def test_a_pointer_that_a_function_looks_up_in_a_table_leads_only_there(compiler, level):
    source = """
        KEEP void small(void) { FRAME(8); }
        KEEP void large(void) { FRAME(200); }
        KEEP void unrelated(void) { FRAME(3000); }
        void (*volatile other)(void) = unrelated;
        const struct command { char key; void (*run)(void); } commands[] = {{'s', small}, {'l', large}, {0, 0}};
        KEEP const struct command *find(char key) {
            for (const struct command *each = commands; each->key; each++) if (each->key == key) return each;
            return 0;
        }
        volatile char key;
        void start(void) { find(key)->run(); key = !other; }"""
    names = deepest(build(source, level, "-fno-pie", compiler=compiler))
    assert names[:2] == ["start", "large"]


def test_a_pointer_that_a_function_returns_has_its_type():
    source = """
        struct Port { virtual void put() = 0; };
        struct Uart : Port { void put() override { FRAME(40); } } uart;
        Port *volatile current = &uart;
        KEEP Port *port() { return current; }
        struct Job { virtual void run() { FRAME(100); port()->put(); NO_TAIL_CALL; } } job, *volatile next = &job;
        extern "C" void start() { next->run(); }"""
    elf = build(source, "-g", "-fno-rtti", "-fno-exceptions", suffix=".cpp")
    assert deepest(elf) == ["start", "Job::run", "Uart::put"]
