"""Which condition of a study a participant gets."""

from collections import Counter
from collections.abc import Iterable
from random import Random
from typing import NamedTuple

from mrin.attribution.methods import SHOWN

CONDITIONS = ("both", *SHOWN, "random", "nothing")  # the first is a switch between all the methods
Condition = str  # one of those


class Allocation(NamedTuple):
    conditions: tuple[Condition, ...] = ("both",)
    seed: int = 0
    learn: bool = False  # whether the agent learns in new sessions, under every condition
    predict: int = 0  # in new sessions, one in so many turns begins with a question

    @property
    def placebo_of(self) -> str:
        """The method that `random` imitates, which is the first of the study's."""
        return next((each for each in self.conditions if each in SHOWN), "influence")

    def assign(self, participant: str, earlier: Iterable[tuple[str, Condition]]) -> Condition:
        """The condition that they had last, or else one of those with the fewest participants.

        That deals the conditions in shuffled blocks, and evens out a folder that is out of balance.
        `earlier` has each session's participant and condition, oldest first. Other conditions do not count.
        """
        assigned = {name: condition for name, condition in earlier if condition in self.conditions}
        if participant in assigned:
            return assigned[participant]
        counts = Counter(assigned.values())
        block = sorted(set(self.conditions))
        Random(f"{self.seed}/{min(counts[each] for each in block)}").shuffle(block)
        return min(block, key=counts.__getitem__)
