"""What tracking costs on a digits-sized network, against plain `fit` and against the authors' way."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import keras
import numpy as np
from sklearn.datasets import load_digits

import mrin

EPOCHS = 3
AUTHORS_STEPS = 40  # a sample: all its steps would take minutes
LAYERS = ["conv", "hidden", "classes"]


def digits():
    x, y = load_digits(return_X_y=True)
    return (x.reshape(-1, 8, 8, 1) / 16).astype(np.float32), y


def network(seed):
    """The network of docs/examples/digits.py."""
    keras.utils.set_random_seed(seed)
    model = keras.Sequential(
        [
            keras.Input((8, 8, 1)),
            keras.layers.Conv2D(8, 3, activation="relu", name="conv"),
            keras.layers.Flatten(),
            keras.layers.Dense(32, activation="relu", name="hidden"),
            keras.layers.Dense(10, name="classes"),
        ]
    )
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def seconds_of(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def authors_way(model, x, y):
    for row in range(len(x)):
        before = model.get_weights()
        model.fit(x[row : row + 1], y[row : row + 1], batch_size=1, verbose=0)
        yield [after - first for after, first in zip(model.get_weights(), before, strict=True)]


def run() -> Iterator[dict]:
    """`fit` and `track` are timed whole, on new models: tracing, checks and storing all count."""
    x, y = digits()
    steps, track = EPOCHS * len(x), mrin.track
    warm = network(0)
    list(authors_way(warm, x[:2], y[:2]))
    authors = seconds_of(list, authors_way(warm, x[:AUTHORS_STEPS], y)) * steps / AUTHORS_STEPS
    plain = seconds_of(network(0).fit, x, y, batch_size=1, epochs=EPOCHS, verbose=0)
    with TemporaryDirectory() as folder:
        path = Path(folder, "digits.h5")
        ours = seconds_of(track, network(0), x, y, layers=LAYERS, epochs=EPOCHS, path=path, progress=False)
    ratios = f"{ours / plain:.2f}× the time of plain fit, {authors / ours:.0f}× as fast as the authors' way"
    for variant, seconds, note in [
        ("mrin.track", ours, f"all three layers; {ratios}"),
        ("plain fit", plain, "batch size 1, nothing tracked"),
        ("the authors' way", authors, f"scaled up from {AUTHORS_STEPS} steps"),
    ]:
        yield {"case": f"digits, {steps:,} steps", "variant": variant, "seconds": seconds, "note": note}


if __name__ == "__main__":
    for result in run():
        print(*result.values(), sep="\t", flush=True)
