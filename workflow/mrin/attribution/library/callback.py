"""Keeping a Keras model's weights as it trains."""

from typing import Any

import keras
import numpy as np

from mrin.attribution.backends import to_arrays


class Checkpoints(keras.callbacks.Callback):
    """A callback for `fit` that keeps the weights after epochs 1, 2, 3, 4, 6, 8, 16, 32 and so on, in memory.

    Early epochs tell the most. They are counted on through further calls of `fit`, and anew for another model.
    Frozen weights are kept once.
    """

    def __init__(self) -> None:
        super().__init__()
        self.epochs: list[int] = []
        self.weights: list[list[np.ndarray]] = []
        self._done = 0

    def set_model(self, model: keras.Model) -> None:
        if model is not self._model:
            self.epochs, self.weights, self._done = [], [], 0
        super().set_model(model)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._done += 1
        if self._done in (3, 6) or self._done.bit_count() == 1:
            now = [np.array(each) for each in to_arrays(list(self.model.weights))]
            pairs = zip(self.weights[-1] if self.weights else now, now, strict=True)
            self.weights.append([before if np.array_equal(before, after) else after for before, after in pairs])
            self.epochs.append(self._done)
