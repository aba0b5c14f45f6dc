"""The metric memory:NAME in diffs, trends, budgets and reviews, and empty regions in what people read."""

import pytest

from tests.binary.test_esp_idf import SIZES, build
from tests.repos import Repo
from tests.support import footprint

DIRAM_LENGTH = 0x53700
# The first 16 KiB of the code lie in IRAM, and the rest shares DIRAM with the variables.
DIRAM_USED = SIZES["iram1"] - 16384 + SIZES["data"] + SIZES["bss"]


class Board:
    """An ESP32-S3 project that something else builds. It starts with nothing in RTC memory or PSRAM."""

    def __init__(self, folder, budget=""):
        self.repo = Repo(folder / "firmware", "[targets.board]\n" + (budget and f"[[budgets]]\n{budget}\n"))
        self.folder = folder

    def link(self, **growth):
        sha = self.repo.commit()
        sizes = SIZES | {"rtc": 0, "psram": 0}
        sizes |= {name: sizes[name] + size for name, size in growth.items()}
        return build(self.folder / sha, sizes={name: size for name, size in sizes.items() if size})

    def logged(self, **growth):
        self.repo.run("log", self.link(**growth))
        return self.repo.git("rev-parse", "HEAD")

    def check(self, base, status, **growth):
        results = self.repo.json("check", self.link(**growth), "--base", base, status=status)["results"]
        return [(one["metric"], one["verdict"], one["old"], one["new"], one["limit"]) for one in results]


def test_code_and_variables_make_one_step_in_their_memory(tmp_path):
    board = Board(tmp_path)
    board.logged()
    board.logged(iram1=400, bss=400)  # neither region grows by the threshold
    (series,) = board.repo.json("trend", "--output", tmp_path / "charts", status=1)["series"]
    steps = {step["metric"]: step["delta"] for step in series["steps"]}
    assert steps["memory:DIRAM"] == 800 and "region:dram0_0_seg" not in steps


@pytest.mark.parametrize("metric", ["memory:DIRAM", "DIRAM"])
@pytest.mark.parametrize(("growth", "status", "verdict"), [(400, 0, "ok"), (4000, 1, "breach")])
def test_a_budget_in_percent_is_of_the_memorys_length(tmp_path, metric, growth, status, verdict):
    board = Board(tmp_path, f'metric = "{metric}"\nmax = "3%"')
    assert board.check(board.logged(), status, iram1=growth) == [
        ("memory:DIRAM", verdict, DIRAM_USED, DIRAM_USED + growth, DIRAM_LENGTH * 3 // 100)
    ]


@pytest.mark.parametrize(("growth", "status", "verdict"), [(0, 0, "ok"), (40000, 1, "breach")])
def test_an_empty_memory_has_a_budget_and_its_first_bytes_are_growth(tmp_path, growth, status, verdict):
    board = Board(tmp_path, 'metric = "memory:External RAM"\nmax_growth = 512')
    assert board.check(board.logged(), status, psram=growth) == [
        ("memory:External RAM", verdict, 0, growth, 512)
    ]


def test_a_diff_shows_a_memory_that_was_empty_and_none_that_still_is(tmp_path):
    board = Board(tmp_path)
    lines = footprint("diff", board.link(), board.link(psram=40000)).out.splitlines()
    assert ["memory:External", "RAM", "0", "40,000", "+40,000"] in [line.split() for line in lines]
    assert not [line for line in lines if "RTC" in line or "rtc_iram_seg" in line]


def test_a_review_gives_a_memorys_change_and_headroom(tmp_path):
    board = Board(tmp_path)
    first = board.logged()
    board.logged(iram1=2000)
    review = board.repo.run("report", "--from", first, "--format", "markdown").out
    used = DIRAM_USED + 2000
    assert f"| DIRAM memory | {used:,} | +2,000 | {DIRAM_LENGTH:,} | {DIRAM_LENGTH - used:,} |" in review
    assert "RTC" not in review and "rtc_iram_seg" not in review


def test_size_folds_empty_regions_for_people_and_keeps_them_in_json(tmp_path):
    elf = Board(tmp_path).link()
    lines = footprint("size", elf).out.splitlines()
    assert [line for line in lines if "rtc" in line.lower() or "extern" in line.lower()] == [
        "2 empty regions: rtc_iram_seg, extern_ram_seg."
    ]
    (binary,) = footprint("size", elf, "--format", "json").json["binaries"]
    assert [region["name"] for region in binary["regions"] if not region["used"]] == [
        "rtc_iram_seg",
        "extern_ram_seg",
    ]
    assert [memory["name"] for memory in binary["memories"]] == ["IRAM", "DIRAM", "Flash Code", "Flash Data"]


def test_a_chart_has_no_panel_for_what_was_always_empty(tmp_path):
    board = Board(tmp_path)
    board.logged()
    board.logged(psram=40000)
    board.repo.run("trend", "--output", tmp_path / "charts", "--image", "svg", status=1)
    chart = (tmp_path / "charts/board/fw.svg").read_text()
    assert all(metric in chart for metric in ("memory:DIRAM", "memory:External RAM", "region:extern_ram_seg"))
    assert "memory:RTC" not in chart and "region:rtc" not in chart


def test_a_logged_row_lists_no_empty_memory(tmp_path):
    board = Board(tmp_path)
    out = board.repo.run("log", board.link()).out
    assert "memory:DIRAM" in out and "rtc" not in out.lower()


def test_a_share_of_a_memory_with_no_length_asks_for_bytes(tmp_path):
    board = Board(tmp_path, 'metric = "Flash Code"\nmax = "90%"')
    base = board.logged()
    error = board.repo.run("check", board.link(), "--base", base, status=2).err
    assert "which the link does not know; give bytes" in error
