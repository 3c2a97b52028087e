"""A finished run at work: the agent's suggestions for any state, and who taught them."""

from collections.abc import Collection, Sequence

import numpy as np

from mrin.agent.action import Action, act, action_of
from mrin.agent.suggestions import Suggestion
from mrin.attribution.methods import FITTED
from mrin.attribution.voting import Votes
from mrin.explain.explanation import Answer, Explained, ObjectAttribution
from mrin.explain.object_attribution import Splitting, with_objects
from mrin.explain.question import Question
from mrin.finished import FinishedRun
from mrin.levels.level import Level, Object
from mrin.levels.tensors import output_of, state_tensor

Groups = Sequence[Sequence[Object]]  # of additions: each one alone, say, or the whole action


class Explainer:
    """It reads all that it needs at once, so a later `mrin run` changes nothing under it."""

    def __init__(self, run: FinishedRun) -> None:
        self.settings, self.agent, self.teachers = run.settings, run.agent, run.teachers
        chosen = run.settings.mrin
        self._votes = Votes.read(run.results.tracking(), layer=chosen.layer, unit=chosen.unit, sign=chosen.sign)
        self._methods = {name: run.method(name) for name in FITTED}
        self._training = run.training if any(isinstance(each, Splitting) for each in self._methods.values()) else None

    def act(self, level: Level, start: int, *, never: Collection[Object] = (), seed: int | None = None) -> Action:
        return act(self.agent, level, start, self.settings.suggestions, never=never, seed=seed)

    def answer_to(self, question: Question, *, seed: int | None = None) -> Action:
        """The agent's turn, or else the additions that are known to have been built there."""
        if question.built is None:
            return self.act(question.level, question.start, seed=seed)
        forward = self.agent.forward(state_tensor(question.level, question.start)[None])
        valued = [Suggestion(each, float(forward.q[0, output_of(each, question.start)])) for each in question.built]
        return action_of(forward, question.start, valued)

    def explain(self, question: Question, addition: Object | None = None, *, seed: int | None = None) -> Explained:
        """By every method: the whole turn, or one `addition`, which need not be in it."""
        action = self.answer_to(question, seed=seed)
        asked = [addition] if addition else [each.object for each in action.suggestions]
        answers = {method: self.answers(method, action, [asked])[0] for method in ("mrin", *FITTED)}
        lesson = self.lesson(action, asked[0], answers["influence"] if addition else None) if asked else None
        value = addition and Suggestion(addition, float(action.forward.q[0, output_of(addition, action.start)]))
        return Explained(action.suggestions, answers, lesson, value)

    def answers(self, method: str, action: Action, groups: Groups, named: int | None = None) -> list[Answer]:
        """An answer for each group of additions."""
        return [answer for answer, _ in self.answers_and_scores(method, action, groups, named)]

    def lesson(self, action: Action, addition: Object, known: Answer | None = None) -> ObjectAttribution | None:
        """The instance and the object that did most for one addition, if `influence` can tell.

        `known` is its answer for that addition alone, where the caller has it already.
        """
        if not isinstance(self._methods["influence"], Splitting):
            return None
        answer = known or self.answers("influence", action, [[addition]])[0]
        return ObjectAttribution(addition, answer.instances[:1])

    def answers_and_scores(
        self, method: str, action: Action, groups: Groups, named: int | None = None
    ) -> list[tuple[Answer, np.ndarray]]:
        """For each group of additions: an answer, and every training instance's score.

        To find the object that taught takes time. If `named` is given, only so many teachers get one.
        """
        if method == "mrin":  # whose votes depend on the state alone
            (vote,) = self._votes.votes(action.forward.layers)
            scores = np.zeros(len(self.teachers.ids))
            scores[vote.instances] = vote.votes
            return [(self.teachers.voted(vote, self.settings.mrin), scores)] * len(groups)
        outputs = [[output_of(placed, action.start) for placed in group] for group in groups]
        fitted, queries = self._methods[method], self.agent.queries(action.forward, outputs)
        top_k = self.settings.influence.top_k
        if isinstance(fitted, Splitting) and self._training:
            return list(with_objects(fitted, queries, self.teachers, self._training, top_k, named))
        return [(self.teachers.scored(scores, top_k), scores) for scores in fitted.scores(queries)]
