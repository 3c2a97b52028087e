"""The questions that the stand-in is asked: which of four additions will the agent make in this turn?"""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from mrin.evaluation.cases import with_next_turn
from mrin.levels.level import Level, Object
from mrin.logs.instances import Instance
from mrin.logs.study import Study

CHOICES = 4
_QUESTIONS_PER_TURN = 10
_DRAWS = 300  # of decoys for one question, before it is given up


class Turn(NamedTuple):
    """A turn that the stand-in has to predict, and the turn before it, which it has seen."""

    last: Instance
    last_action: Sequence[Object]
    coming: Instance
    new: list[Object]  # what the agent adds in the coming turn and did not suggest in the last one
    questions: list[list[Object]]  # the choices of each, with the right one first


def turns_to_predict(study: Study, actions: Mapping[str, Sequence[Object]], seed: int) -> list[Turn]:
    """`actions` holds what the agent suggests for each test instance.

    The decoys are additions that the agent made for other participants, at the same place in its window. They are
    legal in this state too, so neither the agent's habits nor the editor's rules give the answer away.
    """
    turns = list(_consecutive(study, actions))
    made = [(turn.coming.participant, each.shifted(-turn.coming.start)) for turn in turns for each in turn.new]
    others = {who: [each for owner, each in made if owner != who] for who in {owner for owner, _ in made}}
    for turn in turns if len(others) > 1 else ():
        random, state = Random(f"{seed}/{turn.coming.id}"), study.state(turn.coming)
        taken = {*actions[turn.coming.id], *turn.last_action}
        for answer in random.sample(turn.new, min(len(turn.new), _QUESTIONS_PER_TURN)):
            if decoys := _decoys(others[turn.coming.participant], turn.coming.start, state, taken, random):
                turn.questions.append([answer, *decoys])
    return [turn for turn in turns if turn.questions]


def _consecutive(study: Study, actions: Mapping[str, Sequence[Object]]) -> Iterator[Turn]:
    """A turn that has several windows is represented by its first. Finished levels have no turns."""
    seen = set()
    for last, coming in with_next_turn([each for each in study.instances if each.test and not study.of_levels]):
        new = [each for each in actions[coming.id] if each not in actions[last.id]]
        if new and coming.id not in seen:
            yield Turn(last, actions[last.id], coming, new, [])
        seen.add(coming.id)


def _decoys(pool: Sequence[Object], start: int, state: Level, taken: set[Object], random: Random) -> list[Object]:
    """Enough different ones for a question, or else none."""
    found: list[Object] = []
    for _ in range(_DRAWS):
        decoy = random.choice(pool).shifted(start)
        if decoy not in taken and decoy not in found and state.fits(decoy):
            found.append(decoy)
            if len(found) == CHOICES - 1:
                return found
    return []
