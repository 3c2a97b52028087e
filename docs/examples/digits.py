import keras
import matplotlib.pyplot as plt
import numpy as np
from keras.layers import Conv2D, Dense, Flatten
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

import mrin

keras.utils.set_random_seed(0)
digits, random = load_digits(), np.random.default_rng(0)
x, flipped = digits.images[..., None] / 16, random.permutation(1797) < 180
y = (digits.target + flipped * random.integers(1, 10, 1797)) % 10

model = keras.Sequential([Conv2D(8, 3, activation="relu"), Flatten(), Dense(32, "relu"), Dense(10, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
run = mrin.track(model, x[:-1], y[:-1], epochs=3)
why, suspects = run.explain(x[-1], k=8), run.mislabelled()
auc = roc_auc_score([flipped[each.row] for each in suspects], [each.score for each in suspects])

rows = {f"Supporters of reading a new image as {why.output}": why.supporters, "Its opponents": why.opponents}
rows[f"Likeliest mislabelled (ROC AUC {auc:.3f})"] = suspects[:8]
for panel, title in zip(plt.figure(figsize=(8, 4.5), layout="constrained").subfigures(3), rows, strict=True):
    panel.suptitle(title, weight="bold")
    for axes, (row, *_) in zip(panel.subplots(1, 8), rows[title], strict=True):
        axes.imshow(x[row], cmap="gray_r")
        axes.set(xticks=[], yticks=[], xlabel=f"label {y[row]}" + "\n(flipped)" * int(flipped[row]))
plt.savefig("digits.png")
