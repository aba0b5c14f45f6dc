"""Real maps of armlink, IAR and TI, against the figures that their linkers state."""

import json

import pytest

from tests.binary.test_vendor_maps import regions, size
from tests.support import shared


@pytest.mark.parametrize("linker", ["armlink", "iar", "ti"])
def test_real_maps_give_their_linkers_figures(linker):
    folder = shared("data/maps")
    entries = json.loads((folder / "expected.json").read_text())
    entries = [entry for entry in entries if entry["file"].startswith(linker + "/")]
    assert entries
    for entry in entries:
        expected, measured = entry["figures"], size(folder / entry["file"])
        unit = 2 if "unit" in expected else 1
        assert measured["linker"] == linker

        found = regions(measured, "origin", "length", "used")
        for region in expected["regions"]:
            origin, length, used = found[region["name"]]
            assert (origin, length) == (region["origin"], region["length"] * unit)
            if region["used"] is not None:
                assert (
                    used
                    == region.get("compressed" if region.get("kind") == "load" else "", region["used"]) * unit
                )
        for kind, key in (("flash", "rom_total"), ("ram", "ram_total")):
            if expected[key] is not None:
                assert (
                    sum(one["occupied"] for one in measured["regions"] if one["kind"] == kind)
                    == expected[key]
                )

        if summary := expected.get("module_summary"):
            code, read_only, read_write = summary.values()
            sizes = ((code + read_only) * unit, 0, read_write * unit)
        elif linker == "iar":
            sizes = (expected["code"] + expected["ro"], 0, expected["ram_total"])
        else:
            sizes = (expected["code"] + expected["ro"], expected["rw"], expected["zi"])
        assert (measured["text"], measured["data"], measured["bss"]) == sizes

        for symbol in expected["symbols"]:
            row = next(row for row in measured["symbol"] if row["name"] == symbol["name"])
            assert row["size"] == symbol["size"]
            assert symbol.get("object", "") in row["file"]
        for unit_file in expected.get("objects", ()):
            flash = [row for row in measured["file"] if row["name"] == unit_file["object"]]
            assert max(row["size"] for row in flash) >= unit_file["size"] * unit
