"""Every setting and its default. The schema says which values are allowed, and config.yaml what they mean."""

from typing import Any

import msgspec
from msgspec import Struct, field

from mrin.errors import InputError


class Simulation(Struct, frozen=True):
    participants: int = 55
    levels: str | None = None
    partner: str = "scripted"


class StudySettings(Struct, frozen=True):
    name: str
    logs: str | None = None
    scores: str | None = None
    simulate: Simulation | None = None
    test: float | tuple[str, ...] = 0.2

    @property
    def needs_agent(self) -> bool:
        return self.simulate is not None and self.simulate.partner == "agent"


class Targets(Struct, frozen=True):
    kept: float = 0.1
    deleted: float = -0.1
    discount: float = 0.1


class Training(Struct, frozen=True):
    epochs: int = 5
    engine: str = "fused"
    dense_init: str = "zeros"
    learning_rate: float = 6e-6
    epsilon: float = 1e-8
    slope: float = 0.1
    keep_steps: bool = False


class Suggestions(Struct, frozen=True):
    threshold: float = 0.01
    limit: int = 30


class Mrin(Struct, frozen=True):
    layer: str = "conv1"
    unit: str = "filter"
    sign: str = "absolute"
    top_k: int = 5


class Influence(Struct, frozen=True):
    top_k: int = 5


class Evaluation(Struct, frozen=True):
    more_than: int = 10
    action: str = "same_turn"
    random_levels: int = 20
    responsible_levels: int = 1
    patch_size: int = 3
    resamples: int = 2000


class Faithfulness(Struct, frozen=True):
    instances: int = 400
    outputs: int = 10
    halves: int = 40
    repeats: int = 4
    removal_queries: int = 10
    removal_instances: int = 10
    plantings: int = 20
    planting_sessions: int = 8
    seeds: int = 5
    shapley_sessions: int = 8
    shapley_permutations: int = 8


class Settings(Struct, frozen=True):
    seed: int = 0
    studies: tuple[StudySettings, ...] = (
        StudySettings("scripted", simulate=Simulation(55), test=0.2),
        StudySettings("with_agent", simulate=Simulation(4, partner="agent"), test=1.0),
    )
    targets: Targets = Targets()
    training: Training = Training()
    checkpoint_seconds: float = 20.0
    suggestions: Suggestions = Suggestions()
    mrin: Mrin = Mrin()
    influence: Influence = Influence()
    evaluation: Evaluation = Evaluation()
    faithfulness: Faithfulness = Faithfulness()
    blackbox: dict[str, Any] = field(default_factory=dict)  # see blackbox/settings.py

    def study(self, name: str) -> StudySettings:
        for study in self.studies:
            if study.name == name:
                return study
        raise InputError(f"the settings have no study {name}, only {', '.join(s.name for s in self.studies)}")

    def json(self, *keys: str, **more: object) -> str:
        """Some of the settings."""
        return msgspec.json.encode({key: getattr(self, key) for key in keys} | more).decode()

    def record(self, *keys: str, **more: object) -> dict[str, Any]:
        """What a result says of how it was made: the seed, and the settings that it depends on."""
        return {"seed": self.seed, "settings": self.json(*keys, **more)}
