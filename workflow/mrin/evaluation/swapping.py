"""The swap test: does an example fit the level named for it better than the levels named for other participants?

A level that is rich in common patches fits every example well, and so beats random levels. It cannot win here, because
each pair of examples is compared both ways. Any fixed level scores exactly one half.
"""

from collections.abc import Sequence

import numpy as np

from mrin.evaluation.columns import SWAP_CHANCE, SWAP_WIN_RATE
from mrin.evaluation.statistics import jackknife_interval


def swap_win_rate(
    overlaps: Sequence[np.ndarray], answers: Sequence[tuple[int, ...]], participants: Sequence[str]
) -> dict[str, float | None]:
    """The share of wins over all ordered pairs of examples from different participants. A tie counts as half.

    Each example has its overlap with every training level, the positions of the levels that a method named for it,
    and its participant. The rate needs two participants, and its interval needs three.
    """
    names, owner = np.unique(participants, return_inverse=True)
    if len(names) < 2:
        return jackknife_interval(SWAP_WIN_RATE, None)
    distinct = {answer: at for at, answer in enumerate(dict.fromkeys(answers))}
    own = np.array([distinct[answer] for answer in answers])
    levels = np.stack(overlaps)
    fits = np.stack([levels[:, answer].sum(axis=1) / max(len(answer), 1) for answer in map(list, distinct)], axis=1)
    own_fit = fits[np.arange(len(own)), own][:, None]
    points = np.where(np.isclose(own_fit, fits), SWAP_CHANCE, own_fit > fits)  # (examples, distinct answers)

    given = np.zeros((len(distinct), len(names)))  # how often each answer was given to each participant
    np.add.at(given, (own, owner), 1)
    wins = np.zeros((len(names), len(names)))  # of one participant's examples, against another's answers
    np.add.at(wins, owner, points @ given)
    pairs = np.outer(given.sum(axis=0), given.sum(axis=0))
    for table in wins, pairs:
        np.fill_diagonal(table, 0)
    without = _without_each(wins) / _without_each(pairs) if len(names) > 2 else None
    return jackknife_interval(SWAP_WIN_RATE, wins.sum() / pairs.sum(), without, SWAP_CHANCE, limits=(0, 1))


def _without_each(table: np.ndarray) -> np.ndarray:
    """The table's sum with each participant left out, both as an example's owner and as an answer's."""
    return table.sum() - table.sum(axis=0) - table.sum(axis=1)
