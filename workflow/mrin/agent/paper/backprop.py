"""The convolutions' forward and backward pass in NumPy. For one small state, TensorFlow's overhead exceeds the work."""

import keras
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mrin.agent.paper.kernel import BETA_1, BETA_2


class Convolution:
    """A copy of a Conv2D layer with "same" padding, followed by LeakyReLU. Outputs are (pixels, filters)."""

    def __init__(self, layer: keras.layers.Conv2D, slope: float) -> None:
        self.kernel, self.bias = layer.get_weights()
        # For the kernel and for the bias: the weights, and Adam's two moments.
        self.variables = [(each, np.zeros_like(each), np.zeros_like(each)) for each in (self.kernel, self.bias)]
        self._slopes, size = np.array([slope, 1], np.float32), len(self.kernel)
        self._inputs = _Patches(layer.input.shape[1:], size, before=(size - 1) // 2)
        self._outputs = _Patches(layer.output.shape[1:], size, before=size // 2)

    def forward(self, image: np.ndarray) -> np.ndarray:
        summed = self._inputs.of(image) @ self.kernel.reshape(-1, len(self.bias)) + self.bias
        self._gains = self._slopes.take(summed > 0)
        return self._gains * summed

    def backward(self, gradient: np.ndarray) -> None:
        """Take the gradient with respect to the last `forward`'s output."""
        self._deltas = self._gains * gradient.reshape(self._gains.shape)

    def input_gradient(self) -> np.ndarray:
        flipped = self.kernel[::-1, ::-1].swapaxes(2, 3).reshape(-1, self.kernel.shape[2])
        return self._outputs.of(self._deltas) @ flipped

    def apply_adam(self, rate: np.float32, epsilon: np.float32) -> None:
        gradients = (self._inputs.matrix.T @ self._deltas).reshape(self.kernel.shape), self._deltas.sum(axis=0)
        for (weights, momentum, velocity), gradient in zip(self.variables, gradients, strict=True):
            momentum += (gradient - momentum) * (1 - BETA_1)
            velocity += (gradient * gradient - velocity) * (1 - BETA_2)
            weights -= rate * momentum / (np.sqrt(velocity) + epsilon)


class _Patches:
    """Copies out what the kernel covers at each pixel, starting `before` pixels earlier. The buffers are reused."""

    def __init__(self, shape: tuple[int, int, int], size: int, *, before: int) -> None:
        width, height, channels = shape
        padded = np.zeros((width + size - 1, height + size - 1, channels), np.float32)
        self._image = padded[before : before + width, before : before + height]
        self._windows = sliding_window_view(padded, (size, size, channels))
        self.matrix = np.empty((width * height, size * size * channels), np.float32)

    def of(self, image: np.ndarray) -> np.ndarray:
        self._image[:] = image.reshape(self._image.shape)
        self.matrix.reshape(self._windows.shape)[:] = self._windows
        return self.matrix
