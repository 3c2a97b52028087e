"""A finished run at work: its turns, and who taught each addition, as far as a condition allows."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from random import Random
from typing import TypeVar

from mrin.agent.local.experience import OwnTurn
from mrin.agent.local.learning import AdaptedAgent
from mrin.agent.suggestions import seed_of
from mrin.attribution.methods import METHODS
from mrin.attribution.threads import blas_threads
from mrin.explain.explainer import Explainer
from mrin.explain.question import Question
from mrin.explain.support import support_sentence
from mrin.finished import FinishedRun
from mrin.levels.level import Level, Object
from mrin.levels.structures import find_stacks, group_additions
from mrin.levels.tensors import state_tensor
from mrin.logs.records import Addition, Asked, TurnRecord
from mrin.logs.source import Source
from mrin.serve.conditions import Condition
from mrin.serve.holders import results_around
from mrin.serve.other_states import OtherStates
from mrin.serve.pictures import TrainingPictures, own_picture
from mrin.serve.pointing import look_alike
from mrin.serve.questions import draw_candidates
from mrin.serve.rankings import Ranker
from mrin.serve.strength import strength

_ABOUT_OWN = "The turns, yours too, that did most to raise the value of this very addition."
_STACK_LEVELS = 200  # that are searched for sprites that belong together

T = TypeVar("T")


class LiveRun:
    def __init__(self, run: FinishedRun) -> None:
        self._explainer = explainer = Explainer(run)
        with blas_threads(1):  # its first call is slow, as are TensorFlow's, and should be no designer's
            first = explainer.act(Level(), 0)
            explainer.answers("influence", first, [[each.object for each in first.suggestions]])
        self._worker = ThreadPoolExecutor(1)  # turns queue here, and edits never wait behind them
        self.root, self.network = results_around(run.results.root), run.network  # to find and open other runs
        self.simulated, self.samples = run.teachers.simulated, run.settings.agent == "local"
        self.fingerprint = explainer.agent.fingerprint()
        self._pictures = TrainingPictures(run.studies, self.fingerprint)
        levels = [level.objects for study in run.studies.values() for level in study.levels.values()]
        self._stacks = find_stacks(levels[:_STACK_LEVELS])
        self._others = OtherStates(explainer, run.used_studies, self._stacks)
        self._ranker = Ranker(explainer, self._others, run.training.targets.mean() if run.settings.hindsight else 0.0)

    def prepare_placebo(self) -> None:
        """Do now what the first turn under `random` would otherwise wait for."""
        with blas_threads(1):
            _ = self._others.offers

    async def turn(
        self,
        number: int,
        level: Level,
        start: int,
        *,
        never: Collection[Object],
        show: Condition,
        seed: str,
        own: Sequence[OwnTurn] | None = None,
        placebo_of: str = "influence",
        attempt: int = 0,
    ) -> TurnRecord:
        """The agent's additions, each with its teachers. It learns first from the designer's `own` turns, if given.

        `seed` tells designers apart in the placebo's draws. The turn itself follows from the state and the `attempt`.
        """

        def take() -> TurnRecord:
            explainer, settings = self._explainer, self._explainer.settings
            adapted = None if own is None else AdaptedAgent(explainer.agent, own)
            drawn = seed_of(state_tensor(level, start)) + attempt
            if adapted:
                action = adapted.act(level, start, settings.suggestions, never=never, seed=drawn)
            else:
                action = explainer.act(level, start, never=never, seed=drawn)
            additions = [Addition(each.object, each.q, {}) for each in action.suggestions]
            groups = group_additions([each.object for each in additions], self._stacks)
            objects = [[additions[at].object for at in group] for group in groups]
            rng = Random(f"{settings.seed}/{seed}/{number}")
            for method, rankings in self._ranker.shown(show, placebo_of, action, objects, adapted, rng).items():
                for group, (teachers, support) in zip(groups, rankings, strict=True):
                    for at in group:  # which is explained as one
                        additions[at].teachers[method], additions[at].support[method] = teachers, support
            return TurnRecord(number, start, additions, groups)

        return await self._queued(take)

    async def question(self, turn: TurnRecord, level: Level, *, never: Collection[Object], seed: str) -> Asked | None:
        """About a `turn` that is yet to be made on `level`. None if there are too few distinct candidates."""
        real, rng = [each.object for each in turn.additions], Random(f"question/{seed}/{turn.number}")
        candidates = await self._queued(
            lambda: draw_candidates(self._explainer, self._others, real, level, turn.start, never, rng)
        )
        if not candidates:
            return None
        return Asked(turn.number, turn.start, [sorted(each) for each in candidates], candidates.index(real))

    async def name_objects(self, turn: TurnRecord, index: int, state: Sequence[Object]) -> None:
        """A turn names only each best teacher's object, to be quick. This adds the others', for one addition."""
        group, teachers = next(each for each in turn.groups if index in each), turn.additions[index].teachers
        if not self.samples or all(each.object or each.turn for each in teachers.get("influence", [])[1:]):
            return
        objects = [each.object for each in turn.additions]

        def find() -> list[Source]:
            action = self._explainer.answer_to(Question("", Level(state), turn.start, built=objects))
            return self._explainer.answers("influence", action, [[objects[at] for at in group]])[0].instances

        found = {(each.study, each.instance): each.object for each in await self._queued(find)}
        for each in teachers["influence"]:
            each.object = each.object or found.get((each.study, each.instance))

    def explanation(self, turn: TurnRecord, index: int, show: Condition, own: Sequence[OwnTurn] = ()) -> list[dict]:
        """What the page is told of an addition: an answer for each method on show. `own` is as it was for its turn.

        In a study there is no method's name or score, so every condition's answer has the same form.
        """
        addition, answers = turn.additions[index], []
        chances = [turn.additions[at].q for group in turn.groups if index in group for at in group]
        for method, sources in addition.teachers.items():
            pictures: list[dict] = [
                (own_picture(each, own) if each.turn else self._pictures.of(each)) | {"object": each.object}
                for each in sources
            ]
            for each in pictures if show != "both" and self._explainer.settings.hindsight else []:
                each["object"] = each["object"] or look_alike(
                    addition.object, each["objects"], each["state"], each["start"]
                )
            answer: dict = {"teachers": pictures}
            if show == "both":
                strengths = [strength(each, sources[0], addition.support.get(method)) for each in sources]
                about = _ABOUT_OWN if own and method == "influence" else METHODS[method].about
                answer |= {"method": method, "about": about, "strengths": strengths}
                if self.samples:
                    answer |= {
                        "support": support_sentence(chances),
                        "strengths": [each | {"word": ""} for each in strengths],
                    }
            answers.append(answer)
        return answers

    async def _queued(self, work: Callable[[], T]) -> T:
        def on_one_thread() -> T:
            with blas_threads(1):  # on a busy machine, more of them spin for one another and take four times as long
                return work()

        return await asyncio.get_running_loop().run_in_executor(self._worker, copy_context().run, on_one_thread)
