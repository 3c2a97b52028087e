"""How well the local agent's training supports an addition, in words that a designer can act on.

The largest teacher's share of the influence cannot say that: it is small for the floor, which hundreds of instances
teach, and just as small for a guess, which none does. The agent's own chance that a finished level holds the addition
is what all those instances add up to.
"""

from collections.abc import Sequence
from statistics import fmean

_WORDS = {"well supported": 0.5, "plausible": 0.15, "a guess": 0.0}  # each one's least chance


def support(chances: Sequence[float]) -> str:
    """For the objects of one structure."""
    return next(word for word, least in _WORDS.items() if fmean(chances) >= least)


def support_sentence(chances: Sequence[float]) -> str:
    chance = fmean(chances)
    percent = "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"
    return f"{support(chances).capitalize()}: the AI’s chance that a finished level has this here is {percent}."
