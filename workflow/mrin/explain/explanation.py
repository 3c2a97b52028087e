"""An explanation, as it is stored and shown."""

from typing import Any, ClassVar

from msgspec import Struct

from mrin.agent.suggestions import Suggestion


class Source(Struct):
    """A training instance, its final level, and its votes or signed influence."""

    study: str
    instance: str
    level: str
    score: float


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


class InfluenceAnswer(Answer, kw_only=True):
    opponents: list[Source]


class InstanceExplanation(Struct):
    METHODS: ClassVar = ("mrin", "influence")  # its fields that are answers

    study: str
    instance: str
    simulated: bool  # the test or the training data, in any part
    suggestions: list[Suggestion]  # the agent's action, which `influence` explains
    mrin: MrinAnswer
    influence: InfluenceAnswer
    seed: int
    settings: dict[str, Any]
