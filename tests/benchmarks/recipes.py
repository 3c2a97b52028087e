"""Small networks with their data, and what retraining them on random halves of it does.

The library's defaults for one vector of outputs were chosen on `mnist-mlp` and `fashion-cnn`, with `digits-resnet`
for speed, and those for other outputs on `plays-transformer`, `digits-segments`, `digits-two-heads` and the task in
facts.py. The other recipes are there to check them.
"""

import gzip
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from scipy.special import log_softmax, logsumexp
from sklearn.datasets import load_diabetes, load_digits

from mrin.attribution.metrics import linear_datamodeling_scores

RETRAINING = Path(__file__).resolve().parents[3] / "shared" / "data" / "retraining"
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
BATCH = 64


def margins(model, x, y):
    """The true class's log-odds, or a regression's value."""
    logits = model.predict(x, batch_size=500, verbose=0).astype(float)
    if logits.shape[1] == 1:
        return logits[:, 0] * (1 if y.dtype.kind == "f" else 2 * y - 1)
    own = y[:, None] == np.arange(logits.shape[1])
    return logits[own] - logsumexp(np.where(own, -np.inf, logits), axis=1)


def likelihoods(model, x, y):
    """The log-likelihood of all of an example's labels. For values, it is minus their mean squared error."""

    def of_head(outputs, labels):
        if labels.dtype.kind == "f":
            return -np.square(outputs - labels).mean(axis=1)
        own = np.take_along_axis(log_softmax(outputs.astype(float), axis=-1), labels[..., None], axis=-1)
        return own.reshape(len(own), -1).sum(axis=1)

    return sum(keras.tree.flatten(keras.tree.map_structure(of_head, model.predict(x, batch_size=500, verbose=0), y)))


def rows_of(arrays, rows):
    return keras.tree.map_structure(lambda each: each[rows], arrays)


class Recipe(NamedTuple):
    name: str
    data: Callable[[], tuple[np.ndarray, np.ndarray]]  # the training examples, and then the queries
    queries: int
    network: Callable[[], keras.Model]  # compiled, and ending in logits or a value
    epochs: int
    batch: int = BATCH
    outcome: Callable[[keras.Model, np.ndarray, np.ndarray], np.ndarray] = margins  # what the scores are to predict

    def split(self):
        data = self.data()
        return *rows_of(data, slice(-self.queries)), *rows_of(data, slice(-self.queries, None))

    def trained(self, x, y, seed=0, epochs=None, **options):
        keras.utils.set_random_seed(seed)
        model = self.network()
        model.fit(x, y, batch_size=self.batch, epochs=epochs or self.epochs, verbose=0, **options)
        return model


class Truth(NamedTuple):
    halves: np.ndarray  # (halves, examples): who was trained on
    margins: np.ndarray  # (halves, queries)

    def lds(self, scores):
        return float(linear_datamodeling_scores(np.asarray(scores), self.halves, self.margins).mean())


def retrained(recipe, halves=60, seeds=2, seed=0):
    """Each retraining has its own first weights and order. One traced step serves them all, which is quicker."""
    x, y, queries, answers = recipe.split()
    random = np.random.default_rng(seed)
    chosen = random.permuted(np.tile(np.arange(len(x)) % 2 == 0, (halves, 1)), axis=1)
    model, outcomes = recipe.network(), np.zeros((halves, len(queries)))
    model.optimizer.build(model.trainable_variables)
    fresh = [keras.ops.convert_to_numpy(each) for each in model.optimizer.variables]
    data = keras.tree.map_structure(tf.constant, (x, y))
    step = tf.function(
        lambda rows: model.train_step(keras.tree.map_structure(lambda each: tf.gather(each, rows), data)),
        input_signature=[tf.TensorSpec([None], "int64")],
    )
    for half, _ in np.ndindex(halves, seeds):
        keras.utils.set_random_seed(int(random.integers(2**31)))
        model.set_weights(recipe.network().get_weights())
        model.optimizer.set_weights(fresh)
        for order in (random.permutation(np.flatnonzero(chosen[half])) for _ in range(recipe.epochs)):
            for first in range(0, len(order), recipe.batch):
                step(order[first : first + recipe.batch])
        outcomes[half] += recipe.outcome(model, queries, answers) / seeds
    return Truth(chosen, outcomes)


def truth(recipe, folder, **options):
    """From the shared data if it is there, else from `folder`, else made now and kept in `folder`."""
    kept = Path(folder, f"{recipe.name}-truth.npz")
    for path in RETRAINING / f"{recipe.name}.npz", kept:
        if path.exists():
            with np.load(path) as stored:
                return Truth(stored["halves"], stored["likelihoods" if "likelihoods" in stored else "margins"])
    made = retrained(recipe, **options)
    np.savez(kept, **made._asdict())
    return made


def scaled(pixels):
    return ((pixels.reshape(-1, 28, 28, 1) / np.float32(255) - np.float32(0.1307)) / np.float32(0.3081)).astype("f4")


def shared_images(name):
    with np.load(RETRAINING / f"{name}.npz") as stored:
        return scaled(stored["pixels"]), stored["labels"].astype(int)


def fashion(part):
    """All of Fashion-MNIST's `train` or `t10k` images (Xiao, Rasul and Vollgraf 2017)."""
    images, labels = (
        np.frombuffer(gzip.decompress((FASHION / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8, offset=header)
        for name, header in (("images-idx3", 16), ("labels-idx1", 8))
    )
    return scaled(images), labels.astype(int)


def fashion_images():
    """The shared ones, or as many others."""
    if RETRAINING.is_dir():
        return shared_images("fashion-cnn")
    return tuple(each[:5500] for each in fashion("train"))


def classifier(shape, stack, optimizer):
    model = keras.Sequential([keras.Input(shape), *stack])
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def mlp():
    hidden = [layer for units in (128, 64) for layer in (layers.Dense(units, "relu"), layers.Dropout(0.1))]
    return classifier((28, 28, 1), [layers.Flatten(), *hidden, layers.Dense(10)], keras.optimizers.SGD(0.01, 0.9))


def cnn():
    stack = [layer for n in (16, 32) for layer in (layers.Conv2D(n, 3, activation="relu"), layers.MaxPooling2D())]
    return classifier((28, 28, 1), [*stack, layers.Flatten(), layers.Dense(64, "relu"), layers.Dense(10)], "adam")


def residual():
    """Seven batch-normalised convolutions and global pooling, for 8×8 images."""

    def block(hidden):
        return layers.BatchNormalization(momentum=0.9)(layers.Conv2D(16, 3, padding="same", use_bias=False)(hidden))

    given = keras.Input((8, 8, 1))
    hidden = layers.ReLU()(block(given))
    for _ in range(3):
        hidden = layers.ReLU()(hidden + block(layers.ReLU()(block(hidden))))
    model = keras.Model(given, layers.Dense(10)(layers.GlobalAveragePooling2D()(hidden)))
    model.compile(keras.optimizers.SGD(0.05, 0.9), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def recurrent():
    """An LSTM that reads an 8×8 image row by row."""
    stack = [layers.Reshape((8, 8)), layers.LSTM(32), layers.Dense(10)]
    return classifier((8, 8, 1), stack, keras.optimizers.Adam(0.01))


def regressor():
    model = keras.Sequential([keras.Input((10,)), layers.Dense(32, "tanh"), layers.Dense(32, "tanh"), layers.Dense(1)])
    model.compile(keras.optimizers.Adam(0.003), "mse")
    return model


class Positions(layers.Layer):
    """Adds an embedding of each position."""

    def build(self, shape):
        self.table = self.add_weight(shape=shape[1:], initializer="uniform")

    def call(self, hidden):
        return hidden + self.table


def transformer():
    """One block, with layer normalisation before its two parts."""
    given = keras.Input((24,), dtype="int32")
    hidden = Positions()(layers.Embedding(400, 32)(given))
    normal = layers.LayerNormalization()(hidden)
    hidden += layers.MultiHeadAttention(2, 16)(normal, normal, use_causal_mask=True)
    hidden += layers.Dense(32)(layers.Dense(64, "relu")(layers.LayerNormalization()(hidden)))
    model = keras.Model(given, layers.Dense(400)(layers.LayerNormalization()(hidden)))
    model.compile(keras.optimizers.Adam(0.003), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def causal_convolutions():
    stack = [layers.Embedding(400, 24), *(layers.Conv1D(48, 2, padding="causal", activation="gelu") for _ in range(2))]
    return classifier((24,), [*stack, layers.Dense(400)], keras.optimizers.Adam(0.01))


def segmenter():
    blocks = [
        (layers.Conv2D(16, 3, padding="same"), layers.BatchNormalization(momentum=0.8), layers.ReLU()) for _ in range(3)
    ]
    return classifier((8, 12, 1), [*chain(*blocks), layers.Conv2D(11, 1)], keras.optimizers.Adam(0.01))


def two_heads():
    given = keras.Input((48,))
    hidden = layers.Dense(32, "relu")(layers.Dense(64, "relu")(given))
    model = keras.Model(given, {"digit": layers.Dense(10)(hidden), "rest": layers.Dense(16)(hidden)})
    losses = {"digit": keras.losses.SparseCategoricalCrossentropy(from_logits=True), "rest": "mse"}
    model.compile(keras.optimizers.Adam(0.005), losses)
    return model


def wide_two_heads():
    given = keras.Input((140,))
    hidden = layers.Dense(80, "tanh")(given)
    model = keras.Model(given, {"garment": layers.Dense(10)(hidden), "rest": layers.Dense(56)(hidden)})
    losses = {"garment": keras.losses.SparseCategoricalCrossentropy(from_logits=True), "rest": "mse"}
    model.compile(keras.optimizers.SGD(0.03, 0.9), losses)
    return model


def plays():
    """Rows of 25 words from Shakespeare's plays. Each word is predicted from those before it."""
    with np.load(RETRAINING / "plays-transformer.npz") as stored:
        tokens = stored["tokens"].astype(np.int32)
    return tokens[:, :-1], tokens[:, 1:]


def overlapping_digits():
    """Two digits that share four columns. A pixel's class is the digit that has more ink there, or 10 for neither."""
    x, y = digits()
    left, right = (
        np.pad(x[first:1400:2, ..., 0], [(0, 0), (0, 0), sides]) for first, sides in enumerate([(0, 4), (4, 0)])
    )
    classes = np.where(left > right, y[0:1400:2, None, None], y[1:1400:2, None, None])
    ink = np.maximum(left, right)
    return ink[..., None], np.where(ink > 0.25, classes, 10)


def cut_digits():
    """From the upper six rows of an image: its digit, and its last two rows."""
    x, y = (each[:1100] for each in digits())
    return x.reshape(-1, 64)[:, :48], {"digit": y, "rest": 4 * x.reshape(-1, 64)[:, 48:]}


def cut_garments():
    """From the upper ten rows of an image at half its size: its class, and its last four rows."""
    x, y = (each[:900] for each in fashion_images())
    x = x.reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(len(x), -1)
    return x[:, :140], {"garment": y, "rest": x[:, 140:]}


def shuffled(x, y):
    order = np.random.default_rng(0).permutation(len(x))
    return x[order].astype(np.float32), y[order]


def digits():
    x, y = load_digits(return_X_y=True)
    return shuffled(x.reshape(-1, 8, 8, 1) / 16, y)


def diabetes():
    return shuffled(*((each - each.mean(axis=0)) / each.std(axis=0) for each in load_diabetes(return_X_y=True)))


RECIPES = {
    recipe.name: recipe
    for recipe in [
        Recipe("mnist-mlp", lambda: shared_images("mnist-mlp"), 500, mlp, 50),
        Recipe("fashion-cnn", fashion_images, 500, cnn, 15),
        Recipe("digits-resnet", digits, 297, residual, 15),
        Recipe("digits-lstm", digits, 297, recurrent, 20),
        Recipe("diabetes-mlp", diabetes, 100, regressor, 40),
        Recipe("plays-transformer", plays, 100, transformer, 12, 32, likelihoods),
        Recipe("plays-convolutions", plays, 100, causal_convolutions, 8, 32, likelihoods),
        Recipe("digits-segments", overlapping_digits, 100, segmenter, 20, 32, likelihoods),
        Recipe("digits-two-heads", cut_digits, 100, two_heads, 20, 32, likelihoods),
        Recipe("fashion-two-heads", cut_garments, 100, wide_two_heads, 12, 32, likelihoods),
    ]
}
