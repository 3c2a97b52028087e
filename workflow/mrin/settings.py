"""Every setting, with its default and its allowed values. config.yaml says what they mean."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta, Struct

from mrin.blackbox.settings import BlackboxSettings
from mrin.errors import InputError
from mrin.game.definition import Game
from mrin.text import fold

_LETTER = r"\w\u0300-\u1dff"  # \w lacks the vowel signs of Indic and South-East Asian scripts
Name = Annotated[
    str,
    Meta(
        pattern=rf"^\w([{_LETTER} -]{{0,58}}[{_LETTER}])?$(?!\n)",
        description="up to 60 letters, digits, underscores, inner spaces and inner hyphens",
    ),
]
Id = Annotated[str, Meta(min_length=1)]
Place = Annotated[str, Meta(min_length=1, extra_json_schema={"format": "path"})]
Seed = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1)]
TopK = Annotated[int, Meta(ge=1, le=100)]
Placements = Annotated[int, Meta(ge=1, le=600)]
Repeats = Annotated[int, Meta(ge=1, le=1000)]
HeldOut = Annotated[
    Share | tuple[Id, ...], Meta(description='a share from 0 to 1, or a list of quoted ids such as ["0215"]')
]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Simulation(Section, frozen=True):
    participants: Annotated[int, Meta(ge=1, le=5000)] = 55
    levels: Place | None = None
    partner: Literal["scripted", "agent"] = "scripted"
    learn: bool = False


class StudySettings(Section, frozen=True):
    name: Name
    logs: Place | None = None
    scores: Place | None = None
    levels: Place | None = None
    simulate: Simulation | None = None
    test: HeldOut = 0.2

    @property
    def needs_agent(self) -> bool:
        return self.simulate is not None and self.simulate.partner == "agent"

    def simulated_rounds(self) -> list[tuple[str, str]]:
        """The (participant, round) of each log that the simulator will write."""
        count = self.simulate.participants if self.simulate else 0
        return [(f"{self.name}_{number:02d}", name) for number in range(1, count + 1) for name in "12"]


class Targets(Section, frozen=True):
    kept: float = 0.1
    deleted: float = -0.1
    discount: Share = 0.1


class Training(Section, frozen=True):
    AGENT: ClassVar = "paper"

    epochs: Annotated[int, Meta(ge=1, le=10_000)] = 5
    engine: Literal["fused", "keras"] = "fused"
    dense_init: Literal["zeros", "normal"] = "zeros"
    learning_rate: Annotated[float, Meta(gt=0)] = 6e-6
    epsilon: Annotated[float, Meta(ge=1e-30)] = 1e-8
    slope: Annotated[float, Meta(gt=0, le=1)] = 0.1
    keep_steps: bool = False


class Local(Section, frozen=True):
    AGENT: ClassVar = "local"

    epochs: Annotated[int, Meta(ge=1, le=10_000)] = 10
    learning_rate: Annotated[float, Meta(gt=0)] = 0.001
    network: (
        Annotated[str, Meta(pattern=r".+\.py:\w+$", description="a file and a function: my_net.py:build")] | None
    ) = None
    keep_steps: bool = False

    def network_place(self) -> tuple[Path | None, str]:
        """The file and the function of a user's own network."""
        path, _, function = (self.network or "").rpartition(":")
        return Path(path).expanduser() if path else None, function


class Suggestions(Section, frozen=True):
    threshold: float = 0.01
    limit: Placements = 30


class Mrin(Section, frozen=True):
    layer: Literal["conv1", "conv2", "conv3"] = "conv1"
    unit: Literal["filter", "neuron"] = "filter"
    sign: Literal["absolute", "positive", "negative"] = "absolute"
    top_k: TopK = 5


class InfluenceSettings(Section, frozen=True):
    top_k: TopK = 5


class Evaluation(Section, frozen=True):
    more_than: Annotated[int, Meta(ge=0)] = 10
    action: Literal["same_turn", "next_turn"] = "same_turn"
    random_levels: Count = 20
    responsible_levels: Count = 1
    patch_size: Annotated[int, Meta(ge=1, le=15)] = 3
    resamples: Annotated[int, Meta(ge=100, le=100_000)] = 2000


class Faithfulness(Section, frozen=True):
    instances: Annotated[int, Meta(ge=4)] = 400
    outputs: Placements = 10
    halves: Annotated[int, Meta(ge=3, le=1000)] = 40
    repeats: Annotated[int, Meta(ge=0, le=1000)] = 4
    removal_queries: Repeats = 10
    removal_instances: Count = 10
    plantings: Repeats = 20
    planting_sessions: Annotated[int, Meta(ge=2)] = 8
    seeds: Annotated[int, Meta(ge=2, le=1000)] = 5
    shapley_sessions: Annotated[int, Meta(ge=2, le=50)] = 8
    shapley_permutations: Repeats = 8


class Settings(Section, frozen=True):
    """Of one run."""

    game: Game | None = None  # None for Mario. The config has the path of its file.
    seed: Seed = 0
    training_seed: Seed | None = None
    studies: Annotated[tuple[StudySettings, ...], Meta(min_length=1, max_length=100)] = (
        StudySettings("scripted", simulate=Simulation(55), test=0.2),
        StudySettings("with_agent", simulate=Simulation(8, partner="agent"), test=1.0),
    )
    exclude: tuple[Id, ...] = ()
    targets: Targets = Targets()
    agent: Literal["paper", "local"] = "paper"
    training: Training = Training()
    local: Local = Local()
    checkpoint_seconds: Annotated[float, Meta(ge=0)] = 20.0
    suggestions: Suggestions = Suggestions()
    mrin: Mrin = Mrin()
    influence: InfluenceSettings = InfluenceSettings()
    evaluation: Evaluation = Evaluation()
    faithfulness: Faithfulness = Faithfulness()
    blackbox: BlackboxSettings = BlackboxSettings()
    keep_earlier: Annotated[int, Meta(ge=0, le=1000)] | None = None

    @property
    def agent_seed(self) -> int:
        """Of the first weights and the order of training."""
        return self.seed if self.training_seed is None else self.training_seed

    @property
    def agent_training(self) -> Training | Local:
        return self.local if self.agent == "local" else self.training

    @property
    def hindsight(self) -> bool:
        """Whether the agent learns what the final level holds, and not the paper's rewards."""
        return self.agent == "local"

    @property
    def of_the_targets(self) -> tuple[str, ...]:
        """The settings that the training targets depend on."""
        return ("agent",) if self.hindsight else ("agent", "targets")

    def study(self, name: str) -> StudySettings:
        for study in self.studies:
            if study.name == name:
                return study
        raise InputError(f"the settings have no study {name}, only {', '.join(s.name for s in self.studies)}")

    def some(self, *keys: str, **more: object) -> dict[str, Any]:
        """Those with the given top-level keys, as JSON would hold them. `training_seed` has its value in effect."""
        chosen = {key: self.agent_seed if key == "training_seed" else getattr(self, key) for key in keys}
        if self.game is None:
            chosen.pop("game", None)
        return msgspec.json.decode(msgspec.json.encode(chosen | more))

    def record(self, *keys: str, **more: object) -> dict[str, Any]:
        """What an HDF5 file says of how it was made: the seed, and the settings that it depends on."""
        return {"seed": self.seed, "settings": msgspec.json.encode(self.some(*keys, **more)).decode()}


# Those that a run's scores depend on, and that its settings.json holds.
OF_A_RUN = (
    *("game", "seed", "training_seed", "studies", "exclude", "targets", "agent", "training", "local"),
    *("suggestions", "mrin", "influence", "evaluation"),
)


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with keys such as training.epochs."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """One layer of settings laid over another. As in Snakemake, mappings merge and lists replace."""
    return under | {
        key: merged(under[key], value) if isinstance(value, dict) and isinstance(under.get(key), dict) else value
        for key, value in over.items()
    }


def checked_settings(values: dict[str, Any]) -> Settings:
    """Settings from a mapping, such as a run's settings.json. Raises InputError for what they may not be."""
    values = {key: value for key, value in values.items() if key not in ("format_version", "mrin_version")}
    try:
        if isinstance(values.get("studies"), list):
            values["studies"] = [_with_its_split(each) for each in values["studies"]]
        settings = msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise InputError(f"the settings are wrong: {error}") from None
    names = [fold(study.name) for study in settings.studies]
    for study in settings.studies:
        if names.count(fold(study.name)) > 1:
            raise InputError(f"two studies have the name {study.name}")
        if [study.logs, study.levels, study.simulate].count(None) != 2:
            raise InputError(f"study {study.name} must have either logs, levels or simulate, and only one of them")
        if study.levels and study.scores:
            raise InputError(f"study {study.name} has finished levels, which take no scores")
        if study.simulate and study.simulate.learn and not (study.needs_agent and settings.agent == "local"):
            lacking = "agent: local, at the top or in a run that lists it" if study.needs_agent else "partner: agent"
            raise InputError(f"study {study.name} has learn: true, which needs {lacking}")
        if study.needs_agent and study.test != 1:
            raise InputError(
                f"study {study.name} has the agent as partner, so it comes after training and its test must be 1"
            )
    if settings.evaluation.responsible_levels > min(settings.mrin.top_k, settings.influence.top_k):
        raise InputError("evaluation.responsible_levels must not be above mrin.top_k or influence.top_k")
    return settings


def _with_its_split(study: Any) -> Any:
    """A study with the agent as partner is all test data, unless it says otherwise."""
    return {"test": 1.0} | study if msgspec.convert(study, StudySettings).needs_agent else study
