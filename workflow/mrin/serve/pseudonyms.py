"""The ids that designers see. A stored id begins with its file's name, which is often a person's."""

from collections.abc import Mapping
from random import Random

from mrin.logs.study import Study


def pseudonyms(studies: Mapping[str, Study], seed: str) -> dict[tuple[str, str], str]:
    """By study and id, what stands for each instance and level, as `designer7_level1_t05` does for `Ann-1_t05`.

    The numbers are in a shuffled order, so they say nothing about the names. Simulated logs keep their ids.
    """
    people = sorted({(name, level.participant) for name, study in studies.items() for level in study.levels.values()})
    Random(seed).shuffle(people)
    numbers = {person: number for number, person in enumerate(people, 1)}
    shown = {}
    for name, study in studies.items():
        simulated = {log.participant for log in study.intake} - {e.participant for e in study.intake if not e.simulated}
        rounds: dict[str, list[str]] = {}
        for level in study.levels.values():
            rounds.setdefault(level.participant, []).append(level.id)
            who = f"{'level' if study.of_levels else 'designer'}{numbers[name, level.participant]}"
            alias = who if study.of_levels else f"{who}_level{len(rounds[level.participant])}"
            shown[name, level.id] = level.id if level.participant in simulated else alias
        for each in study.instances:
            alias = f"{shown[name, each.level]}_t{each.turn:02d}"
            shown[name, each.id] = each.id if each.participant in simulated else alias
    return shown
