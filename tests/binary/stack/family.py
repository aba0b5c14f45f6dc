"""A seeded family of programs whose stack is measured under an emulator and set against its bound.

A program is a tree of functions with random frames. Each one calls all of its children, by one of the ways in which
firmware does, and the leaves use the C library and libgcc. Nothing recurses, so each must get a bound with no settings.
"""

import random
from pathlib import Path
from typing import NamedTuple

from footprint.binary.image import ReadOptions, open_program
from footprint.binary.stack.analysis import analyse_stack
from tests.binary.stack import emulator
from tests.binary.stack.support import M0, M4, PRELUDE, RV32
from tests.support import need, sh, write

NEWLIB = ("--specs=nosys.specs",)
NANO = (*NEWLIB, "--specs=nano.specs", "-Wl,-u,_printf_float")
PICOLIBC = ("--specs=picolibc.specs", "-Wl,--defsym=__flash_size=0x80000,--defsym=__ram_size=0x40000")
CLANG = (
    "clang-19",
    "--target=thumbv7em-none-eabi",
    "-mfloat-abi=soft",
    "-fshort-enums",
    "-fstandalone-debug",
    "-isystem",
    "/usr/include/newlib",
)
# Each has the compiler, the linker and the library.
TOOLCHAINS = {
    "m4-newlib": (M4, M4, NEWLIB),
    "m0-nano": (M0, M0, NANO),
    "rv32-picolibc": (RV32, RV32, PICOLIBC),
    "m4-nano-clang": (CLANG, M4, NANO),
    "m0-newlib": (M0, M0, NEWLIB),
    "rv32-save-restore": ((*RV32, "-msave-restore"), RV32, PICOLIBC),
}
LEVELS = (("-O0",), ("-Os",), ("-O2",), ("-Os", "-flto"), ("-O2", "-fno-data-sections"))

RUNTIME = r"""
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
volatile int zero, sink;
volatile long long wide = 0x123456789abcdefLL, divisor = 0x1234567;
volatile double real = 12345.678;
volatile float single = 1.5f;
char text[64];
int numbers[40];
extern void __libc_init_array(void);
int main(void);
__attribute__((used)) void _init(void) {}
__attribute__((used)) void _fini(void) {}
KEEP __attribute__((used)) void _exit(int status) { for (;;) sink = status; }
KEEP __attribute__((used)) void start(void) { __libc_init_array(); exit(main()); }
#ifdef __PICOLIBC__
static int put(char c, FILE *file) { FRAME(40); sink = c; return 0; }
static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
__attribute__((used)) FILE *const stdout = &console, *const stderr = &console;
__attribute__((used)) int getpid(void) { return 1; }
__attribute__((used)) int kill(int process, int signal) { return -1; }
#else
static char heap[32768] __attribute__((aligned(8)));
__attribute__((used)) void *_sbrk(int size) { static int used; used += size; return heap + used - size; }
__attribute__((used)) int _write(int file, const char *bytes, int size) { FRAME(40); sink = *bytes; return size; }
#endif
static int compare(const void *a, const void *b) { FRAME(24); return *(const int *)a - *(const int *)b; }
"""
ARITHMETIC = (
    "sink = x;",
    "sink = wide / divisor + (unsigned long long)wide % divisor;",
    "real = real * 1.01 / (real + x) + single * single;",
)
LIBRARY_CALLS = (
    'snprintf(text, sizeof text, "%f %d", real, x);',
    'printf("%s %d\\n", text, x);',
    "void *volatile block = malloc(40 + x); assert(block); free(block);",
    "for (int i = 0; i < 40; i++) numbers[i] = i * 37 % 41; qsort(numbers, 40, sizeof(int), compare);",
)
FRAMES = (4, 12, 40, 100, 260, 520, 1100, 2100)
DEEPEST_LEVEL = 4


class Generator:
    """Writes one program. Without types, only functions whose address is not taken call through pointers in RAM."""

    def __init__(self, seed, has_types):
        self.random = random.Random(seed)
        self.has_types = has_types
        # The C library's deepest paths report errors, and no run takes them. So half of the programs do without it.
        self.leaves = self.random.choice((ARITHMETIC, ARITHMETIC + LIBRARY_CALLS))
        self.c, self.cpp, self.count = [RUNTIME], [], 0
        at_exit = self.function(DEEPEST_LEVEL, "void", is_taken=True)
        calls = " ".join(self.call(0, is_taken=False) for _ in range(3))
        self.c.append(f"static void last(void) {{ {at_exit}(); sink = 1; }}")
        self.c.append(f"int main(void) {{ int x = zero; atexit(last); {calls} return 0; }}")

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def function(self, level, parameters="int x", *, is_taken):
        """Write a function and all below it. Return its name."""
        choose, name = self.random.choice, self.name("f")
        if level >= DEEPEST_LEVEL or self.random.random() < 0.25:
            body = choose(self.leaves)
        else:
            body = " ".join(self.call(level, is_taken=is_taken) for _ in range(choose((1, 1, 2))))
        frame = choose(("", f"FRAME({choose(FRAMES)});", f"FRAME({choose(FRAMES)});"))
        argument = "int x = zero;" if parameters == "void" else ""
        self.c.append(
            f"KEEP void {name}({parameters}) {{ {argument} {frame} {body} {choose(('', 'NO_TAIL_CALL;'))} }}"
        )
        return name

    def call(self, level, *, is_taken):
        ways = [self.direct, self.switch, self.command_table, self.table_of_pointers, self.argument]
        if self.has_types or not is_taken:
            ways += [self.callback, self.driver, self.virtual]
        return "{ " + self.random.choice(ways)(level + 1, is_taken) + " }"

    def taken(self, level, count, parameters="int x"):
        return [self.function(level, parameters, is_taken=True) for _ in range(count)]

    def direct(self, level, is_taken):
        return f"{self.function(level, is_taken=is_taken)}(x);"

    def switch(self, level, is_taken):
        first, second = (self.function(level, is_taken=is_taken) for _ in range(2))
        cases = f"case 0: sink = 3; break; case 1: {first}(x); case 2: sink++; break; case 3: sink ^= 9; break; case 4: {second}(x); break; case 5: sink -= 7;"
        return f"for (int i = zero; i < 6; i++) switch (i + zero) {{ {cases} }}"

    def command_table(self, level, is_taken):
        table = self.name("commands")
        rows = ", ".join(f'{{"{name}", {name}}}' for name in self.taken(level, 2))
        self.c.append(
            f"static const struct {{ const char *name; void (*run)(int); }} {table}[] = {{{rows}}};"
        )
        return self.random.choice(
            (
                f"for (int i = zero; i < 2; i++) {table}[i + zero].run(x);",
                f"for (int i = 1; i < 3; i++) {{ int n = i + zero; {table}[n - 1].run(x); }}",
                f"for (int i = 0; i < 2; i++) if (strcmp({table}[i].name, text)) {table}[i].run(x);",
            )
        )

    def table_of_pointers(self, level, is_taken):
        table, functions = self.name("modules"), self.taken(level, 2)
        self.c.append(f"struct {table} {{ int id; void (*run)(int); }};")
        self.c += [f"static const struct {table} module_{name} = {{1, {name}}};" for name in functions]
        self.c.append(
            f"static const struct {table} *const {table}[] = {{{', '.join(f'&module_{name}' for name in functions)}}};"
        )
        return f"for (int i = zero; i < 2; i++) {table}[i + zero]->run(x);"

    def argument(self, level, is_taken):
        apply, functions = self.name("apply"), self.taken(level, 2)
        self.c.append(f"KEEP void {apply}(void (*run)(int), int x) {{ FRAME(16); run(x); NO_TAIL_CALL; }}")
        return " ".join(f"{apply}({name}, x);" for name in functions)

    def signature(self, level):
        """Each level has a type of its own, as each layer of a program has."""
        extra = ["void *p"] + [f"int a{number}" for number in range(level)]
        return ", ".join(["int x", *extra]), "x" + ", 0" * len(extra)

    def callback(self, level, is_taken):
        (parameters, arguments), hook = self.signature(level), self.name("hook")
        first, second = self.taken(level, 2, parameters)
        self.c.append(f"void (*volatile {hook})({parameters}) = {first};")
        self.c.append(f"KEEP void set_{hook}(void (*run)({parameters})) {{ {hook} = run; }}")
        return f"{hook}({arguments}); set_{hook}({second}); {hook}({arguments});"

    def driver(self, level, is_taken):
        (parameters, arguments), device = self.signature(level), self.name("device")
        [function] = self.taken(level, 1, parameters)
        self.c.append(f"struct {device} {{ int state[5]; void (*done)({parameters}); }} {device};")
        self.c.append(f"KEEP void open_{device}(struct {device} *self) {{ self->done = {function}; }}")
        self.c.append(
            f"KEEP void poll_{device}(struct {device} *self, int x) {{ self->done({arguments}); NO_TAIL_CALL; }}"
        )
        return f"open_{device}(&{device}); poll_{device}(&{device}, x);"

    def virtual(self, level, is_taken):
        base, functions = self.name("Base"), self.taken(level, 2)
        method = f"run{base}"
        self.cpp.append(
            f"struct {base} {{ virtual void {method}(int) = 0; }}; struct Other{base} {{ virtual int id{base}() {{ return 1; }} }};"
        )
        for name, bases in zip(functions, (base, f"Other{base}, {base}"), strict=True):
            self.cpp.append(f'extern "C" void {name}(int);')
            self.cpp.append(
                f"struct With{name} : {bases} {{ void {method}(int x) override {{ FRAME(32); {name}(x); NO_TAIL_CALL; }} }} object_{name};"
            )
        self.cpp.append(
            f"{base} *volatile all{base}[] = {{{', '.join(f'&object_{name}' for name in functions)}}};"
        )
        self.cpp.append(f"KEEP void use({base} *object, int x) {{ object->{method}(x); NO_TAIL_CALL; }}")
        self.cpp.append(
            f'extern "C" KEEP void call{base}(int x) {{ use(all{base}[0], x); use(all{base}[1], x); }}'
        )
        self.c.append(f"void call{base}(int);")
        return f"call{base}(x);"


class Outcome(NamedTuple):
    description: str
    bound: int
    unknowns: list[str]
    measured: int
    took_path: bool


def check(seed, folder):
    """Build one program in a folder, analyse it and run it."""
    toolchain = list(TOOLCHAINS)[seed % len(TOOLCHAINS)]
    compiler, linker, library = TOOLCHAINS[toolchain]
    need(compiler[0], linker[0])
    level = [flag for flag in LEVELS[seed % len(LEVELS)] if compiler is not CLANG or flag != "-flto"]
    choose = random.Random(-seed).choice
    has_types, flash = choose((True, True, False)), choose((0, 0x0800_0000))
    program = Generator(seed, has_types)
    pure = 'extern "C" __attribute__((used)) void __cxa_pure_virtual() { for (;;); }'
    write(folder, {"a.c": PRELUDE + "\n".join(program.c), "b.cpp": PRELUDE + "\n".join([pure, *program.cpp])})

    flags = ["-ffunction-sections", "-fdata-sections", *(["-g"] if has_types else []), *level]
    headers = library[:1] if library is PICOLIBC else ()
    objects, elf = [Path(folder, "a.o"), Path(folder, "b.o")], Path(folder, "fw.elf")
    sh(*compiler, *flags, *headers, "-w", "-c", Path(folder, "a.c"), "-o", objects[0])
    sh(*compiler, *flags, "-fno-rtti", "-fno-exceptions", "-c", Path(folder, "b.cpp"), "-o", objects[1])
    if library is PICOLIBC:
        # Start-up code would come first. A function at 0 would have the null pointer for its address.
        places = f"-Wl,--defsym=__flash={flash + 0x40:#x},--defsym=__ram=0x20000000"
    else:
        places = f"-Wl,-Ttext-segment={flash:#x},-Tdata=0x20000000"
    sh(*linker, *flags, *library, places, "-nostartfiles", "-Wl,--gc-sections,-e,start", *objects, "-o", elf)

    main = analyse_stack(open_program(elf, ReadOptions()), given=["start"]).main
    run = emulator.run(elf, [step.name for step in main.path if not step.name.startswith("[")])
    return Outcome(
        description=" ".join([f"seed {seed}:", toolchain, *level, "-g" * has_types, f"at {flash:#x}"]),
        bound=main.depth,
        unknowns=[f"{unknown.name}: {unknown.cause}" for unknown in main.unknowns],
        measured=run.depth,
        took_path=run.took_path,
    )
