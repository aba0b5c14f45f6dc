"""Rust's files: source paths in place of unit names, and no hash that changes from one build to the next."""

from pathlib import Path

import pytest

from footprint.binary.paths import Roots
from tests.binary.debug_data.programs import symbol_files
from tests.support import footprint, need, sh, write

SOURCES = {
    "dsp/src/lib.rs": "#![no_std]\n#[inline(never)] pub fn scale(x: u32) -> u32 { x.wrapping_mul(x) ^ 7 }",
    "src/radio/mod.rs": """
        pub static mut POWER: [u32; 50] = [3; 50];
        pub struct Radio;
        impl Radio {
            #[inline(never)] pub fn send(&self, x: u32) -> u32 { unsafe { POWER[9] += x; POWER[x as usize & 31] } }
        }
    """,
    "src/main.rs": """#![no_std]
        #![no_main]
        mod radio;
        #[no_mangle] pub extern "C" fn reset(x: u32) -> u32 { dsp::scale(radio::Radio.send(x)) }
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
    """,
}


def build(name, *flags):
    """Build NAME/fw.elf and its map. As Cargo does for another version, each name gives other hashes."""
    need("rustc")
    write(".", SOURCES)
    suffix = "-" + name.encode().hex().ljust(16, "0")
    rustc = ["rustc", "--edition=2021", "-Copt-level=s", "-Cpanic=abort", "-Crelocation-model=static", *flags]
    rustc += [f"-Cmetadata={name}", f"-Cextra-filename={suffix}", "--out-dir=deps"]
    sh(*rustc, "--crate-type=rlib", "--crate-name=dsp", "dsp/src/lib.rs")
    Path(name).mkdir()
    linking = f"-Clink-args=-nostartfiles -static -Wl,-e,reset,-Map={name}/fw.map"
    sh(*rustc, "--crate-name=app", "src/main.rs", f"--extern=dsp=deps/libdsp{suffix}.rlib", linking)
    for extension in ("", ".dwp"):
        if (made := Path(f"deps/app{suffix}{extension}")).exists():
            made.rename(f"{name}/fw.elf{extension}")
    return Path(name, "fw.elf")


@pytest.mark.parametrize(
    "flags",
    [["-g"], ["-g", "-Clto=fat"], ["-g", "-Csplit-debuginfo=packed"], ["-g", "-Cincremental=cache"], []],
    ids=["plain", "lto", "packed", "incremental", "no-dwarf"],
)
def test_two_builds_of_one_source_differ_in_no_file(flags):
    old, new = build("old", *flags), build("new", *flags)
    assert old.read_bytes() != new.read_bytes()
    for _ in ("with maps", "without"):
        if flags:
            files = {name.rpartition("::")[2]: file for name, file in symbol_files(old)}
            assert [files[name] for name in ("reset", "send", "POWER", "scale")] == [
                "src/main.rs",
                "src/radio/mod.rs",
                "src/radio/mod.rs",
                "dsp/src/lib.rs",
            ]
        assert symbol_files(old) == symbol_files(new)
        rows = footprint("diff", old, new, "--by", "file", "--format", "json").json["rows"]
        assert [row for row in rows if row["file"]] == []  # other hashes can give another order, and padding
        for path in (old, new):
            path.with_suffix(".map").unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("folder", "name", "shown"),
    [
        ("/rustc/59807616e1fa", "library/core/src/fmt/mod.rs", "library/core/src/fmt/mod.rs"),
        ("/fw", "/home/you/.rustup/toolchains/stable/lib/rustlib/src/rust/library/core/src/ops.rs", "library/core/src/ops.rs"),
        ("/home/you/.cargo/registry/src/index-1949cf8c6b5b557f/heapless-0.8.0", "src/lib.rs", "heapless-0.8.0/src/lib.rs"),
        ("C:\\Users\\you\\.cargo\\registry\\src\\index-1949cf8c6b5b557f\\nb-1.1.0", "src\\lib.rs", "nb-1.1.0/src/lib.rs"),
        ("/home/you/.cargo/git/checkouts/embassy-9312dcb0ed774b29/a1b2c3d/time", "src/lib.rs", "embassy/time/src/lib.rs"),
        ("/fw", "target/release/build/pac-0123456789abcdef/out/regs.rs", "target/release/build/pac/out/regs.rs"),
    ],
)  # fmt: skip
def test_sources_from_outside_the_project_keep_their_crate(folder, name, shown):
    assert Roots().source(name, folder) == shown


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("deps/app-34b925898678bc95.app.b2af1c5aa6216509-cgu.0.rcgu.o", "deps/app.o"),
        ("deps/self_test-34b925898678bc95.382i09dgks49rvw2f0dbqbetu.rcgu.o", "deps/self_test.o"),
        ("/rust/libcore-120cbae4e86ec454.rlib(core-120cbae4e86ec454.core.c1f1-cgu.0.rcgu.o)", "libcore.rlib(core.o)"),
    ],
)  # fmt: skip
def test_objects_are_named_after_their_crate(name, shown):
    assert Roots().linker_input(name) == shown
