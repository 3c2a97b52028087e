"""Any compiled Keras model as a learner: its own training step, one instance at a time."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from mrin.attribution.backends import to_arrays, training_step


class KerasLearner:
    def __init__(self, model: keras.Model, layers: Sequence[keras.Layer]) -> None:
        self.model = model
        self._layers = layers
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        self._step = training_step(model, lambda: [layer.kernel for layer in layers])

    def kernels(self) -> dict[str, np.ndarray]:
        return {layer.name: to_arrays(layer.kernel) for layer in self._layers}

    def step(self, inputs: Any, target: Any) -> tuple[float, Sequence[np.ndarray]]:
        loss, kernels = self._step(keras.tree.map_structure(lambda each: each[None], (inputs, target)))
        return float(loss), [to_arrays(kernel) for kernel in kernels]
