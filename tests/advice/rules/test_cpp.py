"""The rules about C++: each against a rebuild with its fix, and on a near miss."""

from pathlib import Path

import pytest

from tests.advice.planted import (
    BARE_CPP,
    FULL,
    assert_saves,
    caller_of,
    code_in,
    found,
    functions,
    with_change,
    without_map,
)
from tests.advice.support import M4F, SCRIPT, TUNED, build, saved
from tests.support import need, sh, write

BARE = (*TUNED, *BARE_CPP)
GUARDED = {
    "main.cpp": """
        extern volatile int n; void work();
        struct Lock { Lock() { n++; } ~Lock() { n--; } };
        int main() { Lock lock; work(); }""",
    "work.cpp": "volatile int n; void work() { n = 7; }",
}
THROWS = GUARDED | {"work.cpp": "volatile int n; void work() { if (n) throw 7; }"}
CATCHES = GUARDED | {"main.cpp": "void work(); int main() { try { work(); } catch (...) { return 1; } }"}


@pytest.mark.parametrize("flags", [(*TUNED, "-w"), (*FULL, "-w")], ids=["nano", "full"])
def test_exceptions(flags):
    elf = build(GUARDED, flags)
    (finding,) = found(elf, "exceptions")
    fixed = build(GUARDED, with_change(flags, finding.flags), name="fixed")
    assert_saves(finding, elf, fixed)
    assert_saves(*found(without_map(elf), "exceptions"), elf, fixed)


@pytest.mark.parametrize("files", [THROWS, CATCHES], ids=["throw", "catch"])
def test_a_throw_or_a_catch_needs_exceptions_and_the_full_library(files):
    assert found(build(files, (*FULL, "-w"))) == []


def test_the_librarys_own_throws_keep_the_unwinder():
    source = "#include <vector>\nvolatile int n; int main() { std::vector<int> v; while (n) v.push_back(+n); n = v.at(n); }"
    flags = (*FULL, *BARE_CPP)
    elf = build({"main.cpp": source}, flags)
    (finding,) = found(elf, "exceptions")
    assert finding.flags is None
    assert "-fno-exceptions" not in finding.fix
    own = {"main.cpp": source, "own.cpp": f"#include <cstdlib>\n{code_in(finding.fix)}"}
    assert_saves(finding, elf, build(own, flags, name="fixed"))
    (nano,) = found(elf, "newlib-nano")
    assert_saves(nano, elf, build({"main.cpp": source}, BARE, name="nano"))


def test_exceptions_on_a_hosted_system():
    need("g++")
    guarded = "".join(f"void task{k}() {{ Lock a; work(); Lock b; n = {k}; work(); }}" for k in range(12))
    write(".", GUARDED | {"main.cpp": GUARDED["main.cpp"] + guarded, "throws.cpp": THROWS["work.cpp"]})
    command = ("g++", "-Os", "-w", "main.cpp")
    sh(*command, "work.cpp", "-o", "before")
    sh(*command, "throws.cpp", "-o", "throws")
    (finding,) = found(Path("before"), "exceptions")
    sh(*command, *with_change((), finding.flags), "work.cpp", "-o", "after")
    assert 0 < finding.saving.total <= sum(saved("before", "after").values())
    assert found(Path("after"), "exceptions") == found(Path("throws"), "exceptions") == []


def test_unwind_tables_in_c():
    files, flags = {"main.c": caller_of(6), "steps.c": functions(6)}, (*TUNED, "-funwind-tables", "-w")
    elf = build(files, flags)
    (finding,) = found(elf)
    assert_saves(finding, elf, build(files, with_change(flags, finding.flags), name="fixed"))


def test_terminate_handler():
    """Debian's libstdc++ for Arm is built without it."""
    need("g++")
    write(".", THROWS)
    command = ("g++", "-Os", "-w", "-static-libstdc++", "-Wl,--gc-sections", *THROWS)
    sh(*command, "-o", "before")
    (finding,) = found(Path("before"))
    write(".", {"own.cpp": code_in(finding.fix)})
    sh(*command, "own.cpp", "-o", "after")
    assert finding.rule == "terminate-handler"
    assert finding.saving.total == pytest.approx(sum(saved("before", "after").values()), rel=0.15)
    assert found(Path("after")) == []


def test_terminate_handler_is_silent_where_the_demangler_is_there_for_the_users_own_call():
    need("g++")
    demangles = """#include <cxxabi.h>
        namespace __gnu_cxx { void __verbose_terminate_handler() { __builtin_trap(); } }
        char *volatile name; struct Log { Log() { name = abi::__cxa_demangle(name, 0, 0, 0); } } log_;"""
    write(".", THROWS | {"log.cpp": demangles})
    sh("g++", "-Os", "-w", "-static-libstdc++", "-Wl,--gc-sections", *THROWS, "log.cpp", "-o", "fw")
    assert b"__cxa_demangle" in Path("fw").read_bytes()
    assert found(Path("fw"), "terminate-handler") == []


def classes(body=""):
    derived = "".join(f"struct Sensor{k} : Device {{ int read() {{ return {k}; }} }} s{k};" for k in range(6))
    devices = ", ".join(f"&s{k}" for k in range(6))
    return {
        "main.cpp": f"""#include <typeinfo>
        volatile int n; const char *volatile name;
        struct Device {{ virtual int read() {{ return -1; }} }}; {derived}
        Device *const devices[] = {{{devices}}};
        int main() {{ Device *device = devices[n]; n = device->read(); {body} }}"""
    }


def test_objects_keep_their_vtables_where_flash_starts_at_0():
    files = classes() | {"link.ld": SCRIPT.replace("0x08000000", "0")}
    elf = build(files, (*TUNED, "-fno-exceptions", "-w"))
    (finding,) = found(without_map(elf))
    assert_saves(finding, elf, build(files, BARE, name="fixed"))


def test_rtti():
    flags = (*TUNED, "-fno-exceptions", "-w")
    elf = build(classes(), flags)
    (finding,) = found(elf, "rtti")
    assert_saves(finding, elf, build(classes(), with_change(flags, finding.flags), name="fixed"))


@pytest.mark.parametrize(
    "use",
    [
        "n = dynamic_cast<Sensor2 *>(device) != nullptr;",
        "n = typeid(*device) == typeid(Sensor2);",
        "name = typeid(*device).name();",
    ],
)
def test_rtti_is_silent_where_it_is_used(use):
    assert found(build(classes(use), (*TUNED, "-fno-exceptions", "-w")), "rtti") == []


def test_virtual_destructors_keep_free():
    files = {
        "main.cpp": classes()["main.cpp"].replace("struct Device {", "struct Device { virtual ~Device() {}")
    }
    elf = build(files, (*FULL, *BARE_CPP))
    (finding,) = found(elf, "malloc")
    own = files | {"own.cpp": f"#include <cstddef>\n{code_in(finding.fix)}"}
    assert_saves(finding, elf, build(own, (*FULL, *BARE_CPP), name="fixed"))


def test_static_destructors():
    steps = "".join(f"sink = step{k}(values, sink);" for k in range(4))
    source = f"""#include <new>\n#include <cstdlib>\n{functions(4)} volatile int sink;
        struct Log {{ int values[8]; Log() {{ sink = 1; }} ~Log() {{ {steps} }} }};
        Log journal;
        int main() {{ sink = journal.values[sink]; }}"""
    elf = build({"main.cpp": source}, BARE)
    (finding,) = found(elf, "static-destructors")
    assert [place.symbol for place in finding.places] == ["Log::~Log()"]
    forever = "alignas(Log) static char storage[sizeof(Log)]; Log &journal = *new (storage) Log();"
    assert_saves(
        finding, elf, build({"main.cpp": source.replace("Log journal;", forever)}, BARE, name="fixed")
    )
    leaves = source.replace("sink = journal.values[sink];", "std::exit(sink);")
    assert found(build({"main.cpp": leaves}, BARE, name="leaves"), "static-destructors") == []


FILTER = """volatile int sink; int values[99];
{head} __attribute__((noinline)) int filter({parameters}) {{
    {type} sum = 0;
    for (int i = 0; i < N; i++) {{
        {type} x = (({type} *)values)[i];
        if (x > sink) sum += x * x; else if (sink & 4) sum -= x / 3; else sum = sum * 5 + sink;
        if (sum > 1000) {{ sink = sum; sum = sink * x - values[i + 3]; }}
        for (int j = 0; j < i; j++) sink = values[j] * sink + j;
        if (sink == 77) values[i] = sink * sink + values[i + 1] * values[i + 2];
    }}
    return sum;
}}
int main() {{ {calls} }}"""


def test_templates():
    def source(head, call, arguments, *, parameters="", kind="int"):
        calls = "".join(f"sink = {call.format(each)};" for each in arguments)
        return {"main.cpp": FILTER.format(head=head, parameters=parameters, type=kind, calls=calls)}

    sizes = range(20, 28)
    elf = build(source("template <int N>", "filter<{}>()", sizes), BARE, cpu=M4F)
    (finding,) = found(elf)
    assert finding.summary == "filter has 8 instances with nearly the same code."
    assert_saves(
        finding, elf, build(source("", "filter({})", sizes, parameters="int N"), BARE, cpu=M4F, name="fixed")
    )
    types = ("signed char", "int", "long long", "float", "double")
    typed = source("template <class T, int N = 20>", "filter<{}>()", types, kind="T")
    assert found(build(typed, BARE, cpu=M4F, name="typed"), "templates") == []
