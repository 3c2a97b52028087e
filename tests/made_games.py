"""Small games for the tests, with levels that follow rules which an agent can learn."""

from random import Random

from mrin.game.definition import Game, Jump, Size, Tile

TILES = (
    Tile("Rock", "#", solid=True),
    Tile("Ledge", "=", platform=True),
    Tile("Gem", "g"),
    Tile("Bat", "B"),
)
CAVES = Game("Caves", ".", Size(16, 10), Size(60, 10), TILES, Jump(3, 5))  # it scrolls sideways
TOWER = Game("Tower", ".", Size(10, 16), Size(10, 60), TILES, Jump(3, 5))
FIELD = Game("Field", ".", Size(12, 12), Size(30, 30), TILES)  # it scrolls both ways
ROOM = Game("Room", ".", Size(14, 10), Size(14, 10), TILES)


def tower_rows(seed, height=48):
    """Every third row has a ledge of four, with a gem on its left end. From the top."""
    rng, rows = Random(seed), [list("#" * 10)]
    while len(rows) < height:
        left = rng.randint(1, 5)
        ledge, above = [list("#........#") for _ in range(2)]
        ledge[left : left + 4], above[left] = "====", "g"
        rows += [list("#........#")] * (len(rows) == 1) + [list("#........#"), ledge, above]
    return ["".join(row) for row in reversed(rows[:height])]


def random_rows(seed, width, height):
    rng = Random(seed)
    return ["".join(rng.choices(".#=gB", (12, 3, 2, 1, 1), k=width)) for _ in range(height)]


def write_levels(folder, levels):
    folder.mkdir(parents=True, exist_ok=True)
    for number, rows in enumerate(levels, 1):
        (folder / f"level {number}.txt").write_text("\n".join(rows) + "\n")
    return folder
