"""The forecast, on made-up logs and on real rows that it has not seen."""

import csv
import random
from collections import Counter
from datetime import datetime, timedelta
from itertools import accumulate
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.review.forecast import fit_growth
from tests.support import shared

START = datetime(2025, 1, 1)


def daily(changes):
    values = list(accumulate(changes, initial=50_000))
    return [START + timedelta(days=day) for day in range(len(values))], values


def band(growth, date):
    """The least and the most growth to expect by this date."""
    days = (date - growth.until) / timedelta(days=1)
    margin = growth.scatter * (days + days**2 / growth.days) ** 0.5
    return growth.per_day * days - margin, growth.per_day * days + margin


def bursts(rng, days):
    """Most days change nothing; the others mostly add a little, and now and then a lot."""
    changes = []
    for _ in range(days):
        size = int(rng.lognormvariate(4.5, 1.1))
        if rng.random() < 0.15:
            size = -size
        changes.append(size if rng.random() < 0.4 else 0)
    return changes


def test_steady_growth_runs_out_on_the_day_that_arithmetic_gives():
    dates, values = daily([100] * 160)
    growth = fit_growth(dates, values)
    when = growth.run_out(30_000)
    assert growth.per_day == pytest.approx(100)
    assert when.earliest < dates[-1] + timedelta(days=300) < when.latest
    assert when.latest - when.earliest < timedelta(days=15)


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ([100] * 8, "too_short"),
        ([0] * 100, "not_growing"),
        ([-10] * 100, "not_growing"),
        ([0] * 50 + [9000] + [0] * 50, "irregular"),
        ([0] * 20 + [900] + [0] * 50 + [900] + [0] * 20, "irregular"),
        ([100] * 200 + [0] * 200, "not_growing"),
    ],
)
def test_no_trend_where_the_data_do_not_support_one(changes, verdict):
    growth = fit_growth(*daily(changes))
    assert (growth.verdict, growth.run_out(1000)) == (verdict, None)


def test_many_rows_in_one_day_are_no_trend():
    dates = [START + timedelta(minutes=minute) for minute in range(100)]
    assert fit_growth(dates, range(0, 10_000, 100)).verdict == "too_short"


def test_a_jump_that_was_taken_back_does_not_hide_the_trend():
    growth = fit_growth(*daily([40] * 30 + [16_000] + [40] * 30 + [-16_000] + [40] * 30))
    assert growth.verdict == "growing"
    assert growth.per_day == pytest.approx(39, abs=1)


def test_no_date_is_named_beyond_ten_times_the_basis():
    dates, values = daily([10] * 40)
    when = fit_growth(dates, values).run_out(1 << 40)
    assert (when.earliest, when.latest, when.horizon) == (None, None, dates[-1] + timedelta(days=400))


@given(st.lists(st.integers(-200, 1000), min_size=20, max_size=60), st.integers(0, 50_000))
def test_the_dates_are_where_the_band_meets_the_headroom(changes, headroom):
    growth = fit_growth(*daily(changes))
    when = growth.run_out(headroom)
    assert (when is not None) == (growth.verdict == "growing")
    if when and when.earliest:
        _, most = band(growth, when.earliest)
        assert most == pytest.approx(headroom, abs=1)
    if when and when.latest:
        least, _ = band(growth, when.latest)
        assert least == pytest.approx(headroom, abs=1)


def test_on_seeded_logs_the_range_holds_the_day_that_the_room_ran_out():
    held = []
    for seed in range(400):
        dates, values = daily(bursts(random.Random(seed), 1200))
        if when := fit_growth(dates[:181], values[:181]).run_out(5000):
            ran_out = next(
                date for date, value in zip(dates, values, strict=True) if value >= values[180] + 5000
            )
            held.append(when.earliest <= ran_out <= (when.latest or datetime.max))
    print(f"{sum(held)} of {len(held)} ranges held")
    assert len(held) > 320
    assert 0.85 < sum(held) / len(held) < 0.97


def test_logs_that_only_wander_seldom_get_a_trend():
    walks = ([rng.randint(-300, 300) for _ in range(180)] for rng in map(random.Random, range(400)))
    trends = sum(fit_growth(*daily(walk)).verdict == "growing" for walk in walks)
    print(f"{trends} of 400 got a trend")
    assert trends < 32


def held_out(*binaries):
    """At each row of the real logs that has a trend behind it: that trend, the row's size, and the later rows."""
    for binary in binaries or ("keyword_benchmark", "interpreter_memory_footprint"):
        with shared(f"data/tflm-size-logs/linux_x86_64_release/{binary}.csv").open() as file:
            rows = [(datetime.fromisoformat(row["date"]), int(row["total"])) for row in csv.DictReader(file)]
        for cut in range(1, len(rows)):
            growth = fit_growth(*zip(*rows[:cut], strict=True))
            if growth.verdict == "growing":
                yield growth, rows[cut - 1][1], rows[cut:]


def test_the_band_holds_the_real_logs_a_month_and_two_months_on():
    held = []
    for growth, size, later in held_out():
        for days in (30, 60):
            if row := next((row for row in later if row[0] >= growth.until + timedelta(days=days)), None):
                low, high = band(growth, row[0])
                held.append(low <= row[1] - size <= high)
    print(f"{sum(held)} of {len(held)} held")
    assert len(held) > 100 and sum(held) / len(held) > 0.85


def test_the_range_holds_the_day_that_the_real_logs_reach_a_limit():
    outcomes, ends = Counter(), []
    for growth, size, later in held_out():
        for headroom in (512, 1024, 2048):
            when = growth.run_out(headroom)
            latest = when.latest or datetime.max
            ends.append([(date - growth.until).days for date in (when.earliest, latest)])
            ran_out = next((date for date, total in later if total >= size + headroom), None)
            if ran_out is None:
                last_date, _ = later[-1]
                outcomes["later" if latest < last_date else "open"] += 1
            elif ran_out < when.earliest:
                outcomes["sooner"] += 1
            elif ran_out > latest:
                outcomes["later"] += 1
            else:
                outcomes["held"] += 1
    print(dict(outcomes), "median days to each end:", *map(median, zip(*ends, strict=True)))
    decided = outcomes.total() - outcomes["open"]
    assert decided > 50 and outcomes["held"] / decided > 0.85


def test_the_real_log_that_grew_once_never_gets_a_trend():
    assert not list(held_out("baseline_memory_footprint"))
