"""The local agent and influence through its layers, on a rule that it can learn: a Goomba on every Block."""

import time

import h5py
import keras
import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from mrin.agent.checkpoint import Checkpoint
from mrin.agent.local.building import build_network, tracked_layers
from mrin.agent.local.model import load
from mrin.agent.local.training import check_resources
from mrin.agent.training import train
from mrin.attribution.tracin import DeepTracIn
from mrin.attribution.whitened import WhitenedInfluence
from mrin.data.examples import Examples
from mrin.errors import InputError
from mrin.explain.object_attribution import with_objects
from mrin.explain.teachers import Teachers
from mrin.levels.level import Object
from mrin.levels.tensors import output_of
from mrin.mario.sprites import ACTION_SHAPE, BY_NAME, STATE_SHAPE
from mrin.settings import Local

BLOCK, QUESTION, GOOMBA, KOOPA = (BY_NAME[name].channel for name in ("Block", "Question", "Goomba", "Koopa"))
ODD = 7  # the one example with a Koopa on a Question. Others have those two sprites apart.
SMALL = """
import keras

def build():
    return keras.Sequential([
        keras.layers.Conv2D(8, 3, padding="same", activation="relu"),
        keras.layers.Conv2D(32, 1, activation="{last}", bias_initializer=keras.initializers.Constant(-6)),
    ])
"""


def made_up(count=24):
    random = np.random.default_rng(0)
    states, targets = np.zeros((count, *STATE_SHAPE), np.float32), np.zeros((count, *ACTION_SHAPE), np.float32)
    for index, (state, target) in enumerate(zip(states, targets, strict=True)):
        for x in random.choice(np.arange(0, 15, 3), 3, replace=False):
            y = random.integers(3, 9)
            state[x, y, BLOCK] = target[x, y + 1, GOOMBA] = 1
        if index == ODD:
            state[30, 5, QUESTION] = target[30, 6, KOOPA] = target[20, 2, KOOPA] = 1
        elif index % 4 == 0:
            state[25, 9, QUESTION] = target[20 + index // 4, 2, KOOPA] = 1
    names = (np.array([f"{word}{index}" for index in range(count)], object) for word in ("i", "s", "level"))
    tables = (sparse.csr_array(each.reshape(count, -1)) for each in (states, targets))
    return Examples(*names, *tables, np.full(count, 100))


EXAMPLES = made_up()


def own_network(folder, source=SMALL, last="linear", **settings):
    (folder / "my net.py").write_text(source.replace("{last}", last))
    return Local(network=f"{folder / 'my net.py'}:build", **settings)


def run(folder, settings, seed=0, seconds=np.inf):
    folder.mkdir(exist_ok=True)
    checkpoint = Checkpoint(folder, "same", seconds)
    return train(EXAMPLES, settings, seed, checkpoint), checkpoint.store


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    return run(folder, own_network(folder, epochs=30, learning_rate=0.03))


@pytest.fixture(scope="module")
def influence(trained):
    return WhitenedInfluence.fit(trained[0].subject(lambda: EXAMPLES, trained[1]))


def asked(agent, under, above):
    """About a sprite on top of another, where no example has either."""
    state = np.zeros((1, *STATE_SHAPE), np.float32)
    state[0, 35, 11, BY_NAME[under].channel] = 1
    forward, output = agent.forward(state), output_of(Object(above, 35, 12), 0)
    return agent.queries(forward, [[output]]), forward.q[0], output


def test_it_applies_the_rule_where_it_never_saw_it(trained):
    _, q, output = asked(trained[0], "Block", "Goomba")
    assert q.argmax() == output and q[output] > 0.9


def test_the_initial_weights_and_all_the_sums_make_the_final_weights(trained):
    agent, path = trained
    with h5py.File(path) as store:
        for name, layer in zip(("conv1", "conv2"), agent.model.layers, strict=True):
            total = store[f"{name}/initial"][:] + store[f"{name}/sums"][:].sum(axis=0)
            np.testing.assert_allclose(total, np.moveaxis(layer.kernel.numpy(), -1, 0), atol=1e-4)


def test_an_odd_suggestion_is_traced_to_the_very_object(trained, influence):
    queries, _, _ = asked(trained[0], "Question", "Koopa")
    ((answer, scores),) = with_objects(influence, queries, Teachers.read(trained[1]), EXAMPLES, 3)
    assert (answer.instance, answer.instances[0].object) == (f"i{ODD}", Object("Koopa", 130, 6))
    np.testing.assert_allclose(scores, influence.scores(queries)[0], atol=1e-6)


def test_an_objects_part_is_what_the_score_loses_without_it(trained, influence):
    queries, _, _ = asked(trained[0], "Question", "Koopa")
    ((scores, direction),) = influence.split(queries)
    odd = EXAMPLES[[ODD] * 5]  # it has five objects
    targets, objects = odd.targets.toarray(), odd.targets[[0]].indices
    parts = influence.parts(queries, direction, odd.states, odd.targets)[0]
    targets[range(5), objects] = 0
    network = trained[0].network
    # The head still sees the object, but is not asked for it.
    inputs, _ = network.paired(odd.states.toarray(), odd.targets.toarray())
    errors = np.tile(targets, 2) - expit(network.outputs(inputs, influence.weights))
    without = network.of_outputs(inputs, network.loss_weights * errors, influence.weights) @ direction
    np.testing.assert_allclose(parts[objects], scores[ODD] - without, atol=0.02 * np.abs(parts).max())
    assert not np.delete(parts, objects).any()


def test_gradients_are_those_of_finite_differences(trained):
    network, rows = trained[0].network, EXAMPLES[:3]
    (inputs, targets), weights = network.paired(rows.states.toarray(), rows.targets.toarray()), network.weights()
    gradients = network.of_likelihoods(rows.states, rows.targets, weights)

    def likelihoods(at):
        z = network.outputs(inputs, at).astype(float)
        return (targets * z - np.logaddexp(0, z)).reshape(3, 2, -1, 32).sum(axis=2)

    # The last layers have no kinks. The network's learns from its own loss alone, in which Ground counts a tenth.
    for part, own, counted in (0, slice(*network.ends[[1, 3]]), [0.1, *[1] * 31]), (1, slice(-32, None), [1] * 32):
        step = np.zeros_like(weights)
        step[own] = 1e-3 * np.sign(gradients[0, own])
        changes = (likelihoods(weights + step) - likelihoods(weights - step))[:, part] @ counted / 2
        np.testing.assert_allclose(gradients @ step, changes, rtol=0.02, atol=1e-5)


def test_influence_is_taken_at_the_mean_of_the_epochs_weights_by_their_rates(tmp_path):
    ends, checkpoint = [], Checkpoint(tmp_path, "", np.inf)
    settings = own_network(tmp_path, epochs=3)
    agent = train(EXAMPLES, settings, 0, checkpoint, after_epoch=lambda each: ends.append(each.network.weights()))
    agent.save(tmp_path / "agent.h5")
    subject = load(tmp_path / "agent.h5").subject(lambda: EXAMPLES, checkpoint.store)
    rates = (1 + np.cos(np.pi * np.array([1, 3, 5]) / 6)) / 2  # in the middle of each epoch
    np.testing.assert_allclose(WhitenedInfluence.fit(subject).weights, np.average(ends, 0, rates), atol=1e-6)


def test_tracin_through_all_layers_finds_the_odd_example(trained):
    agent, path = trained
    of_training, of_queries = agent.snapshot(EXAMPLES, EXAMPLES)
    method = DeepTracIn.fit(agent.subject(lambda: EXAMPLES, path)._replace(epochs=[of_training]))
    queries, _, _ = asked(agent, "Question", "Koopa")
    assert method.scores(queries._replace(epochs=[of_queries])).argmax() == ODD


def test_its_own_network_resumes_to_the_same_bits_and_saves_as_plain_keras(tmp_path, monkeypatch, capsys):
    settings, save = Local(epochs=1), Checkpoint.save_if_due

    def save_once(self, state, tracker, losses):
        if tracker.step == 5:
            save(self, state, tracker, losses)
        if tracker.step == 9:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save_if_due", save_once)
        run(tmp_path / "cut", settings, seconds=0)
    (resumed, _), (whole, _) = run(tmp_path / "cut", settings), run(tmp_path / "whole", settings)
    assert "Resuming from the checkpoint at step 5 of 24" in capsys.readouterr().out
    np.testing.assert_array_equal(resumed.network.weights(), whole.network.weights())

    whole.save(tmp_path / "agent.h5")
    time.sleep(2)  # a zip file's dates go in steps of two seconds
    resumed.save(tmp_path / "cut/agent.h5")
    for name in "agent.h5", "agent.keras":
        assert (tmp_path / name).read_bytes() == (tmp_path / "cut" / name).read_bytes()
    assert (tmp_path / "cut/tracking.h5").read_bytes() == (tmp_path / "whole/tracking.h5").read_bytes()
    states = EXAMPLES[:2].dense_states()
    standard = keras.saving.load_model(tmp_path / "agent.keras")(states).numpy()
    np.testing.assert_allclose(expit(standard).reshape(2, -1), whole.forward(states).q, rtol=1e-4)
    assert load(tmp_path / "agent.h5").fingerprint() == whole.fingerprint()


def test_a_last_sigmoid_changes_nothing(tmp_path):
    states = EXAMPLES[:2].dense_states()
    plain, squashed = (
        run(tmp_path / last, own_network(tmp_path, last=last, epochs=1))[0].forward(states).q
        for last in ("linear", "sigmoid")
    )
    np.testing.assert_allclose(plain, squashed, rtol=1e-4)


def test_the_convolutions_of_a_nested_model_are_tracked(tmp_path):
    nested = 'keras.Sequential([keras.layers.Conv2D(8, 3, padding="same")]), keras.layers.Conv2D(9, 3'
    model = build_network(own_network(tmp_path, SMALL.replace("keras.layers.Conv2D(8, 3", nested)), 0)
    assert [layer.filters for layer in tracked_layers(model).values()] == [8, 9, 32]


def test_a_network_too_large_to_explain_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr("mrin.agent.local.training.memory_ceiling", lambda: 1.04e9)
    check_resources(EXAMPLES, own_network(tmp_path), tmp_path)
    with pytest.raises(InputError, match=r"too little memory: .* 24 instances and a local agent of 120,128 weights"):
        check_resources(EXAMPLES, Local(), tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Conv2D(32", "Conv2D(34", r"from \(40, 15, 34\) to \(40, 15, 32\), but it gives \(40, 15, 34\)"),
        ('3, padding="same"', "3", r"but it gives \(38, 13, 32\)"),
        ("Sequential([", "Sequential([keras.Input((15, 40, 34)),", r"but it takes \(15, 40, 34\)"),
        ("{last}", "softmax", "must end in a sigmoid or in no activation"),
        (
            '"{last}", bias_initializer=keras.initializers.Constant(-6))',
            '"sigmoid"), keras.layers.Reshape((40, 15, 32))',
            "no value below 0",
        ),
        ("def build", "def make", "has no function build"),
        ("return keras", "keras", "not a NoneType"),
        ("layers.Conv2D(8", "layers.Conv(8", r"my net.py, line 6: AttributeError"),
        ("import keras", "raise SystemExit(3)", r"my net.py, line 2: SystemExit"),
        ("build():", "build()", r"my net.py, line 4: SyntaxError"),
    ],
)
def test_a_wrong_network_is_a_clear_error(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        build_network(own_network(tmp_path, SMALL.replace(old, new)), 0)
