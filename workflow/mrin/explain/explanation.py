"""An explanation, as it is stored and shown."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from mrin.agent.suggestions import Suggestion
from mrin.attribution.methods import FITTED
from mrin.files import read_json, write_json
from mrin.levels.level import Object
from mrin.logs.source import Source


class Answer(Struct, kw_only=True):
    """The most responsible instance and level, which are None where nothing is responsible."""

    study: str | None
    instance: str | None
    level: str | None
    instances: list[Source]  # the top k
    levels: list[Source]  # the top k distinct levels, each by its best instance


class MrinAnswer(Answer, kw_only=True):
    layer: str
    filter: int | None  # the most activated, or None if nothing is
    neuron: tuple[int, ...] | None  # its (x, y) in the window, under `unit: neuron`
    activation: float
    votes: int  # for the most responsible instance
    voters: int  # the weights that voted


class ScoredAnswer(Answer, kw_only=True):
    opponents: list[Source]


class ObjectAttribution(Struct):
    """One addition, and the instances and objects that taught it."""

    addition: Object
    teachers: list[Source]


class Explained(NamedTuple):
    """The answers to a user's question."""

    suggestions: list[Suggestion]
    answers: dict[str, Answer]  # by method
    lesson: ObjectAttribution | None
    addition: Suggestion | None = None  # if they asked about just one

    @property
    def objects(self) -> list[Object]:
        return [each.object for each in self.suggestions]


class InstanceExplanation(Struct, omit_defaults=True):
    study: str
    instance: str
    simulated: bool  # the test or the training data, in any part
    suggestions: list[Suggestion]  # the agent's action, which the `scored` answers explain
    mrin: MrinAnswer
    scored: dict[str, ScoredAnswer]  # by method. In the file, each stands beside `mrin`
    seed: int
    settings: dict[str, Any]
    lesson: ObjectAttribution | None = None  # of the first suggestion, where `influence` goes down to the object

    @property
    def answers(self) -> dict[str, Answer]:
        """By method, the paper's first."""
        return {"mrin": self.mrin, **self.scored}


def write_explanation(path: Path, explanation: InstanceExplanation) -> None:
    record: dict[str, Any] = {}
    for key, value in msgspec.to_builtins(explanation).items():
        record |= value if key == "scored" else {key: value}
    write_json(path, record, indent=2)


def read_explanation(path: Path) -> InstanceExplanation:
    """With the answers of those methods that there were when it was made."""

    def nested(record: dict[str, Any]) -> dict[str, Any]:
        return record | {"scored": {name: record[name] for name in FITTED if name in record}}

    return read_json(path, InstanceExplanation, reshape=nested)
