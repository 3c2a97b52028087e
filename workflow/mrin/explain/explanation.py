"""Explanations by both methods, from what the network computed for a state. Needs no TensorFlow."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from mrin.agent.suggestions import Suggestion
from mrin.attribution.voting import Vote, filter_vote, neuron_vote
from mrin.errors import InputError
from mrin.hdf5 import open_file, read_texts
from mrin.settings import Mrin, Settings

METHODS = ("mrin", "influence")
INPUT_OF = {"conv1": "state", "conv2": "conv1", "conv3": "conv2"}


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
    filter: int  # the most activated
    neuron: tuple[int, ...] | None  # its (x, y) in the window, under `unit: neuron`
    activation: float
    votes: int  # for the most responsible instance
    voters: int  # the weights that voted


class InfluenceAnswer(Answer, kw_only=True):
    opponents: list[Source]


class InstanceExplanation(Struct):
    study: str
    instance: str
    simulated: bool  # the test or the training data, in any part
    suggestions: list[Suggestion]  # the agent's action, which `influence` explains
    mrin: MrinAnswer
    influence: InfluenceAnswer
    seed: int
    settings: dict[str, Any]


class Responsibility:
    """The tracked training run, as explanations need it."""

    def __init__(self, store: Path, settings: Mrin) -> None:
        self.settings = settings
        with open_file(store) as file:
            self.studies, self.ids, self.levels = (read_texts(file[key]) for key in ("studies", "ids", "levels"))
            self.simulated = bool(file.attrs.get("simulated", False))
            self._mrin, self._totals = (file[settings.layer][key][:] for key in ("mrin", "totals"))

    def vote(self, inputs: np.ndarray, outputs: np.ndarray) -> Vote:
        """From the inputs and outputs of the chosen layer, for one state."""
        if self.settings.unit == "neuron":
            return neuron_vote(inputs, outputs, self._mrin, self._totals, sign=self.settings.sign)
        return filter_vote(outputs, self._mrin, self._totals, sign=self.settings.sign)

    def mrin_answer(self, inputs: np.ndarray, outputs: np.ndarray) -> MrinAnswer:
        vote = self.vote(inputs, outputs)
        return MrinAnswer(
            **self._answer(vote.instances, vote.votes, self.settings.top_k),
            layer=self.settings.layer,
            filter=vote.filter,
            neuron=vote.position,
            activation=vote.activation,
            votes=int(vote.votes.max(initial=0)),
            voters=int(vote.votes.sum()),
        )

    def influence_answer(self, scores: np.ndarray, top_k: int) -> InfluenceAnswer:
        """From every training instance's signed score."""
        ranking = np.argsort(-scores, kind="stable")
        supporters, opponents = ranking[scores[ranking] > 0], ranking[scores[ranking] < 0][::-1][:top_k]
        return InfluenceAnswer(
            **self._answer(supporters, scores[supporters], top_k),
            opponents=list(self._sources(opponents, scores[opponents])),
        )

    def _answer(self, ranking: np.ndarray, scores: np.ndarray, top_k: int) -> dict:
        instances = list(islice(self._sources(ranking, scores), top_k))
        levels = list(islice(_distinct_levels(self._sources(ranking, scores)), top_k))
        best = {key: getattr(instances[0], key) if instances else None for key in ("study", "instance", "level")}
        return best | {"instances": instances, "levels": levels}

    def _sources(self, ranking: Sequence[int] | np.ndarray, scores: np.ndarray) -> Iterator[Source]:
        for index, score in zip(ranking, scores, strict=True):
            yield Source(self.studies[index], self.ids[index], self.levels[index], score.item())


def explain_instance(activations: Path, instance: str, store: Path, settings: Settings) -> InstanceExplanation:
    """Explain a test instance from its slice of the stored activations."""
    run = Responsibility(store, settings.mrin)
    with open_file(activations) as file:
        ids = read_texts(file["ids"])
        if instance not in ids:
            raise InputError(f"{instance} is not among the test instances of study {file.attrs['study']}")
        row = ids.index(instance)
        return InstanceExplanation(
            study=file.attrs["study"],
            instance=instance,
            simulated=run.simulated or bool(file.attrs["simulated"]),
            suggestions=msgspec.json.decode(file["suggestions"][row], type=list[Suggestion]),
            mrin=run.mrin_answer(file["fed"][row], file["outputs"][row]),
            influence=run.influence_answer(file["influence"][row], settings.influence.top_k),
            seed=settings.seed,
            settings=msgspec.json.decode(settings.json("mrin", "influence", "suggestions")),
        )


def _distinct_levels(sources: Iterable[Source]) -> Iterator[Source]:
    seen = set()
    for source in sources:
        if (source.study, source.level) not in seen:
            seen.add((source.study, source.level))
            yield source
