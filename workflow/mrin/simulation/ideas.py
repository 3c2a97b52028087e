"""The rules by which scripted partners read a window. Each lists ideas: objects that go together."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from mrin.levels.level import Level, Object, in_window
from mrin.mario.sprites import SPRITES, WINDOW
from mrin.simulation.terrain import BRICKS, CLOUDS, FLOOR, JUMP, SCENERY, SOLID, WALKERS, column, floor, row

Idea = list[Object]
Run = tuple[Object, int]  # its leftmost object, and its length

_FUNCTIONAL = frozenset(sprite.name for sprite in SPRITES if sprite.layer == "functional")
_NOT_ECHOED = ("Mario", "Flag", "Castle", "Ground")


class View:
    """A window of a level, and nothing outside it."""

    def __init__(self, level: Level, start: int) -> None:
        self.start = start
        self.objects = sorted(in_window(level, start))
        self.names = {(x, y): name for name, x, y in self.objects if name in _FUNCTIONAL}
        self.counts = Counter(placed.name for placed in self.objects)
        self.ground = sorted(x for (x, y), name in self.names.items() if y == 0 and name == "Ground")
        uncovered = [
            placed for placed in self.objects if placed.name in SOLID and (placed.x, placed.y + 1) not in self.names
        ]
        self.surfaces = _runs(uncovered)
        self.lawns = [(first, length) for first, length in self.surfaces if first.name == "Ground"]

    def favourite(self, names: Sequence[str]) -> str:
        """The one that the window has most of, or else the first."""
        return max(names, key=self.counts.__getitem__)

    def all_of(self, *names: str) -> list[Object]:
        return [placed for placed in self.objects if placed.name in names]


def continue_floor(view: View) -> Iterator[Idea]:
    """More ground from where it ends, the more the longer it has run unbroken."""
    end = view.ground[-1] + 1 if view.ground else view.start + WINDOW // 2
    unbroken = next(back for back in range(WINDOW + 1) if (end - 1 - back, 0) not in view.names)
    yield floor(end, 2 + min(unbroken // 5, 3))


def extend_rows(view: View) -> Iterator[Idea]:
    for first, length in _runs(view.all_of(*BRICKS, "Coin", "Treetop", "Bridge", "Fence")):
        if (first.x + length, first.y) not in view.names:
            yield row(first.name, first.x + length, first.y, min(length, 3))


def raise_stairs(view: View) -> Iterator[Idea]:
    """One more step after the top of a flight."""
    for _, x, y in view.all_of("Stair"):
        on_top = (x, y + 1) not in view.names and view.names.get((x - 1, y - 1)) == "Stair"
        if on_top and (x - 1, y) not in view.names and (x + 1, FLOOR) not in view.names:
            yield column("Stair", x + 1, FLOOR, y + 2 - FLOOR)


def hang_bricks(view: View) -> Iterator[Idea]:
    """A row of bricks a jump above a bare surface."""
    usual = view.favourite(BRICKS)
    for (name, x, y), length in view.surfaces:
        if length >= 3 and name != "Stair" and (x + length // 2, y + JUMP + 1) not in view.names:
            span = min(length - 1, 5)
            left = x + (length - span) // 2
            yield [Object("Question" if dx == 1 else usual, left + dx, y + JUMP + 1) for dx in range(span)]


def raise_obstacles(view: View) -> Iterator[Idea]:
    """A pipe, or a cannon where there are more of those, near the end of open ground."""
    name = view.favourite(("Pipe", "Cannon", "SmallCannon"))
    for (_, x, y), length in view.lawns:
        if length >= 5:
            body = column("PipeBody", x + length - 3, y + 1, name == "Pipe" and "PipeBody" in view.counts)
            yield [*body, Object(name, x + length - 3, y + 1 + len(body))]


def span_gaps(view: View) -> Iterator[Idea]:
    """Water in a gap, and coins over a short one or a lift over a long one."""
    for left, right in zip(view.ground, view.ground[1:], strict=False):
        if (width := right - left - 1) >= 2:
            yield [Object("Waves", x, 0) for x in range(left + 1, right - 1, 2)]
            yield row("Coin", left + 1, FLOOR + JUMP, width) if width <= 4 else [Object("Bar", left + 2, 4)]


def place_enemies(view: View) -> Iterator[Idea]:
    name = view.favourite(WALKERS)
    for (_, x, y), length in view.surfaces:
        if length >= 3:
            yield row(name, x + length // 2, y + 1, 1 + (length >= 8))


def place_coins(view: View) -> Iterator[Idea]:
    for (name, x, y), length in view.surfaces:
        if name in (*BRICKS, "Treetop", "Stair") and length >= 2:
            yield row("Coin", x, y + 1, min(length, 5))
        elif name in ("Question", "Bar", "Pipe"):
            yield row("Coin", x, y + 2 + (name == "Pipe"), Object(name, x, y).sprite.width)


def place_plants(view: View) -> Iterator[Idea]:
    for _, x, y in view.all_of("Pipe"):
        yield [Object("Plant", x, y + 2)]


def place_scenery(view: View) -> Iterator[Idea]:
    """The kinds of scenery already in use, in turn, along open ground."""
    kinds = [name for name in SCENERY if name in view.counts] or ["Bush", "Tree"]
    spots = [(x + dx, y + 1) for (_, x, y), length in view.lawns for dx in range(1, length - 1, 5)]
    for index, (x, y) in enumerate(spots):
        yield [Object(kinds[index % len(kinds)], x, y)]


def place_clouds(view: View) -> Iterator[Idea]:
    """A cloud some way after each cloud, or else over the start of each stretch of open ground."""
    clouds = view.all_of(*CLOUDS)
    for name, x, y in clouds:
        yield [Object(name, x + 7, y + (1 if y < 12 else -2))]
    if not clouds:
        yield from ([Object("Cloud", first.x + 1, first.y + 10)] for first, _ in view.lawns)


def echo_motifs(view: View) -> Iterator[Idea]:
    """A copy of each group of things above the floor, past the group's end or the floor's."""
    things = [placed for placed in view.objects if placed.y >= FLOOR and placed.name not in _NOT_ECHOED]
    motifs: list[Idea] = []
    for placed in sorted(things, key=lambda placed: placed.x):
        if not motifs or placed.x > min(motifs[-1][-1].x + 1, motifs[-1][0].x + 5):
            motifs.append([])
        motifs[-1].append(placed)
    for motif in motifs:
        shift = motif[-1].x - motif[0].x + 4
        if motif is motifs[-1] and view.ground:
            shift = max(shift, view.ground[-1] + 2 - motif[0].x)
        yield [placed.shifted(shift) for placed in motif]


Rule = Callable[[View], Iterator[Idea]]


def _runs(objects: list[Object]) -> list[Run]:
    """The unbroken rows of one sprite."""
    present = set(objects)
    return [
        (first, next(length for length in range(1, WINDOW + 1) if first.shifted(length) not in present))
        for first in objects
        if (first.name, first.x - 1, first.y) not in present
    ]
