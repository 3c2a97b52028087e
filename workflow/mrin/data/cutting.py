"""Finished levels as instances: each is cut back to a frontier, and what was taken away is the action.

The state lacks everything from the frontier on. Before it, groups of details are taken away at random: a group is one
sprite other than the floor in a few cells of one row. The window has the frontier in its middle, as far as the level
allows. The action is all that it lacks, with `targets.kept` as its target. The draw is seeded by the level's objects
alone, so no setting, name or other level changes it.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from random import Random

from mrin.game.definition import current_game
from mrin.levels.level import Level, Object, in_window, near_window
from mrin.levels.stretches import Stretch, across, along, bands, spacing, stretch_at, turned
from mrin.logs.final_level import FinalLevel, final_level
from mrin.logs.history import Edit, LevelHistory
from mrin.logs.instances import Instance

GROUP = 6  # cells of a group of details
TAKEN = 0.3  # the chance that such a group is taken away


def cut_level(
    level: Level, name: str, *, test: bool, target: float, from_empty: bool = False
) -> tuple[FinalLevel, list[Instance]]:
    """A level under the id `name`, and an instance for each frontier that leaves something to add.

    The level's history passes through each one's state. `target` is the value of every addition. With `from_empty`, the
    first frontier is the level's very start.
    """
    objects = sorted(level, key=lambda placed: (along(placed), across(placed), placed.name))
    history = LevelHistory(1, level.width, objects=objects, height=level.height)
    rng = Random(";".join(map(str, objects)))  # so that nothing but the level itself decides
    instances: list[Instance] = []
    for band in bands(level.width, level.height):
        own = [placed for placed in objects if across(placed) in band]
        for stretch, additions in _cut_band(own, band, history, rng, from_empty):
            instances.append(
                Instance(
                    id=_instance_id(name, stretch),
                    participant=name,
                    level=name,
                    turn=len(instances) + 1,
                    test=test,
                    start=stretch.start,
                    moment=len(history.edits),
                    additions=additions,
                    kept=[True] * len(additions),
                    targets=[target] * len(additions),
                )
            )
    return final_level(name, name, history), instances


def _cut_band(
    objects: Sequence[Object], band: range, history: LevelHistory, rng: Random, from_empty: bool
) -> Iterator[tuple[Stretch, list[Object]]]:
    """Bring the `history` to each cut in turn, and at last to the whole band. A cut comes with what it lacks."""
    if not objects:
        return
    game, end = current_game(), along(objects[-1]) + 1
    lacking: list[Object] = []
    reached = 0
    for frontier in range(0 if from_empty else spacing(), end, spacing()) or [end // 2]:
        stretch = stretch_at(frontier, band, history.width, history.height)
        first = turned(*near_window(stretch.start)[:2])[0]
        details = [each for each in _between(objects, first, frontier) if each.name != game.floor.name]
        is_taken = {group: rng.random() < TAKEN for group in dict.fromkeys(map(_group, details))}
        taken = [placed for placed in details if is_taken[_group(placed)]]
        # Only the difference from the last cut is stored.
        due, gone = [*lacking, *_between(objects, reached, frontier)], set(taken)
        history.edits += [Edit(False, placed) for placed in sorted(gone.difference(due))]
        history.edits += [Edit(True, placed) for placed in due if placed not in gone]
        lacking, reached = taken, frontier
        ahead = _between(objects, frontier, frontier + max(game.state_shape[:2]))
        if additions := [placed for placed in in_window([*taken, *ahead], stretch.start) if placed.is_action]:
            yield stretch, additions
    history.edits += [Edit(True, placed) for placed in [*lacking, *_between(objects, reached, end)]]


def _instance_id(level: str, stretch: Stretch) -> str:
    first, second = turned("x", "y")
    return f"{level}_{first}{stretch.frontier:03d}" + f"_{second}{stretch.band.start:03d}" * bool(stretch.band.start)


def _group(placed: Object) -> tuple[str, int, int]:
    return placed.name, placed.y, placed.x // GROUP


def _between(objects: Sequence[Object], first: int, stop: int) -> Sequence[Object]:
    """Those anchored in a range along the game's axis, by which the `objects` are sorted."""
    return objects[bisect_left(objects, first, key=along) : bisect_left(objects, stop, key=along)]
