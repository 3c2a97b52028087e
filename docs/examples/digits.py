import keras
import numpy as np
from keras.layers import Conv2D, Dense, Flatten
from sklearn.datasets import load_digits

import mrin

keras.utils.set_random_seed(0)
digits, random = load_digits(), np.random.default_rng(0)
x, x_new, flipped = digits.images[:-1, ..., None] / 16, digits.images[-1] / 16, random.permutation(1796) < 180
y = (digits.target[:-1] + flipped * random.integers(1, 10, 1796)) % 10

model = keras.Sequential([Conv2D(8, 3, activation="relu"), Flatten(), Dense(32, "relu"), Dense(10, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(x, y, epochs=20, verbose=0)

run = mrin.attribute(model, x, y)
run.explain(x_new, k=6).plot().savefig("digits.png")
run.mislabelled(8).plot().savefig("mislabelled.png")
