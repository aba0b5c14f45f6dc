"""A small C++ firmware with an SDK, an archive, templates and strings, and ways to read its groups."""

from collections import Counter

from tests.binary.oracles import ARM, link
from tests.support import footprint, sh, write

SECTIONS = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
RING = """
template <class T, int N> struct Ring {
    T items[N]; int count;
    __attribute__((noinline)) void push(T item) { items[count++ % N] = item; }
};
template <class T> __attribute__((noinline)) T largest(const T *items, int count) {
    T best = items[0];
    for (int i = 1; i < count; i++) best = items[i] > best ? items[i] : best;
    return best;
}
"""
MAIN = """#include "util/ring.h"
extern "C" { void acme_log(const char *); int crc(int); int parse(int); int uart_send(int); }
Ring<int, 8> ints;
Ring<short, 5> shorts;
__attribute__((noinline)) int fill_level(Ring<int, 8> &ring) { return ring.count; }
extern "C" int reset(int x) {
    ints.push(x); shorts.push(x);
    acme_log("starting up");
    /* more */
    return largest(ints.items, x) + fill_level(ints) + crc(x) + parse(x) + uart_send(x);
}
"""
SOURCES = {
    "app/util/ring.h": RING,
    "app/main.cc": MAIN,
    "app/drivers/uart/uart.c": "int uart_send(int x) { return *(volatile int *)0x40000000 = x; }",
    "acme-sdk/src/log/log.c": "const char *volatile last; void acme_log(const char *text) { last = text; }",
    "third_party/json/src/parse.c": "int parse(int x) { return x * x + 77; }",
}
CRC = "static const short table[64] = {1, 2, 3}; int crc(int x) { return table[x & 63]; }"


def build_firmware(folder, main=MAIN):
    write(folder, {"crc.c": CRC})
    sh(*ARM, "-Os", "-g", "-c", "crc.c", cwd=folder)
    sh("ar", "rcs", "libcrc.a", "crc.o", cwd=folder)
    return link(folder, {**SOURCES, "app/main.cc": main}, "-g", "-fno-exceptions", *SECTIONS, "-Wl,libcrc.a")


def grouped(path, by, *options):
    """Return a file's JSON under a grouping, after checking that the rows of each region add up to it."""
    (binary,) = footprint("size", path, "--by", by, "--format", "json", *options).json["binaries"]
    sums = Counter()
    for row in binary["rows"]:
        assert row["size"] > 0
        sums[row["region"]] += row["size"]
    assert sums == Counter({region["name"]: region["occupied"] for region in binary["regions"]})
    return binary


def rows_in(region, path, by, *options):
    """Return the rows of one region by their names."""
    return {row["name"]: row for row in grouped(path, by, *options)["rows"] if row["region"] == region}


def nm_symbols(path):
    """Return the address, size, type and demangled name of each symbol that has a size."""
    lines = [line.split(None, 3) for line in sh("nm", "-SC", "--size-sort", path).splitlines()]
    return [(int(address, 16), int(size, 16), kind, name) for address, size, kind, name in lines]
