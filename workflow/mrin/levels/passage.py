"""Whether a player can get from one end of a level to the other, by walking, jumping and falling.

The player is one cell in size, and nothing but solid tiles is in their way. A jump rises by up to its height and then
falls, and moves sideways at an even pace until it has gone its distance. There is open sky above the level, and a fall
out of its bottom is fatal. The player starts at the first place to stand, and has to get as far as the last: from left
to right, or upwards in a game that scrolls that way.

A set of cells is one integer with a bit for each, column after column, so that a step moves all of them at once.
"""

from typing import NamedTuple

from mrin.game.definition import Jump, current_game
from mrin.levels.level import Level
from mrin.levels.stretches import turned


class Passage(NamedTuple):
    """The numbers are positions along the game's axis, which are −1 where there is nothing to stand on."""

    begin: int  # of the first place to stand
    reach: int  # how far the player gets, even in mid-air
    end: int  # of the last place to stand
    stuck: tuple[int, int] | None  # the furthest cell that they can stand in, unless they get to the end

    @property
    def is_passable(self) -> bool:
        return self.reach >= self.end >= 0


def passage(level: Level, jump: Jump, *, first: int = 0) -> Passage:
    """From the first place to stand that is not before the position `first`."""
    course = _Course(level, jump)
    standing = [at for at in range(first, course.length) if course.footholds & course.line(at)]
    if not standing:
        return Passage(-1, -1, -1, None)
    start = course.footholds & course.line(standing[0])
    stood = seen = new = start if current_game().axis else start & -start  # the lowest, since the rest may be a roof
    while new:
        landed, passed = course.jumps_from(new)
        new, stood, seen = landed & ~stood, stood | landed, seen | passed
    reach, furthest = (course.furthest(cells) for cells in (seen, stood))
    if reach >= standing[-1]:
        return Passage(standing[0], reach, standing[-1], None)
    last = (stood & course.line(furthest)).bit_length() - 1
    return Passage(standing[0], reach, standing[-1], divmod(last, course.rows))


def is_no_harder(before: Level, after: Level) -> bool:
    """Whether a player who could cross a level, or get some way through it, still can after a change.

    That must hold for easy jumps too, so that the agent asks no more of the player than the designer has.
    """
    jump = current_game().jump
    pairs = ((passage(before, each), passage(after, each)) for each in ({jump, jump.easy()} if jump else ()))
    return all(
        new.is_passable if old.is_passable else new.reach >= old.reach and (old.end >= 0 or new.stuck is None)
        for old, new in pairs
    )


class _Course:
    def __init__(self, level: Level, jump: Jump) -> None:
        game = current_game()
        self.rows, self.length = level.height + jump.height + 2, turned(level.width, level.height)[0]
        self._jump, self._axis = jump, game.axis
        self._bottom = int("1".zfill(self.rows) * level.width, 2)
        firm = {tile.name: tile for tile in game.tiles if tile.solid or tile.platform}
        columns = {True: [0] * level.width, False: [0] * level.width}  # by whether they are solid
        for name, x, y in level:
            if tile := firm.get(name):
                for column in range(x, x + tile.width):
                    columns[tile.solid][column] |= (1 << tile.height) - 1 << y
        solid, platforms = (int("".join(f"{c:0{self.rows}b}" for c in columns[k][::-1]), 2) for k in (True, False))
        # The top row stays shut, so that nothing moves from one column's top to the next one's bottom.
        self._free = self._bottom * ((1 << self.rows - 1) - 1) & ~solid
        self._standing = (solid | platforms) << 1 & self._free
        self.footholds = self._standing & self._bottom * ((1 << level.height) - 1)  # and not on top of the level

    def line(self, position: int) -> int:
        """The cells at one position along the axis."""
        return self._bottom << position if self._axis else (1 << self.rows) - 1 << position * self.rows

    def furthest(self, cells: int) -> int:
        return next(at for at in reversed(range(self.length)) if cells & self.line(at))

    def jumps_from(self, cells: int) -> tuple[int, int]:
        """Where one step or jump from some cells can end, and all the cells on the way."""
        height, distance = self._jump.height, self._jump.distance
        rising, falling = cells, self._sideways(cells, 1)
        landed, passed = falling & self._standing, falling
        falling = self._down(falling)
        for moment in range(2 * height):
            pace = (moment + 1) * distance // (2 * height) - moment * distance // (2 * height)
            rising = self._sideways(rising << 1 & self._free, pace) if moment < height else 0
            falling = self._sideways(falling, pace)
            landed, passed = landed | (rising | falling) & self._standing, passed | rising | falling
            falling = self._down(falling) | rising
        while falling:
            landed, passed, falling = landed | falling & self._standing, passed | falling, self._down(falling)
        return landed, passed

    def _sideways(self, cells: int, most: int) -> int:
        for _ in range(most):
            cells |= (cells << self.rows | cells >> self.rows) & self._free
        return cells

    def _down(self, cells: int) -> int:
        return (cells & ~self._standing) >> 1 & self._free
