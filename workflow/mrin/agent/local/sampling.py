"""Drawing additions from the causal head, one cell after another. It needs no TensorFlow, whose calls are too slow."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
from scipy.special import log_expit

from mrin.game.definition import current_game
from mrin.levels.level import Level, Object, corner
from mrin.levels.stretches import turned
from mrin.levels.tensors import state_tensor

STEP = 2  # between the two columns of the head's second layer. With its first, it sees the five before a cell.
BELOW = 5  # cells that it sees in a cell's own column
SQUASH = 8.0  # the network's log-odds reach it within these bounds
UNLIKELY = 5.0  # minus the log-odds that the head starts from where nothing is built
TEMPERATURE = 1.0
SHARPNESS = 1.25  # of the choice between sprites for a cell

Weights = Mapping[str, np.ndarray]  # of a `head.Head`


def earlier_sprites() -> np.ndarray:
    """(sprites, sprites): whether the first comes before the second, and is of its layer."""
    game = current_game()
    layers = np.array([tile.layer for tile in game.tiles[: game.actions]])
    return np.triu(layers[:, None] == layers, 1).astype(np.float32)


def built_part() -> tuple[np.ndarray, np.ndarray]:
    """Two matrices, between which a window's filled cells give a count that is above 0 in the part that is built.

    That part ends at the last column with an object. In a level of several bands, the window's upper half may be less
    far on than its lower half, which shows the band below.
    """
    game = current_game()
    length, breadth = turned(*game.state_shape[:2])
    rows = np.ones((breadth, breadth), np.float32)
    if turned(*game.scrolls)[1]:
        rows[: breadth // 2, breadth // 2 :] = 0
    return np.triu(np.ones((length, length), np.float32)), rows


def is_built(state: np.ndarray) -> np.ndarray:
    """(along, across, 1), for a state that is turned to the game's axis."""
    later, rows = built_part()
    return (later @ state.max(axis=-1) @ rows > 0)[..., None]


class ColumnHead:
    """The head at one column after another, for a window. Arrays here are (along the axis, across it, …).

    An agent that was stored before there was a head has no `weights`. Its network's values are used as they are.
    """

    def __init__(self, weights: Weights | None, state: np.ndarray, values: np.ndarray) -> None:
        self._weights, self._values = weights, values
        if w := weights:
            length, breadth = state.shape[:2]
            self._values = np.where(built := is_built(state), SQUASH * np.tanh(values / SQUASH), np.float32(-UNLIKELY))
            given = np.concatenate([state, self._values / SQUASH, built], axis=-1, dtype=np.float32)
            self._given = given @ w["given"] + state.max(axis=(0, 1)) @ w["style"] + w["along_bias"] + w["across_bias"]
            # These have zeros before the first column, and on either side of each.
            self._cells = np.pad(state @ w["embedding"], [(3, 0), (BELOW, 1), (0, 0)])
            self._first = np.zeros((STEP + length, breadth + 2, len(w["before"])), np.float32)
            self._beside, self._below = (np.add.outer(np.arange(breadth), np.arange(size)) for size in (3, BELOW))

    def move_to(self, column: int) -> None:
        """Each column must be visited in turn, from the first."""
        self._column = column
        if w := self._weights:
            first = self._convolved(self._cells[column : column + 3, BELOW - 1 :], "first")
            self._first[column + STEP, 1:-1] = first
            before = first + self._convolved(self._first[column : column + STEP + 1 : STEP], "second")
            self._context = before @ w["before"] + self._given[column]

    def add(self, row: int, channel: int) -> None:
        if self._weights:
            self._cells[self._column + 3, row + BELOW] += self._weights["embedding"][channel]

    def log_odds(self) -> np.ndarray:
        """(rows, sprites): for each cell of the column, if nothing more is added before it."""
        if not (w := self._weights):
            return self._values[self._column]
        below = self._cells[self._column + 3, self._below].reshape(len(self._below), -1)
        hidden = np.maximum(self._context + below @ w["below"].reshape(below.shape[1], -1), 0)
        hidden += np.maximum(hidden @ w["mixing"] + w["mixing_bias"], 0)
        return self._values[self._column] + hidden @ w["out"] + w["out_bias"]

    def _convolved(self, columns: np.ndarray, name: str) -> np.ndarray:
        assert self._weights
        patches = columns[:, self._beside].swapaxes(0, 1).reshape(len(self._beside), -1)
        kernel = self._weights[name].reshape(patches.shape[1], -1)
        return np.maximum(patches @ kernel + self._weights[f"{name}_bias"], 0)


def sample(
    weights: Weights | None,
    values: np.ndarray,
    level: Level,
    start: int,
    rng: np.random.Generator,
    *,
    least: np.ndarray,
    nudges: np.ndarray | None = None,
    never: Collection[Object] = (),
    temperature: float = TEMPERATURE,
) -> Iterator[list[Object]]:
    """Add to a `level`, and yield each column's additions.

    `values` are the network's log-odds for the window at `start`, and `nudges` are added to the head's. A placement is
    drawn only if its chance is above its entry in `least`, and always if that is below 0. These three arrays are
    (x, y, sprites).
    """
    game, earlier = current_game(), earlier_sprites()
    same_layer = earlier + earlier.T + np.eye(game.actions, dtype=np.float32)
    state, values, least, nudges = (
        np.swapaxes(each, 0, game.axis)
        for each in (state_tensor(level, start), values, least, np.zeros_like(values) if nudges is None else nudges)
    )
    head, (left, bottom) = ColumnHead(weights, state, values), corner(start)
    # The Gumbel-max trick: in each cell and layer, the sprites and leaving it empty compete with noise of their own.
    noise = rng.gumbel(size=(*values.shape[:2], game.actions + 2))
    luck = noise[..., :-2] - noise[..., [-1 - (tile.layer == "functional") for tile in game.tiles[: game.actions]]]
    luck[least < 0] = np.inf
    for column in range(np.flatnonzero((least < 1).any(axis=(1, 2))).max(initial=-1) + 1):
        head.move_to(column)
        added, is_open = [], least[column] < 1
        while is_open.any():
            z = head.log_odds() + nudges[column]
            passed = log_expit(-z)
            log_chances = z + passed + passed @ earlier
            leads = _sharpened(log_chances - passed @ same_layer, same_layer) / temperature + luck[column]
            leads[~is_open | (np.exp(log_chances) <= least[column])] = 0
            if not len(rows := np.flatnonzero(leads.max(axis=1) > 0)):
                break
            row, channel = int(rows[0]), int(leads[rows[0]].argmax())
            x, y = turned(column, row)
            is_open[:row], is_open[row, channel] = False, False
            if (placed := Object(game.sprites[channel].name, left + x, bottom + y)) not in never and level.add(placed):
                head.add(row, channel)
                is_open[row, same_layer[channel] > 0] = False
                added.append(placed)
        yield added


def _sharpened(leads: np.ndarray, same_layer: np.ndarray) -> np.ndarray:
    """Favour the likelier sprites of each cell, which breaks up fewer structures, but fill the cell just as often.

    `leads` are each sprite's log-odds against leaving the cell's layer empty. A lower temperature would also empty the
    level, since most cells are more likely empty than not.
    """
    leads = leads.clip(-30, 30)
    before, after = np.exp([leads, SHARPNESS * leads]) @ same_layer
    return SHARPNESS * leads + np.log(before / after)
