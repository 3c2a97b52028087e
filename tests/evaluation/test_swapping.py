"""The control that a fixed level cannot win."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrin.evaluation.swapping import swap_win_rate


def rate(overlaps, answers, participants):
    return tuple(swap_win_rate(list(overlaps), answers, list(map(str, participants))).values())


def by_definition(overlaps, answers, participants):
    def fit(example, answer):
        return round(np.mean([overlaps[example][level] for level in answer] or [0]), 9)

    everyone = range(len(answers))
    pairs = [(one, other) for one in everyone for other in everyone if participants[one] != participants[other]]
    return np.mean([(np.sign(fit(one, answers[one]) - fit(one, answers[other])) + 1) / 2 for one, other in pairs])


def test_by_hand():
    # Against the other participant's level, a's examples win and tie. b's wins against one of a's, and loses to one.
    overlaps = np.array([[0.9, 0.0, 0.1], [0.0, 0.4, 0.4], [0.2, 0.8, 0.5]])
    assert rate(overlaps, [(0,), (1,), (2,)], "aab") == (2.5 / 4, None, None)
    assert rate(overlaps, [(0,), (1,), (2,)], "aaa") == (None, None, None)


@given(st.integers(0, 10**6))
def test_it_is_the_mean_over_pairs_and_its_interval_is_the_jackknifes(seed):
    rng = np.random.default_rng(seed)
    overlaps, participants = rng.integers(4, size=(12, 5)) / 3, np.array([0, 1, 2, *rng.integers(3, size=9)])
    answers = [tuple(rng.permutation(5)[: rng.integers(3)]) for _ in range(12)]
    value, low, high = rate(overlaps, answers, participants)
    assert value == pytest.approx(by_definition(overlaps, answers, participants))
    kept = (np.flatnonzero(participants != who) for who in range(3))
    without = [by_definition(overlaps[rows], [answers[at] for at in rows], participants[rows]) for rows in kept]
    if margin := 4.30265 * np.sqrt(2 * np.var(without)):
        assert (low, high) == pytest.approx(np.clip([value - margin, value + margin], 0, 1), abs=1e-5)


def test_neither_a_fixed_level_nor_richer_levels_for_some_participants_can_win():
    rng, participants = np.random.default_rng(0), [0] * 9 + [1] * 2 + [2] * 4
    overlaps = rng.random((15, 1)) * [0.9, 0.5, 0.1]  # every example ranks the levels alike
    assert rate(rng.random((15, 3)), [(1,)] * 15, participants) == (0.5, 0.5, 0.5)
    assert rate(overlaps, [(who,) for who in participants], participants) == (0.5, 0.5, 0.5)


def test_three_participants_who_all_win_are_no_certainty():
    assert rate(np.eye(3), [(0,), (1,), (2,)], "abc") == (1, None, None)


@pytest.mark.parametrize("people", [4, 11])
def test_unrelated_answers_are_seldom_called_clear_and_related_ones_are(people):
    rng, participants, excluded = np.random.default_rng(people), np.repeat(range(people), 8), []
    for _ in range(400):
        overlaps = rng.random((people, 30))[participants] + rng.random((len(participants), 30)) + rng.random(30)
        favourites = rng.integers(30, size=(people, 3))
        answers = [(rng.choice(favourites[who]),) for who in participants]
        _, low, high = rate(overlaps, answers, participants)
        excluded.append(not low <= 0.5 <= high)
    assert np.mean(excluded) < 0.06
    assert rate(overlaps, [(each.argmax(),) for each in overlaps], participants)[1] > 0.5
