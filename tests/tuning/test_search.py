"""The search's logic, against a builder that looks its answers up."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.config.schema import TuneSection
from footprint.tuning.effects import KnobOutcome, knob_effect
from footprint.tuning.objective import Objective
from footprint.tuning.pareto import pareto_front
from footprint.tuning.scoring import parse_numbers
from footprint.tuning.search import search
from footprint.tuning.space import SearchSpace
from footprint.tuning.trial import Trial, TrialFailure


class FakeRunner:
    def __init__(self, build, budget=None):
        self.build, self.budget, self.trials = build, budget, {}

    def measure(self, configurations, stage):
        for variables in configurations:
            if self.budget is None or len(self.trials) < self.budget:
                self.measure_reference(variables)
        return [self.trials[variables] for variables in configurations if variables in self.trials]

    def measure_reference(self, variables):
        if variables not in self.trials:
            found = self.build({name: int(value) for name, value in variables})
            self.trials[variables] = (
                Trial(variables, {"total": found[0]}, found[1], digest=str(found))
                if found
                else Trial(variables, failure=TrialFailure("build", "no"))
            )
        return self.trials[variables]


def run(build, budget=None, **keys):
    section = TuneSection.model_validate({"limits": {"accuracy": {"max_loss": 2}}, **keys})
    runner = FakeRunner(build, budget)
    objective = Objective("total", section.limits, section.scale.maximize if section.scale else ())
    return search(SearchSpace.from_section(section), objective, runner), runner


def switches(**effects):
    """Independent knobs, each with the bytes that it saves and the accuracy that it costs."""

    def build(values):
        on = [effects[name] for name, value in values.items() if value]
        return 10_000 - sum(saved for saved, _ in on), {"accuracy": 97.2 - sum(cost for _, cost in on)}

    return run(build, knobs=[{"name": name, "values": [0, 1]} for name in effects])


def chosen(result):
    return {name for name, value in result.candidates[0].variables if value != "0"}


def test_a_knob_that_breaks_the_limit_is_skipped_and_later_ones_still_apply():
    result, _ = switches(A=(900, 1.5), B=(500, 1), C=(100, 0.5), D=(700, 9), E=(-5, 0), F=(0, 0))
    assert chosen(result) == {"A", "C"}  # a loss of exactly 2 is within the limit
    knobs = dict.fromkeys(change.knob for change in result.first_round)
    effects = [knob_effect(knob, result, result.candidates[0], stopped_early=False) for knob in knobs]
    assert [(effect.outcome, effect.saved) for effect in effects] == [
        (KnobOutcome.KEPT, 900),
        (KnobOutcome.SKIPPED, 500),
        (KnobOutcome.KEPT, 100),
        (KnobOutcome.BREAKS_A_LIMIT, 700),
        (KnobOutcome.NO_SAVING, -5),
        (KnobOutcome.NO_EFFECT, 0),
    ]
    assert effects[0].changes == {"accuracy": pytest.approx(-1.5)}


def test_knobs_are_applied_in_the_order_of_their_measured_savings():
    assert chosen(switches(A=(100, 2), B=(900, 2))[0]) == {"B"}


def test_a_later_round_finds_a_knob_that_helps_only_after_another():
    def build(values):
        return 1000 - 100 * values["A"] + (-50 if values["A"] else 20) * values["B"], {"accuracy": 90}

    result, _ = run(build, knobs=[{"name": name, "values": [0, 1]} for name in "AB"])
    assert chosen(result) == {"A", "B"}


def test_part_of_one_saving_is_given_back_for_a_larger_one():
    def build(values):
        saved, cost = [(0, 0), (800, 0), (900, 2)][values["A"]]
        return 5000 - saved - 500 * values["B"], {"accuracy": 90 - cost - values["B"]}

    result, _ = run(build, knobs=[{"name": "A", "values": [0, 1, 2]}, {"name": "B", "values": [0, 1]}])
    assert dict(result.candidates[0].variables) == {"A": "1", "B": "1"}


def test_a_value_is_judged_with_its_best_companion():
    def build(values):
        return values["BITS"], {"accuracy": 90 if values["BITS"] == 16 else 89 - 4 * abs(values["SHIFT"] + 1)}

    knob = {"name": "BITS", "values": [16, 8], "retune": {"name": "SHIFT", "values": [0, -1, -2]}}
    assert dict(run(build, knobs=[knob])[0].candidates[0].variables) == {"BITS": "8", "SHIFT": "-1"}


def test_only_the_first_round_retunes_a_value_that_makes_the_build_larger():
    knobs = [
        {"name": name, "values": [16, 8], "retune": {"name": f"{name}_SHIFT", "values": list(range(5))}}
        for name in "AB"
    ]
    result, runner = run(lambda values: (2 * values["A"] + values["B"], {"accuracy": 90}), knobs=knobs)
    assert result.candidates[0].sizes["total"] == 24 and len(result.first_round) == 18
    # The baseline, the first round, both together, and the other companions of the two values that won.
    assert len(runner.trials) == 1 + 18 + 1 + 8


def test_later_names_break_ties_between_scales():
    def build(values):
        return -9 <= values["S"] <= -3 and (
            100,
            {"accuracy": min(-values["S"], 5), "margin": -abs(values["S"] + 7)},
        )

    result, _ = run(build, scale={"name": "S", "from": 0, "to": -15, "maximize": ["accuracy", "margin"]})
    assert dict(result.baseline.variables) == dict(result.candidates[0].variables) == {"S": "-7"}


def test_builds_grow_linearly_with_the_knobs():
    result, runner = switches(**{f"K{number}": (10 + number, 0.125) for number in range(30)})
    assert chosen(result) == {f"K{number}" for number in range(14, 30)}
    assert len(runner.trials) < 4 * 30


@given(st.integers(), st.lists(st.integers(1, 3), min_size=1, max_size=4), st.none() | st.integers(1, 12))
def test_on_any_landscape_the_answer_is_the_smallest_good_build_that_was_made(seed, widths, budget):
    noise = random.Random(seed)
    table = {
        point: (not any(point) or noise.random() > 0.2)
        and (noise.randrange(50), {"accuracy": noise.randrange(6)})
        for point in itertools.product(*map(range, widths))
    }
    knobs = [{"name": f"K{index}", "values": list(range(width))} for index, width in enumerate(widths)]
    result, runner = run(lambda values: table[tuple(values.values())], budget, knobs=knobs)
    floor = table[(0,) * len(widths)][1]["accuracy"] - 2
    good = [
        trial for trial in runner.trials.values() if not trial.failure and trial.numbers["accuracy"] >= floor
    ]
    best = result.candidates[0]
    assert best in good and best.sizes["total"] == min(trial.sizes["total"] for trial in good)
    if budget is None:
        point = [int(value) for _, value in best.variables]
        near = [row for other, row in table.items() if row and sum(map(int.__ne__, point, other)) == 1]
        assert not any(size < best.sizes["total"] and row["accuracy"] >= floor for size, row in near)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9))), st.booleans())
def test_the_pareto_front_is_the_points_that_nothing_beats(points, lower_is_better):
    sign = 1 if lower_is_better else -1
    unbeaten = {
        (size, value)
        for size, value in points
        if not any((s, v) != (size, value) and s <= size and sign * v <= sign * value for s, v in points)
    }
    assert pareto_front(points, lower_is_better) == sorted(unbeaten)


def test_the_last_object_counts_even_when_a_warning_follows():
    assert parse_numbers('{"a": 1}\r\n{"a": 2.5, "b": 3}\r\nwarning: slow\n') == {"a": 2.5, "b": 3}


@pytest.mark.parametrize(
    "output",
    ["", "97.5", "[1]", "{'a': 1}", '{"a": "1"}', '{"a": true}', '{"a": NaN}', '{"a": 1' + "0" * 400 + "}"],
)
def test_what_is_not_an_object_of_finite_numbers_is_refused(output):
    with pytest.raises(ValueError, match=r"JSON object|finite number"):
        parse_numbers(output)
