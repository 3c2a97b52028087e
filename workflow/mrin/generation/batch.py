"""A set of new levels from a finished run, with their measures."""

from dataclasses import dataclass
from statistics import median_low
from typing import TYPE_CHECKING, cast

import numpy as np

from mrin.agent.local.sampling import TEMPERATURE
from mrin.errors import InputError
from mrin.finished import FinishedRun
from mrin.game.definition import current_game
from mrin.generation.building import build_level
from mrin.generation.measures import Corpus, Measured
from mrin.levels.level import Level
from mrin.levels.stretches import along, turned
from mrin.tables import Row

if TYPE_CHECKING:  # it brings TensorFlow
    from mrin.agent.local.model import LocalAgent

MAX_COUNT = 10_000
COLUMNS = (
    *("level", "width", "height", "density", "variety", "passable", "copying"),
    *("longest_copy", "copy_at", "copy_source", "copy_source_at", "simulated"),
)


@dataclass(frozen=True)
class Batch:
    levels: dict[str, Level]  # by name
    measured: list[Measured]
    corpus: Corpus
    simulated: bool  # the training data

    def rows(self) -> list[Row]:
        """With the `COLUMNS`."""
        rows = []
        for (name, level), own in zip(self.levels.items(), self.measured, strict=True):
            looks = own.density, own.variety, own.passable, own.copied / (own.stretches or 1)
            values = name, level.width, level.height, *looks, *(own.longest or (0, None, None, None)), self.simulated
            rows.append(dict(zip(COLUMNS, values, strict=True)))
        return rows

    def summary(self) -> str:
        divergence, copying, passable = self.corpus.summarise(self.measured)
        training = f"{len(self.corpus.levels):,} {'simulated ' * self.simulated}training levels"
        text = f"Against the {training}, the pattern divergence is {divergence:.3f} and copying is {copying:.1%}."
        return text if passable is None else f"{text} A player can cross {passable:.0%} of the new levels."


def generate(
    run: FinishedRun,
    count: int,
    *,
    width: int | None = None,
    height: int | None = None,
    seed: int = 0,
    given: Level | None = None,
    temperature: float = TEMPERATURE,
) -> Batch:
    """By default, the levels have a typical training level's size. A level depends on the seed and its number alone."""
    if run.settings.agent != "local":
        raise InputError(
            f"only the local agent builds levels, and the run {run.name} has the paper's; choose another run"
        )
    if not 0 < count <= MAX_COUNT or seed < 0 or not 0 < temperature <= 10:
        raise InputError(
            f"the count must be 1 to {MAX_COUNT:,}, the seed at least 0, and the temperature above 0 and at most 10"
        )
    corpus = Corpus(_training_levels(run))
    size = _size(corpus, given, width, height)
    if not (agent := cast("LocalAgent", run.agent)).head:
        raise InputError("this agent is from an earlier release, which could not build levels. Run `mrin run` again")
    levels = {
        f"level_{number:03d}": build_level(
            agent, *size, np.random.default_rng([seed, number]), given=given, temperature=temperature
        )
        for number in range(1, count + 1)
    }
    return Batch(levels, list(map(corpus.measure, levels.values())), corpus, run.teachers.simulated)


def _training_levels(run: FinishedRun) -> dict[str, Level]:
    keys = dict.fromkeys(zip(run.teachers.studies, run.teachers.levels, strict=True))
    finals = {f"{study}/{name}": run.studies[study].levels[name] for study, name in keys}
    return {name: Level(each.objects, each.width, each.height) for name, each in finals.items()}


def _size(corpus: Corpus, given: Level | None, width: int | None, height: int | None) -> tuple[int, int]:
    game, levels = current_game(), corpus.levels.values()
    if game.is_mario and height not in (None, game.grid.height - 1, game.grid.height):
        raise InputError(f"Mario's levels are {game.grid.height} rows high, or one less as text")
    length, breadth = turned(median_low(each.width for each in levels), median_low(each.height for each in levels))
    if given is not None:
        own_length, breadth = turned(given.width, given.height)
        built = max(map(along, given), default=0) + 1
        length = max(own_length, length, (built + length // 2) * turned(*game.scrolls)[0])
    usual = turned(length, breadth)
    return usual[0] if width is None else width, usual[1] if height is None or game.is_mario else height
