from dataclasses import replace as with_fields

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import binomtest

from mrin.evaluation.cases import explainability_cases, labelling_error_cases
from mrin.evaluation.pool import Pool, nearest_levels
from mrin.evaluation.scoring import score_cases, summarise
from mrin.evaluation.statistics import mean_with_interval, wilson_interval
from mrin.levels.level import Box, Object
from mrin.levels.overlap import local_overlap_ratio, patches
from mrin.logs.final_level import FinalLevel, Stay
from mrin.logs.instances import Instance
from mrin.logs.study import ErrorExample, Study
from mrin.settings import Evaluation, Settings
from tests.scripts import random_examples


def lone(name, count):
    """Objects far enough apart for each to have nine patches of its own."""
    return [Object(name, 2 + 3 * (n % 12), 3 + 4 * (n // 12)) for n in range(count)]


def instance(name, level, additions=(), test=True, turn=1):
    return Instance(name, level[0], level, turn, test, 0, 0, list(additions), [], [])


def make_study(test_instances, errors=()):
    finals = {
        "all": lone("Coin", 12),
        "half": lone("Coin", 6),
        "none": lone("Goomba", 5),
        "tested": lone("Coin", 12),
    }
    training = [instance(f"{level}_t", level, test=False) for level in ("all", "half", "none")]
    levels = {name: FinalLevel(name, name[0], 100, objects) for name, objects in finals.items()}
    return Study("s", False, training + test_instances, levels, list(errors))


def test_wins_ties_and_losses_against_all_levels_when_there_are_fewer_than_twenty():
    study = make_study([instance("big", "tested", lone("Coin", 12)), instance("small", "tested", lone("Coin", 10))])
    answers = {level: {"big": [("s", level)]} for level in ("all", "half", "none")} | {"silent": {"big": []}}
    rows = list(score_cases("s", explainability_cases(study, Evaluation()), answers, Pool([study], 3), Settings()))
    assert [(row["overlap"], row["random_overlap"], row["outcome"]) for row in rows] == [
        (1, 0.5, "win"),
        (0.5, 0.5, "tie"),
        (0, 0.5, "loss"),
        (0, 0.5, "loss"),
    ]
    summary = summarise(rows, Settings())
    assert [summary[key] for key in ("n", "overlap", "win_rate", "ties", "distinct")] == [
        4,
        0.375,
        0.25,
        1,
        3,
    ]


def test_random_levels_are_distinct_seeded_and_never_test_levels():
    pool = Pool([make_study([instance("x", "tested")])], 3)
    assert sorted(pool.draw(20, "a")) == [("s", "all"), ("s", "half"), ("s", "none")]
    assert pool.draw(2, "a") == pool.draw(2, "a")
    assert len({tuple(pool.draw(2, str(seed))) for seed in range(40)}) == 6


def test_the_action_may_be_the_next_turns():
    turns = [instance(f"t{n}", "tested", lone("Coin", size), turn=n) for n, size in enumerate([1, 11, 2])]
    study = make_study([*turns, instance("elsewhere", "other", lone("Coin", 11))])
    cases = explainability_cases(study, Evaluation(action="next_turn"))
    assert [(case.instance.id, case.action.id) for case in cases] == [("t0", "t1")]


def test_empty_d_states_are_counted_and_skipped():
    error = ErrorExample("false_positive", Object("Coin", 1, 1), "x", "tested", 0, 1)
    study = make_study([instance("x", "tested")], [error, replace(error, c_moment=0)])
    study.levels["tested"] = replace(study.levels["tested"], stays=[Stay(Object("Goomba", 90, 5), 1, 2)])
    cases = labelling_error_cases(study, Evaluation())
    rows = list(score_cases("s", cases, {"m": {"x": [("s", "none")]}}, Pool([study], 3), Settings()))
    summary = summarise(rows, Settings())
    assert [summary[key] for key in ("n", "skipped", "overlap", "random_overlap")] == [1, 1, 1, 1 / 3]


def test_no_examples_is_n_0():
    summary = summarise([], Settings())
    assert (summary["n"], summary["overlap"], summary["win_rate_low"]) == (0, None, None)


def test_the_best_level_is_that_of_scoring_every_pair():
    pool = Pool([make_study([])], 3)
    actions = [
        patches(each, Box(0, 0, 40, 15))
        for each in (lone("Coin", 9), lone("Goomba", 2), lone("Goomba", 30), lone("Goomba", 7))
    ]
    totals = {key: sum(local_overlap_ratio(a, level) for a in actions) for key, level in pool.patches.items()}
    assert pool.best(actions, 3) == sorted(totals, key=totals.get, reverse=True)


def test_a_training_state_is_nearest_to_itself():
    training = random_examples(12)
    queries = with_fields(training[np.array([9, 1])], ids=np.array(["x", "y"]))
    nearest = nearest_levels(queries, training, 2)
    assert [nearest[name][0][1] for name in "xy"] == ["p2-1_level1", "p0-1_level1"]
    assert len(set(nearest["x"])) == 2


def test_the_interval_resamples_participants_and_not_examples():
    values = [0.0] * 100 + [1.0] * 100
    by_participant = mean_with_interval("m", values, ["a"] * 100 + ["b"] * 100, resamples=2000, seed=0)
    assert by_participant == {"m": 0.5, "m_low": 0, "m_high": 1}
    independent = mean_with_interval("m", values, range(200), resamples=2000, seed=0)
    assert independent["m_high"] == pytest.approx(0.5 + 1.96 * 0.5 / 200**0.5, abs=0.01)


def test_three_wins_in_three_are_no_certainty():
    found = mean_with_interval("m", [1, 1, 1], ["a", "b", "c"], resamples=200, seed=0, share=True)
    assert found == pytest.approx({"m": 1, "m_low": 3 / (3 + 1.96**2), "m_high": 1}, abs=1e-4)


@pytest.mark.parametrize("n", [1, 7, 83])
def test_wilsons_interval_is_scipys(n):
    for wins in range(n + 1):
        assert wilson_interval(wins, n) == pytest.approx(binomtest(wins, n).proportion_ci(method="wilson"), rel=1e-12)


def test_an_actions_overlaps_with_all_levels_are_those_with_each():
    pool = Pool([make_study([])], 3)
    for objects in lone("Coin", 9), lone("Goomba", 30), lone("Block", 2), lone("Coin", 3) + lone("Goomba", 7)[3:]:
        action = patches(objects, Box(0, 0, 40, 15))
        assert pool.overlaps(action).tolist() == [local_overlap_ratio(action, each) for each in pool.patches.values()]


def test_the_richest_level_beats_random_levels_and_not_the_swap_test():
    kinds = {"a": "Coin", "b": "Goomba", "c": "Coin"}
    study = make_study([instance(who, who, lone(kind, 11)) for who, kind in kinds.items()])
    fitting = {who: [("s", "all" if kind == "Coin" else "none")] for who, kind in kinds.items()}
    answers = {"fixed": {who: [("s", "all")] for who in kinds}, "fitting": fitting}
    rows = list(score_cases("s", explainability_cases(study, Evaluation()), answers, Pool([study], 3), Settings()))
    fixed, fitted = (summarise([row for row in rows if row["method"] == name], Settings()) for name in answers)
    assert (fixed["win_rate"], fixed["swap_win_rate"], fitted["swap_win_rate"]) == (2 / 3, 0.5, 5 / 6)
