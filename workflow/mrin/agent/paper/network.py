"""The paper's network: three convolutions and a dense layer, with LeakyReLU on each."""

from collections.abc import Iterator

import keras
import numpy as np

from mrin.game.definition import current_game
from mrin.settings import Training

CONVOLUTIONS = {
    "conv1": (8, 4),
    "conv2": (16, 3),
    "conv3": (None, 3),
}  # filters, size. The last has one for each action.
LOSS = "mean_squared_error"
NORMAL_SIGMA = 0.02


def build_convolutions(width: int, slope: float, seed: int = 0) -> keras.Model:
    """A state to the outputs of each convolution. The last, flattened, is the features."""
    game = current_game()
    state = keras.Input((width, *game.state_shape[1:]), name="state")
    outputs = [state]
    seeds = np.random.SeedSequence(seed).generate_state(len(CONVOLUTIONS)) // 2
    for (name, (filters, size)), layer_seed in zip(CONVOLUTIONS.items(), seeds, strict=True):
        first = keras.initializers.GlorotUniform(int(layer_seed))
        layer = keras.layers.Conv2D(filters or game.actions, size, padding="same", kernel_initializer=first, name=name)
        summed = layer(outputs[-1])
        outputs.append(keras.layers.LeakyReLU(slope)(summed))
    return keras.Model(state, outputs[1:], name="convolutions")


def build_network(convolutions: keras.Model, slope: float) -> keras.Model:
    """The whole network on top of some convolutions, with a dense layer of zeros."""
    shape = (convolutions.input_shape[1], *current_game().action_shape[1:])
    features = keras.layers.Flatten()(convolutions.outputs[-1])
    summed = keras.layers.Dense(int(np.prod(shape)), kernel_initializer="zeros", name="dense")(features)
    values = keras.layers.Reshape(shape, name="q")(keras.layers.LeakyReLU(slope)(summed))
    return keras.Model(convolutions.inputs[0], values, name="agent")


def build_optimizer(settings: Training) -> keras.optimizers.Adam:
    return keras.optimizers.Adam(settings.learning_rate, epsilon=settings.epsilon)


def normal_rows(size: int, seed: int) -> Iterator[np.ndarray]:
    """Each output's first weights under `dense_init: normal`: a normal truncated at two sigmas."""
    random = np.random.default_rng([seed, size])
    for _ in range(size):
        row = random.standard_normal(size, np.float32)
        while len(far := np.flatnonzero(np.abs(row) > 2)):
            row[far] = random.standard_normal(len(far), np.float32)
        yield row * np.float32(NORMAL_SIGMA)
