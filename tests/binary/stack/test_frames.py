"""Frames and the depth at each call, against what real compilers say with -fstack-usage."""

import random
from pathlib import Path

import pytest

from footprint.binary.stack.walker import FunctionWalks
from tests.binary.stack.support import (
    AARCH64,
    AVR,
    M0,
    M4,
    M4F,
    PRELUDE,
    RV32,
    X86,
    XTENSA,
    analyse,
    build,
    gcc_frames,
    path_names,
)
from tests.binary.stack.walks import UNKNOWN_TARGET, Walked
from tests.support import footprint, need, sh, write

SOURCE = """
volatile int v;
volatile float real;
int (*volatile pointer)(int);
KEEP int leaf(int x) { v = x; return v; }
KEEP int first(int x) { return leaf(x) + 1; }
KEEP int second(int x) { return leaf(x) + 2; }
KEEP int last(int x) { return leaf(x) + 3; }
KEEP int small(int x) { FRAME(20); return leaf(x) + 1; }
KEEP int medium(int x) { FRAME(600); return leaf(x) + 1; }
KEEP int large(int x) { FRAME(5000); return leaf(x) + 1; }
KEEP int huge(int x) { FRAME(__SIZEOF_POINTER__ == 2 ? 6000 : 300000); return leaf(x) + 1; }
KEEP int saves(int x) {
    int a = v, b = v, c = v, d = v, e = v, f = v, g = v;
    leaf(x);
    v = a, v = b, v = c, v = d, v = e, v = f, v = g;
    return x;
}
#ifdef FLOATS
KEEP int floats(int x) { float a = real, b = real, c = real; leaf(x); real = a, real = b, real = c; return x; }
#else
#define floats leaf
#endif
KEEP int tail(int x) { { FRAME(200); } return leaf(x); }
KEEP int early(int x) { if (x) return 0; FRAME(40); return leaf(x) + 1; }
KEEP int through(int x) { FRAME(24); return pointer(x) + 1; }
KEEP int cases(int x) {
    FRAME(32);
    switch (x) {
    case 0: return first(1) + 2;
    case 1: v = 3; break;
    case 2: v = second(2);
    case 3: v++; break;
    case 4: return 77;
    case 5: v -= 9; break;
    case 6: v ^= 5; break;
    case 7: v |= 77; break;
    case 8: v &= 12; break;
    case 9: v = last(v); break;
    }
    return v;
}
#define CASE(n) case 20 + n: v = n; v *= v + n; v -= n * n; break;
KEEP void biased(int x) { switch (x) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) } }
KEEP __attribute__((noreturn, cold)) void fail(int x) { for (;;) v = x; }
KEEP int checks(int x) { if (x == 7) fail(x); FRAME(16); return leaf(x) + 1; }
KEEP int loop(const short *in, short *out, int n) { for (int i = 0; i < n; i++) out[i] += in[i]; return leaf(n) + 1; }
KEEP int array(int x) { FRAME(x); return leaf(x) + 1; }
KEEP int allocates(int x) { __asm__ volatile("" : : "r"(__builtin_alloca(x)) : "memory"); return leaf(x) + 1; }
KEEP int aligned(int x) {
    __attribute__((aligned(64))) char buffer[100];
    __asm__ volatile("" : : "r"(buffer) : "memory");
    return leaf(x) + 1;
}
void start(void) {
    small(v), medium(v), large(v), huge(v), saves(v), floats(v), tail(v), early(v), through(v), cases(v);
    biased(v), checks(v), loop(0, 0, v), array(v), allocates(v), aligned(v);
    for (;;) {}
}
"""
DYNAMIC = ("array", "allocates")
WITH_ONE_CALL = ("small", "medium", "large", "huge", "saves", "early", "loop")
RV64 = ("riscv64-unknown-elf-gcc", "-march=rv64imafdc", "-mabi=lp64d")
M33 = ("arm-none-eabi-gcc", "-mcpu=cortex-m33", "-mthumb", "-mfloat-abi=hard")
ARM7 = ("arm-none-eabi-gcc", "-mcpu=arm7tdmi")
CLANG_ARM = ("--target=arm-none-eabi", "-mthumb")
CLANG_RV32 = ("--target=riscv32-unknown-elf", "-mabi=ilp32")

GCC_BUILDS = {
    "m0": (M0, "-Os"),
    "m0 unoptimised": (M0, "-O0"),
    "m0 fast": (M0, "-O2"),
    "m4 unoptimised": (M4, "-O0"),
    "m4 long calls": (M4, "-O2 -mlong-calls"),
    "m4f": (M4F, "-Os -DFLOATS"),
    "m33 without literals": (M33, "-O2 -DFLOATS -mpure-code"),
    "arm7": (ARM7, "-O2 -marm"),
    "arm7 thumb": (ARM7, "-Os -mthumb"),
    "rv32": (RV32, "-O2"),
    "rv32 unoptimised": (RV32, "-O0"),
    "rv32 helpers": (RV32, "-Os -msave-restore"),
    "rv32 helpers unrelaxed": (RV32, "-Os -msave-restore -mno-relax"),
    "rv64 medany": (RV64, "-O2 -DFLOATS -mcmodel=medany -msave-restore -Wl,-Ttext=0x80000000"),
    "avr": (AVR, "-Os"),
    "avr unoptimised": (AVR, "-O0"),
    "avr helpers": (("avr-gcc", "-mmcu=atmega2560"), "-Os -mcall-prologues"),
    "xtensa": (XTENSA, "-O2"),
    "xtensa unoptimised long calls": (XTENSA, "-O0 -mlongcalls"),
    "aarch64": (AARCH64, "-O2 -DFLOATS -mbranch-protection=standard"),
    "aarch64 probes": (AARCH64, "-O0 -fstack-clash-protection"),
    "x86": (X86, "-O2 -fno-pie -fno-asynchronous-unwind-tables"),
    "x86 unoptimised": (X86, "-O0"),
    "x86 pie probes": (("gcc",), "-O2 -fpie -pie -fstack-clash-protection -fcf-protection"),
}
CLANG_BUILDS = {
    "m0": (*CLANG_ARM, "-mcpu=cortex-m0", "-Os"),
    "m55": (*CLANG_ARM, "-mcpu=cortex-m55", "-mfloat-abi=hard", "-O3", "-DFLOATS"),
    "m85 pacbti": (*CLANG_ARM, "-mcpu=cortex-m85", "-mfloat-abi=hard", "-O2", "-mbranch-protection=standard"),
    "rv32 zcmp": (*CLANG_RV32, "-march=rv32imac_zcb_zcmp_zba", "-Os"),
    "aarch64 probes": ("--target=aarch64-none-elf", "-O2", "-fstack-clash-protection"),
}


def build_with_clang(source, *flags):
    need("clang-19")
    need("ld.lld-19")
    write(".", {"fw.c": source})
    sh("clang-19", *flags, "-fstack-usage", "-ffunction-sections", "-c", "fw.c", "-o", "fw-fw.o")
    sh("ld.lld-19", "-e", "start", "fw-fw.o", "-o", "fw.elf")
    return Path("fw.elf")


def assert_agrees_with_compiler(elf):
    walked, stated = Walked(elf), gcc_frames(elf)
    static = {name: frame for name, frame in stated.items() if name not in (*DYNAMIC, "aligned")}
    assert {name: walked.frame(name) for name in static} == static
    assert [walked.problems(name) for name in DYNAMIC] == [{"dynamic_frame"}] * len(DYNAMIC)
    # Compilers differ in whether they count the most that aligning can take.
    assert max(stated["aligned"] - 16, 100) <= walked.frame("aligned") < stated["aligned"] + 64

    for name in WITH_ONE_CALL:
        assert walked.calls(name)["leaf"] == stated[name], name
    assert walked.calls("through") == {UNKNOWN_TARGET: stated["through"]}
    callees = {name: depth for name, depth in walked.calls("cases").items() if not name.startswith("__gnu")}
    assert callees == dict.fromkeys(("first", "second", "last"), stated["cases"])
    assert UNKNOWN_TARGET not in walked.calls("biased")
    assert set(walked.calls("checks")) == {"leaf", "fail"}

    # Following the registers must not change what the quick walk found.
    for address in walked.program.function_starts:
        quick, full = walked.walks.of(address), FunctionWalks(walked.program).with_registers(address)
        assert (quick.frame, quick.below_frame, quick.problems) == (
            full.frame,
            full.below_frame,
            full.problems,
        )
        assert {key: site.depth for key, site in quick.calls.items()} == {
            key: site.depth for key, site in full.calls.items()
        }


@pytest.mark.parametrize("name", GCC_BUILDS)
def test_frames_equal_those_of_gcc(name):
    compiler, flags = GCC_BUILDS[name]
    assert_agrees_with_compiler(build(SOURCE, *flags.split(), compiler=compiler))


@pytest.mark.parametrize("name", CLANG_BUILDS)
def test_frames_equal_those_of_clang(name):
    assert_agrees_with_compiler(build_with_clang(PRELUDE + SOURCE, *CLANG_BUILDS[name]))


@pytest.mark.parametrize("compiler", [M4, RV32, AARCH64, X86], ids=lambda compiler: compiler[0])
def test_a_tail_call_holds_nothing(compiler):
    walked = Walked(build(SOURCE, "-O2", compiler=compiler))
    assert walked.frame("tail") > 64
    assert walked.calls("tail") == {"leaf": 0}


def test_pushed_variadic_arguments_count_although_gcc_leaves_them_out():
    source = """
        KEEP int sum(int n, ...) {
            __builtin_va_list list;
            __builtin_va_start(list, n);
            while (n--) n -= __builtin_va_arg(list, int);
            return n;
        }
        void start(void) { sum(1, 2); }
    """
    elf = build(source)
    assert Walked(elf).frame("sum") == gcc_frames(elf)["sum"] + 16


def test_outlined_code_comes_back_to_its_caller():
    body = "FRAME(40); v = 1; v = 22; v = 333; v = 4; v = 55; {}(x); v = 1; v = 22; v = 333; v = 4; v = 55;"
    functions = [f"KEEP void f{number}(int x) {{ {body.format(f'g{number}')} }}" for number in range(4)]
    callees = [f"KEEP void g{number}(int x) {{ v = x + {number}; }}" for number in range(4)]
    source = "\n".join([PRELUDE, "volatile int v;", *callees, *functions, "void start(void) {}"])
    elf = build_with_clang(
        source, *CLANG_RV32, "-march=rv32imac", "-Oz", "-mllvm", "-enable-machine-outliner"
    )
    walked = Walked(elf)
    assert "OUTLINED_FUNCTION_0" in walked.addresses
    assert walked.frame("f2") == walked.calls("f2")["g2"] == gcc_frames(elf)["f2"]


def test_the_red_zone_counts_below_the_frame():
    source = "KEEP int f(int i) { volatile char b[100]; b[i] = 1; return b[0]; } void start(void) { f(1); }"
    code = Walked(build(source, compiler=X86)).code("f")
    assert code.frame == 8
    assert 100 <= code.below_frame <= 128


def test_a_retpoline_is_an_indirect_jump():
    walked = Walked(build(SOURCE, "-O2", "-mindirect-branch=thunk", "-fcf-protection=none", compiler=X86))
    (thunk,) = walked.calls("through")
    assert walked.calls(thunk) == {UNKNOWN_TARGET: 0}


@pytest.mark.parametrize("compiler", [("g++", "-static"), ("arm-none-eabi-g++", *M4[1:])], ids=["x86", "m4"])
def test_landing_pads_count_also_in_a_cold_part(compiler):
    source = """
        extern "C" {
        volatile int v;
        void (*volatile may_throw)();
        KEEP void on_throw() noexcept { v = 1; }
        KEEP void on_cold_throw() noexcept { v = 2; }
        KEEP __attribute__((cold)) void rare() { may_throw(); }
        KEEP void _Unwind_Resume() { for (;;) {} }
        KEEP void __cxa_end_cleanup() { for (;;) {} }
        KEEP void __gxx_personality_v0() {}
        KEEP void __aeabi_unwind_cpp_pr0() {}
        KEEP void __aeabi_unwind_cpp_pr1() {}
        }
        template <void (*action)()> struct Guard {
            bool is_armed = true;
            __attribute__((always_inline)) ~Guard() { if (is_armed) action(); }
        };
        extern "C" void start() {
            FRAME(48);
            Guard<on_throw> outer;
            may_throw();
            if (v) { Guard<on_cold_throw> inner; rare(); inner.is_armed = false; }
            outer.is_armed = false;
        }
    """
    walked = Walked(build(source, "-O2", "-std=c++14", compiler=compiler, suffix=".cpp"))
    calls = walked.calls("start")
    assert calls["on_throw"] == calls["on_cold_throw"] == walked.frame("start")


def test_a_function_of_ones_own_called_exit_may_return():
    source = """
        volatile int v;
        KEEP void exit(void) { v = 1; }
        KEEP void later(void) { v = 2; }
        void start(void) { exit(); later(); NO_TAIL_CALL; }
    """
    assert Walked(build(source, "-ffreestanding")).calls("start") == {"exit": 8, "later": 8}


def test_newlib_sets_up_the_stacks_of_other_modes_without_a_frame():
    need(ARM7[0])
    write(".", {"fw.c": "int main(void) { return 0; }"})
    sh(*ARM7, "--specs=nosys.specs", "fw.c", "-o", "fw.elf")
    walked = Walked(Path("fw.elf"))
    assert walked.frame("_stack_init") == 0
    assert walked.calls("exit") == dict.fromkeys(("__call_exitprocs", UNKNOWN_TARGET, "_exit"), 8)


@pytest.mark.parametrize("compiler", [M4, RV32, AVR, XTENSA, AARCH64, X86], ids=lambda compiler: compiler[0])
def test_damaged_code_and_call_frames_give_an_answer(compiler):
    elf = build(SOURCE, "-g", compiler=compiler)
    sound = elf.read_bytes()
    sections = Walked(elf).program.elf.sections
    targets = [each for each in sections if each.name in (".text", ".rodata", ".debug_frame", ".eh_frame")]
    for seed in range(6):
        chance, content = random.Random(seed), bytearray(sound)
        for section in targets:
            for _ in range(section.size >> seed):
                content[section.offset + chance.randrange(section.size)] = chance.randrange(256)
        damaged = Path(f"damaged{seed}.elf")
        damaged.write_bytes(content)
        report = footprint("stack", damaged, "--format", "json").json
        assert "cases" in {function["name"] for function in report["functions"]}


def test_a_pointer_stays_in_a_table_that_the_linker_has_put_together():
    source = """
        typedef void (*step)(void);
        KEEP void small(void) { FRAME(8); }
        KEEP void large(void) { FRAME(200); }
        KEEP void other(void) { FRAME(900); }
        __attribute__((used, section("steps"))) const step first = small, second = large;
        volatile step elsewhere = other;
        extern const step __start_steps[], __stop_steps[];
        void start(void) {
            (void)elsewhere;
            for (const step *each = __start_steps; each < __stop_steps; each++) (*each)();
        }
    """
    report = analyse(build(source))
    assert path_names(report["entries"][0]) == ["start", "large"]


@pytest.mark.parametrize("compiler", [M0, M4, RV32], ids=["m0", "m4", "rv32"])
def test_a_first_index_that_a_check_keeps_out_reads_nothing_outside_its_table(compiler):
    source = """
        volatile int v;
        KEEP void small(void) { FRAME(8); }
        KEEP void large(void) { FRAME(200); }
        const struct { int before[8]; void (*steps[2])(void); } table = {
            {0x501, 0x501, 0x501, 0x501, 0x501, 0x501, 0x501, 0x501}, {small, large}};
        const int numbers[8] = {0x501, 0x501, 0x501, 0x501, 0x501, 0x501, 0x501, 0x501};
        #define CASE(n) case n: v = n; v *= v + n; break;
        void start(void) {
            for (int command = -3;; command = v + numbers[v]) {
                if (command >= 0) table.steps[command]();
                switch (command) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) }
            }
        }
    """
    report = analyse(build(source, "-O0", compiler=compiler))
    assert (report["bounded"], path_names(report["entries"][0])) == (True, ["start", "large"])
