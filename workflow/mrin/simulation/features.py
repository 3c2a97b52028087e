"""The set pieces of a generated level. Each begins at column 0 and brings its own ground."""

from collections.abc import Callable
from random import Random

from mrin.levels.level import Object
from mrin.simulation.style import Style, pick
from mrin.simulation.terrain import FLOOR, JUMP, column, floor, row


def gap(style: Style, rng: Random) -> list[Object]:
    width = rng.randint(2, 4)
    piece = floor(0, 2) + floor(2 + width, 2)
    if rng.random() < style.riches:
        piece += row("Coin", 2, FLOOR + rng.randint(2, 4), width)
    return piece + _water(2, width, style, rng)


def pipes(style: Style, rng: Random) -> list[Object]:
    count, spacing = rng.randint(1, 3), style.size + 1
    piece = floor(0, count * spacing)
    for x in range(1, count * spacing, spacing):
        body = rng.randint(0, 2)
        piece += [*column("PipeBody", x, FLOOR, body), Object("Pipe", x, FLOOR + body)]
        if rng.random() < 0.7 * style.danger:
            piece.append(Object("Plant", x, FLOOR + body + 2))
    return piece


def stairs(style: Style, rng: Random) -> list[Object]:
    up = list(range(1, rng.randint(3, min(5, style.size + 1)) + 1))
    heights = up + rng.choice(([], up[::-1], [0, 0, *up[::-1]]))
    pit = rng.random() < style.danger
    piece = []
    for x, height in enumerate(heights):
        if height or not pit:
            piece += floor(x, 1) + column("Stair", x, FLOOR, height)
    return piece


def bricks(style: Style, rng: Random) -> list[Object]:
    length = style.size + rng.randint(0, 2)
    piece = floor(0, length + 2)
    y, x = FLOOR + JUMP, 1
    for _ in range(rng.choice((1, 1, 2))):
        prizes = rng.choice(((), (length // 2,), range(1, length, 2), range(length)))
        piece += [Object("Question" if dx in prizes else "Block", x + dx, y) for dx in range(length)]
        piece += _on_top(x, y + 1, length, style, rng)
        y, x, length = y + JUMP + 1, x + 1, length - 2
    return piece + _walkers(2, FLOOR, style, rng)


def coins(style: Style, rng: Random) -> list[Object]:
    length, y = style.size + 1, FLOOR + rng.randint(2, 4)
    rise = rng.choice((0, 1, 2))
    arc = [Object("Coin", 1 + dx, y + min(dx, length - 1 - dx, rise)) for dx in range(length)]
    return floor(0, length + 2) + arc + _walkers(2, FLOOR, style, rng)


def plateau(style: Style, rng: Random) -> list[Object]:
    length, height = style.size + rng.randint(1, 3), rng.randint(1, 3)
    ground = [placed for x in range(length) for placed in column("Ground", x, 0, FLOOR + height)]
    return ground + _on_top(1, FLOOR + height, length - 2, style, rng)


def treetops(style: Style, rng: Random) -> list[Object]:
    piece, x, y = floor(0, 1), 2, FLOOR + rng.randint(0, 2)
    for _ in range(rng.randint(2, 3)):
        length = max(3, style.size + rng.randint(-1, 1))
        piece += row("Treetop", x, y, length) + _on_top(x, y + 1, length, style, rng)
        for trunk in range(x + (length - 1) // 2, x + length // 2 + 1):
            piece += column("Bark", trunk, 0, y)
        x, y = x + length + rng.randint(1, 2), max(FLOOR, y + rng.choice((-2, 2, 3)))
    return piece + floor(x, 1)


def bridge(style: Style, rng: Random) -> list[Object]:
    length, height = style.size + rng.randint(2, 5), rng.randint(0, 2)
    piece = row("Bridge", 1, FLOOR - 1 + height, length) + _water(1, length, style, rng)
    for x in (0, length + 1):
        piece += floor(x, 1) + column("Stair", x, FLOOR, height)
    if rng.random() < style.riches:
        piece += row("Coin", 2, FLOOR + height + 2, length - 2)
    return piece


def cannons(style: Style, rng: Random) -> list[Object]:
    count = rng.randint(1, 2)
    piece = floor(0, count * style.size)
    for x in range(1, count * style.size, style.size):
        body = rng.choice((0, 0, 1))
        barrel = rng.choice(("Cannon", "Cannon", "SmallCannon"))
        piece += [*column("CannonBody", x, FLOOR, body), Object(barrel, x, FLOOR + body)]
    return piece


def lifts(style: Style, rng: Random) -> list[Object]:
    count, y = rng.randint(1, 3), FLOOR
    piece = floor(0, 1) + floor(5 * count + 2, 1) + _water(1, 5 * count + 1, style, rng)
    for x in range(2, 5 * count, 5):
        y += rng.randint(0, 2)
        piece.append(Object("Bar", x, y))
        if rng.random() < style.riches:
            piece += row("Coin", x, y + 2, 3)
    return piece


def _walkers(x: int, y: int, style: Style, rng: Random) -> list[Object]:
    count = sum(rng.random() < 0.6 * style.danger for _ in range(2))
    return row(pick(style.walkers, rng), x, y, count)


def _on_top(x: int, y: int, length: int, style: Style, rng: Random) -> list[Object]:
    """Coins, an enemy or nothing on a platform."""
    if rng.random() < 0.6 * style.riches:
        return row("Coin", x, y, length)
    return _walkers(x + length // 2, y, style, rng)[:1]


def _water(x: int, width: int, style: Style, rng: Random) -> list[Object]:
    if rng.random() > style.ornament:
        return []
    return [Object("Waves", at, 0) for at in range(x, x + width, 2)]


BUILDERS: dict[str, Callable[[Style, Random], list[Object]]] = {
    build.__name__: build for build in (gap, pipes, stairs, bricks, coins, plateau, treetops, bridge, cannons, lifts)
}
