"""Gradients from one pass through a batch, against those of one example at a time."""

import keras
import numpy as np
import pytest
from keras import layers, ops

from mrin.attribution.adapters import taps
from mrin.attribution.adapters.frameworks import adapter_of
from mrin.attribution.library.guard import check_gradients
from mrin.attribution.library.model_structure import ModelStructure, try_out
from mrin.attribution.library.network import Network, Sketch
from mrin.attribution.sketching import random_sides
from mrin.attribution.whitening import side_whiteners
from tests.attribution.library.models import assert_close

RANDOM = np.random.default_rng(0)


def checked(model, x):
    for weight in model.trainable_weights:  # no scale is 1, and no bias 0
        weight.assign(weight + RANDOM.normal(size=weight.shape) / 4)
    adapter = adapter_of(model)
    network = Network(
        adapter, ModelStructure(adapter.trainable, [], None, "linear", False, 0, 0.01, try_out(adapter, x).tappable)
    )
    check_gradients(network, x)
    return network


def assert_as_the_frameworks(network, x, sides=()):
    """For the last example."""
    weights = network.adapter.tensors({})
    directions = [RANDOM.normal(size=each.shape).astype("f4") for each in network.logits(weights, x)]
    found = network.gradients(weights, network.backend.to_tensors(list(sides)), x, directions).others
    own = network.own_gradients(network.others, x[-1:], [each[-1:] for each in directions])
    for place, ours, theirs in zip(network.others, found, own, strict=True):
        if place in network.large:
            pairs = zip(sides[list(network.large).index(place)], taps.projected(network.large[place]), strict=True)
            left, right = (signs[:, None] * np.eye(size)[np.arange(len(signs)) % size] for signs, size in pairs)
            theirs = left.T @ theirs.reshape(network.large[place]) @ right
        np.testing.assert_allclose(ours[-1], theirs.ravel(), atol=1e-3 * max(1, np.abs(theirs).max()))


def test_convolutions_of_every_padding_and_normalisations_at_any_size():
    stack = [
        layers.Conv2D(3, (1, 4), (2, 3), "same", activation="tanh"),
        layers.BatchNormalization(),
        layers.Conv2D(4, 2, dilation_rate=(2, 1), use_bias=False),
        layers.GroupNormalization(2),
        layers.Reshape((-1, 4)),
        layers.Conv1D(2, 3, padding="causal", dilation_rate=2),
    ]
    x = RANDOM.normal(size=(3, 10, 12, 2)).astype("f4")
    network = checked(keras.Sequential([keras.Input((None, None, 2)), *stack]), x[:, :8, :9])
    assert network.structure.tapped == network.others
    for batch in x, x[:2, :7, :8]:
        assert_as_the_frameworks(network, batch)


class Speaker(keras.Model):
    """Its positions have no axis for the examples, its words also decode, and one layer has the time first."""

    def __init__(self):
        super().__init__()
        self.words, self.places = layers.Embedding(11, 6), layers.Embedding(4, 6, name="places")
        self.attention, self.norm = layers.MultiHeadAttention(2, 3), layers.LayerNormalization()
        self.decoded, self.late = layers.Embedding(5, 6, name="decoded"), layers.Dense(6, name="late")

    def call(self, tokens):
        hidden = self.norm(self.words(tokens) + self.places(ops.arange(4)) + self.decoded(tokens % 5))
        hidden = ops.swapaxes(self.late(ops.swapaxes(self.attention(hidden, hidden), 0, 1)), 0, 1)
        return ops.matmul(self.norm(hidden), ops.transpose(self.decoded.embeddings))


@pytest.fixture
def tokens():
    return RANDOM.integers(11, size=(4, 4)).astype("int32")


def test_taps_that_are_wrong_are_dropped_and_large_matrices_are_projected(tokens, monkeypatch):
    monkeypatch.setattr(taps, "LARGEST", 20)
    model = Speaker()
    model(tokens)
    network = checked(model, tokens)
    dropped = {model.weights[at].path.split("/")[-2] for at in network.others if at not in network.structure.tapped}
    assert dropped == {"places", "decoded", "late"} and len(network.large) == 5
    assert_as_the_frameworks(network, tokens[:3], random_sides(network.large.values(), RANDOM))


def test_the_sketch_of_lookups_is_that_of_their_whole_gradients(tokens):
    given = keras.Input((4,), dtype="int32")
    hidden = layers.Dense(3)(layers.Embedding(11, 5)(given)) * layers.Embedding(13, 3)(given)
    network = checked(keras.Model(given, layers.Dense(2)(hidden)), tokens)
    assert network.structure.tapped == network.others
    weights, factors = network.adapter.tensors({}), RANDOM.normal(size=sum(network.numbers)).astype("f4")
    directions = [RANDOM.normal(size=(4, 4, 2)).astype("f4")]
    whole = np.hstack(network.gradients(weights, [], tokens, directions).others) * factors
    sketch = Sketch(network.backend.to_tensors(factors), {}, 16)
    (found,) = network.gradients(weights, [], tokens, directions, sketch).others
    assert_close(found, whole @ np.eye(16)[np.arange(len(factors)) % 16])


def test_the_squares_of_a_projected_matrix_are_those_of_its_gradients(monkeypatch):
    monkeypatch.setattr(taps, "LARGEST", 8)
    model, x = keras.Sequential([keras.Input((1,)), layers.Embedding(5, 3), layers.Dense(4)]), np.c_[[0, 3, 3]]
    network, directions = checked(model, x), [RANDOM.normal(size=(3, 1, 4)).astype("f4")]
    each = [network.own_gradients([0, 1], x[[row]], [directions[0][[row]]]) for row in range(3)]
    for place, (rows, columns) in enumerate(network.side_squares(network.adapter.tensors({}), x, directions)):
        squares = sum(np.square(own[place]) for own in each)
        assert_close(np.r_[rows, columns], np.r_[squares.sum(axis=1), squares.sum(axis=0)])


def test_a_projected_matrix_is_whitened_by_the_moments_of_its_gradients(monkeypatch):
    monkeypatch.setattr(taps, "LARGEST", 8)
    model, x = keras.Sequential([keras.Input((1,)), layers.Embedding(5, 3), layers.Dense(4)]), np.c_[[0, 3, 3, 4]]
    network, directions = checked(model, x), [RANDOM.normal(size=(4, 1, 4)).astype("f4")]
    weights, sides = network.adapter.tensors({}), random_sides(network.large.values(), RANDOM)

    def gradients():
        found = network.gradients(weights, network.backend.to_tensors(sides), x, directions).others
        return [found[at].reshape(4, *taps.projected(shape)) for at, shape in network.large.items()]

    plain = gradients()
    moments = network.side_moments(weights, network.backend.to_tensors(dict(enumerate(sides))), x, directions)
    for at, own in enumerate(plain):
        assert_close(moments[at][0], (own @ own.mT).sum(axis=0))
        assert_close(moments[at][1], (own.mT @ own).sum(axis=0))
        sides[at] += side_whiteners(moments[at], 0.1)
    for own, whitened, (_, _, left, right) in zip(plain, gradients(), sides, strict=True):
        assert_close(whitened, left.T @ own @ right)
