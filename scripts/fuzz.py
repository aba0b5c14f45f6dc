"""Fuzz one of footprint's parsers with atheris, from seeds of our own. A parser may raise InputError and nothing else.

    python scripts/fuzz.py PARSER [SECONDS]

The first input that fails at each line of code is written to the current folder as find-*, and the run goes on.
One that takes over 10 seconds or 1 GB ends it, as timeout-* or oom-*. Make each a test.
"""

import bz2
import contextlib
import functools
import gzip
import json
import logging
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

with atheris.instrument_imports(include=["footprint"]):
    from footprint.binary.dwarf import units  # noqa: F401  (dwarf is otherwise imported late)
    from footprint.binary.image import ReadOptions, open_program
    from footprint.binary.linker_script import reader
    from footprint.binary.linkmap import matching  # noqa: F401
    from footprint.binary.linkmap import reader as map_reader  # noqa: F401
    from footprint.binary.ml.report import inspect_models
    from footprint.binary.references.graph import ReferenceGraph, can_build_graph
    from footprint.binary.references.machines import aarch64, arm, riscv, x86  # noqa: F401
    from footprint.binary.snapshot import take_snapshot
    from footprint.config.selection import Selection
    from footprint.config.settings import Settings
    from footprint.errors import InputError
    from footprint.runtime.profile import load_profile
    from footprint.runtime.read_runs import read_runs
    from footprint.store import record_json, size_csv, snapshot_files, snapshot_lines, snapshots

from footprint.runtime.comparison import Tolerances, compare_runs
from tests.binary import vendor_samples
from tests.binary.model_builds import make_model
from tests.binary.oracles import ARM, SCRIPT, link
from tests.runtime import samples
from tests.store.test_size_csv import FORMS
from tests.support import ROOT, sh

FIXTURES = ROOT / "tests/fixtures"
OVERLAY = """SEARCH_DIR(lib) INCLUDE a.ld MEMORY { R (rw!x) : o = 0, l = 1K } REGION_ALIAS("S", R); a += 1;
SECTIONS { OVERLAY 8 : AT(4) { .a { *(.a) } } > S :load =0xff  .b (NOLOAD) : ALIGN_WITH_INPUT { } AT> R }"""
SOURCE = {
    "m.c": 'int n = 1; static char ring[9]; const char *reset(void) { return ring[n]++ ? "yes" : ring; }'
}


def binaries(folder: Path) -> list[bytes]:
    files = [
        link(folder / str(index), SOURCE, "-Wl,-n", *flags)
        for index, flags in enumerate([[], ["-g"], ["-mbig-endian"]])
    ]
    sh("cc", "-Os", "-shared", "-fPIC", "-Wl,-n", "-nostdlib", "0/m.c", "-o", "m.so", cwd=folder)
    sh("ar", "rcs", "lib.a", "0/m.o", cwd=folder)
    return [path.read_bytes() for path in (*files, folder / "m.so", folder / "lib.a")]


def maps(folder: Path) -> list[bytes]:
    link(folder, SOURCE, "-fdata-sections")
    sh("ld.lld-19", "-T", "link.ld", "m.o", "-Map=lld.map", "-o", "lld.elf", cwd=folder)
    sh("gcc", "-fdata-sections", "-c", "m.c", "-o", "host.o", cwd=folder)
    for linker in ("ld.gold", "mold"):
        sh(linker, "-e", "reset", "host.o", f"-Map={linker}.map", "-o", "host.elf", cwd=folder)
    return [(folder / name).read_bytes() for name in ("fw.map", "lld.map", "ld.gold.map", "mold.map")]


def profiles(folder: Path) -> list[bytes | str]:
    record = samples.encoded(samples.vgf())
    console = samples.took(("CONV_2D", 90), ("SOFTMAX", 4)) + '"Event","Tag","Ticks"\n0,ADD,5\n'
    arena = "[RecordingMicroAllocator] Arena allocation total 9568 bytes\n"
    return [
        console + arena,
        *list(samples.experiment().values())[:4],
        record,
        samples.etdump([[("VGF_NEURAL_STATISTICS", record)]]),
    ]


def adds_up(path: Path) -> None:
    snapshot = take_snapshot(path, ReadOptions())
    assert sum(row.size for row in snapshot.rows) == sum(region.occupied for region in snapshot.regions)


def with_image(linker: str) -> Callable[[Path], None]:
    """Return a check of a map, alone and then as the map of the sample's image."""

    def check(path: Path) -> None:
        adds_up(path)
        program = path.with_suffix(".out")
        if not program.exists():
            program.write_bytes(vendor_samples.image(linker))
        adds_up(program)

    return check


def vendor_images(folder: Path) -> list[bytes]:
    coff = vendor_samples.coff(vendor_samples.IMAGES["ti"][0])
    return [coff, *map(vendor_samples.image, vendor_samples.SAMPLES)]


def with_each_map(path: Path) -> None:
    for text in vendor_samples.SAMPLES.values():
        path.with_suffix(".map").write_text(text, encoding="utf-8")
        with contextlib.suppress(InputError):
            adds_up(path)


def programs(folder: Path) -> list[bytes]:
    compilers = [ARM, ["riscv64-unknown-elf-gcc"], ["aarch64-linux-gnu-gcc", "-static"], ["cc", "-static"]]
    return [
        link(
            folder / f"{number}{relocations}", SOURCE, f"-Wl,-n{relocations}", compiler=compiler
        ).read_bytes()
        for number, compiler in enumerate(compilers)
        for relocations in ("", ",--emit-relocs")
    ] + binaries(folder)[3:4]


def references(path: Path) -> None:
    """A snapshot does without its references where they fail, so `elf` would not show a fault in them."""
    image = open_program(path, ReadOptions())
    if image.elf and can_build_graph(image.elf):
        ReferenceGraph(image).kept_by()
    inspect_models(path, ReadOptions())


@functools.cache
def stored_base() -> snapshot_files.Base:
    text = bz2.decompress(next(FIXTURES.glob("store-v2/*/snapshots/*.bz2")).read_bytes())
    return snapshot_files.Base(snapshots.id_for(text), snapshots.decode(text, ""))


def stored(path: Path) -> None:
    """Read the input as a record, as each text of a snapshot, and as each kind of file, under a name that fits."""
    content, base = path.read_bytes(), stored_base()

    def as_file(suffix: str) -> snapshot_files.SnapshotFile:
        return snapshot_files.SnapshotFile(
            f"{base.id}-{snapshot_files.check_for(base.id, content)}{suffix}", content
        )

    for read in (
        lambda: record_json.decode(content, path),
        lambda: snapshots.decode(content, path),
        lambda: snapshot_lines.decode(content, base.owner_index, path),
        lambda: snapshot_files.decode_whole(as_file(".json.gz"), path),
        lambda: snapshot_files.decode_whole(as_file(".json.bz2"), path),
        lambda: snapshot_files.decode_difference(as_file(".zst"), base, path),
    ):
        with contextlib.suppress(ValueError):
            read()


def stored_seeds(folder: Path) -> list[bytes]:
    lines = [line for path in FIXTURES.glob("store-v*/*/*.jsonl") for line in path.read_bytes().splitlines()]
    files = [path.read_bytes() for path in FIXTURES.glob("store-v*/*/snapshots/*")]
    text = gzip.decompress(next(FIXTURES.glob("store-v1/*/snapshots/*")).read_bytes())
    return [
        *lines,
        *files,
        text,
        snapshot_lines.encode(snapshots.decode(text, ""), stored_base().owner_index),
    ]


PARSERS: dict[str, tuple[str, Callable[[Path], list], Callable[[Path], object]]] = {
    "elf": ("input", binaries, adds_up),
    "references": ("input", programs, references),
    "map": ("input.map", maps, adds_up),
    "armlink": ("input.map", lambda _: [vendor_samples.KEIL], with_image("armlink")),
    "iar": ("input.map", lambda _: [vendor_samples.IAR], with_image("iar")),
    "ti": ("input.map", lambda _: [vendor_samples.C2000], with_image("ti")),
    "vendor-image": ("input.out", vendor_images, with_each_map),
    "script": (
        "input",
        lambda _: [SCRIPT, "a = DEFINED(b) ? 1K : ~0x2 << 1; MEMORY { A : o = a, l = MAX(a, 4) }", OVERLAY],
        lambda path: [reader.read_script(path, {}, lld) for lld in (False, True)],
    ),
    "config": (
        "input",
        lambda _: [(ROOT / "examples/digits/footprint.toml").read_bytes()],
        lambda path: Settings.load(path.parent, path).targets(Selection()),
    ),
    "csv": ("input", lambda _: list(FORMS.values()), lambda path: size_csv.parse(path.read_bytes(), path)),
    "store": ("input", stored_seeds, stored),
    "model": (
        "input.tflite",
        lambda _: [bytes(make_model(weights=16))],
        lambda path: inspect_models(path, ReadOptions()),
    ),
    "profile": ("input", profiles, lambda path: load_profile([path])),
    "status": (
        "input.json",
        lambda _: [json.dumps({"a": {"exit_status": "PASS", "time_ms": 1.5}, "b": "setup"})],
        lambda path: compare_runs(read_runs(path, path, stages=None, labels=()), Tolerances(0.05, 0.05)),
    ),
}


def keep_find(parser: str, content: bytes, error: Exception) -> None:
    ours = [frame for frame in traceback.extract_tb(error.__traceback__) if str(ROOT) in frame.filename][-1]
    find = Path(f"find-{parser}-{type(error).__name__}-{Path(ours.filename).stem}-{ours.lineno}")
    if not find.exists():
        find.write_bytes(content)
        traceback.print_exception(error)


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in PARSERS:
        sys.exit(f"{__doc__}\nParsers: {' '.join(PARSERS)}")
    name, make_seeds, parse = PARSERS[sys.argv[1]]
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        corpus, path = Path(scratch, "corpus"), Path(scratch, name)
        corpus.mkdir()
        for number, seed in enumerate(make_seeds(Path(scratch))):
            (corpus / str(number)).write_bytes(seed if isinstance(seed, bytes) else seed.encode())

        def attempt(content: bytes) -> None:
            path.unlink(missing_ok=True)  # the last input may still be mapped
            path.write_bytes(content)
            try:
                parse(path)
            except InputError:
                pass
            except Exception as error:
                keep_find(sys.argv[1], content, error)

        seconds = sys.argv[2] if len(sys.argv) > 2 else "600"
        atheris.Setup(
            [sys.argv[0], str(corpus), f"-max_total_time={seconds}", "-rss_limit_mb=1024", "-timeout=10"],
            attempt,
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
