import shutil
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse

from mrin.agent.checkpoint import Checkpoint
from mrin.agent.training import train
from mrin.attribution.loop import shuffled_order
from mrin.attribution.method import Queries, Subject
from mrin.attribution.methods import METHODS
from mrin.attribution.tracin import TracIn
from mrin.faithfulness import schedule
from mrin.faithfulness.measures import Measures, noise_ceiling
from mrin.faithfulness.trials import Trial, design, sessions_of
from mrin.layout import Results
from mrin.levels.tensors import object_of
from mrin.settings import Faithfulness, Settings, Training
from mrin.tables import read_table
from tests.scripts import random_examples
from tests.workflow.inline import run_inline

BASE = Trial(random_examples(40, width=40), random_examples(12, width=40, seed=1), seed=0)
SETTINGS = Settings(faithfulness=Faithfulness(planting_sessions=3, shapley_sessions=3))


def test_a_session_is_a_log_or_a_finished_level():
    ids = np.array(["a-1_t01", "a-1_t12_w2", "a-2_t01", "c_1_x007", "smb_level1_x007", "smb_level2_x007"], object)
    assert sessions_of(replace(BASE.training[:6], ids=ids)).tolist() == [0, 0, 1, 2, 3, 4]


def designed(name):
    return design(name, BASE, SETTINGS, Results())


def test_a_repeat_is_the_same_half_in_another_order():
    half, repeat = designed("half-1"), designed("repeat-1")
    assert len(half.training) == 20
    assert list(half.training.ids) == list(repeat.training.ids) != list(designed("half-2").training.ids)
    assert list(repeat.order) != list(shuffled_order(20, 5, 0))


def test_a_removal_keeps_the_order_of_the_rest():
    trial = designed("without_random-0")
    assert len(trial.training) == 30
    whole = BASE.training.ids[shuffled_order(40, 5, 0)]
    assert list(trial.training.ids[trial.order]) == [each for each in whole if each in trial.training.ids]


def test_coalitions_are_unions_of_whole_sessions():
    ids = {mask: set(designed(f"coalition-{mask}").training.ids) for mask in (0, 1, 4, 5, 7)}
    assert [len(each) for each in ids.values()] == [0, 4, 4, 8, 12]
    assert ids[5] == ids[1] | ids[4]
    assert ids[7] == set(designed(schedule.SHAPLEY_REFERENCE).training.ids)


@pytest.mark.parametrize("agent", ["paper", "local"])
def test_a_pattern_is_planted_in_one_level_and_its_sprites_in_others(agent):
    empty = sparse.csr_array(BASE.training.states.shape, dtype="f4"), sparse.csr_array((40, 19_200), dtype="f4")
    blank = replace(BASE.training, states=empty[0], targets=empty[1], starts=np.arange(40) % 4)
    base = Trial(blank, blank[:12], seed=0)
    trial = design("planted-0", base, Settings(agent=agent), Results())
    training, (source, copies, outputs) = trial.training, trial.planted
    objects, planted = list(map(min, copies)), set().union(*copies)
    assert len(set(training.levels[source])) == 1 and len(set(training.levels)) == 8
    assert [object_of(each, 0)[::2] for each in outputs] == [each[::2] for each in objects]  # the sprite and the row

    def under_the_cue(state, wanted):
        return {(x, y - 2) for x, y, _ in np.argwhere(state)} & set(wanted)

    for state, output in zip(trial.queries.dense_states(), outputs, strict=True):
        assert under_the_cue(state, [object_of(output, 0)[1:]])
    with_sprites = set()
    for at, state in enumerate(training.dense_states()):
        start = training.starts[at] if agent == "local" else 0
        taught = [object_of(each, 0) for each in training.targets[[at]].indices]
        assert bool(under_the_cue(state, [each[1:] for each in taught])) == source[at]
        assert not source[at] or {each._replace(x=each.x + start) for each in taught} <= planted
        with_sprites |= {training.levels[at]} if {each.name for each in objects} == {t.name for t in taught} else set()
    assert len(with_sprites) == 4


def test_in_a_full_level_the_pattern_replaces_what_was_there_and_no_decoy_has_its_order():
    floor = [sparse.csr_array(np.tile(np.eye(depth, dtype="f4")[0], (40, 600))) for depth in (34, 32)]
    full = replace(BASE.training, states=floor[0], targets=floor[1], starts=np.zeros(40, int))
    trial = design("planted-0", Trial(full, full[:12], seed=0), Settings(agent="local"), Results())
    response = trial.planted.outputs[:4] % 32
    for examples in trial.training, trial.queries:
        states, targets = examples.dense_states(), examples.targets.toarray().reshape(-1, 40, 15, 32)
        is_planted = states[..., 1:].any(axis=-1) | targets[..., 1:].any(axis=-1)
        assert is_planted.any() and (states.sum(axis=-1) + targets.sum(axis=-1))[is_planted].max() == 1
        rows = np.lib.stride_tricks.sliding_window_view(targets.argmax(axis=-1), 2, axis=1)
        has_order = (rows == response[:2]).all(axis=-1).any(axis=(1, 2))
        assert list(has_order) == (list(trial.planted.source) if examples is trial.training else [True] * 8)


def test_the_ceiling_of_known_noise():
    random = np.random.default_rng(0)
    signal = 4 * random.normal(size=(2000, 5))
    first, again = (signal + 3 * random.normal(size=signal.shape) for _ in range(2))
    assert noise_ceiling(first, again) == pytest.approx(4 / 5, abs=0.02)


def test_pure_noise_has_a_ceiling_near_zero_even_with_few_repeats():
    random = np.random.default_rng(0)
    assert noise_ceiling(random.normal(size=(40, 2000)), random.normal(size=(4, 2000))) < 0.15


def measures(scores, outcomes, sessions=3):
    """Of trials that are given as functions of their names."""
    made = Measures.__new__(Measures)
    made.sizes = Faithfulness(seeds=3, shapley_sessions=sessions, shapley_permutations=4)
    made.base, made.settings, made.studies, made.participants = BASE, SETTINGS, [], np.arange(12) // 3
    made._scores, made._outcomes = scores, lambda names: np.array(list(map(outcomes, names)))
    return made


def test_the_same_answer_is_counted_over_pairs_of_seeds():
    def scores(trial):
        fickle = np.eye(40)[np.where(np.arange(12) < 6, 0, int(trial == "seed-2"))]  # half the queries, at one seed
        return {"steady": np.eye(40)[:12], "fickle": fickle, "mute": -np.ones((12, 40)), "random": fickle}

    rows = measures(scores, None).order()
    assert {row["method"]: row["same_answer"] for row in rows} == pytest.approx(
        {"steady": 1, "fickle": 2 / 3, "mute": 0}
    )


def test_the_shapley_values_of_an_additive_agent_are_its_sessions_parts():
    parts = np.random.default_rng(0).normal(size=(12, 40))
    own = parts[:, np.isin(BASE.training.ids, designed("sessions-0").training.ids)]

    def outcomes(trial):
        return parts[:, np.isin(BASE.training.ids, designed(trial).training.ids)].sum(axis=1)

    rows = measures(lambda trial: {"true": own, "reversed": -own}, outcomes).shapley()
    assert [row["correlation"] for row in rows] == pytest.approx([1, -1])


def test_tracin_is_the_product_of_tensorflows_gradients(tmp_path):
    examples = random_examples(4, width=1)
    agent = train(examples, Training(epochs=2, learning_rate=1e-3), 0, Checkpoint(tmp_path, "", np.inf))
    tracin = TracIn.fit(Subject(*[None] * 4, epochs=[agent.last_layer(examples, of_loss=True)]))
    chosen = np.isin(np.arange(480), examples.outputs()[:7])[None]
    model = agent.to_keras()

    def gradient(index, quantity):
        state, target = examples.example(index)
        with tf.GradientTape() as tape:
            value = quantity(tf.reshape(model(state[None]), [-1]), target.ravel())
        return np.concatenate([np.ravel(each) for each in tape.gradient(value, model.get_layer("dense").weights)])

    of_q = gradient(0, lambda q, _: tf.reduce_sum(q[chosen[0]]))
    expected = [-of_q @ gradient(i, lambda q, target: tf.reduce_sum((q - target) ** 2) / 2) for i in range(4)]
    assert tracin.scores(Queries({}, chosen, [agent.last_layer(examples[:1], of_loss=False)]))[0] == pytest.approx(
        expected, rel=1e-3, abs=1e-6
    )


def test_every_part_on_a_tiny_study(finished_run, tmp_path):
    folder = shutil.copytree(finished_run, tmp_path / "copy")
    (folder / "results/report.html").unlink()
    sizes = Faithfulness(
        instances=15, halves=4, repeats=1, removal_queries=1, removal_instances=3, plantings=1, planting_sessions=2,
        seeds=2, shapley_sessions=2, shapley_permutations=2,
    )  # fmt: skip
    with (folder / "config.yaml").open("a") as config:
        config.write(f"faithfulness: {msgspec.json.encode(sizes).decode()}")
    assert "train" not in run_inline(folder, "faithfulness")
    assert "Linear datamodeling score" in (folder / "results/report.html").read_text(encoding="utf-8")
    assert run_inline(folder) == {}  # the tables still hold, so they stay
    rows = {row["method"]: row for row in read_table(Results(folder / "results").faithfulness("summary"))}
    assert set(rows) == {*METHODS, "tracin_tuned", "ceiling"}
    assert float(rows["influence"]["lds"]) > 0.5
    assert float(rows["influence"]["fall"]) > float(rows["random"]["fall"])
    assert float(rows["influence"]["named_first"]) == 1
    assert int(rows["mrin"]["distinct"]) <= 8

    run_inline(folder, config=["training.epochs=1"])
    assert not (folder / "results/faithfulness").exists()  # it was of the earlier settings
    assert "Linear datamodeling score" not in (folder / "results/report.html").read_text(encoding="utf-8")
