"""Which sprites in the state matter to the agent's suggestions: permutation importance over channels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mrin.agent.interface import Agent
from mrin.blackbox.importance import permutation_importance
from mrin.blackbox.model import BlackBox
from mrin.blackbox.results import Importance
from mrin.errors import InputError
from mrin.finished import FinishedRun
from mrin.game.definition import current_game
from mrin.levels.level import Level, Object
from mrin.levels.tensors import output_of
from mrin.settings import Suggestions
from mrin.tables import write_table

MAX_STATES = 150
SHUFFLES = 3
_COLUMNS = "sprite", "importance", "spread", "simulated"


def write_importance(path: Path, run: FinishedRun, tensors: Sequence[Path] = ()) -> None:
    """The table for a sample of the test states of some tensor files, or of all; or else of their training states."""
    examples, settings = run.examples(tensors, test=True) or run.examples(tensors, test=False), run.settings
    if not examples:
        raise InputError("these tensors hold no states")
    chosen = np.random.default_rng(settings.seed).permutation(len(examples))[:MAX_STATES]
    found = sprite_importance(run.agent, examples[chosen].dense_states(), settings.suggestions, seed=settings.seed)
    simulated = examples.simulated or run.teachers.simulated
    rows = sorted(zip(found.features, found.mean, found.spread, strict=True), key=lambda row: -row[1])
    write_table(path, _COLUMNS, (dict(zip(_COLUMNS, (*row, simulated), strict=True)) for row in rows))


def sprite_importance(
    agent: Agent, states: np.ndarray, settings: Suggestions, *, seed: int = 0, repeats: int = SHUFFLES
) -> Importance:
    """Σ|change in Q| / Σ|Q| over every state's own suggestions, when a channel is shuffled among the states.

    The black box's table has a row per state and a column per sprite, and says which state gives that
    channel. So shuffling a column moves whole channels.
    """
    q = agent.forward(states).q
    suggested = np.zeros(q.shape, bool)
    for row, state in enumerate(states):
        action = agent.suggest(q[row], _level(state), 0, settings)
        suggested[row, [output_of(each.object, 0) for each in action]] = True
    outputs = np.flatnonzero(suggested.any(axis=0))
    few, counted = agent.only(outputs.tolist()), suggested[:, outputs]
    unshuffled = few.forward(states).q[:, outputs]
    channels = np.ascontiguousarray(np.moveaxis(states, -1, 0), np.uint8)  # (channels, n, x, y)

    def values(donors: np.ndarray) -> np.ndarray:
        mixed = channels[np.arange(len(channels))[:, None], donors.T]
        changed = (mixed != channels).any(axis=(0, 2, 3))
        found = unshuffled.copy()
        if changed.any():
            found[changed] = few.forward(np.moveaxis(mixed[:, changed], 0, -1)).q[:, outputs]
        return found * counted

    own = np.repeat(np.arange(len(states))[:, None], len(channels), axis=1)
    box = BlackBox(values, own, names=list(current_game().by_name))
    return permutation_importance(box, loss=_relative_change, repeats=repeats, seed=seed)


def _level(state: np.ndarray) -> Level:
    game = current_game()
    objects = (Object(game.sprites[channel].name, x, y) for x, y, channel in np.argwhere(state).tolist())
    return Level(objects, game.window.width + game.overhang[0], max(game.window.height, game.grid.height))


def _relative_change(before: np.ndarray, after: np.ndarray) -> float:
    return float(np.abs(after - before).sum() / (np.abs(before).sum() or 1))
