"""One explanation as a figure, like the paper's Figure 3."""

from functools import cache

from mrin.explain.explanation import InstanceExplanation
from mrin.levels.overlap import Patches, local_overlap_ratio, locate_patches, patches
from mrin.levels.sprites import WINDOW
from mrin.logs.instances import Instance
from mrin.logs.study import FinalLevel
from mrin.report.contents import Contents
from mrin.report.drawing import Panel, draw_figure

Cell = tuple[int, int]


def typical_explanation(contents: Contents) -> InstanceExplanation | None:
    """The one whose overlap under `influence` is the median, so that it is not a lucky one.

    It is taken from the turns large enough to be scored, and then from the agent's own, where there are any.
    """
    settings = contents.settings
    size = settings.evaluation.patch_size

    @cache
    def level_patches(study: str, level: str) -> Patches:
        final = contents.studies[study].levels[level]
        return patches(final.objects, final.width, size=size)

    def preference(each: InstanceExplanation) -> tuple[bool, bool]:
        additions = contents.instances[each.study, each.instance].additions
        return len(additions) > settings.evaluation.more_than, settings.study(each.study).needs_agent

    def overlap(each: InstanceExplanation) -> float:
        instance, source = contents.instances[each.study, each.instance], each.influence.instances[0]
        action = patches(instance.additions, WINDOW, start=instance.start, size=size)
        return local_overlap_ratio(action, level_patches(source.study, source.level))

    answered = [each for each in contents.explanations if each.influence.instances]
    best = max(map(preference, answered), default=None)
    ranked = sorted((each for each in answered if preference(each) == best), key=overlap)
    return ranked[len(ranked) // 2] if ranked else None


def matching_patches(instance: Instance, level: FinalLevel, size: int) -> tuple[dict[Cell, Cell], int]:
    """An action's matched patches, each with the level's nearest unused copy, and how many it has in all."""
    copies: dict[bytes, list[Cell]] = {}
    for key, (x, y) in zip(*locate_patches(level.objects, level.width, size=size), strict=True):
        copies.setdefault(key, []).append((x, y))
    keys, cells = locate_patches(instance.additions, WINDOW, start=instance.start, size=size)
    matches = {}
    for key, (x, y) in zip(keys, cells, strict=True):
        if free := copies.get(key):
            matches[x, y] = free.pop(_nearest(free, x, y))
    return matches, len(keys)


def draw_example(contents: Contents, explanation: InstanceExplanation) -> str:
    """The state and its action beside the most responsible instance, over that one's final level."""
    size, source = contents.settings.evaluation.patch_size, explanation.influence.instances[0]
    instance = contents.instances[explanation.study, explanation.instance]
    teacher = contents.instances[source.study, source.instance]
    level = contents.studies[source.study].levels[source.level]
    matches, count = matching_patches(instance, level, size)
    asked = Panel(
        instance.state,
        start=instance.start,
        title="A held-out state, and what the AI added",
        subtitle=f"{instance.id} ({contents.origin(explanation.study)})",
        added=instance.additions,
        patches=list(matches),
        patch_size=size,
    )
    responsible = Panel(
        teacher.state,
        start=teacher.start,
        title="The most responsible training instance, by influence",
        subtitle=f"{teacher.id}: its designer kept {sum(teacher.kept)} of {len(teacher.kept)} additions",
        added=teacher.additions,
        removed=[each for each, kept in zip(teacher.additions, teacher.kept, strict=True) if not kept],
    )
    final = Panel(
        level.objects,
        width=level.width,
        title="The level that this designer went on to finish",
        subtitle=f"It holds {len(matches)} of the action’s {count} patches of {size}×{size} cells",
        patches=list(matches.values()),
        patch_size=size,
        frame=teacher.start,
    )
    labels = {"removed": "Deleted by the designer", "frame": "The responsible instance’s window"}
    return draw_figure([[asked, responsible], [final]], labels=labels)


def _nearest(cells: list[Cell], x: int, y: int) -> int:
    return min(range(len(cells)), key=lambda index: abs(cells[index][0] - x) + abs(cells[index][1] - y))
