"""Small models and data for the library's tests."""

import keras
import numpy as np
from keras.layers import Dense

X = np.random.default_rng(0).normal(size=(12, 4)).astype(np.float32)
Y = np.arange(12) % 3
SPARSE = "sparse_categorical_crossentropy"


def compiled(*stack, loss=SPARSE, optimizer="sgd", shape=(4,), **options):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input(shape)])
    for layer in stack or [Dense(3, "softmax", name="out")]:
        model.add(layer)
    model.compile(optimizer, loss, **options)
    return model


def two_layers(units=3, activation="softmax", **options):
    keras.utils.set_random_seed(0)
    return compiled(Dense(16, "relu", name="hidden"), Dense(units, activation, name="out"), **options)


def blobs(count=150, classes=3, width=4, seed=0):
    """Classes that lie well apart."""
    random, y = np.random.default_rng(seed), np.arange(count) % classes
    return (3 * np.eye(classes, width)[y] + 0.6 * random.normal(size=(count, width))).astype(np.float32), y


def predicted(model, x):
    return keras.ops.convert_to_numpy(model(x, training=False))


def assert_close(scores, expected, share=1e-4):
    """Up to rounding, which varies with the processor and with where arrays lie in memory."""
    np.testing.assert_allclose(scores, expected, rtol=0, atol=share * np.abs(expected).max())


def assert_alike(answer, expected):
    """Two explanations are the same up to rounding, which may also swap examples that tie."""
    for name in "method", "output", "layer", "filter":
        assert getattr(answer, name) == getattr(expected, name)
    assert_close(answer.prediction, expected.prediction)
    assert_close(answer.scores, expected.scores)
    for side in "supporters", "opponents":
        listed, wanted = ([each.score for each in getattr(one, side)] for one in (answer, expected))
        np.testing.assert_allclose(listed, wanted, atol=1e-4 * np.abs(expected.scores).max())
