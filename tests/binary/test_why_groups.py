"""`footprint why` for a library, a component or a glob."""

from pathlib import Path

from tests.advice.support import TUNED, build, saved
from tests.support import footprint, write

SOURCES = {
    "main.c": """\
#include <stdlib.h>
volatile int in;
int codec_read(int), codec_write(int);
__attribute__((noipa)) int shared(int x) { return x + in; }
__attribute__((noipa)) int save(void) { return CODEC(codec_write(in)); }
int main(void) { return shared(CODEC(codec_read(in))) + save() + atoi((char *)in); }
""",
    "codec/codec.c": """\
int shared(int);
static const int weights[300] = {1, 2, 3};
__attribute__((noipa)) int codec_step(int x) { return weights[x] + shared(x); }
int codec_read(int x) { return codec_step(x) + 1; }
int codec_write(int x) { return codec_step(x) + 2; }
""",
}


def why(elf, name):
    return footprint("why", elf, name, "--format", "json").json


def ways_in(result):
    return {way["name"]: [each["name"] for each in way["referrers"]] for way in result["ways_in"]}


def test_every_way_in_and_the_bytes_that_would_go():
    elf = build(SOURCES, (*TUNED, "-DCODEC(x)=x"))
    write(Path(), {"footprint.toml": '[components]\ncompression = ["codec/"]\n'})
    for name, kind in (("codec_*", "glob"), ("codec/*.c", "glob"), ("compression", "component")):
        result = why(elf, name)
        assert (result["group"], ways_in(result)) == (kind, {"codec_read": ["main"], "codec_write": ["save"]})
        assert {row["name"] for row in result["rows"]} == {
            "weights",
            "codec_step",
            "codec_read",
            "codec_write",
        }
    assert all(way["retained"] < 20 for way in result["ways_in"])  # either keeps the rest
    assert {way["chain"][-2]["name"] for way in result["ways_in"]} == {"main", "save"}
    without = build(SOURCES, (*TUNED, "-DCODEC(x)=0"), name="without")
    assert 0 <= saved(elf, without)["FLASH"] - result["retained"] < 48  # the calls go too

    library = why(elf, "libg_nano.a")
    assert (library["group"], ways_in(library)) == ("library", {"atoi": ["main"]})
    assert why(elf, "libg_nano")["rows"] == library["rows"]
    assert library.keys() - why(elf, "atoi").keys() == {"group", "ways_in"}
    assert "2 ways into codec_*" in footprint("why", elf, "codec_*").out
    assert "codec_write,codec/codec.c" in footprint("why", elf, "codec_*", "--format", "csv").out
    elf.with_suffix(".map").unlink()
    assert "--map" in footprint("why", elf, "libg_nano.a", status=2).err
    assert "no symbol is named" in footprint("why", elf, "nothing_*", status=2).err


def test_an_archive_members_unused_function_goes_with_its_used_one():
    source = "#include <stdio.h>\nchar text[9]; volatile int in;\nint main(void) { %s return text[in]; }\n"
    with_call = build({"main.c": source % 'snprintf(text, 9, "%d", in);'}, name="with")
    without = build({"main.c": source % "text[in] = 1;"}, name="without")
    result = why(with_call, "snprintf")
    assert {"_snprintf_r", "_svfprintf_r"} <= {row["name"] for row in result["rows"]}
    assert (
        0.85 * saved(with_call, without)["FLASH"]
        < result["retained"]
        <= sum(saved(with_call, without).values())
    )
