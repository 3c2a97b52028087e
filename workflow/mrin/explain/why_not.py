"""The fewest legal edits to a level after which the agent would not suggest an addition.

Each single edit is screened by its effect on the addition and its nearest rivals alone, which for the local agent is
estimated from the gradient. The most promising, with a quarter drawn from the next best by the run's seed, are put to
the whole agent. While none works, the best is kept and more are tried on top of it. Edits that are not needed are then
left out, and the answer is checked against the agent's real turn, in the same window.
"""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from mrin.agent.action import Action, act
from mrin.agent.interface import Agent
from mrin.agent.suggestions import Suggestion, seed_of, suggest
from mrin.errors import InputError
from mrin.game.definition import current_game
from mrin.levels.level import Level, Object, in_window
from mrin.levels.tensors import object_of, output_of, state_tensor
from mrin.logs.history import Edit
from mrin.settings import Suggestions

MAX_EDITS = 50
_FIRST_BATCH, _BATCH = 128, 12  # levels put to the whole agent, for the first edit and for each later one
_SPARE_RIVALS = 20  # watched, besides those that the agent suggests
_MAX_RIVALS = 200
_OVERLAPPING_RIVALS = 5


class WhyNot(NamedTuple):
    edits: list[Edit]  # none if nothing was found
    after: Action | None  # the agent's turn on the edited level
    screened: int  # single edits
    checked: int  # edited levels, by the whole agent


def why_not(
    agent: Agent,
    level: Level,
    start: int,
    addition: Object,
    settings: Suggestions,
    *,
    seed: int = 0,
    turn_seed: int | None = None,
    max_edits: int = MAX_EDITS,
) -> WhyNot:
    """Grow the edits one at a time, then drop any that are not needed. Only one edit is surely the fewest.

    An edit adds or removes one object in the window, and leaves the addition's own cells free. An agent that samples
    has the same `turn_seed` before and after the edits, by default that of the level as it is.
    """
    turn_seed = seed_of(state_tensor(level, start)) if turn_seed is None else turn_seed
    before = act(agent, level, start, settings, seed=turn_seed)
    if not _holds(before.suggestions, addition):
        why = "" if level.fits(addition) else ": it does not fit the level"
        raise InputError(f"the agent does not suggest {addition} as it is{why}")
    search = _Search(agent, level, before, addition, settings, turn_seed)
    random = np.random.default_rng(seed)
    edits: list[Edit] = []
    q = before.forward.q[0]
    for _ in range(max_edits):
        trials = [[*edits, edit] for edit in search.shortlist(edits, q, random)]
        if not trials:
            break
        trials.sort(key=lambda trial: _size(trial[-1], addition))
        values = search.values(trials)
        if found := search.first_success(trials, values):
            return search.pruned(*found)
        search.remeasure([trial[-1] for trial in trials], values - q)
        best = int(search.margins(values[:, search.watched]).argmin())
        edits, q = trials[best], values[best]
    return WhyNot([], None, len(search.candidates), search.checked)


class _Search:
    """Screens every edit by its effect on the addition and its rivals, and puts the best to the agent."""

    def __init__(
        self, agent: Agent, level: Level, before: Action, addition: Object, settings: Suggestions, seed: int
    ) -> None:
        self.agent, self.level, self.addition, self.settings = agent, level, addition, settings
        self.start = start = before.start
        self.seed, self.checked = seed, 0
        q, own_cells = before.forward.q[0], set(addition.cells())
        placements = [object_of(output, start) for output in range(np.prod(current_game().action_shape))]
        overlapping = {each for each in placements if not own_cells.isdisjoint(each.cells())}

        wide = Suggestions(threshold=-np.inf, limit=min(settings.limit + _SPARE_RIVALS, _MAX_RIVALS))
        rivals = [each.object for each in suggest(q, level, start, wide, never=overlapping)]
        instead = sorted(output_of(each, start) for each in overlapping - {addition} if level.fits(each))
        instead = sorted(instead, key=lambda output: -q[output])[:_OVERLAPPING_RIVALS]
        self.watched = [*(output_of(each, start) for each in (addition, *rivals)), *instead]
        self._rivals = len(rivals)

        self.candidates = [Edit(False, each) for each in in_window(level, start)]
        self.candidates += [Edit(True, e) for e in placements if e not in overlapping and level.fits(e)]
        self._position = {edit: index for index, edit in enumerate(self.candidates)}
        cells = np.array([(*o.shifted(-start)[1:], o.sprite.channel) for _, o in self.candidates], int)
        effects = agent.toggle_effects(state_tensor(level, start), self.watched)
        self._effects = effects[tuple(cells.reshape(-1, 3).T)]

    def margins(self, values: np.ndarray) -> np.ndarray:
        """From the watched outputs' values (n, watched): about how far the addition is from being dropped."""
        own, rivals, instead = np.split(values, [1, 1 + self._rivals], axis=1)
        ranked = -np.sort(-rivals, axis=1)
        best = ranked.max(axis=1, initial=-np.inf)
        last_place = ranked[:, self.settings.limit - 1 :].max(axis=1, initial=self.settings.threshold)
        return own[:, 0] - np.maximum(np.minimum(best, last_place), instead.max(axis=1, initial=-np.inf))

    def shortlist(self, edits: list[Edit], q: np.ndarray, random: np.random.Generator) -> list[Edit]:
        """The most promising next edits, and a few at random, since the screen does not see every rival."""
        count = _BATCH if edits else _FIRST_BATCH
        ranking = np.argsort(self.margins(q[self.watched] + self._effects), kind="stable")
        level = self._edited(edits)
        possible = (
            edit
            for edit in (self.candidates[index] for index in ranking[: 8 * count])
            if edit not in edits and (not edit.added or level.fits(edit.object))
        )
        best, others = list(islice(possible, count * 3 // 4)), list(possible)
        return best + [others[index] for index in random.permutation(len(others))[: count // 4]]

    def values(self, trials: Sequence[list[Edit]]) -> np.ndarray:
        self.checked += len(trials)
        states = [state_tensor(self._edited(trial), self.start) for trial in trials]
        return self.agent.forward(np.stack(states)).q

    def remeasure(self, edits: Sequence[Edit], changes: np.ndarray) -> None:
        """An edit's effect changes as others are made near it."""
        self._effects[[self._position[edit] for edit in edits]] = changes[:, self.watched]

    def first_success(self, trials: list[list[Edit]], values: np.ndarray) -> tuple[list[Edit], Action] | None:
        for edits, q in zip(trials, values, strict=True):
            level = self._edited(edits)
            if not _holds(self.agent.suggest(q, level, self.start, self.settings, seed=self.seed), self.addition):
                # A batch rounds otherwise than the agent's own turn does, so that turn has the last word.
                after = act(self.agent, level, self.start, self.settings, seed=self.seed)
                if not _holds(after.suggestions, self.addition):
                    return edits, after
        return None

    def pruned(self, edits: list[Edit], after: Action) -> WhyNot:
        """An answer from which no one edit can be left out."""
        trials = [[other for other in edits if other != edit] for edit in edits]
        if len(edits) > 1 and (found := self.first_success(trials, self.values(trials))):
            return self.pruned(*found)
        return WhyNot(edits, after, len(self.candidates), self.checked)

    def _edited(self, edits: Sequence[Edit]) -> Level:
        level = self.level.copy()
        for added, placed in edits:
            (level.add if added else level.remove)(placed)
        return level


def _holds(suggestions: Sequence[Suggestion], addition: Object) -> bool:
    return any(each.object == addition for each in suggestions)


def _size(edit: Edit, addition: Object) -> tuple[bool, int, int]:
    """Of edits that work alike, a removal is the easiest to read, then a small object, then a near one."""
    placed = edit.object
    return edit.added, len(placed.cells()), abs(placed.x - addition.x) + abs(placed.y - addition.y)
