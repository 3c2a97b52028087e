"""Small networks with their data, and what retraining them on random halves of it does.

The library's defaults were chosen on `mnist-mlp` and `fashion-cnn`. The other recipes are there to check them.
"""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
from keras import layers
from scipy.special import logsumexp
from sklearn.datasets import load_diabetes, load_digits

from mrin.attribution.metrics import linear_datamodeling_scores

RETRAINING = Path(__file__).resolve().parents[3] / "shared" / "data" / "retraining"
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
BATCH = 64


class Recipe(NamedTuple):
    name: str
    data: Callable[[], tuple[np.ndarray, np.ndarray]]  # the training examples, and then the queries
    queries: int
    network: Callable[[], keras.Model]  # compiled, and ending in logits or a value
    epochs: int

    def split(self):
        x, y = self.data()
        return x[: -self.queries], y[: -self.queries], x[-self.queries :], y[-self.queries :]

    def trained(self, x, y, seed=0, epochs=None, **options):
        keras.utils.set_random_seed(seed)
        model = self.network()
        model.fit(x, y, batch_size=BATCH, epochs=epochs or self.epochs, verbose=0, **options)
        return model


class Truth(NamedTuple):
    halves: np.ndarray  # (halves, examples): who was trained on
    margins: np.ndarray  # (halves, queries)

    def lds(self, scores):
        return float(linear_datamodeling_scores(np.asarray(scores), self.halves, self.margins).mean())


def margins(model, x, y):
    """The true class's log-odds, or a regression's value."""
    logits = model.predict(x, batch_size=500, verbose=0).astype(float)
    if logits.shape[1] == 1:
        return logits[:, 0] * (1 if y.dtype.kind == "f" else 2 * y - 1)
    own = y[:, None] == np.arange(logits.shape[1])
    return logits[own] - logsumexp(np.where(own, -np.inf, logits), axis=1)


def retrained(recipe, halves=60, seeds=2, seed=0):
    """Each retraining has its own first weights and order. One compiled model serves them all, which is quicker."""
    x, y, queries, answers = recipe.split()
    random = np.random.default_rng(seed)
    chosen = random.permuted(np.tile(np.arange(len(x)) % 2 == 0, (halves, 1)), axis=1)
    model, outcomes = recipe.network(), np.zeros((halves, len(queries)))
    model.optimizer.build(model.trainable_variables)
    fresh = [keras.ops.convert_to_numpy(each) for each in model.optimizer.variables]
    for half, _ in np.ndindex(halves, seeds):
        keras.utils.set_random_seed(int(random.integers(2**31)))
        model.set_weights(recipe.network().get_weights())
        model.optimizer.set_weights(fresh)
        model.fit(x[chosen[half]], y[chosen[half]], batch_size=BATCH, epochs=recipe.epochs, verbose=0)
        outcomes[half] += margins(model, queries, answers) / seeds
    return Truth(chosen, outcomes)


def truth(recipe, folder, **options):
    """From the shared data if it is there, else from `folder`, else made now and kept in `folder`."""
    kept = Path(folder, f"{recipe.name}-truth.npz")
    for path in RETRAINING / f"{recipe.name}.npz", kept:
        if path.exists():
            return Truth(*(np.load(path)[name] for name in Truth._fields))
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
    ]
}
