"""`--by library`, `folder` and `template`, and what all groupings share: sums, formats, diffs and missing inputs."""

import csv
import io
import re
import shutil
from collections import Counter

import pytest

import footprint as api
from footprint.binary.figures import Owner
from footprint.binary.grouping import GroupBy
from footprint.binary.grouping.libraries import library_finder
from footprint.binary.grouping.templates import template_of
from tests.binary.grouping.support import MAIN, build_firmware, grouped, nm_symbols, rows_in
from tests.binary.oracles import ARM, SCRIPT, link
from tests.support import footprint, need, sh, shared, write

NEW_GROUPINGS = ("library", "folder", "template", "source", "string")


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    need("arm-none-eabi-gcc")
    return build_firmware(tmp_path_factory.mktemp("firmware"))


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    more = 'static Ring<char, 3> chars; chars.push(x); acme_log("ready for work");'
    return build_firmware(tmp_path_factory.mktemp("edited"), MAIN.replace("/* more */", more))


def sizes_by_name(path):
    return {name: size for _, size, _, name in nm_symbols(path)}


def changes(old, new, by, *options):
    result = footprint("diff", old, new, "--by", by, "--format", "json", *options).json
    for region in result["regions"]:
        assert region["delta"] == sum(
            row["delta"] for row in result["rows"] if row["region"] == region["name"]
        )
    return {row["name"]: row for row in result["rows"] if row["region"] == "FLASH"}


def test_a_library_is_an_archive_an_sdk_or_a_folder_of_another_party(firmware):
    nm = sizes_by_name(firmware)
    sizes = {name: row["size"] for name, row in rows_in("FLASH", firmware, "library").items()}
    assert sizes["libcrc.a"] == nm["crc"] + nm["table"]
    assert sizes["acme-sdk"] == nm["acme_log"]
    assert sizes["third_party/json"] == nm["parse"]
    assert set(sizes) - {"[padding]"} == {"libcrc.a", "acme-sdk", "third_party/json", "app"}


@pytest.mark.parametrize(
    ("file", "library"),
    [
        ("Drivers/STM32F4xx_HAL_Driver/Src/stm32f4xx_hal.c", "Drivers/STM32F4xx_HAL_Driver"),
        ("Middlewares/Third_Party/FreeRTOS/Source/tasks.c", "Middlewares/Third_Party/FreeRTOS"),
        ("Middlewares/ST/STM32_USB_Device_Library/Core/usbd.c", "Middlewares/ST/STM32_USB_Device_Library"),
        ("modules/hal/nordic/nrfx/drivers/src/nrfx_gpiote.c", "modules/hal/nordic"),
        (".pio/libdeps/uno/Servo/src/Servo.cpp", ".pio/libdeps/uno/Servo"),
        ("opt/nRF5_SDK_17.1.0/components/libraries/log/nrf_log.c", "nRF5_SDK_17.1.0"),
        ("vendor-sdk/acme-sdk/src/log.c", "acme-sdk"),
        ("boards/a/sdk/hal.c", "boards/a/sdk"),
        ("src/lib/list.c", "src/lib"),
        ("drivers/uart/uart.c", "drivers"),
        ("build/py/compile.o", "py"),
        ("esp-idf/lwip/liblwip.a(dns.c.obj)", "liblwip.a"),
        ("mc_w.l(printfa.o)", "mc_w.l"),
        ("main.o", "[no library]"),
    ],
)
def test_libraries_in_the_layouts_of_common_sdks(file, library):
    owner = Owner("f", file=file)
    assert library_finder([owner])(owner) == library


def test_folders_hold_their_own_files_and_depth_joins_them(firmware):
    by_file = rows_in("FLASH", firmware, "file")
    for depth in (None, 1, 2):
        expected = Counter()
        for name, row in by_file.items():
            folders = name if name.startswith("[") else name.rpartition("/")[0] or "."
            expected["/".join(folders.split("/")[:depth])] += row["size"]
        rows = rows_in("FLASH", firmware, "folder", *(["--depth", depth] if depth else []))
        assert {name: row["size"] for name, row in rows.items()} == expected
    assert api.size(firmware, by="folder", depth=2)["binaries"][0] == grouped(
        firmware, "folder", "--depth", 2
    )


@pytest.mark.parametrize("top", [0, 2])
def test_each_line_of_the_tree_is_the_sum_of_those_below_it(firmware, top):
    table = footprint("size", firmware, "--by", "folder", "--top", top).out.split("FLASH by folder\n")[1]
    lines = [line.split(None, 2) for line in table.split("\n\n")[0].splitlines()[1:]]
    sizes = {label: int(size) for size, _, label in lines}
    assert sum(size for label, size in sizes.items() if "─" not in label) == grouped(firmware, "file")["text"]
    if not top:
        assert sizes["app"] == sizes["├─ drivers/uart"] + sizes["└─ (files here)"]


@pytest.mark.parametrize(
    "options", [("--depth", 2), ("--by", "file", "--depth", 1), ("--by", "folder", "--depth", 0)]
)
def test_a_depth_that_means_nothing_is_refused(firmware, options):
    assert "--depth" in footprint("size", firmware, *options, status=2).err
    assert "--depth" in footprint("diff", firmware, firmware, *options, status=2).err


def test_a_templates_instances_are_summed_and_counted(firmware):
    nm = sizes_by_name(firmware)
    rows = rows_in("FLASH", firmware, "template")
    pushes = [size for name, size in nm.items() if "::push(" in name]
    assert (rows["Ring<>::push"]["size"], rows["Ring<>::push"]["instances"]) == (sum(pushes), 2)
    assert set(rows) == {"Ring<>::push", "largest<>", "[not a template]"}


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("std::vector<int, std::allocator<int>>::push_back(int const&)", "std::vector<>::push_back"),
        ("std::pair<int, int> ns::make<int, (1 > 2)>(int) const", "ns::make<>"),
        ("unsigned int (anonymous namespace)::f<unsigned int>()", "(anonymous namespace)::f<>"),
        ("bool operator<<int>(Box<int>, Box<int>)", "operator<<>"),
        ("bool operator< <int>(Box<int>, Box<int>)", "operator<<>"),
        ("Out& operator<<<int>(Out&, int)", "operator<<<>"),
        ("Box<int>::operator->()", "Box<>::operator->"),
        ("Box<int>::operator()(int)", "Box<>::operator()"),
        ("Box<int>::operator unsigned int() const", "Box<>::operator unsigned int"),
        ("Box<int>::~Box()", "Box<>::~Box"),
        ("vtable for Box<int>", "vtable for Box<>"),
        ("guard variable for Box<int>::get() const::one", "guard variable for Box<>::get()::one"),
        ("void run<int>(int)::'lambda'(int)::operator()(int) const", "run<>()::'lambda'()::operator()"),
        ("void run<int>(int)::{lambda(int)#1}::operator()(int) const", "run<>()::{lambda()#1}::operator()"),
        ("decltype(fp < fp0) less<int>(int, int)", "less<>"),
        ("void (*pick<int>(int))(char)", "pick<>"),
        ("sum(std::vector<int> const&)", None),
        ("sum(Box<int>)::calls", None),
        ("operator<<(Out&, Box<int>)", None),
        ("Point::operator<(Point const&) const", None),
        ("core::ptr::drop_in_place<app::Ring<u8>>", "core::ptr::drop_in_place<>"),
        ("core::ptr::drop_in_place::<fn(u8) -> u8>", "core::ptr::drop_in_place<>"),
        ("<app::Ring<u8>>::push", "app::Ring<>::push"),
        ("<app::Ring<T> as core::fmt::Debug>::fmt", "<app::Ring<> as core::fmt::Debug>::fmt"),
        ("<&u8 as core::fmt::Debug>::fmt", "<&_ as core::fmt::Debug>::fmt"),
        ("<app::Radio as core::fmt::Debug>::fmt", None),
        ("core::fmt::num::<impl core::fmt::Display for u32>::fmt", None),
    ],
)
def test_the_template_of_a_name(name, template):
    assert template_of(name) == template


def test_the_variants_of_a_destructor_are_one_instance(tmp_path):
    source = """
        template <class T> struct Port { volatile T state; virtual ~Port() { state = 0; } };
        void operator delete(void *, unsigned) {}
        void *volatile kept;
        extern "C" void reset() { Port<int> wide; Port<char> narrow; kept = &wide; kept = &narrow; }
    """
    path = link(tmp_path, {"main.cc": source}, "-O0", "-fno-exceptions", "-fno-rtti")
    sizes = {address: size for address, size, _, name in nm_symbols(path) if "~Port" in name}
    row = rows_in("FLASH", path, "template")["Port<>::~Port"]
    assert (len(sizes), row["instances"], row["size"]) == (4, 2, sum(sizes.values()))


@pytest.mark.parametrize(
    "name",
    [
        "<str>::trim_start_matches::<&str>",
        "<[u8]>::copy_within::<app::Span>",
        "<[app::Key]>::reverse",
        "<u8 as <[_]>::to_vec_in::ConvertVec>::to_vec::<app::Pool>",
    ],
)
def test_a_built_in_types_method_takes_no_crate_from_its_name(name):
    with_source = Owner(name, file="library/core/src/slice/mod.rs")
    without = Owner(name, file="libparser.rlib(parser.o)")
    find_library = library_finder([with_source, without])
    assert (find_library(with_source), find_library(without)) == ("core", "parser")


RUST = {
    "dsp/src/lib.rs": """#![no_std]
        #[inline(never)] pub fn total<T: Copy + Into<u64>>(all: &[T]) -> u64 { all.iter().map(|&x| x.into()).sum() }
    """,
    "src/main.rs": """#![no_std]
        #![no_main]
        #[inline(never)] fn note(text: &str) { unsafe { (64 as *mut &str).write_volatile(text) } }
        #[no_mangle] pub fn reset(bytes: &[u8], words: &[u32]) -> u64 {
            note("first words"); note("second words");
            dsp::total(bytes) + dsp::total(words)
        }
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
    """,
}


@pytest.mark.parametrize(
    "flags", [["-g"], ["-g", "-Clto=fat", "-Csymbol-mangling-version=v0"]], ids=["plain", "lto-v0"]
)
def test_rust_crates_generics_and_strings(flags):
    need("rustc")
    write(".", RUST)
    rustc = ["rustc", "--edition=2021", "-Copt-level=s", "-Cpanic=abort", "-Crelocation-model=static", *flags]
    sh(*rustc, "--crate-type=rlib", "--crate-name=dsp", "dsp/src/lib.rs")
    linking = "-Clink-args=-nostartfiles -static -Wl,-e,reset,-Map=app.map"
    sh(*rustc, "--crate-name=app", "src/main.rs", "--extern=dsp=libdsp.rlib", linking)
    totals = [size for _, size, _, name in nm_symbols("app") if "total" in name]

    generic = rows_in("flash", "app", "template")["dsp::total<>"]
    assert (generic["size"], generic["instances"]) == (sum(totals), 2)
    crates = rows_in("flash", "app", "library")
    assert crates["dsp"]["size"] == sum(totals)
    assert crates["app"]["size"] >= sizes_by_name("app")["reset"]
    strings = rows_in("flash", "app", "string")
    assert [user["name"] for user in strings['"second words"']["users"]] == ["reset"]
    assert strings['"first words"']["size"] == len("first words")
    assert any(name.startswith("library/core/src/") for name in rows_in("flash", "app", "source"))


def test_a_diff_shows_a_new_instance_its_header_and_a_new_string(firmware, edited):
    (size,) = [size for name, size in sizes_by_name(edited).items() if name.startswith("Ring<char")]
    push = changes(firmware, edited, "template")["Ring<>::push"]
    assert (push["delta"], push["old_instances"], push["new_instances"]) == (size, 2, 3)
    assert changes(firmware, edited, "source")["app/util/ring.h"]["delta"] == size
    added = changes(firmware, edited, "string")['"ready for work"']
    assert (added["change"], added["delta"], added["users"][0]["name"]) == ("added", 15, "reset")
    for by in ("library", "folder"):
        assert set(changes(firmware, edited, by)) - {"[padding]"} == {"app"}
    assert "2 → 3" in footprint("diff", firmware, edited, "--by", "template").out


def test_a_stripped_file_is_not_said_to_have_lost_its_templates(firmware):
    sh("arm-none-eabi-strip", firmware, "-o", "stripped.elf")
    result = footprint("diff", firmware, "stripped.elf", "--by", "template", status=2)
    assert "stripped.elf: cannot be compared by template" in result.err


def test_a_diffs_symbols_have_their_place_in_the_new_file(firmware, edited):
    (name,) = [name for name in sizes_by_name(edited) if name.startswith("Ring<char")]
    added, removed = changes(firmware, edited, "symbol")[name], changes(edited, firmware, "symbol")[name]
    assert added["address"] == rows_in("FLASH", edited, "symbol")[name]["address"]
    assert (added["source"], added["line"]) == ("app/util/ring.h", 4)
    assert (removed["address"], removed["line"]) == (None, None)


def test_two_builds_in_two_folders_diff_to_nothing(firmware, tmp_path):
    again = build_firmware(tmp_path / "somewhere" / "else")
    for by in GroupBy:
        assert changes(firmware, again, by) == {}


@pytest.mark.parametrize("by", ["symbol", *NEW_GROUPINGS])
def test_every_format_has_the_rows(firmware, edited, by):
    for command in (["size", edited], ["diff", firmware, edited]):
        result = footprint(*command, "--by", by, "--format", "json").json
        rows = result["binaries"][0]["rows"] if command[0] == "size" else result["rows"]
        in_csv = list(csv.DictReader(io.StringIO(footprint(*command, "--by", by, "--format", "csv").out)))
        assert [row["name"] for row in in_csv] == [row["name"] for row in rows]
        assert set(in_csv[0]) - {"path"} <= set(rows[0])
        assert f"| {by} |" in footprint(*command, "--by", by, "--format", "markdown").out
    assert api.diff(firmware, edited, by=by) == result


def test_revisions_are_grouped_from_the_log_or_refused_before_any_build(repo):
    repo.history([100, 900])
    for by in ("source", "string"):
        error = footprint("diff", "HEAD~", "HEAD", "--by", by, "--repo", repo.root, status=2).err
        assert f"old.elf new.elf --by {by}" in error
        assert "measuring" not in error
    footprint("backfill", "HEAD", "--repo", repo.root)
    for by in ("library", "folder", "template"):
        result = footprint("diff", "HEAD~", "HEAD", "--by", by, "--repo", repo.root, "--format", "json").json
        assert (
            sum(row["delta"] for row in result["rows"])
            == sum(each["delta"] for each in result["regions"])
            >= 800
        )


def test_a_map_alone_says_what_it_lacks(firmware, tmp_path):
    alone = shutil.copy(firmware.with_suffix(".map"), tmp_path)
    assert rows_in("FLASH", alone, "library")["libcrc.a"] == rows_in("FLASH", firmware, "library")["libcrc.a"]
    assert rows_in("FLASH", alone, "template")["Ring<>::push"]["instances"] == 2
    for by in ("source", "string"):
        assert "Pass the ELF file" in grouped(alone, by)["notes"][-1]
        assert "cannot be compared" in footprint("diff", alone, firmware, "--by", by, status=2).err


@pytest.mark.parametrize("name", ["armlink/alarm_clock_ac5", "iar/traffic_light_v9", "ti/c2000_sysconfig"])
def test_the_maps_of_other_toolchains_add_up(name):
    for by in NEW_GROUPINGS:
        assert grouped(shared(f"data/maps/{name}.map"), by)["rows"]


def test_an_archive_is_one_library_whatever_its_name(firmware):
    archive = firmware.with_name("libcrc.a")
    assert {row["name"] for row in grouped(archive, "library")["rows"]} == {"libcrc.a"}
    shutil.copy(archive, "libcrc-new.a")
    for by in NEW_GROUPINGS:
        assert footprint("diff", archive, "libcrc-new.a", "--by", by, "--format", "json").json["rows"] == []


def test_rows_without_files_say_how_to_get_them(firmware, tmp_path):
    def notes(path, by="file"):
        return " ".join(grouped(path, by)["notes"])

    assert notes(firmware) == ""
    sh("arm-none-eabi-strip", "-g", firmware, "-o", "plain.elf")
    for by in ("file", "folder", "library"):
        assert "Compile with -g, or link with -Wl,-Map=FILE" in notes("plain.elf", by)
    assert "Compile with -g" in notes("plain.elf", "source")
    assert "-Wl,-Map=FILE" in footprint("size", "plain.elf", "--by", "file").out
    assert (
        "plain.elf: "
        in footprint("diff", "plain.elf", firmware, "--by", "file", "--format", "json").json["notes"][-1]
    )

    sh("arm-none-eabi-strip", firmware, "-o", "stripped.elf")
    assert "--debug-file" in notes("stripped.elf")
    with_lto = link(tmp_path / "lto", {"m.c": "int reset(int x) { return x * x; }"}, "-flto")
    assert "link-time optimisation. Compile with -g" in notes(with_lto)


def test_without_debug_data_the_build_folder_is_no_library_and_no_change():
    need(ARM[0])
    sources = {"app/main": "int parse(int); int reset(int x) { return parse(x); }"}
    sources["third_party/json/parse"] = "int parse(int x) { return x * x + 77; }"
    write(".", {"link.ld": SCRIPT, **{f"{name}.c": text for name, text in sources.items()}})
    for folder in ("build/uno", "build/mega"):
        objects = [f"{folder}/{name}.o" for name in sources]
        write(".", dict.fromkeys(objects, ""))
        for name, target in zip(sources, objects, strict=True):
            sh(*ARM, "-Os", "-c", f"{name}.c", "-o", target)
        sh(*ARM, "-nostdlib", "-Tlink.ld", *objects, f"-Wl,-Map={folder}/fw.map", "-o", f"{folder}/fw.elf")
    nm = sizes_by_name("build/uno/fw.elf")
    rows = rows_in("FLASH", "build/uno/fw.elf", "library")
    assert (rows["app"]["size"], rows["third_party/json"]["size"]) == (nm["reset"], nm["parse"])
    shutil.copytree("build/uno", "kept")
    for other in ("build/mega", "kept"):
        for by in ("library", "folder"):
            diff = footprint("diff", f"{other}/fw.elf", "build/uno/fw.elf", "--by", by, "--format", "json")
            assert diff.json["rows"] == []


def test_symbols_have_their_files_after_the_lto_of_an_old_gcc():
    need("avr-gcc")
    sources = {
        "main.c": "long sum(void);\nvolatile long total;\nint main(void) { total = sum(); }",
        "lib/sum.c": "volatile long terms[80];\n__attribute__((noinline)) long sum(void) { return terms[2]; }",
    }
    write(".", sources)
    sh(
        "avr-gcc",
        "-mmcu=atmega328p",
        "-Os",
        "-gdwarf-4",
        "-flto",
        *sources,
        "-Wl,-Map=fw.map",
        "-o",
        "fw.elf",
    )
    rows = {row["name"]: row for row in grouped("fw.elf", "symbol")["rows"]}
    places = {name: (rows[name]["file"], rows[name]["line"]) for name in ("main", "total", "sum", "terms")}
    assert places == {
        "main": ("main.c", 3),
        "total": ("main.c", 2),
        "sum": ("lib/sum.c", 2),
        "terms": ("lib/sum.c", 1),
    }


def test_a_veneer_has_neither_the_last_objects_file_nor_that_of_another_overlay():
    need("arm-none-eabi-gcc")
    sources = {
        "main.c": "volatile int v; void a(void), b(void); void put(void) { v++; } int main(void) { a(); b(); }",
        "a.c": "void put(void); void a(void) { put(); }",
        "b.c": "void put(void); void b(void) {" + "put();" * 20 + "}",
    }
    script = """
    MEMORY { FLASH : ORIGIN = 0x1000, LENGTH = 32K  RAM : ORIGIN = 0x20000000, LENGTH = 8K }
    SECTIONS {
      .text : { main.o(.text*) } > FLASH
      OVERLAY : { .a { a.o(.text*) } .b { b.o(.text*) } } > RAM AT> FLASH
      .bss : { *(.bss*) } > RAM
    }"""
    write(".", sources | {"link.ld": script})
    gcc = ("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-g")
    sh(*gcc, "-c", *sources)
    sh(*gcc, "-nostdlib", "main.o", "a.o", "b.o", "-Wl,-e,main,-T,link.ld,-Map=fw.map", "-o", "fw.elf")
    rows = grouped("fw.elf", "symbol")["rows"]
    assert {row["file"] for row in rows if row["name"].endswith("_veneer")} == {None}
    assert {row["name"]: row["file"] for row in rows if row["name"] in ("a", "b")} == {"a": "a.c", "b": "b.c"}

    sh("arm-none-eabi-strip", "--strip-debug", "--keep-file-symbols", "fw.elf", "-o", "alone.elf")
    rows = grouped("alone.elf", "symbol")["rows"]
    assert {row["file"] for row in rows if row["name"].endswith("_veneer")} == {None}


def test_a_diff_tells_statics_of_one_name_apart_as_size_does():
    need("arm-none-eabi-gcc")
    source = """
    char *a(void) { static char buffer[SIZE]; return buffer; }
    char *b(void) { static char buffer[3 * SIZE]; return buffer; }"""
    write(".", {"main.c": source})
    for name, size in (("old.elf", 100), ("new.elf", 104)):
        sh("arm-none-eabi-gcc", "-g", "-nostdlib", "-Wl,-e,a", f"-DSIZE={size}", "main.c", "-o", name)
    in_size = set(re.findall(r"buffer\S*", footprint("size", "new.elf", "--by", "symbol").out))
    in_diff = set(re.findall(r"buffer\S*", footprint("diff", "old.elf", "new.elf").out))
    assert len(in_size) == 2 and in_diff == in_size
