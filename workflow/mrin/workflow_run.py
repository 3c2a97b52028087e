"""A finished run of the workflow, for use from Python. `mrin.load` gives one for a folder of results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from mrin.agent.action import act
from mrin.agent.local.sampling import TEMPERATURE
from mrin.errors import InputError
from mrin.explain.explainer import Explainer
from mrin.explain.explanation import Answer
from mrin.explain.question import Question, file_question, instance_question, moved, parse_addition
from mrin.finished import FinishedRun, building_run
from mrin.game.definition import MARIO, Game, using_game
from mrin.generation.batch import Batch, generate
from mrin.levels.files import default_format, level_text
from mrin.levels.level import Level, Object, checked_object
from mrin.logs.source import Source
from mrin.report.charts import inline_svg
from mrin.report.drawing import Panel, draw_figure
from mrin.report.generated import expressive_range
from mrin.report.picture import draw_explanation

if TYPE_CHECKING:
    import pandas as pd

_PICTURED = 6  # levels of a set, in a notebook


@dataclass(frozen=True)
class GameLevel:
    """A level. It prints in the game's notation, and a notebook shows its picture.

    Attributes:
        objects: Each is (name, x, y), with y = 0 at the bottom.
    """

    objects: list[Object] = field(repr=False)
    width: int
    height: int
    game: Game = field(repr=False)
    simulated: bool = field(default=False, repr=False)  # the data of the agent that made it

    def __str__(self) -> str:
        return self.text()

    def text(self, format: str | None = None) -> str:
        """The contents of its file, as "txt" or "csv"."""
        with using_game(self.game):
            return level_text(Level(self.objects, self.width, self.height), format or default_format())

    def _repr_svg_(self) -> str:
        with using_game(self.game):
            rows = Panel(self.objects, width=self.width, height=self.height).strips()
            return draw_figure(rows, title="Trained on simulated data" * self.simulated)


@dataclass(frozen=True)
class Turn:
    """What the agent adds to a level. A notebook shows its picture.

    Attributes:
        additions: Each is (name, x, y).
        values: The agent's value for each. The local agent's is the chance that a finished level has it.
        level: The level with the additions.
    """

    additions: list[Object]
    values: list[float]
    level: GameLevel
    _question: Question = field(repr=False)

    def _repr_svg_(self) -> str:
        with using_game(self.level.game):
            panel = Panel(self.level.objects, start=self._question.start, added=self.additions)
            return draw_figure([[panel]], title="Simulated data" * self._question.simulated)


@dataclass(frozen=True)
class Explanation:
    """Which training instances taught a turn, or one addition. A notebook shows its picture.

    Attributes:
        additions: What is explained.
        answers: By method, as in the run's files of explanations.
        svg: The picture.
    """

    additions: list[Object]
    answers: dict[str, Answer] = field(repr=False)
    svg: str = field(repr=False)

    @property
    def teachers(self) -> list[Source]:
        """By `influence`, the most responsible first. Each has a `study`, `instance`, `level`, `score` and `object`."""
        return self.answers["influence"].instances

    def _repr_svg_(self) -> str:
        return self.svg


class GeneratedLevels(Sequence[GameLevel]):
    """New levels. A notebook shows the first few, and the expressive range of them all.

    Attributes:
        divergence: Their pattern divergence from the training levels.
        copying: The share of their stretches that a training level has too.
        passable: The share that a player can cross, or None if the game does not say how its player jumps.
    """

    def __init__(self, batch: Batch, game: Game) -> None:
        self._batch = batch
        self._levels = [
            GameLevel(list(each), each.width, each.height, game, batch.simulated) for each in batch.levels.values()
        ]
        self.divergence, self.copying, self.passable = batch.corpus.summarise(batch.measured)

    @overload
    def __getitem__(self, index: int) -> GameLevel: ...
    @overload
    def __getitem__(self, index: slice) -> list[GameLevel]: ...
    def __getitem__(self, index: int | slice) -> GameLevel | list[GameLevel]:
        return self._levels[index]

    def __iter__(self) -> Iterator[GameLevel]:
        return iter(self._levels)

    def __len__(self) -> int:
        return len(self._levels)

    def __repr__(self) -> str:
        return f"<{len(self)} generated level{'s' * (len(self) > 1)}. {self._batch.summary()}>"

    @property
    def measures(self) -> "pd.DataFrame":
        """A row for each level, as in the measures.tsv of `mrin generate`."""
        import pandas as pd

        return pd.DataFrame(self._batch.rows())

    def _repr_html_(self) -> str:
        pictures = "".join(inline_svg(level._repr_svg_()) for level in self._levels[:_PICTURED])
        return f"<p>{escape(self._batch.summary())}</p>{inline_svg(expressive_range(self._batch))}{pictures}"


LevelLike = str | PathLike | GameLevel | Turn | Iterable[tuple[str, int, int]]


class WorkflowRun:
    """A trained agent with its training levels.

    A `level` can be a level's file, its text, an instance's id, a list of (name, x, y), or one that this object gave.
    """

    def __init__(self, results: Path, run: str | None = None, network: str | None = None) -> None:
        self._run = FinishedRun.open(results, run or building_run(results), network=network)
        self.name, self.game = self._run.name, self._run.settings.game or MARIO
        _check_backend()
        with using_game(self.game):
            self._agent = self._run.agent

    def __repr__(self) -> str:
        agent = "the local agent" if self._run.settings.agent == "local" else "the paper's agent"
        instances = f"{len(self._run.teachers.ids):,} {'simulated ' * self._run.teachers.simulated}instances"
        return f"<run {self.name}: {agent} for {self.game.name}, trained on {instances}>"

    def suggest(
        self, level: LevelLike = (), *, start: int | tuple[int, int] | None = None, seed: int | None = None
    ) -> Turn:
        """The agent's turn.

        Args:
            level: By default, an empty one.
            start: The window's first column, or its first column and row. By default it is around the last object.
            seed: Another seed gives another turn from the local agent. Without one, the same level gets the same turn.
        """
        with using_game(self.game):
            question = self._question(level, start)
            suggestions = act(
                self._agent, question.level, question.start, self._run.settings.suggestions, seed=seed
            ).suggestions
            additions, size = [each.object for each in suggestions], (question.level.width, question.level.height)
            after = GameLevel([*(question.whole or question.level), *additions], *size, self.game, question.simulated)
            return Turn(additions, [each.q for each in suggestions], after, question)

    def explain(
        self,
        level: LevelLike,
        addition: str | tuple[str, int, int] | None = None,
        *,
        start: int | tuple[int, int] | None = None,
        seed: int | None = None,
    ) -> Explanation:
        """Which training instances taught a turn, or one addition.

        Args:
            level: A turn that `suggest` gave, or a level for which the agent is to take one.
            addition: Such as "Goomba at 23, 2" or ("Goomba", 23, 2). It may be a tile that the level has already.
            start: As for `suggest`.
            seed: As for `suggest`.
        """
        with using_game(self.game):
            text = addition if addition is None or isinstance(addition, str) else str(Object(*addition))
            placed = None if text is None else parse_addition(text)
            is_turn = isinstance(level, Turn)
            question = (
                level._question._replace(built=level.additions)
                if isinstance(level, Turn)
                else self._question(level, start)
            )
            question = question.about(placed, may_move=start is None and not is_turn) if placed else question
            found = self._explainer.explain(question, placed, seed=seed)
            picture = draw_explanation(question, found, self._run.studies, self._run.settings.evaluation.patch_size)
            return Explanation([placed] if placed else found.objects, found.answers, picture)

    def generate(
        self,
        count: int = 1,
        *,
        width: int | None = None,
        height: int | None = None,
        seed: int = 0,
        level: LevelLike | None = None,
        temperature: float = TEMPERATURE,
    ) -> GeneratedLevels:
        """Whole levels, as `mrin generate` builds them.

        Args:
            count: How many.
            width: By default, a typical training level's.
            height: Likewise.
            seed: The same seed gives the same levels.
            level: One to go on from.
            temperature: Lower is plainer, and higher is wilder.
        """
        with using_game(self.game):
            asked = None if level is None else self._question(level, None)
            given = asked and Level(asked.whole or asked.level, asked.level.width, asked.level.height)
            batch = generate(
                self._run, count, width=width, height=height, seed=seed, given=given, temperature=temperature
            )
            return GeneratedLevels(batch, self.game)

    def _question(self, level: Any, start: int | tuple[int, int] | None) -> Question:
        level = level.level if isinstance(level, Turn) else level
        if isinstance(level, str) and "\n" in level:
            with TemporaryDirectory() as folder:
                path = Path(folder, f"level.{'csv' if level.count(',') > 1 and ',' not in self._characters else 'txt'}")
                path.write_text(level, encoding="utf-8")
                question = file_question(path)._replace(name="A level")
        elif isinstance(level, str | PathLike):
            is_file = isinstance(level, PathLike) or Path(level).is_file()
            question = file_question(Path(level)) if is_file else instance_question(str(level), self._run)
        else:
            built = self._level_of(level)
            question = Question("A level", built, built.window_start())
        question = question._replace(simulated=question.simulated or self._run.teachers.simulated)
        return question if start is None else moved(question, np.ravel(start).tolist())

    def _level_of(self, given: Any) -> Level:
        if isinstance(given, GameLevel) and given.game.sprites != self.game.sprites:
            raise InputError(f"this is a level of {given.game.name}, and the run is of {self.game.name}")
        try:
            objects = [checked_object(name, int(x), int(y)) for name, x, y in getattr(given, "objects", given)]
        except (TypeError, ValueError, AttributeError) as error:
            raise InputError(f"a level is a file, a text, or a list of (name, x, y): {error}") from None
        size = given if isinstance(given, GameLevel) else self.game.grid
        width = max([size.width, *(each.x + each.sprite.width for each in objects)])
        height = max([size.height, *(each.y + each.sprite.height for each in objects if not self.game.is_mario)])
        level = Level((), width, height)
        for placed in objects:
            if not level.add(placed):
                raise InputError(f"{placed} overlaps another object, or leaves the grid")
        return level

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._run)

    @cached_property
    def _characters(self) -> set[str]:
        return {self.game.empty, *(tile.character for tile in self.game.tiles)}


def _check_backend() -> None:
    import keras

    if (backend := keras.backend.backend()) != "tensorflow":
        raise InputError(f"the agents need Keras's TensorFlow backend, not {backend}: set KERAS_BACKEND=tensorflow")
