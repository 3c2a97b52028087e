"""What designers and partners alike know of Mario levels: kinds of sprite, and what stands on what."""

from mrin.levels.level import Level, Object
from mrin.mario.sprites import GRID_WIDTH

FLOOR = 2  # the first row above the ground
JUMP = 3  # empty rows under blocks that Mario can hit
SKY = 9  # the lowest row for clouds

MARIO = Object("Mario", 2, FLOOR)
FLAG = Object("Flag", GRID_WIDTH - 8, FLOOR)

WALKERS = ("Goomba", "Koopa", "Koopa 2", "Hard Shell")
CLOUDS = ("Cloud", "Cloud 2")
SCENERY = ("Bush", "Bush 2", "Hill", "Tree", "Tree 2", "Snow Tree", "Snow Tree 2", "Fence")
BRICKS = ("Block", "Question")
SOLID = frozenset(("Ground", "Stair", "Treetop", "Bar", "Pipe", "PipeBody", *BRICKS))

# What each sprite that cannot float may stand on.
_BASES = {
    **dict.fromkeys(WALKERS, SOLID),
    **dict.fromkeys(SCENERY, frozenset({"Ground"})),
    **dict.fromkeys(("Cannon", "SmallCannon"), frozenset({"Ground", "Stair", "CannonBody"})),
    "Pipe": frozenset({"Ground", "PipeBody"}),
    "Stair": frozenset({"Ground", "Stair"}),
}


def row(name: str, x: int, y: int, length: int) -> list[Object]:
    return [Object(name, x + dx, y) for dx in range(length)]


def column(name: str, x: int, y: int, height: int) -> list[Object]:
    return [Object(name, x, y + dy) for dy in range(height)]


def floor(x: int, length: int) -> list[Object]:
    return [placed for dx in range(length) for placed in column("Ground", x + dx, 0, FLOOR)]


def name_at(level: Level, x: int, y: int) -> str | None:
    """The functional sprite that covers a cell."""
    found = level.at(x, y)
    return found and found.name


def makes_sense(placed: Object, level: Level) -> bool:
    """Whether an object has room in a level, and lies where Mario levels have such things."""
    name, x, y = placed
    if not level.fits(placed) or _spoils_start_or_end(placed, level):
        return False
    if name in _BASES:
        under = range(x, x + placed.sprite.width)
        return not level.at(x, y) and all(name_at(level, at, y - 1) in _BASES[name] for at in under)
    if name == "Plant":
        return Object("Pipe", x, y - 2) in level
    if name == "Waves":
        return y == 0 and not level.at(x, 0) and not level.at(x + 1, 0)
    if name == "Bark":
        return name_at(level, x, y + 1) == "Treetop" or Object("Bark", x, y + 1) in level
    if name in ("Treetop", "Bridge"):
        return placed.shifted(-1) in level or placed.shifted(1) in level
    if name in (*CLOUDS, "Lakitu"):
        return y >= SKY
    if name in (*BRICKS, "Bar"):
        return y > FLOOR and not any(level.at(x, y + dy) for dy in (-2, -1, 1))
    return name == "Coin" and y >= FLOOR  # the rest belongs only where the plan has it


def _spoils_start_or_end(placed: Object, level: Level) -> bool:
    if placed.x >= FLAG.x - 1:
        return FLAG in level and placed.name not in CLOUDS
    return placed.x < MARIO.x + 6 and placed.name in WALKERS and MARIO in level
