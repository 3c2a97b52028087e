"""Which of a turn's additions a designer sees as one structure: a row, a stair, or a pipe with its body."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from mrin.levels.level import Object

Stacks = Collection[tuple[str, str]]  # pairs of a lower and an upper sprite that are parts of one structure

_USUALLY = 0.9  # how often a sprite must have another on one side, to count as a part of something
_PARTNER = 0.25  # the least share of those cases that makes a sprite its partner
_MIN_CASES = 3


def group_additions(additions: Sequence[Object], stacks: Stacks = ()) -> list[list[int]]:
    """The indices of each structure, in order. It joins like sprites that touch, if only at a corner, and `stacks`."""

    def joined(a: Object, b: Object) -> bool:
        alike = a.name == b.name and touch(a, b)
        return alike or any((low.name, up.name) in stacks and _is_on(up, low) for low, up in [(a, b), (b, a)])

    groups: list[list[int]] = []
    for index, placed in enumerate(additions):
        touched = [group for group in groups if any(joined(placed, additions[other]) for other in group)]
        groups = [group for group in groups if group not in touched]
        groups.append([*sorted(other for group in touched for other in group), index])
    return sorted(groups)


def find_stacks(levels: Sequence[Sequence[Object]]) -> Stacks:
    """Learn from finished levels which sprites are hardly ever used without another directly above or below.

    The commonest sprite is the floor. Nearly everything stands on it, so it is a part of nothing.
    """
    floor = dict(Counter(each.name for level in levels for each in level).most_common(1))
    cases: Counter[tuple[str, bool]] = Counter()
    neighbours: dict[tuple[str, bool], list[set[str]]] = defaultdict(list)
    for level in levels:
        for name, above, found in _ends([each for each in level if each.name not in floor]):
            cases[name, above] += 1
            neighbours[name, above] += [found] if found else []
    return {
        (name, other) if above else (other, name)
        for (name, above), found in neighbours.items()
        if len(found) >= max(_MIN_CASES, _USUALLY * cases[name, above])
        for other, count in Counter(each for names in found for each in names).items()
        if count >= _PARTNER * len(found)
    }


def _ends(objects: Sequence[Object]) -> Iterable[tuple[str, bool, set[str]]]:
    """For the top and the bottom of each column of one sprite: that sprite, whether it is the top, and what adjoins."""
    covering = defaultdict(set)
    for each in objects:
        for _, x, y in each.cells():
            covering[x, y].add(each.name)
    for each in objects:
        for above, y in (True, each.y + each.sprite.height), (False, each.y - 1):
            if each.name not in (found := covering.get((each.x, y), set())):
                yield each.name, above, found


def touch(a: Object, b: Object) -> bool:
    """Whether they overlap or adjoin, if only at a corner."""
    return -a.sprite.width <= a.x - b.x <= b.sprite.width and -a.sprite.height <= a.y - b.y <= b.sprite.height


def _is_on(upper: Object, lower: Object) -> bool:
    return upper.y == lower.y + lower.sprite.height and -upper.sprite.width < upper.x - lower.x < lower.sprite.width
