"""Real images, texts and a table, with label errors of several kinds planted in them, and a network for each."""

import re
import subprocess
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
from keras import layers
from scipy.io import arff
from scipy.spatial.distance import cdist

from tests.benchmarks.recipes import FASHION, RETRAINING, fashion, rows_of, shared_images

SEGMENTS = Path("/usr/share/doc/weka/examples")  # in Debian's weka
SECTIONS = ("games", "sound", "fonts", "mail", "graphics", "net", "math", "editors")
ERRORS = ("none", "flips", "swaps", "one-way", "repeats")
WORDS = 2000


class Task(NamedTuple):
    name: str
    data: Callable[[], tuple[np.ndarray, np.ndarray]]
    training: int
    validation: int  # the rest are for testing
    layers: Callable[[int], list]  # given the number of classes
    epochs: int
    augmented: Callable[[np.ndarray, np.random.Generator], np.ndarray]

    def network(self):
        x, y = self.data()
        model = keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name), *self.layers(int(y.max()) + 1)])
        model.compile(keras.optimizers.Adam(0.002), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        return model


class Case(NamedTuple):
    task: Task
    x: np.ndarray
    y: np.ndarray
    right: np.ndarray  # the labels before any were changed
    validation: tuple[np.ndarray, np.ndarray]
    test: tuple[np.ndarray, np.ndarray]

    @property
    def wrong(self):
        return self.y != self.right


def missing_data():
    found = FASHION.is_dir() and SEGMENTS.is_dir() and RETRAINING.is_dir()
    return "" if found else "it needs Debian's dataset-fashion-mnist and weka, its package lists, and shared/"


@cache
def images():
    return tuple(each[:7000] for each in fashion("train"))


@cache
def descriptions():
    """The one-line descriptions of Debian's packages as word numbers, and their sections."""
    listed = subprocess.run(["apt-cache", "dumpavail"], capture_output=True, text=True, check=True).stdout
    packages = (dict(re.findall(r"^(Description|Section): (.*)", each, re.M)) for each in listed.split("\n\n"))
    found = {each["Description"]: each["Section"] for each in packages if each.get("Section") in SECTIONS}
    texts = [re.findall(r"\w+", each.lower())[:12] for each in found]
    common = Counter(word for text in texts for word in text).most_common(WORDS - 2)
    numbers = {word: number for number, (word, _) in enumerate(common, 2)}
    x = [[numbers.get(word, 1) for word in text] + [0] * (12 - len(text)) for text in texts]
    return np.array(x, "int32"), np.array(list(map(SECTIONS.index, found.values())))


@cache
def segments():
    """The UCI Image Segmentation table (Vision Group, University of Massachusetts), standardised."""
    rows = np.concatenate([arff.loadarff(SEGMENTS / f"segment-{part}.arff")[0] for part in ("challenge", "test")])
    x = np.stack([rows[name] for name in rows.dtype.names[:-1]], axis=1)
    return ((x - x.mean(axis=0)) / x.std(axis=0).clip(1e-6)).astype("f4"), np.unique(
        rows["class"], return_inverse=True
    )[1]


def _shifted(x, random):
    return np.stack([np.roll(each, random.integers(-1, 2, 2), (0, 1)) for each in x])


def _without_a_word(x, random):
    return np.stack([np.r_[np.delete(each, random.integers(12)), 0] for each in x]).astype(x.dtype)


def _jittered(x, random):
    return (x + 0.02 * random.normal(size=x.shape)).astype(x.dtype)


def _perceptron(classes):
    return [layers.Flatten(), layers.Dense(128, "relu"), layers.Dense(64, "relu"), layers.Dense(classes)]


def _bag_of_words(classes):
    pooled = [layers.Embedding(WORDS, 32), layers.GlobalAveragePooling1D()]
    return [*pooled, layers.Dense(32, "relu"), layers.Dense(classes)]


TASKS = {
    task.name: task
    for task in (
        Task("images", images, 1200, 500, _perceptron, 20, _shifted),
        Task("text", descriptions, 2000, 500, _bag_of_words, 20, _without_a_word),
        Task("table", segments, 1000, 400, _perceptron, 60, _jittered),
        # No setting was chosen on this one, or on the error "lookalikes".
        Task("digits", cache(lambda: shared_images("mnist-mlp")), 1200, 500, _perceptron, 20, _shifted),
    )
}


def planted(task, error, seed):
    random = np.random.default_rng(seed)
    x, right = task.data()
    training, validation, test = np.split(random.permutation(len(x)), [task.training, task.training + task.validation])
    held_out = [(x[rows], right[rows]) for rows in (validation, test)]
    classes, x, right = right.max() + 1, x[training], right[training]
    y, chance, order = right.copy(), random.random(len(x)), random.permutation(classes)
    if error in ("flips", "repeats"):
        y = (right + (chance < (0.15 if error == "flips" else 0.1)) * random.integers(1, classes, len(x))) % classes
    elif error == "swaps":  # a quarter of the rows come from a source that mixes up pairs of classes
        partners = np.arange(classes)
        partners[order[: classes // 2 * 2]] = order[: classes // 2 * 2].reshape(-1, 2)[:, ::-1].ravel()
        y = np.where(chance < 0.25, partners[right], right)
    elif error == "one-way":  # a third of each of three classes carries the label of a fourth
        y = np.where((chance < 1 / 3) & np.isin(right, order[:3]), order[3], right)
    elif error == "lookalikes":  # some rows get the label of the most similar row of another class
        flat = x.reshape(len(x), -1)
        nearest = np.where(right == right[:, None], np.inf, cdist(flat, flat)).argmin(axis=1)
        y = np.where(chance < 0.15, right[nearest], right)
    if error == "repeats":  # a fifth of the rows come four times more: twice as they are, and twice augmented
        again = np.repeat(np.flatnonzero(random.random(len(x)) < 0.2), 2)
        rows = np.r_[np.arange(len(x)), again, again]
        x, y, right = np.concatenate([x, x[again], task.augmented(x[again], random)]), y[rows], right[rows]
    return Case(task, x, y, right, *held_out)


class Trainer:
    """One compiled network serves all trainings, and all epochs are one pass, which saves Keras's overhead."""

    def __init__(self, task):
        """It takes a `Task`, or one of the library's recipes."""
        self.task, self.model = task, task.network()
        self.model.steps_per_execution, self.model.jit_compile = 50, isinstance(task, Task)
        self.model.optimizer.build(self.model.trainable_variables)
        self._fresh = [keras.ops.convert_to_numpy(each) for each in self.model.optimizer.variables]

    def __call__(self, x, y, seed=0):
        keras.utils.set_random_seed(seed)
        self.model.set_weights(self.task.network().get_weights())
        self.model.optimizer.set_weights(self._fresh)
        random = np.random.default_rng(seed)
        rows = np.concatenate([random.permutation(len(x)) for _ in range(self.task.epochs)])
        rows = rows[len(rows) % 32 :]
        self.model.fit(x[rows], rows_of(y, rows), batch_size=32, shuffle=False, verbose=0)
        return self.model
