"""Any compiled Keras model as a learner: its own training step, one instance at a time."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf


class KerasLearner:
    def __init__(self, model: keras.Model, layers: Sequence[keras.Layer]) -> None:
        self.model = model
        self._layers = layers
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        self._step = tf.function(self._train_step, jit_compile=bool(model.jit_compile))

    def kernels(self) -> dict[str, np.ndarray]:
        return {layer.name: layer.kernel.numpy() for layer in self._layers}

    def step(self, inputs: Any, target: Any) -> tuple[float, Sequence[np.ndarray]]:
        loss, kernels = self._step(inputs, target)
        return float(loss), [kernel.numpy() for kernel in kernels]

    def _train_step(self, inputs: Any, target: Any) -> tuple[tf.Tensor, list[tf.Tensor]]:
        self.model.reset_metrics()  # Keras reports the running mean
        logs = self.model.train_step(keras.tree.map_structure(lambda each: each[None], (inputs, target)))
        return logs["loss"], [tf.identity(layer.kernel) for layer in self._layers]
