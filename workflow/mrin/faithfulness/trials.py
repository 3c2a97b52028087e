"""What each retraining is trained on, and in what order."""

import re
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from mrin.agent.kinds import AGENTS
from mrin.attribution.loop import shuffled_order
from mrin.data.examples import Examples
from mrin.data.tensors import read_examples
from mrin.data.training_set import read_training_set
from mrin.errors import InputError
from mrin.faithfulness.planting import Planted, plant
from mrin.faithfulness.schedule import EXPLAINED, PLAIN, REFERENCE
from mrin.hdf5 import open_file
from mrin.layout import NAMES, Results
from mrin.settings import Settings

MAX_QUERIES = 300


@dataclass(frozen=True)
class Trial:
    training: Examples
    queries: Examples
    seed: int
    order: np.ndarray | None = None  # None for the order that the seed gives
    planted: Planted | None = None  # then the queries ask about that, and not about their own best suggestions


def random_for(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, crc32(purpose.encode())])


def sessions_of(examples: Examples) -> np.ndarray:
    """A number for each instance's log, or its finished level."""
    logs = (re.sub(r"_[txy]\d+(_[wy]\d+)?$", "", each) for each in examples.ids)  # the turn and window, or frontier
    return np.unique(
        [f"{study}/{log}" for study, log in zip(examples.studies, logs, strict=True)], return_inverse=True
    )[1]


def base_trial(given: Results, settings: Settings) -> Trial:
    """Whole sessions until there are enough training instances, with the test instances as queries."""
    studies = [each.name for each in settings.studies if not each.needs_agent and given.has(NAMES.tensors(each.name))]
    training = read_training_set(given.training_set())
    queries = read_examples([given.tensors(study) for study in studies], test=True)
    if not len(queries) or len(training) < 4:
        raise InputError("faithfulness needs 4 training instances, and a test instance that does not need the agent")
    sessions = sessions_of(training)
    drawn = random_for(settings.seed, "base").permutation(sessions.max() + 1)
    enough = np.searchsorted(np.bincount(sessions)[drawn].cumsum(), settings.faithfulness.instances) + 1
    asked = np.sort(random_for(settings.seed, "queries").permutation(len(queries))[:MAX_QUERIES])
    return Trial(training[np.flatnonzero(np.isin(sessions, drawn[:enough]))], queries[asked], settings.agent_seed)


def prepared_trial(name: str, given: Results, settings: Settings, threads: int) -> Trial:
    """The trial of a name such as half-3, in a process that is set up to train on `threads`."""
    if not re.fullmatch(rf"({'|'.join(EXPLAINED | PLAIN)})-\d+", name):
        raise InputError(f"a trial is named like half-3 or seed-0, not {name}")
    AGENTS[settings.agent].trainer().use_threads(threads, settings.agent_training)
    return design(name, base_trial(given, settings), settings, given)


def design(name: str, base: Trial, settings: Settings, results: Results) -> Trial:
    kind, _, text = name.partition("-")
    number, seed, count = int(text), settings.seed, len(base.training)
    sizes = settings.faithfulness
    match kind:
        case "seed":
            return replace(base, seed=base.seed + number)
        case "half":
            return _only(base, half(count, number, seed))
        case "repeat":  # the same half and first weights, in another order
            order = shuffled_order(count // 2, settings.agent_training.epochs, base.seed + 1 + number)
            return replace(_only(base, half(count, number, seed)), order=order)
        case "sessions":
            return _only(base, players(base, sizes.shapley_sessions, "shapley") >= 0)
        case "coalition":
            player = players(base, sizes.shapley_sessions, "shapley")
            return _only(base, (player >= 0) & (number >> np.maximum(player, 0) & 1 == 1))
        case "planted":
            training, queries, planted = plant(
                _only(base, players(base, sizes.planting_sessions, name) >= 0).training,
                base.queries,
                random_for(seed, name),
                target=1 if settings.hindsight else settings.targets.kept,
                anywhere=settings.hindsight,
            )
            return Trial(training, queries, base.seed, planted=planted)
        case "without_random":
            return _without(base, random_for(seed, name).random(count), settings)
    with open_file(results.trial(REFERENCE)) as reference:
        scores = reference["scores"][kind.removeprefix("without_")][removal_query(base, number)]
    return _without(base, scores, settings)


def half(count: int, number: int, seed: int) -> np.ndarray:
    return random_for(seed, f"half-{number}").permutation(count) < count // 2


def removal_query(base: Trial, number: int) -> int:
    return int(random_for(base.seed, "removal").permutation(len(base.queries))[number % len(base.queries)])


def players(base: Trial, count: int, purpose: str) -> np.ndarray:
    """For each instance, which of `count` randomly chosen sessions it belongs to, or −1."""
    sessions = sessions_of(base.training)
    player = random_for(base.seed, purpose).permutation(sessions.max() + 1)[sessions]
    return np.where(player < count, player, -1)


def _only(base: Trial, chosen: np.ndarray) -> Trial:
    return replace(base, training=base.training[np.flatnonzero(chosen)])


def _without(base: Trial, scores: np.ndarray, settings: Settings) -> Trial:
    """Drop the top instances, at most half of all. The rest keep their order, so that only the drop shows."""
    count = len(scores)
    ranking = np.lexsort((random_for(base.seed, "ties").random(count), -scores))
    kept = np.ones(count, bool)
    kept[ranking[: min(settings.faithfulness.removal_instances, count // 2)]] = False
    order = shuffled_order(count, settings.agent_training.epochs, base.seed)
    return replace(_only(base, kept), order=(kept.cumsum() - 1)[order[kept[order]]])
