"""Which of a turn's additions a designer sees as one thing: a row, a stair, an arc of coins."""

from collections.abc import Sequence

from mrin.levels.level import Object


def group_additions(additions: Sequence[Object]) -> list[list[int]]:
    """The places in `additions` of each set of like sprites that touch, if only at a corner, in their order."""
    groups: list[list[int]] = []
    for index, placed in enumerate(additions):
        touched = [group for group in groups if any(_touch(placed, additions[other]) for other in group)]
        groups = [group for group in groups if group not in touched]
        groups.append([*sorted(other for group in touched for other in group), index])
    return sorted(groups)


def _touch(a: Object, b: Object) -> bool:
    return a.name == b.name and abs(a.x - b.x) <= a.sprite.width and abs(a.y - b.y) <= a.sprite.height
