"""A finished run at work: its turns, and who taught each addition, as far as a condition allows."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from random import Random

from mrin.agent.action import Action
from mrin.attribution.methods import METHODS, SHOWN
from mrin.explain.explainer import Explainer, Groups
from mrin.explain.explanation import MrinAnswer, Source
from mrin.finished import FinishedRun
from mrin.levels.level import Level, Object
from mrin.serve.groups import group_additions
from mrin.serve.records import Addition, Condition, TurnRecord
from mrin.serve.strength import strength


class LiveRun:
    def __init__(self, run: FinishedRun) -> None:
        self._explainer = explainer = Explainer(run)
        first = explainer.act(Level(), 0)  # TensorFlow's first calls are slow, and should be no designer's
        explainer.answers("influence", first, [[each.object for each in first.suggestions]])
        self._worker = ThreadPoolExecutor(1)  # turns queue here, and edits never wait behind them
        trained = run.teachers
        self.simulated = trained.simulated
        self.fingerprint = explainer.agent.fingerprint()
        self._studies = run.studies
        self._instances = {(s.name, each.id): each for s in self._studies.values() for each in s.instances}
        by_level = defaultdict(list)
        for study, instance, level in zip(trained.studies, trained.ids, trained.levels, strict=True):
            by_level[study, level].append(Source(study, instance, level, 0.0))
        self._by_level = list(by_level.values())

    async def turn(
        self, number: int, level: Level, start: int, *, never: Collection[Object], show: Condition, seed: str
    ) -> TurnRecord:
        """The agent's additions, each with its teachers. `seed` tells designers apart in the random draw."""

        def take() -> TurnRecord:
            action = self._explainer.act(level, start, never=never)
            rng = Random(f"{self._explainer.settings.seed}/{seed}/{number}")
            additions = [Addition(each.object, each.q, {}) for each in action.suggestions]
            groups = group_additions([each.object for each in additions])
            self._find_teachers(action, [[additions[at] for at in group] for group in groups], show, rng)
            return TurnRecord(number, start, additions, groups)

        return await asyncio.get_running_loop().run_in_executor(self._worker, take)

    def explanation(self, addition: Addition, show: Condition) -> list[dict]:
        """What the page is told of an addition: an answer for each method on show.

        In a study there is no method's name, score or object, so every condition's answer has the same form.
        """
        answers = []
        for method, sources in addition.teachers.items():
            answer: dict = {"teachers": [self._picture(source, pointing=show == "both") for source in sources]}
            if show == "both":
                strengths = [strength(each, sources[0], addition.support.get(method)) for each in sources]
                answer |= {"method": method, "about": METHODS[method].about, "strengths": strengths}
            answers.append(answer)
        return answers

    def _find_teachers(self, action: Action, groups: list[list[Addition]], show: Condition, rng: Random) -> None:
        """A group is explained as one, so its additions get the same teachers."""
        methods = {"both": list(SHOWN), "nothing": []}.get(show, [show])
        shown = None if show == "both" else 1  # the length of a list would tell the methods apart
        objects = [[each.object for each in group] for group in groups]
        for method in methods if groups else []:
            for group, (sources, support) in zip(groups, self._rankings(action, objects, method, rng), strict=True):
                for addition in group:
                    addition.teachers[method], addition.support[method] = sources[:shown], support

    def _rankings(self, action: Action, groups: Groups, method: str, rng: Random) -> list[tuple[list[Source], float]]:
        """For each group, its best teachers and the total of all positive scores."""
        if method not in SHOWN:
            return [([rng.choice(rng.choice(self._by_level))], 0.0) for _ in groups]  # a level, then one of its turns
        answers = self._explainer.answers_and_scores(method, action, groups)
        return [
            (answer.instances, answer.voters if isinstance(answer, MrinAnswer) else float(scores.clip(min=0).sum()))
            for answer, scores in answers
        ]

    def _picture(self, source: Source, *, pointing: bool) -> dict:
        instance = self._instances[source.study, source.instance]
        level = self._studies[source.study].levels[source.level]
        return {
            "instance": instance.id,
            "start": instance.start,
            "state": self._studies[source.study].state_objects(instance),
            "additions": instance.additions,
            "kept": instance.kept,
            "cut": self._studies[source.study].of_levels,
            "level": level.id,
            "width": level.width,
            "objects": level.objects,
            "object": source.object if pointing else None,
        }
