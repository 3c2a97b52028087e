"""The paper's Figure 3: a state and its action, the instance that taught it, and that instance's final level."""

from collections.abc import Sequence
from dataclasses import replace

from mrin.game.definition import current_game
from mrin.levels.level import Object, start_at
from mrin.levels.overlap import match_patches
from mrin.logs.final_level import FinalLevel
from mrin.logs.instances import Instance
from mrin.logs.study import Study
from mrin.report.drawing import Panel

_AROUND = 10  # cells to each side of an addition and of the object that taught it; explanation.js has the same
MARK_LABELS = {"added": "The action", "removed": "Deleted by the designer", "frame": "The training instance’s window"}


def teaching_rows(asked: Panel, action: Sequence[Object], study: Study, teacher: Instance) -> list[list[Panel]]:
    """The figure's rows, with the patches that the action and the level share.

    `asked` shows the state and gives the patches' size. `teacher` is the responsible instance, of `study`.
    """
    final, size = study.levels[teacher.level], asked.patch_size
    matches = match_patches(action, final.objects, final.area, start=asked.start, size=size)
    added, kept = len(teacher.additions), sum(teacher.kept)
    story = (
        f"The finished level has {added} more"
        if study.of_levels
        else f"The AI added {added}, and the designer kept {kept}"
    )
    responsible = Panel(
        study.state_objects(teacher),
        start=teacher.start,
        title=f"Responsible instance: {study.name}/{teacher.id}",
        subtitle=story,
        added=teacher.additions,
        removed=[each for each, kept in zip(teacher.additions, teacher.kept, strict=True) if not kept],
    )
    counted = f"{len(matches.in_action)} of {matches.total} patches match"
    level = Panel(
        final.objects,
        width=final.width,
        height=final.height,
        title=f"Its final level: {final.id}",
        subtitle=f"{counted}: a local overlap ratio of {matches.ratio:.2f}",
        patches=matches.in_level,
        patch_size=size,
        frame=teacher.start,
    )
    return [[replace(asked, patches=matches.in_action), responsible], *level.strips()]


def lesson_row(asked: Panel, addition: Object, final: FinalLevel, teacher: Object) -> list[Panel]:
    """An addition in the level `asked`, beside the object of a `final` level that taught it.

    Where the game scrolls, the two stand at the same place in their pictures.
    """
    game, size = current_game(), 2 * _AROUND + 1
    width, height = (size if game.scrolls[axis] else game.state_shape[axis] for axis in (0, 1))
    # Near an end of the teacher's level, the pictures show more of the other side.
    left = min(max(_AROUND, size - (final.width - teacher.x)), addition.x, teacher.x)
    below = min(max(_AROUND, size - (final.height - teacher.y)), addition.y, teacher.y)

    def around(panel: Panel, placed: Object) -> Panel:
        x = placed.x - left if game.scrolls[0] else 0
        y = placed.y - below if game.scrolls[1] else 0
        return replace(panel, start=start_at(x, y), width=width, height=height, selected=placed)

    return [
        around(replace(asked, title=f"This {addition}", subtitle=""), addition),
        around(Panel(final.objects, title=f"was taught by this {teacher}", subtitle=f"in {final.id}"), teacher),
    ]
