"""Which retrainings each part needs. A trial's name says what it is trained on: see trials.py."""

from itertools import accumulate
from random import Random

from mrin.attribution.methods import SHOWN
from mrin.errors import InputError
from mrin.settings import Faithfulness

PARTS = ("lds", "removal", "planted", "order", "shapley")
REFERENCE = "seed-0"
SHAPLEY_REFERENCE = "sessions-0"
RANDOM_REMOVALS = 3  # each serves every query

# The sizes that a kind of trial depends on. Asking for more trials therefore repeats none.
EXPLAINED = {
    "seed": ("instances", "outputs"),
    "planted": ("instances", "planting_sessions"),
    "sessions": ("instances", "outputs", "shapley_sessions"),
}
PLAIN = {
    "half": ("instances",),
    "repeat": ("instances",),
    "coalition": ("instances", "shapley_sessions"),
    **{f"without_{method}": ("instances", "removal_instances") for method in (*SHOWN, "random")},
}


def numbered(kind: str, count: int) -> list[str]:
    return [f"{kind}-{number}" for number in range(count)]


def trials_of(part: str, sizes: Faithfulness, seed: int) -> list[str]:
    match part:
        case "lds":
            return [
                REFERENCE,
                *numbered("half", sizes.halves),
                *numbered("repeat", min(sizes.repeats, sizes.halves)),
            ]
        case "removal":
            chosen = [name for each in SHOWN for name in numbered(f"without_{each}", sizes.removal_queries)]
            return [REFERENCE, *chosen, *numbered("without_random", RANDOM_REMOVALS)]
        case "planted":
            return numbered("planted", sizes.plantings)
        case "order":
            return numbered("seed", sizes.seeds)
    masks = {mask for order in shapley_orders(sizes, seed) for mask in coalitions(order)}
    return [SHAPLEY_REFERENCE, *(f"coalition-{mask}" for mask in sorted(masks))]


def is_explained(trial: str) -> bool:
    """Whether every method's scores are stored for it."""
    return trial.partition("-")[0] in EXPLAINED


def sizes_of(trial: str, sizes: Faithfulness) -> dict[str, int]:
    """Those that a trial depends on."""
    if (kind := trial.partition("-")[0]) not in EXPLAINED | PLAIN:
        raise InputError(f"there is no trial {trial}; their kinds are {', '.join(EXPLAINED | PLAIN)}")
    return {key: getattr(sizes, key) for key in (EXPLAINED | PLAIN)[kind]}


def needs(trial: str) -> list[str]:
    """The trial that must come first, if any: the one whose suggestions this one's agent is asked about."""
    kind = trial.partition("-")[0]
    return [] if kind in EXPLAINED else [SHAPLEY_REFERENCE if kind == "coalition" else REFERENCE]


def shapley_orders(sizes: Faithfulness, seed: int) -> list[list[int]]:
    """Random orders of the sessions. Each is followed by its reverse, which lowers the estimate's variance."""
    random = Random(f"{seed}/shapley")
    orders: list[list[int]] = []
    for number in range(sizes.shapley_permutations):
        orders.append(
            orders[-1][::-1] if number % 2 else random.sample(range(sizes.shapley_sessions), sizes.shapley_sessions)
        )
    return orders


def coalitions(order: list[int]) -> list[int]:
    """The sessions that have joined so far, as a bit each, from none to all."""
    return list(accumulate((1 << session for session in order), initial=0))
