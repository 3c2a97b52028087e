"""The local agent's own network, which gives the log-odds of each placement, and the weights of its loss."""

import keras
import numpy as np
from keras import layers

from mrin.levels.sprites import ACTION_CHANNELS, BY_NAME, STATE_CHANNELS
from mrin.levels.tensors import STATE_SHAPE

FILTERS = 32
DILATIONS = (1, 1, 2, 4)  # across, so that it sees 10 columns to either side
_PRIOR = -6.0  # about one placement in 400 is in the final level
# Of each sprite, in the loss. Most of what a level lacks is floor, which is easy, and would crowd out the rest.
LOSS_WEIGHTS = np.where(np.arange(ACTION_CHANNELS) == BY_NAME["Ground"].channel, 0.1, 1).astype(np.float32)


def build() -> keras.Model:
    state = keras.Input(STATE_SHAPE, name="state")
    hidden = layers.Conv2D(FILTERS, 3, padding="same", activation="relu", name="conv1")(state)
    # A convolution cannot tell the floor's rows from the sky's. This one has a bias for each row.
    rows = layers.EinsumDense("bxyc,cd->bxyd", (*STATE_SHAPE[:2], FILTERS), bias_axes="yd", activation="relu")
    hidden = hidden + rows(hidden)
    present = layers.GlobalMaxPooling2D(keepdims=True)(state)
    for number, dilation in enumerate(DILATIONS, 2):
        if number == 4:  # the designer's style shows anywhere in the window
            anywhere = layers.Concatenate()([present, layers.GlobalMaxPooling2D(keepdims=True)(hidden)])
            hidden = hidden + layers.Conv2D(FILTERS, 1, activation="relu", name="style")(anywhere)
        convolution = layers.Conv2D(
            FILTERS, 3, padding="same", dilation_rate=(dilation, 1), activation="relu", name=f"conv{number}"
        )
        hidden = hidden + convolution(hidden)
    here = layers.Conv2D(ACTION_CHANNELS, 1, bias_initializer=keras.initializers.Constant(_PRIOR), name="here")
    # Designers use again the sprites that they have used.
    again = layers.Conv2D(ACTION_CHANNELS, 1, use_bias=False, name="again")
    model = keras.Model(state, here(hidden) + again(present), name="local")
    again.set_weights([np.eye(STATE_CHANNELS, ACTION_CHANNELS)[None, None]])
    return model
