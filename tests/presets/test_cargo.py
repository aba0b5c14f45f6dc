"""The cargo preset, with the real Cargo. Firmware is for this machine's processor, whose `core` is always there."""

import shutil
from pathlib import Path

import pytest

from footprint.builder.cache import Cache
from footprint.builder.driver import run_build
from footprint.builder.environment import detect_environment
from footprint.builder.jobs import BuildHost, BuildJob
from footprint.config.settings import Settings
from tests.presets.projects import (
    MEMORY,
    SECTIONS,
    follow_the_manual,
    gnu_size,
    logged_sizes,
    plain_clone,
    project,
    stray_files,
)
from tests.support import need, sh, write

SERIES = "firmware_release"
HOST = {
    ".gitignore": "target\n",
    "Cargo.toml": '[package]\nname = "my-tool"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/main.rs": 'fn main() { println!("{:?}", option_env!("GREETING")); }\n',
}
PROGRAM = """\
#![no_std]
#![no_main]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
#[no_mangle]
pub extern "C" fn reset(index: usize) -> u8 { radio_hal::read(index) }
"""


def library(table):
    return f"""\
#![no_std]
static TABLE: [u8; {table}] = {{ let mut table = [1; {table}]; table[5] = 2; table }};
static mut QUEUE: [u8; 96] = [0; 96];
#[inline(never)]
pub fn read(i: usize) -> u8 {{ unsafe {{ QUEUE[i % 96] += 1; TABLE[i % {table}] + QUEUE[i / 2 % 96] }} }}
"""


def firmware(config_folder="."):
    triple = sh("rustc", "-vV").split("host: ")[1].split()[0]
    return {
        ".gitignore": "target\n",
        "Cargo.toml": '[workspace]\nmembers = ["app", "radio-hal"]\nresolver = "2"\n[profile.release]\npanic = "abort"\n',
        f"{config_folder}/.cargo/config.toml": f'[build]\ntarget = "{triple}"\n[target.{triple}]\n'
        'rustflags = ["-C", "link-arg=-Tlink.x", "-C", "relocation-model=static", "-C", "target-feature=+crt-static",'
        ' "-C", "link-self-contained=no", "-C", "linker=rust-lld"]\n',
        "link.x": f"INCLUDE memory.x\n{SECTIONS}",
        "memory.x": MEMORY,
        "boards/other/memory.x": MEMORY.replace("16K", "1M"),
        "app/Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
        '[dependencies]\nradio-hal = { path = "../radio-hal" }\n',
        "app/src/main.rs": PROGRAM,
        "app/src/bin/self-test.rs": PROGRAM.replace("read(index)", "read(index + 1) / 3"),
        "radio-hal/Cargo.toml": '[package]\nname = "radio-hal"\nversion = "0.1.0"\nedition = "2021"\n',
        "radio-hal/src/lib.rs": library(100),
    }


@pytest.fixture(autouse=True)
def _cargo():
    need("cargo", "rustc", "cc")


def built_bytes(repo, binary):
    target = Settings.load(repo.root).target("firmware")
    job = BuildJob(target, detect_environment(target, repo.root), sha=repo.git("rev-parse", "HEAD"))
    with run_build(job, BuildHost(repo.root, Cache.default(), 1)) as build:
        return build.path(target.binaries[binary]).read_bytes()


def test_firmware_goes_from_init_to_a_chart_and_equals_a_plain_build(tmp_path):
    repo = project(tmp_path / "fw", firmware())
    skipped = repo.commit({"boards/other/memory.x": MEMORY})
    grown = repo.commit({"radio-hal/src/lib.rs": library(1100)})
    follow_the_manual(repo, "cargo.md")
    assert not stray_files(repo)
    assert list(Path().rglob("*.png"))

    plain = plain_clone(repo, tmp_path / "plain")
    sh("cargo", "build", "--release", cwd=plain)
    for binary in ("app", "self-test"):
        (program,) = plain.glob(f"target/*/release/{binary}")
        assert logged_sizes(repo, SERIES, binary)[grown] == gnu_size(program)
    assert built_bytes(repo, "self-test") == program.read_bytes()

    records = {record["sha"]: record for record in repo.records(SERIES, "app")}
    assert [sha for sha, record in records.items() if record["inherited_from"]] == [skipped]
    last = records[grown]
    assert last["metrics"]["component:radio_hal@RAM"] == last["metrics"]["region:RAM"] == 96
    assert last["metrics"]["component:radio_hal@FLASH"] > 1100
    assert last["environment"]["compilers"] == {"rustc": sh("rustc", "--version").strip()}
    assert "LLD" in last["environment"]["linker"]


def test_a_host_program_equals_a_plain_build_and_its_variables_are_environment(tmp_path, monkeypatch):
    repo = project(tmp_path / "tool", {**HOST, "Makefile": "all:\n\tcargo build\n"})
    assert 'binaries = ["my-tool"]' in repo.run("init").out
    plain = plain_clone(repo, tmp_path / "plain")
    sh("cargo", "build", "--release", cwd=plain)
    assert built_bytes(repo, "my-tool") == (plain / "target/release/my-tool").read_bytes()

    def logged_after_backfill():
        repo.run("backfill", "--last", "1")
        return len(repo.records(SERIES, "my-tool"))

    assert [logged_after_backfill(), logged_after_backfill()] == [1, 1]
    metrics = repo.records(SERIES, "my-tool")[0]["metrics"]
    assert metrics["component:rust@flash"] > 0.8 * metrics["region:flash"]
    monkeypatch.setenv("CARGO_PROFILE_RELEASE_PANIC", "abort")
    assert logged_after_backfill() == 2
    monkeypatch.setenv("GREETING", "hello")
    assert logged_after_backfill() == 3
    assert not stray_files(repo)


def test_a_new_rustc_is_a_step_of_the_environment(tmp_path, monkeypatch):
    repo = project(tmp_path / "fw", firmware())
    repo.run("init")
    first = repo.commit()
    repo.run("build-and-log")
    newer = tmp_path / "newer/bin/rustc"
    newer.parent.mkdir(parents=True)
    real = sh("rustc", "--print", "sysroot").strip() + "/bin/rustc"
    newer.write_text(
        f'#!/bin/sh\n[ "$1" != --version ] || exec echo rustc 9.0\nexec {real} "$@" -Copt-level=z\n'
    )
    newer.chmod(0o755)
    monkeypatch.setenv("PATH", str(newer.parent), prepend=":")
    monkeypatch.setenv("RUSTC", str(newer))
    second = repo.commit({"app/src/main.rs": PROGRAM + "// a comment\n"})
    repo.run("build-and-log")
    rows = repo.rows(SERIES, "app")
    assert [row["sha"] for row in rows] == [first, first, second]
    assert rows[0]["text"] != rows[1]["text"] == rows[2]["text"]
    assert repo.records(SERIES, "app")[-1]["environment"]["compilers"] == {"rustc": "rustc 9.0"}


def test_a_member_with_its_own_machine_is_built_from_its_folder_and_an_overflow_is_measured(tmp_path):
    repo = project(tmp_path / "fw", firmware(config_folder="app"))
    assert 'folder = "app"' in repo.run("init").out
    repo.commit({"radio-hal/src/lib.rs": library(20000)})
    result = repo.run("build-and-log", status=None)
    assert result.status and "FLASH" in result.out + result.err
    assert "FLASH overflowed by" in repo.records(SERIES, "app")[-1]["failure"]["message"]


def test_a_generated_memory_layout_is_found(tmp_path):
    script = f"""fn main() {{
        let out = std::env::var("OUT_DIR").unwrap();
        std::fs::write(format!("{{out}}/memory.x"), "{MEMORY.strip()}").unwrap();
        println!("cargo:rustc-link-search={{out}}");
    }}"""
    files = firmware() | {"radio-hal/build.rs": script}
    del files["memory.x"]
    repo = project(tmp_path / "fw", files)
    repo.run("init")
    repo.run("backfill", "--last", "1")
    assert repo.records(SERIES, "app")[0]["metrics"]["region:RAM"] == 96


@pytest.mark.parametrize("place", ["file", "shell"])
def test_the_users_own_wrapper_still_runs(place, tmp_path, monkeypatch):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text('#!/bin/sh\nGREETING="from the wrapper" exec "$@"\n')
    wrapper.chmod(0o755)
    files = {**HOST, "footprint.toml": '[targets.firmware]\npreset = "cargo"\nbinaries = ["my-tool"]\n'}
    if place == "file":
        files[".cargo/config.toml"] = f'[build]\nrustc-wrapper = "{wrapper}"\n'
    else:
        monkeypatch.setenv("RUSTC_WRAPPER", str(wrapper))
    assert b"from the wrapper" in built_bytes(project(tmp_path / "tool", files), "my-tool")


def test_the_suggested_knobs_reach_the_compiler_and_keep_the_linker_script(tmp_path):
    repo = project(tmp_path / "fw", firmware())
    repo.run("init")
    assert "CARGO_PROFILE_RELEASE_OPT_LEVEL" in repo.run("tune", "--suggest").out
    repo.commit()
    repo.run("build-and-log")
    repo.run("build-and-log", "--var", "CARGO_PROFILE_RELEASE_OPT_LEVEL=z")
    (usual,) = repo.records(SERIES, "app")
    (small,) = repo.records(f"{SERIES}+CARGO_PROFILE_RELEASE_OPT_LEVEL=z", "app")
    assert 0 < small["metrics"]["region:FLASH"] < usual["metrics"]["region:FLASH"]


def test_a_missing_target_is_named_with_its_remedy(tmp_path):
    files = {**HOST, ".cargo/config.toml": '[build]\ntarget = "msp430-none-elf"\n'}
    assert "run `rustup target add msp430-none-elf`" in project(tmp_path / "tool", files).run("init").err


def test_a_commit_is_built_with_the_rust_that_it_pins(tmp_path):
    if not shutil.which("rustup"):
        pytest.skip("this Rust was not installed by rustup, so it does not read rust-toolchain.toml")
    sysroot, pinned = sh("rustc", "--print", "sysroot").strip(), tmp_path / "pinned"
    write(
        pinned,
        {
            "bin/rustc": f'#!/bin/sh\n[ "$1" != --version ] || exec echo rustc 0.9\nexec {sysroot}/bin/rustc "$@"\n'
        },
    )
    (pinned / "bin/rustc").chmod(0o755)
    (pinned / "bin/cargo").symlink_to(f"{sysroot}/bin/cargo")
    (pinned / "lib").symlink_to(f"{sysroot}/lib")
    repo = project(tmp_path / "fw", firmware() | {"rust-toolchain.toml": f'[toolchain]\npath = "{pinned}"\n'})
    repo.commit({"rust-toolchain.toml": None})
    repo.run("init")
    repo.run("backfill", "--last", "2")
    versions = [record["environment"]["compilers"]["rustc"] for record in repo.records(SERIES, "app")]
    assert versions == ["rustc 0.9", sh("rustc", "--version").strip()]


def test_an_example_is_never_logged_as_the_program_of_its_name(tmp_path):
    config = (
        '[targets.firmware]\npreset = "cargo"\noptions = ["--bins", "--examples"]\nbinaries = ["my-tool"]\n'
    )
    repo = project(
        tmp_path / "tool", {**HOST, "examples/my-tool.rs": "fn main() {}\n", "footprint.toml": config}
    )
    assert "two programs are called my-tool" in repo.run("build-and-log", status=3).err
    assert not repo.rows(SERIES, "my-tool")
