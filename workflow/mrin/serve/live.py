"""A finished run at work: its turns, and who taught each addition, as far as a condition allows."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from random import Random

from mrin.agent.action import Action
from mrin.attribution.methods import METHODS, SHOWN
from mrin.explain.explainer import Explainer
from mrin.explain.explanation import Source
from mrin.finished import FinishedRun
from mrin.levels.level import Level, Object
from mrin.serve.records import Addition, Condition, TurnRecord


class LiveRun:
    def __init__(self, run: FinishedRun) -> None:
        self._explainer = explainer = Explainer(run)
        explainer.act(Level(), 0)  # TensorFlow's first call is slow, and should be no designer's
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
            taught = zip(action.suggestions, self._teachers(action, show, rng), strict=True)
            return TurnRecord(number, start, [Addition(each.object, each.q, teachers) for each, teachers in taught])

        return await asyncio.get_running_loop().run_in_executor(self._worker, take)

    def explanation(self, addition: Addition, show: Condition) -> list[dict]:
        """What the page is told of an addition: an answer for each method on show.

        In a study there is no method's name and no score, so every condition's answer has the same form.
        """
        answers = []
        for method, sources in addition.teachers.items():
            answer: dict = {"teachers": [self._picture(source) for source in sources]}
            if show == "both":
                scores = [_score_text(method, source.score) for source in sources]
                answer |= {"method": method, "about": METHODS[method].about, "scores": scores}
            answers.append(answer)
        return answers

    def _teachers(self, action: Action, show: Condition, rng: Random) -> list[dict[str, list[Source]]]:
        methods = {"both": list(SHOWN), "nothing": []}.get(show, [show])
        shown = None if show == "both" else 1  # the length of a list would tell the methods apart
        teachers: list[dict[str, list[Source]]] = [{} for _ in action.suggestions]
        for method in methods if teachers else []:
            for found, sources in zip(teachers, self._rankings(action, method, rng), strict=True):
                found[method] = sources[:shown]
        return teachers

    def _rankings(self, action: Action, method: str, rng: Random) -> Sequence[list[Source]]:
        groups = [[each.object] for each in action.suggestions]
        if method in SHOWN:
            return [answer.instances for answer in self._explainer.answers(method, action, groups)]
        return [[rng.choice(rng.choice(self._by_level))] for _ in groups]  # a level, then one of its turns

    def _picture(self, source: Source) -> dict:
        instance = self._instances[source.study, source.instance]
        level = self._studies[source.study].levels[source.level]
        return {
            "instance": instance.id,
            "start": instance.start,
            "state": self._studies[source.study].state_objects(instance),
            "additions": instance.additions,
            "kept": instance.kept,
            "level": level.id,
            "width": level.width,
            "objects": level.objects,
        }


def _score_text(method: str, score: float) -> str:
    return f"{score:+.2g}" if method == "influence" else f"{score:.0f} vote{'s' * (score != 1)}"
