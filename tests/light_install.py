"""What `tests/install.sh light` runs: the library's main calls, in an environment with only what it needs."""

from importlib.util import find_spec

import keras
import numpy as np

import mrin

assert not any(map(find_spec, ("tensorflow", "snakemake", "numba", "typst")))
y = np.arange(90) % 3
x = 3 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(90, 3)) / 2
y[30] = 1
keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(8, "tanh"), keras.layers.Dense(3, "softmax")])
model.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
model.fit(x, y, batch_size=90, epochs=20, verbose=0)

mrin.attribute(model, x, y, copies=2).save("run.h5")
run = mrin.load("run.h5", x=x)
why = run.explain(x[30], output=1)
why.plot().savefig("why.png")
assert why.supporters[0].row == run.mislabelled(1)[0].row == 30
assert 30 in run.repair().to_frame()["row"].tolist() and run.review("review.html").exists()
