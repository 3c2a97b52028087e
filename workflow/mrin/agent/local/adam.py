"""Adam with TensorFlow's fused update. Keras's takes 20 operations for each array, which is much of so small a step."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

_BETA_1, _EPSILON = 0.9, 1e-7  # as in Keras


class Adam:
    """Its rate falls along a cosine, and reaches 0 after some `steps`."""

    def __init__(self, weights: Sequence[keras.Variable], rate: float, steps: int, beta_2: float = 0.999) -> None:
        self.weights, self._beta_2 = weights, beta_2
        self._rate, self._done = keras.optimizers.schedules.CosineDecay(rate, steps), tf.Variable(0, dtype=tf.int64)
        self._moments = [[tf.Variable(tf.zeros_like(each)) for _ in range(2)] for each in weights]
        self.variables = [self._done, *(each for pair in self._moments for each in pair)]

    def apply(self, gradients: Sequence[Any]) -> None:
        rate, step = self._rate(self._done), tf.cast(self._done.assign_add(1), tf.float32)
        numbers = {"lr": rate, "beta1": _BETA_1, "beta2": self._beta_2, "epsilon": _EPSILON}
        numbers |= {"beta1_power": _BETA_1**step, "beta2_power": self._beta_2**step}
        for weight, gradient, (m, v) in zip(self.weights, gradients, self._moments, strict=True):
            if gradient is not None:
                given = {name: tf.cast(each, m.dtype) for name, each in (numbers | {"grad": gradient}).items()}
                tf.raw_ops.ResourceApplyAdam(var=weight.value.handle, m=m.handle, v=v.handle, **given)
            if weight.constraint:
                weight.assign(weight.constraint(weight))
