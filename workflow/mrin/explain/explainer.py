"""A finished run, loaded once: the agent's suggestions for any state, and who taught them."""

from collections.abc import Collection, Sequence

import numpy as np

from mrin.agent.action import Action, act
from mrin.agent.paper.model import Agent
from mrin.explain.explanation import INPUT_OF, InfluenceAnswer, MrinAnswer, Responsibility
from mrin.explain.influence import influence_scores, load_influence
from mrin.layout import Results
from mrin.levels.level import Level, Object
from mrin.levels.tensors import output_of
from mrin.settings import Settings


class Explainer:
    def __init__(self, results: Results, settings: Settings) -> None:
        files = results.finished()
        self.settings = settings
        self.agent = Agent.load(files.agent)
        self.responsibility = Responsibility(files.store, settings.mrin)
        self._influence = load_influence(files.influence)

    def act(self, level: Level, start: int, *, never: Collection[Object] = ()) -> Action:
        return act(self.agent, level, start, self.settings.suggestions, never=never)

    def mrin(self, action: Action) -> MrinAnswer:
        """The paper's answer, which depends on the state alone."""
        layers, layer = action.forward.layers, self.settings.mrin.layer
        return self.responsibility.mrin_answer(layers[INPUT_OF[layer]][0], layers[layer][0])

    def scores(self, action: Action, groups: Sequence[Sequence[Object]]) -> np.ndarray:
        """(groups, instances): every training instance's signed influence on each group of additions."""
        outputs = [[output_of(placed, action.start) for placed in group] for group in groups]
        return influence_scores(self._influence, action.forward.features, outputs)

    def influence(self, action: Action, groups: Sequence[Sequence[Object]]) -> list[InfluenceAnswer]:
        """An answer for each group of additions: one addition, say, or the whole action."""
        top_k = self.settings.influence.top_k
        return [self.responsibility.influence_answer(row, top_k) for row in self.scores(action, groups)]
