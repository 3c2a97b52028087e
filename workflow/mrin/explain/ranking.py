"""Which participants and levels are unlike the rest of the local agent's training data, such as nonsense.

A trained agent has learned its own data, however odd that is. The participants are therefore dealt into two halves,
and each half is put before a network that was trained briefly on the other.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from scipy.special import logsumexp

from mrin.agent.local.training import briefly_trained
from mrin.data.examples import Examples
from mrin.game.definition import current_game
from mrin.settings import Settings
from mrin.tables import Row, write_table

COLUMNS = ("kind", "rank", "study", "id", "participant", "instances", "fit", "simulated")
FEWEST = 4  # participants: two in each half
_MOST_STEPS = 1200  # of each half's training


def write_ranking(path: Path, examples: Examples, owners: Mapping[str, Mapping[str, str]], settings: Settings) -> None:
    """`owners` has each training log's participant, by study. A study of finished levels is not in it."""
    write_table(path, COLUMNS, (row | {"simulated": examples.simulated} for row in rank(examples, owners, settings)))


def rank(examples: Examples, owners: Mapping[str, Mapping[str, str]], settings: Settings) -> list[Row]:
    """The participants, then the levels, each with the best fit first. Too few participants give no rows."""
    levels, level_of = _numbered(list(zip(examples.studies, examples.levels, strict=True)))
    people, owner = _numbered([(s, owners[s][name.rpartition("_")[0]] if s in owners else name) for s, name in levels])
    if len(people) < FEWEST:
        return []
    bits, objects = _fits(examples, owner[level_of], settings)

    def rows(kind: str, names: list[tuple[str, str]], members: np.ndarray) -> Iterator[Row]:
        gained, counts, sizes = (np.bincount(members[level_of], each).tolist() for each in (bits, objects, None))
        whose = dict(zip(members.tolist(), (people[each][1] for each in owner), strict=True))
        fits = [total / count if count else None for total, count in zip(gained, counts, strict=True)]
        listed = [at for at, (study, _) in enumerate(names) if kind == "level" or study in owners]
        for place, at in enumerate(sorted(listed, key=lambda at: -(fits[at] or 0)), 1):
            study, name = names[at]
            values = kind, place, study, name, whose[at] if study in owners else None, sizes[at], fits[at]
            yield dict(zip(COLUMNS, values, strict=False))

    return [*rows("participant", people, owner), *rows("level", levels, np.arange(len(levels)))]


def bits_over_chance(chances: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each instance: how much better than by a blind pick its details are foreseen, and how many it has."""
    game = current_game()
    details = (np.arange(targets.shape[1]) % game.actions != game.floor.channel) | (game.actions == 1)
    logs, wanted = np.log(chances[:, details].clip(min=1e-30)), targets[:, details]
    gains = logs - logsumexp(logs, axis=1, keepdims=True) + np.log(details.sum())
    return (wanted * gains).sum(axis=1) / np.log(2), wanted.sum(axis=1)


def _fits(examples: Examples, owner: np.ndarray, settings: Settings) -> np.ndarray:
    """(2, instances): `bits_over_chance`, by a network that has not seen the instance's `owner`."""
    random = np.random.default_rng(settings.agent_seed)
    # Dealt in turn within each study, so that both halves have every study.
    studies = np.unique(examples.studies, return_inverse=True)[1][np.unique(owner, return_index=True)[1]]
    side = (np.argsort(np.lexsort((random.random(len(studies)), studies))) % 2)[owner]
    values = np.zeros((2, len(examples)))
    for half in 0, 1:
        agent = briefly_trained(
            examples[np.flatnonzero(side != half)], settings.local, settings.agent_seed, _MOST_STEPS
        )
        unseen = examples[rows := np.flatnonzero(side == half)]
        for batch in unseen.batches():
            own = unseen[batch]
            values[:, rows[batch]] = bits_over_chance(agent.forward(own.dense_states()).q, own.targets.toarray())
    return values


def _numbered(keys: list[tuple[str, str]]) -> tuple[list[tuple[str, str]], np.ndarray]:
    """The distinct keys, and each key's place among them."""
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return list(places), np.array([places[key] for key in keys])
