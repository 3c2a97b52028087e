"""The stand-in, on a made-up agent whose every turn copies one training instance."""

from random import Random

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import log_softmax

from mrin.evaluation.prediction.cues import Picture, Surroundings
from mrin.evaluation.prediction.experience import Experience
from mrin.evaluation.prediction.gains import prediction_rows
from mrin.evaluation.prediction.model import fit, held_out_credit
from mrin.evaluation.prediction.questions import turns_to_predict
from mrin.levels.level import Box, Object
from mrin.logs.final_level import FinalLevel, Stay
from mrin.logs.instances import Instance
from mrin.logs.study import Study
from mrin.mario.sprites import SPRITES

SMALL = [each.name for each in SPRITES if (each.width, each.height, each.layer) == (1, 1, "functional")]
WALL = [Object(SMALL[0], x, y) for x in range(20, 26) for y in range(15)]


def copying_agent(people=8, turns=8, seed=0):
    """A study, the agent's action for each test instance, and the training instance that each one copies."""
    random, study, actions, copied = Random(seed), Study("s", True), {}, {}
    for number in range(60):
        added = [Object(random.choice(SMALL), x, random.randrange(15)) for x in random.sample(range(40), 5)]
        study.instances.append(Instance(f"t{number}", "trainer", f"l{number}", 1, False, 0, 0, added, [], []))
        study.levels[f"l{number}"] = FinalLevel(f"l{number}", "trainer", 100, added)
    for who in map("p{}".format, range(people)):
        study.levels[who] = FinalLevel(who, who, 100, WALL, [Stay(each, 0, None) for each in WALL])
        for turn in range(turns):
            source, name = random.choice(study.instances[:60]), f"{who}_t{turn}"
            study.instances.append(Instance(name, who, who, turn, True, 2 * turn, 0, [], [], []))
            moved = (each.shifted(2 * turn) for each in source.additions)
            actions[name], copied[name] = [each for each in moved if not 20 <= each.x < 26], ("s", source.id)
    return study, actions, copied


def scored(study, actions, methods):
    rows = prediction_rows(study, turns_to_predict(study, actions, 0), methods, Experience([study]), 0)
    return {row["method"]: row for row in rows}


def test_it_finds_an_informative_explanation_and_nothing_in_the_others():
    study, actions, copied = copying_agent()
    following = {name: copied.get(f"{name[:-1]}{int(name[-1]) + 1}") for name in copied}
    useless = {"own_turn": copied, "fixed": dict.fromkeys(copied, ("s", "t0")), "silent": dict.fromkeys(copied)}
    rows = scored(study, actions, {"telling": following} | useless)
    assert rows["none"]["accuracy_low"] < 0.25 < rows["none"]["accuracy_high"]
    for name in "telling", "planted":
        assert rows[name]["accuracy"] > 0.95
        assert min(rows[name]["gain_low"], rows[name]["gain_over_placebo_low"]) > 0.5
    # `own_turn` would give the answers away, if the stand-in saw the explanation of the turn that it has to predict.
    for name in "placebo", *useless:
        assert rows[name]["gain_low"] <= 0 <= rows[name]["gain_high"] < 0.2
    assert rows["silent"]["gain"] == 0


def test_a_useless_method_is_seldom_called_a_clear_gain():
    clear = 0
    for seed in range(40):
        (study, actions, _), random = copying_agent(turns=4, seed=seed), Random(f"useless {seed}")
        row = scored(study, actions, {"m": {name: ("s", f"t{random.randrange(60)}") for name in actions}})["m"]
        clear += row["gain_low"] > 0 and row["gain_over_placebo_low"] > 0
    assert clear <= 2


def test_each_question_has_one_right_answer_and_three_decoys_that_the_agent_made_for_others():
    study, actions, _ = copying_agent()
    turns, starts = turns_to_predict(study, actions, 0), {each.id: each.start for each in study.instances}
    assert len(turns) == 8 * 7
    for turn in turns:
        others = (name for name in actions if not name.startswith(turn.coming.participant))
        theirs = {each.shifted(turn.coming.start - starts[name]) for name in others for each in actions[name]}
        assert turn.last.turn + 1 == turn.coming.turn
        for answer, *decoys in turn.questions:
            assert answer in actions[turn.coming.id] and answer not in actions[turn.last.id]
            assert len({*decoys} & theirs - {*actions[turn.coming.id], *actions[turn.last.id]}) == 3
            assert all(map(study.state(turn.coming).fits, decoys))


@pytest.mark.parametrize("case", ["one participant", "one turn each", "finished levels", "always the same action"])
def test_without_questions_every_row_is_empty(case):
    study, actions, copied = copying_agent(1 if case == "one participant" else 3, 1 if case == "one turn each" else 3)
    if case == "always the same action":
        actions = dict.fromkeys(actions, (Object(SMALL[0], 9, 9),))
    rows = scored(replace(study, of_levels=case == "finished levels"), actions, {"m": copied})
    assert {name: row["n"] for name, row in rows.items()} == dict.fromkeys(["m", "none", "placebo", "planted"], 0)


def test_the_cues_by_hand():
    a, b = SMALL[:2]
    seen = [Object(a, 15, 3), Object(a, 30, 3), Object(a, 15, 9), Object(b, 15, 2)]
    picture = Picture(Surroundings(seen, Box(0, 0, 100, 15)).keys(seen, 10))
    evidence = picture.evidence(Surroundings([Object(b, 5, 2)], Box(0, 0, 100, 15)).keys([Object(a, 5, 3)], 0))
    # The sprite, the column, the row, the cell and the patch. Seven neighbours are empty, as for all three of a.
    assert evidence[0] == pytest.approx([*np.log1p([3, 3, 2, 1, 1]), (7 * np.log1p(3) + np.log1p(1)) / 8])


@pytest.mark.parametrize("strength", [0.5, 50])
def test_the_fit_is_the_optimum_even_where_the_choices_are_separable(strength):
    evidence = np.random.default_rng(0).normal(size=(200, 4, 3)) * [1, 10, 0.1]
    evidence[:, 0, 0] += strength

    def loss(weights):
        return -log_softmax(evidence @ weights, axis=1)[:, 0].sum() + 5 * evidence.var(axis=(0, 1)) @ weights**2

    assert loss(fit(evidence)) == pytest.approx(minimize(loss, np.zeros(3)).fun, abs=1e-3)


def test_what_holds_for_one_participant_alone_earns_nothing():
    participants = np.repeat(range(5), 20)
    evidence = np.zeros((100, 4, 5))
    evidence[range(100), 0, participants] = 1  # each has a giveaway of their own
    assert held_out_credit(evidence, participants).tolist() == [0.25] * 100
    assert held_out_credit(evidence, np.arange(100)).tolist() == [1] * 100
