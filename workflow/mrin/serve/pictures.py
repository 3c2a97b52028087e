"""What the page needs to draw a teacher. A training instance and a designer's own turn have the same form."""

from collections.abc import Mapping, Sequence

from mrin.agent.local.experience import OwnTurn
from mrin.game.definition import current_game
from mrin.levels.level import near_window
from mrin.logs.source import Source
from mrin.logs.study import Study
from mrin.serve.pseudonyms import pseudonyms


class TrainingPictures:
    def __init__(self, studies: Mapping[str, Study], seed: str) -> None:
        self._studies, self._shown_as = studies, pseudonyms(studies, seed)
        self._instances = {(study.name, each.id): each for study in studies.values() for each in study.instances}

    def of(self, source: Source) -> dict:
        study, instance = self._studies[source.study], self._instances[source.study, source.instance]
        level = study.levels[source.level]
        return {
            "instance": self._shown_as[study.name, instance.id],
            "start": instance.start,
            "state": study.state_objects(instance),
            "additions": instance.additions,
            "kept": instance.kept,
            "cut": study.of_levels,
            "level": self._shown_as[study.name, level.id],
            "width": level.width,
            "height": level.height,
            "objects": level.objects,
        }


def own_picture(source: Source, turns: Sequence[OwnTurn]) -> dict:
    """Of the one of the `turns` that is the `source`."""
    turn = next(each for each in turns if each.number == source.turn)
    return {
        "instance": source.instance,
        "start": turn.start,
        "state": near_window(turn.start).anchored(turn.state),
        "additions": turn.additions,
        "kept": [each not in turn.deleted for each in turn.additions],
        "cut": False,
        "level": source.level,
        "width": current_game().grid.width,
        "height": current_game().grid.height,
        "objects": turn.level,
    }
