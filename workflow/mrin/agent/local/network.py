"""The local agent's own network, which gives the log-odds that the final level holds each placement."""

import keras
import numpy as np
from keras import layers

from mrin.game.definition import current_game
from mrin.levels.stretches import turned

FILTERS = 32
DILATIONS = (1, 1, 2, 4)  # along the game's axis, so that it sees 10 cells to either side
PRIOR = -6.0  # about one placement in 400 is in the final level


def build() -> keras.Model:
    game = current_game()
    state = keras.Input(game.state_shape, name="state")
    hidden = layers.Conv2D(FILTERS, 3, padding="same", activation="relu", name="conv1")(state)
    # A convolution cannot tell the floor's rows from the sky's. This one has a bias for each position across the axis.
    shape, axes = (*game.state_shape[:2], FILTERS), turned("x", "y")[1] + "d"
    hidden = hidden + layers.EinsumDense("bxyc,cd->bxyd", shape, bias_axes=axes, activation="relu")(hidden)
    present = layers.GlobalMaxPooling2D(keepdims=True)(state)
    for number, dilation in enumerate(DILATIONS, 2):
        if number == 4:  # the designer's style shows anywhere in the window
            anywhere = layers.Concatenate()([present, layers.GlobalMaxPooling2D(keepdims=True)(hidden)])
            hidden = hidden + layers.Conv2D(FILTERS, 1, activation="relu", name="style")(anywhere)
        convolution = layers.Conv2D(
            FILTERS, 3, padding="same", dilation_rate=turned(dilation, 1), activation="relu", name=f"conv{number}"
        )
        hidden = hidden + convolution(hidden)
    here = layers.Conv2D(game.actions, 1, bias_initializer=keras.initializers.Constant(PRIOR), name="here")
    # Designers use again the sprites that they have used.
    again = layers.Conv2D(game.actions, 1, use_bias=False, name="again")
    model = keras.Model(state, here(hidden) + again(present), name="local")
    again.set_weights([np.eye(len(game.tiles), game.actions)[None, None]])
    return model


def loss_weights() -> np.ndarray:
    """Of each sprite, in that network's loss. Most of what a level lacks is floor, which would crowd out the rest."""
    game = current_game()
    return np.where(np.arange(game.actions) == game.floor.channel, 0.1, 1).astype(np.float32)
