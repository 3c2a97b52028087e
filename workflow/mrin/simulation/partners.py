"""Three rule-based partners, standing in for the study's Markov chain, Bayes net and LSTM.

The builder continues floors, rows and stairs, and adds pipes and bricks. The decorator adds the designer's favourite
enemies, coins, plants and scenery. The mimic repeats the designer's motifs further right. Each round draws one of them.
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from mrin.levels.level import Level, Object, in_window
from mrin.mario.sprites import ACTION_CHANNELS, SPRITES
from mrin.simulation import ideas

MAX_ADDITIONS = 30

# From a level and the first column of its window, to additions in the grid's coordinates.
Partner = Callable[[Level, int], Sequence[Object]]


class Character(NamedTuple):
    habits: dict[ideas.Rule, float]  # the chance of taking up each idea of a rule
    error_rate: float  # the chance of getting an idea wrong


CHARACTERS = {
    "builder": Character(
        {
            ideas.continue_floor: 0.8,
            ideas.raise_stairs: 0.6,
            ideas.extend_rows: 0.35,
            ideas.raise_obstacles: 0.4,
            ideas.hang_bricks: 0.25,
            ideas.place_enemies: 0.15,
        },
        error_rate=0.15,
    ),
    "decorator": Character(
        {
            ideas.place_plants: 0.8,
            ideas.place_enemies: 0.45,
            ideas.place_coins: 0.5,
            ideas.place_scenery: 0.55,
            ideas.place_clouds: 0.55,
            ideas.span_gaps: 0.4,
            ideas.continue_floor: 0.15,
        },
        error_rate=0.12,
    ),
    "mimic": Character(
        {
            ideas.echo_motifs: 0.5,
            ideas.continue_floor: 0.35,
            ideas.extend_rows: 0.2,
            ideas.place_enemies: 0.2,
            ideas.place_plants: 0.3,
            ideas.place_clouds: 0.2,
        },
        error_rate=0.2,
    ),
}


def scripted_partner(character: Character, rng: Random) -> Partner:
    """A partner whose rules say what could go where. Chance only picks among those ideas, and errs."""

    def suggest(level: Level, start: int) -> list[Object]:
        view = ideas.View(level, start)
        offers = [(idea, chance) for rule, chance in character.habits.items() for idea in rule(view)]
        taken = [idea for idea, chance in offers if rng.random() < chance]
        taken = [_garbled(idea, rng) if rng.random() < character.error_rate else idea for idea in taken]
        additions = legal_additions([placed for idea in taken for placed in idea], level, start)
        # Like the original agent, it offers its best idea rather than pass.
        best = (legal_additions(idea, level, start) for idea, _ in offers)
        return additions or next(filter(None, best), [])

    return suggest


def legal_additions(suggestions: Sequence[Object], level: Level, start: int) -> list[Object]:
    """The first 30 suggestions that are actions, lie in the window and can be placed one after another."""
    trial = level.copy()
    actions = (placed for placed in in_window(suggestions, start) if placed.sprite.channel < ACTION_CHANNELS)
    return [placed for placed in actions if trial.add(placed)][:MAX_ADDITIONS]


def _garbled(idea: ideas.Idea, rng: Random) -> ideas.Idea:
    """An idea a little out of place, or begun with the wrong sprite."""
    if rng.random() < 0.4:
        name = SPRITES[rng.randrange(ACTION_CHANNELS)].name
        return [placed._replace(name=name) for placed in idea[:2]]
    dx, dy = rng.randint(-2, 2), rng.choice((-1, 1, 1, 2))
    return [Object(name, x + dx, y + dy) for name, x, y in idea]
