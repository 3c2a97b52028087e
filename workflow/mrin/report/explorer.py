"""What the report's script needs to draw every test instance, with each level's history stored once."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any, Generic, TypeVar

from mrin.evaluation.columns import EXPLAINABILITY, LABELLING_ERROR
from mrin.explain.explanation import Answer, InstanceExplanation, ObjectAttribution, ScoredAnswer
from mrin.game.definition import MAX_SIDE, current_game
from mrin.levels.level import Object
from mrin.logs.labelling import FALSE_POSITIVE
from mrin.logs.source import Source
from mrin.report.contents import Contents, Key
from mrin.report.wording import number

K = TypeVar("K", bound=Hashable)


class _Table(Generic[K]):
    """Records that are made when first asked for, and known by their positions."""

    def __init__(self, make: Callable[[K], Any]) -> None:
        self.records: list[Any] = []
        self._make = make
        self._positions: dict[K, int] = {}

    def position(self, key: K) -> int:
        if key not in self._positions:
            self._positions[key] = len(self.records)
            self.records.append(self._make(key))
        return self._positions[key]


def pack(objects: Iterable[Object]) -> list[int]:
    """The gaps between the objects' sorted codes. records.js unpacks them."""
    return _gaps(sorted(map(_code, objects)))


def _code(placed: Object) -> int:
    """Its position in a flat level tensor."""
    game = current_game()
    return (placed.x * (game.grid.height if game.is_mario else MAX_SIDE) + placed.y) * len(
        game.tiles
    ) + placed.sprite.channel


def _gaps(numbers: Iterable[int]) -> list[int]:
    return [each - before for before, each in pairwise([0, *numbers])]


def explorer_data(contents: Contents, typical: InstanceExplanation | None) -> dict[str, Any]:
    """`typical` is the explanation that stands for the run."""
    position = next((index for index, each in enumerate(contents.explanations) if each is typical), None)
    return _Builder(contents).build() | {"typical": position}


class _Builder:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.instances: _Table[Key] = _Table(self._instance)
        self.levels: _Table[Key] = _Table(self._level)
        self.scored = {
            (row["study"], row["instance"], row["object"], row["method"]): row
            for row in contents.tables[EXPLAINABILITY] + contents.tables[LABELLING_ERROR]
            if row["method"] in contents.methods
        }

    def build(self) -> dict[str, Any]:
        contents, settings = self.contents, self.contents.settings
        tests = {(each.study, each.instance): position for position, each in enumerate(contents.explanations)}
        errors = [  # without their fields' names, as a long log has tens of thousands
            (
                tests[name, error.instance],
                int(error.kind == FALSE_POSITIVE),
                _code(error.object),
                self.levels.position((name, error.level)),
                (error.i_moment, error.c_moment),
                self._scores(name, error.instance, str(error.object)),
            )
            for name, study in contents.studies.items()
            for error in study.errors
        ]
        filters = contents.filters[settings.mrin.layer]
        return {
            "errors": errors,
            "tests": [self._test(each) for each in contents.explanations],
            "filters": [self.instances.position(each.source) if each.source else None for each in filters],
            "instances": self.instances.records,
            "levels": self.levels.records,
            "origins": {name: contents.origin(name) for name in contents.studies},
            "ofLevels": [name for name, study in contents.studies.items() if study.of_levels],
            "testSets": [name for name, study in contents.studies.items() if study.is_test_set()],
            "methods": contents.methods,
            "moreThan": settings.evaluation.more_than,
            "nextTurn": settings.evaluation.action == "next_turn",
            "patchSize": settings.evaluation.patch_size,
            "responsibleLevels": settings.evaluation.responsible_levels,
        }

    def _test(self, explanation: InstanceExplanation) -> dict[str, Any]:
        study, instance = explanation.study, explanation.instance
        row = self.scored.get((study, instance, "", "mrin"))
        return {
            "instance": self.instances.position((study, instance)),
            "action": self.instances.position((study, row["action"] if row else instance)),
            "suggestions": pack(each.object for each in explanation.suggestions),
            "answers": [self._sides(explanation.answers[method]) for method in self.contents.methods],
            "filter": explanation.mrin.filter,
            "voters": explanation.mrin.voters,
            "scores": self._scores(study, instance, ""),
            **self._lesson(explanation.lesson),
        }

    def _lesson(self, lesson: ObjectAttribution | None) -> dict[str, Any]:
        if not (lesson and lesson.teachers and (source := lesson.teachers[0]).object):
            return {}
        return {"lesson": (lesson.addition, self.levels.position((source.study, source.level)), source.object)}

    def _scores(self, study: str, instance: str, mislabelled: str) -> tuple[object, ...] | None:
        """The random levels' overlap, then each method's overlap and outcome, if the evaluation scored this example."""
        keys = ((study, instance, mislabelled, method) for method in self.contents.methods)
        rows = list(filter(None, map(self.scored.get, keys)))
        if not rows or rows[0]["outcome"] == "skipped":
            return None
        return float(rows[0]["random_overlap"]), *((float(row["overlap"]), row["outcome"]) for row in rows)

    def _sides(self, answer: Answer) -> tuple[list, list]:
        """Its supporters and its opponents."""
        if isinstance(answer, ScoredAnswer):
            return self._sources(answer.instances, "#.3g"), self._sources(answer.opponents, "#.3g")
        return self._sources(answer.instances, ".0f"), []

    def _sources(self, sources: Sequence[Source], form: str) -> list[tuple[int, str]]:
        """Scores go as the text to show, so that they are rounded once."""
        return [(self.instances.position((s.study, s.instance)), number(s.score, form).rstrip(".")) for s in sources]

    def _instance(self, key: Key) -> dict[str, Any]:
        instance = self.contents.instances[key]
        additions = list(zip(instance.additions, instance.kept, strict=True))
        return {
            "study": key[0],
            "id": instance.id,
            "level": self.levels.position((key[0], instance.level)),
            "start": instance.start,
            "moment": instance.moment,
            "kept": pack(addition for addition, kept in additions if kept),
            "deleted": pack(addition for addition, kept in additions if not kept),
        }

    def _level(self, key: Key) -> dict[str, Any]:
        level = self.contents.studies[key[0]].levels[key[1]]
        return {
            "id": level.id,
            "width": level.width,
            "height": level.height,
            "objects": pack(level.objects),
            # Each object's stay, in the order of placing. One that never went has stayed 0.
            "placed": _gaps(_code(stay.object) for stay in level.stays),
            "came": _gaps(stay.came for stay in level.stays),
            "stayed": [0 if stay.went is None else stay.went - stay.came for stay in level.stays],
        }
