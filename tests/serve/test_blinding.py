"""What a participant must not be able to tell: their condition, and the names of other designers."""

import asyncio
import json
import re

import numpy as np
import pytest

from mrin.finished import FinishedRun
from mrin.levels.level import Level
from mrin.logs.replay import replay_log
from mrin.serve.conditions import Allocation
from mrin.serve.live import LiveRun
from mrin.serve.questions import is_asked
from mrin.simulation.study import simulate_study
from tests.benchmarks.placebo import agreement, hand_overs, received, told_apart
from tests.made_levels import drawn, write_levels
from tests.serve.clients import FLOOR
from tests.workflow.inline import run_inline
from tests.workflow.test_local import NETWORK

CONFIG = """
agent: local
local: {network: net.py:build, epochs: 3, learning_rate: 0.05}
runs: []
studies:
  - {name: people, logs: people, test: 0.4}
  - {name: saved, levels: saved, test: 0}
"""
NAMES = [f"Annabel{letter}" for letter in "abcdefghijklmnop"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its files have made-up names, and its simulated logs are made to pass for people's."""
    place = tmp_path_factory.mktemp("blinding")
    simulate_study(place / "people", logs=[(name, "1") for name in NAMES], seed=0)
    for log in (place / "people").rglob("*.txt"):
        log.write_text(re.sub(r"(?m)^Simulated.*\n", "", log.read_text()).replace("\n", "1\n"))
        assert not replay_log(log).simulated
    write_levels(place / "saved", {"Annabel saved.txt": drawn(0, width=60)})
    (place / "net.py").write_text(NETWORK)
    (place / "config.yaml").write_text(CONFIG)
    run_inline(place, "explain")
    return FinishedRun.open(place / "results")


@pytest.fixture(scope="module")
def live_run(run):
    return LiveRun(run)


def test_a_classifier_tells_a_uniform_draw_from_influence_but_hardly_the_placebo(run, live_run):
    who, real, placebo, uniform = received(live_run, list(hand_overs(run, 6)), "influence")
    assert agreement(real, placebo, "instance") < 0.5
    areas = [told_apart(real, each, who)[0] for each in (placebo, uniform)]
    assert areas[0] < 0.65 and areas[1] > 0.75, areas


def test_the_placebo_imitates_the_studys_method(live_run):
    assert [Allocation(each).placebo_of for each in [("random", "mrin"), ("random", "nothing")]] == [
        "mrin",
        "influence",
    ]
    turn = asyncio.run(live_run.turn(1, Level(FLOOR), 0, never=(), show="random", seed="", placebo_of="mrin"))
    assert len(turn.groups) > 1 and len({each.teachers["random"][0].instance for each in turn.additions}) == 1


def test_designers_see_pseudonyms_and_the_records_keep_the_ids(run, live_run):
    turn = asyncio.run(live_run.turn(1, Level(FLOOR), 0, never=(), show="both", seed=""))
    addition = turn.additions[0]
    assert "Annabel" in addition.teachers["influence"][0].instance
    addition.teachers["influence"] = run.teachers.scored(
        np.ones(len(run.teachers.ids)), len(run.teachers.ids)
    ).instances
    answers = live_run.explanation(turn, 0, "both")
    assert "annabel" not in json.dumps(answers).lower()
    levels = {each["level"] for each in answers[0]["teachers"]}
    assert len(levels) == len(set(run.teachers.levels))
    assert {re.sub(r"\d+", "N", each) for each in levels} == {"designerN_levelN", "levelN"}


def test_one_turn_in_each_block_has_a_question():
    asked = [[number for number in range(1, 11) if is_asked(number, 3, f"p{who}")] for who in range(30)]
    assert all([(number - 2) // 3 for number in own] == [0, 1, 2] for own in asked)
    assert {number for own in asked for number in own} == set(range(2, 11))
    assert not any(is_asked(number, 0, "p") for number in range(1, 11))
