"""The causal head, which turns the network's values for single placements into a distribution over whole structures.

Cells come in the order of building: column by column and from the bottom up, or row by row in a game that scrolls
upwards. For each cell and sprite, the head gives the log-odds that the sprite is added, given the state, the network's
values, all additions in earlier cells, and that no earlier sprite of its layer is added to this cell. The product of
these chances is the likelihood of a whole completion, so binary cross-entropy trains it as it does the network.
The head's loss does not reach the network, which learns just as it would alone.

`Head` scores every cell of a known completion at once. `sampling.ColumnHead` computes the same for one column.
"""

from itertools import accumulate
from math import prod
from typing import Any

import keras
import numpy as np
from keras import ops

from mrin.agent.local.building import log_odds
from mrin.agent.local.sampling import BELOW, SQUASH, STEP, UNLIKELY, built_part, earlier_sprites
from mrin.game.definition import current_game
from mrin.levels.stretches import turned

EMBEDDING, FILTERS, HIDDEN = 16, 40, 128
_NEVER = 30.0  # log-odds, against a second sprite in a cell


class Head(keras.Layer):
    def __init__(self) -> None:
        super().__init__(name="head")
        game = current_game()
        self._is_turned, self._earlier = bool(game.axis), earlier_sprites()
        self._later, self._rows = built_part()
        self._others = len(game.tiles) - game.actions
        length, breadth = turned(*game.state_shape[:2])
        kernels = {
            "embedding": (len(game.tiles), EMBEDDING),
            "first": (3, 3, EMBEDDING, FILTERS),
            "second": (2, 3, FILTERS, FILTERS),
            "before": (FILTERS, HIDDEN),
            "below": (1, BELOW, EMBEDDING, HIDDEN),
            "given": (len(game.tiles) + game.actions + 1, HIDDEN),
            "style": (len(game.tiles), HIDDEN),
            "mixing": (HIDDEN, HIDDEN),
            "out": (HIDDEN, game.actions),
        }
        biases = {
            "first_bias": (breadth, FILTERS),
            "second_bias": (FILTERS,),
            "along_bias": (1 if turned(*game.scrolls)[0] else length, 1, HIDDEN),
            "across_bias": (breadth, HIDDEN),
            "mixing_bias": (HIDDEN,),
            "out_bias": (game.actions,),
        }
        first = {
            "embedding": keras.initializers.RandomNormal(stddev=0.7),
            "out": keras.initializers.RandomNormal(stddev=0.02),
        }
        self.named = {
            name: self.add_weight(shape, first.get(name, "glorot_uniform" if name in kernels else "zeros"), name=name)
            for name, shape in (kernels | biases).items()
        }
        self.built = True

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: weight.numpy() for name, weight in self.named.items()}

    def call(self, state: Any, added: Any, values: Any) -> Any:
        """Each is (n, x, y, sprites). `values` are the network's log-odds."""
        w = self.named
        state, added, values = map(self._turned, (state, added, SQUASH * ops.tanh(values / SQUASH)))
        built = ops.minimum(self._later @ ops.max(state, axis=-1) @ self._rows, 1)[..., None]
        values = built * values + (built - 1) * UNLIKELY
        cells = _times(state + ops.pad(added, [(0, 0), (0, 0), (0, 0), (0, self._others)]), w["embedding"])
        before = ops.relu(ops.conv(_padded(_without_last(cells, 1, 1), (3, 0), (1, 1)), w["first"]) + w["first_bias"])
        earlier = _without_last(_padded(before, (STEP, 0), (0, 0)), STEP, 1)
        pairs = _padded(ops.concatenate([earlier, before], axis=-1), (0, 0), (1, 1))  # quicker than a dilation
        kernel = ops.reshape(ops.transpose(w["second"], (1, 0, 2, 3)), (1, 3, -1, FILTERS))
        before += ops.relu(ops.conv(pairs, kernel) + w["second_bias"])
        hidden = ops.relu(
            _times(before, w["before"])
            + ops.conv(_padded(_without_last(cells, 1, 2), (0, 0), (BELOW, 0)), w["below"])
            + _times(ops.concatenate([state, values / SQUASH, built], axis=-1), w["given"])
            + (_times(ops.max(state, axis=(1, 2), keepdims=True), w["style"]) + w["along_bias"] + w["across_bias"])
        )
        hidden += ops.relu(_times(hidden, w["mixing"]) + w["mixing_bias"])
        return self._turned(values + _times(hidden, w["out"]) + w["out_bias"] - _NEVER * _times(added, self._earlier))

    def _turned(self, cells: Any) -> Any:
        return ops.transpose(cells, (0, 2, 1, 3)) if self._is_turned else cells


class WithHead(keras.Model):
    """A network and its head as one model, for attribution.

    Its input is a flat state, some flat additions, and 1 if gradients are to pass from the head into the network. They
    do for a query, but not in training. Its outputs are the network's log-odds and the head's.
    """

    def __init__(self, network: keras.Model, head: Head) -> None:
        super().__init__(name="local_with_head")
        self.network, self.head = network, head
        self._shapes = current_game().state_shape, current_game().action_shape
        self.built = True

    def call(self, inputs: Any, training: bool = False) -> Any:
        *parts, passing = ops.split(inputs, list(accumulate(map(prod, self._shapes))), axis=1)
        state, added = (ops.reshape(part, (-1, *shape)) for part, shape in zip(parts, self._shapes, strict=True))
        values = log_odds(self.network(state, training=training))
        fixed = ops.stop_gradient(values)
        return values, self.head(state, added, fixed + passing[:, :, None, None] * (values - fixed))


def _padded(cells: Any, along: tuple[int, int], across: tuple[int, int]) -> Any:
    return ops.pad(cells, [(0, 0), along, across, (0, 0)])


def _times(cells: Any, matrix: Any) -> Any:
    """As one product of two matrices. With `@`, the matrix would get a gradient for each column, and then their sum."""
    return ops.reshape(ops.reshape(cells, (-1, matrix.shape[0])) @ matrix, (-1, *cells.shape[1:3], matrix.shape[1]))


def _without_last(cells: Any, count: int, axis: int) -> Any:
    """Indexing would give the same, but its gradient is several times as slow."""
    return ops.split(cells, [cells.shape[axis] - count], axis=axis)[0]
