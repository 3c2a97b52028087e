"""A designer's personal style, which holds over all of their rounds."""

from collections.abc import Iterable
from random import Random
from typing import NamedTuple

from mrin.mario.sprites import BY_NAME
from mrin.simulation.terrain import CLOUDS, WALKERS

FEATURES = ("gap", "pipes", "stairs", "bricks", "coins", "plateau", "treetops", "bridge", "cannons", "lifts")
_POPULARITY = (3, 3, 2, 5, 1.5, 1, 1.2, 1, 1, 0.7)
_LANDSCAPES = (
    ("Bush", "Bush 2", "Hill"),
    ("Bush", "Bush 2", "Hill", "Tree"),
    ("Tree", "Tree 2", "Fence"),
    ("Snow Tree", "Snow Tree 2", "Fence"),
)


class Style(NamedTuple):
    features: dict[str, float]  # weights
    walkers: dict[str, float]  # weights
    scenery: tuple[str, ...]
    cloud: str
    cloud_row: int
    size: int  # the usual length of a row
    lead: int  # columns by which the solid things run ahead of the details
    danger: float  # 0 to 1, as are the rest
    riches: float
    ornament: float
    doubt: float
    taste: dict[str, float]  # per sprite, the chance of adopting a sensible addition


def draw_style(rng: Random) -> Style:
    scenery, cloud = rng.choice(_LANDSCAPES), rng.choice(CLOUDS)
    walkers = _preferences(WALKERS, (4, 2, 1, 1), rng)
    openness = rng.uniform(0.35, 0.9)
    taste = {name: openness * rng.uniform(0.3, 1) for name in BY_NAME}
    favourites = (*scenery, cloud, "Coin", max(walkers, key=walkers.__getitem__))
    return Style(
        features=_preferences(FEATURES, _POPULARITY, rng),
        walkers=walkers,
        scenery=scenery,
        cloud=cloud,
        cloud_row=rng.randint(10, 12),
        size=rng.randint(3, 6),
        lead=rng.choice((0, 4, 8, 12, 16)),
        danger=rng.uniform(0.25, 0.9),
        riches=rng.uniform(0.15, 0.8),
        ornament=rng.uniform(0.15, 0.9),
        doubt=rng.uniform(0.2, 1),
        taste=taste | dict.fromkeys(favourites, openness),
    )


def pick(weights: dict[str, float], rng: Random) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def _preferences(names: Iterable[str], popularity: Iterable[float], rng: Random) -> dict[str, float]:
    return {name: mean * rng.expovariate(1) for name, mean in zip(names, popularity, strict=True)}
