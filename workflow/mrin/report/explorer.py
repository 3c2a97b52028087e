"""What the report's script needs to draw every test instance, with each level and state stored once."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any, Generic, TypeVar

from mrin.evaluation.cases import EXPLAINABILITY, LABELLING_ERROR
from mrin.explain.explanation import METHODS, InstanceExplanation, Source
from mrin.levels.level import Object
from mrin.levels.sprites import HEIGHT, STATE_CHANNELS
from mrin.report.contents import Contents, Key, Row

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
    """The gaps between the objects' sorted positions in a flat level tensor. explorer.js unpacks them."""
    codes = sorted((o.x * HEIGHT + o.y) * STATE_CHANNELS + o.sprite.channel for o in objects)
    return [code - before for before, code in pairwise([0, *codes])]


def explorer_data(contents: Contents) -> dict[str, Any]:
    return _Builder(contents).build()


class _Builder:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.instances: _Table[Key] = _Table(self._instance)
        self.levels: _Table[Key] = _Table(self._level)
        self.states: _Table[tuple[Object, ...]] = _Table(pack)
        self.scored: dict[tuple[str, str, str], dict[str, Row]] = {}
        for row in contents.tables[EXPLAINABILITY] + contents.tables[LABELLING_ERROR]:
            self.scored.setdefault((row["study"], row["instance"], row["object"]), {})[row["method"]] = row

    def build(self) -> dict[str, Any]:
        contents, settings = self.contents, self.contents.settings
        tests = {(each.study, each.instance): position for position, each in enumerate(contents.explanations)}
        errors = [
            {
                "test": tests[name, error.instance],
                "kind": error.kind,
                "object": error.object,
                "iState": self.states.position(tuple(study.i_state(error))),
                "dState": self.states.position(tuple(study.d_state(error))),
                **self._scores(name, error.instance, str(error.object)),
            }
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
            "states": self.states.records,
            "origins": {name: contents.origin(name) for name in contents.studies},
            "patchSize": settings.evaluation.patch_size,
            "responsibleLevels": settings.evaluation.responsible_levels,
        }

    def _test(self, explanation: InstanceExplanation) -> dict[str, Any]:
        study, instance = explanation.study, explanation.instance
        rows = self.scored.get((study, instance, ""))
        return {
            "instance": self.instances.position((study, instance)),
            "action": self.instances.position((study, rows["mrin"]["action"] if rows else instance)),
            "suggestions": pack(each.object for each in explanation.suggestions),
            "mrin": self._sources(explanation.mrin.instances),
            "influence": self._sources(explanation.influence.instances),
            "opponents": self._sources(explanation.influence.opponents),
            "filter": explanation.mrin.filter,
            "voters": explanation.mrin.voters,
            **self._scores(study, instance, ""),
        }

    def _scores(self, study: str, instance: str, mislabelled: str) -> dict[str, Any]:
        """The evaluation's own figures, if it scored this example."""
        rows = self.scored.get((study, instance, mislabelled))
        if not rows or rows["mrin"]["outcome"] == "skipped":
            return {}
        scores = {method: [float(rows[method]["overlap"]), rows[method]["outcome"]] for method in METHODS}
        return {"scores": scores, "random": float(rows["mrin"]["random_overlap"])}

    def _sources(self, sources: Sequence[Source]) -> list[tuple[int, float]]:
        return [(self.instances.position((s.study, s.instance)), float(f"{s.score:.4g}")) for s in sources]

    def _instance(self, key: Key) -> dict[str, Any]:
        instance = self.contents.instances[key]
        additions = list(zip(instance.additions, instance.kept, strict=True))
        return {
            "study": key[0],
            "id": instance.id,
            "level": self.levels.position((key[0], instance.level)),
            "start": instance.start,
            "state": self.states.position(tuple(self.contents.studies[key[0]].state_objects(instance))),
            "kept": pack(addition for addition, kept in additions if kept),
            "deleted": pack(addition for addition, kept in additions if not kept),
        }

    def _level(self, key: Key) -> dict[str, Any]:
        level = self.contents.studies[key[0]].levels[key[1]]
        return {"id": level.id, "width": level.width, "objects": pack(level.objects)}
