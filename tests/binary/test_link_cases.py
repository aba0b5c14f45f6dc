"""The shared link cases, each against its expected.json and its toolchain."""

import json
import subprocess

import pytest

from tests.binary.oracles import linker_usage, measure
from tests.support import footprint, need, shared

CASES = [
    "aliases_thumb", "avr_eeprom", "data_lma", "gaps_config", "lld_map", "map_strings_gc", "multi_bank",
    "noload_reserve", "overflow", "ramfunc", "same_statics",
]  # fmt: skip


def build(case, folder, *arguments):
    """Build a shared link case into a folder. Return the folder of its sources, and its expected figures."""
    source = shared(f"link-cases/{case}")
    need("arm-none-eabi-gcc", "avr-gcc", "ld.lld-19")
    subprocess.run(
        ["bash", source / "build.sh", folder, *arguments], capture_output=True, check=case != "overflow"
    )
    return source, json.loads((source / "expected.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_case(case, tmp_path):
    source, expected = build(case, tmp_path)
    script = ["--linker-script", source / "link.ld"] if case == "lld_map" else []
    found = measure(tmp_path / ("fw.map" if case == "overflow" else "fw.elf"), *script)
    regions = found["regions"]
    assert {
        name: {key: region[key] for key in ("origin", "length")} for name, region in regions.items()
    } == expected["regions"]
    for key in ("reserved", "occupied"):
        assert {name: regions[name][key] for name in expected.get(key, {})} == expected.get(key, {})
    for symbol in expected["symbols"]:
        rows = [
            row for row in found["symbol"] if (row["name"], row["size"]) == (symbol["name"], symbol["size"])
        ]
        assert sorted(row["region"] for row in rows) == sorted(symbol["regions"]), symbol
        file = symbol.get("path", symbol["file"])
        assert {row["file"] for row in rows} <= {file, file.replace(".S", ".o")}, symbol
    sizes = {row["name"]: row["size"] for row in found["symbol"]}
    aliases = [alias for symbol in expected["symbols"] for alias in symbol.get("aliases", [])]
    assert not sizes.keys() & {*expected.get("absent", []), *aliases}
    assert sizes.items() >= expected.get("unsized", {}).items()
    assert {row["name"]: row["size"] for row in found["section"]}.items() >= expected.get(
        "sections", {}
    ).items()
    if overflow := expected.get("overflow"):
        assert regions[overflow["region"]]["free"] == -overflow["bytes"]


@pytest.mark.parametrize("case", sorted(set(CASES) - {"overflow"}))
def test_the_linker_script_alone_gives_the_linkers_figures(case, tmp_path):
    source, _ = build(case, tmp_path)
    (tmp_path / "fw.map").unlink()
    regions = measure(tmp_path / "fw.elf", "--linker-script", source / "link.ld")["regions"]
    assert {name: region["used"] for name, region in regions.items()} == linker_usage(
        (tmp_path / "usage.txt").read_text()
    )


def test_a_heap_that_makes_room_hides_no_growth(tmp_path):
    _, expected = build("noload_reserve", tmp_path / "old")
    build("noload_reserve", tmp_path / "new", "new")
    diff = footprint("diff", "old/fw.elf", "new/fw.elf", "--format", "json").json
    assert {row["name"]: row["delta"] for row in diff["rows"]} == expected["diff"]["changed"]
    assert {region["name"]: region["delta"] for region in diff["regions"]} == {"FLASH": 0, "RAM": 512}
