"""The ranking of training data: its measure on known answers, and the whole on a rule that can be learned."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from mrin.explain.ranking import bits_over_chance, rank
from mrin.report.ranking import suspects
from mrin.settings import Settings
from tests.agent.test_local import EXAMPLES, GOOMBA, KOOPA, own_network


def test_bits_are_against_a_blind_pick_among_the_details():
    log_odds, targets = np.full((3, 64), -9.0), np.zeros((3, 64))
    targets[:, [0, 5]] = 1  # Ground, which does not count, and a detail
    log_odds[1, [5, 6]] = 30  # sure of it, and of one other of the 62
    log_odds[2, 6] = 30
    bits, objects = bits_over_chance(expit(log_odds), targets)
    assert objects.tolist() == [1, 1, 1]
    assert bits == pytest.approx([0, np.log2(62 / 2), np.log2(62) - 9 / np.log(2)], abs=0.02)


def test_nonsense_ranks_last(tmp_path):
    random, targets = np.random.default_rng(0), EXAMPLES.targets.toarray().reshape(24, 600, 32)
    targets[20:, :, GOOMBA] = 0
    targets[20:, :, KOOPA + 1] = random.random((4, 600)) < 0.01
    levels = np.array([f"p{at // 4}-1_level{at // 2 % 2 + 1}" for at in range(24)], object)
    table = sparse.csr_array(targets.reshape(24, -1))
    examples = replace(EXAMPLES, studies=np.full(24, "s", object), levels=levels, targets=table)
    owners = {"s": {f"p{number}-1": f"p{number}" for number in range(6)}}
    settings = Settings(agent="local", local=own_network(tmp_path, epochs=20, learning_rate=0.03))
    rows = rank(examples, owners, settings)
    people, levels = rows[:6], rows[6:]
    assert [row["rank"] for row in rows] == [*range(1, 7), *range(1, 13)]
    assert (people[-1]["id"], {row["participant"] for row in levels[-2:]}) == ("p5", {"p5"})
    assert people[-1]["fit"] < 0 < min(row["fit"] for row in people[:-1])
    for person in people:
        assert person["instances"] == sum(row["instances"] for row in levels if row["participant"] == person["id"]) == 4
    assert rank(examples[:12], owners, settings) == []


def test_a_suspect_is_a_participant_only_if_all_their_levels_are():
    levels = [("a-1_level1", "a", "2"), ("a-2_level1", "a", "-1"), ("b-1_level1", "b", "-3"), ("odd", "", "-4")]
    rows = [{"kind": "level", "study": "s", "id": name, "participant": who, "fit": fit} for name, who, fit in levels]
    assert suspects(rows) == ["s/odd", "s/b", "s/a-2_level1"]
