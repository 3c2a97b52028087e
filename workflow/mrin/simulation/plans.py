"""The level that a designer has in mind: generated in their style, or a stretch of a real one."""

from collections.abc import Iterable
from random import Random

from mrin.levels.level import Level, Object
from mrin.mario.sprites import GRID_WIDTH
from mrin.simulation.features import BUILDERS
from mrin.simulation.style import Style, pick
from mrin.simulation.terrain import FLAG, FLOOR, MARIO, column, floor, makes_sense

_FINALE = GRID_WIDTH - 16  # the column where the last stairs, the flag and the castle begin


def draw_plan(style: Style, rng: Random, model: Level | None = None) -> Level:
    """A plan as wide as the grid. Where `model` stops short, the designer carries on in their own style."""
    plan = Level() if model is None else _stretch(model, rng)
    start = _extent(plan)
    if start <= _FINALE:
        for placed in _opening(start) + _middle(start + 6, style, rng) + _finale(rng):
            plan.add(placed)
        _furnish(plan, start, style, rng)
    return plan


def _extent(objects: Iterable[Object]) -> int:
    return max((placed.x + placed.sprite.width for placed in objects), default=0)


def _stretch(model: Level, rng: Random) -> Level:
    offset = rng.randint(0, max(0, _extent(model) - GRID_WIDTH))
    return Level(placed.shifted(-offset) for placed in model if offset <= placed.x < offset + GRID_WIDTH)


def _opening(start: int) -> list[Object]:
    return floor(start, 6) + ([] if start else [MARIO])


def _middle(x: int, style: Style, rng: Random) -> list[Object]:
    """Set pieces with flat ground between them, up to the finale."""
    objects = []
    while x < _FINALE:
        piece = BUILDERS[pick(style.features, rng)](style, rng)
        if x + (width := _extent(piece)) < _FINALE:
            objects += [placed.shifted(x) for placed in piece]
            x += width
        rest = min(rng.randint(1, 4), _FINALE - x)
        objects += floor(x, rest)
        x += rest
    return objects


def _finale(rng: Random) -> list[Object]:
    objects = floor(_FINALE, GRID_WIDTH - _FINALE)
    for step in range(rng.choice((0, 3, 4, 5))):
        objects += column("Stair", _FINALE + step, FLOOR, step + 1)
    return [*objects, FLAG, Object("Castle", GRID_WIDTH - 5, FLOOR)]


def _furnish(plan: Level, start: int, style: Style, rng: Random) -> None:
    """Scatter scenery, clouds and a few more enemies where they make sense."""
    extras = []
    for x in range(start, _FINALE):
        if rng.random() < 0.25 * style.ornament:
            extras.append(Object(rng.choice(style.scenery), x, FLOOR))
        if rng.random() < 0.12 * style.ornament:
            extras.append(Object(style.cloud, x, style.cloud_row + rng.randint(-1, 1)))
        if rng.random() < 0.07 * style.danger:
            extras.append(Object(pick(style.walkers, rng), x, FLOOR))
        if x > start + 20 and rng.random() < 0.008 * style.danger:
            extras.append(Object("Lakitu", x, style.cloud_row))
    for placed in extras:
        if makes_sense(placed, plan):
            plan.add(placed)
