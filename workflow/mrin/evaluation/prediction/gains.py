"""How well the stand-in predicts with each method's explanation of the last turn, and with three controls."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from random import Random

import numpy as np

from mrin.evaluation.columns import NONE, PLACEBO, PLANTED
from mrin.evaluation.prediction.cues import Picture, Surroundings
from mrin.evaluation.prediction.experience import Experience, InstanceKey
from mrin.evaluation.prediction.model import held_out_credit
from mrin.evaluation.prediction.questions import CHOICES, Turn
from mrin.evaluation.statistics import jackknife_mean
from mrin.logs.study import Study
from mrin.tables import Row

Responsible = Mapping[str, Mapping[str, InstanceKey | None]]  # method → test instance → its most responsible one


def prediction_rows(
    study: Study, turns: Sequence[Turn], responsible: Responsible, experience: Experience, seed: int
) -> Iterator[Row]:
    """A row for each method and control. All answer the same questions, and each has a stand-in of its own.

    The placebo is a random training instance. The planted explanation is chosen with the answers in hand, so it shows
    whether the stand-in can find the information in an explanation that has some.
    """
    shown = {method: [named[turn.last.id] for turn in turns] for method, named in responsible.items()}
    shown[NONE] = [None] * len(turns)
    shown[PLACEBO] = [Random(f"{seed}/{PLACEBO}/{turn.last.id}").choice(experience.keys) for turn in turns]
    shown[PLANTED] = [experience.most_like(turn.new, turn.coming.start) for turn in turns]
    participants = np.array([turn.coming.participant for turn in turns for _ in turn.questions])
    about = {"n": len(participants), "turns": len(turns), "participants": len(set(participants))}
    if about["participants"] < 2:  # nobody is left to learn from
        yield from ({"method": name, "n": 0, "turns": 0, "participants": 0} for name in shown)
        return

    choices, seen = zip(*(_in_view(study, turn) for turn in turns), strict=True)
    known = _evidence(choices, [[*own, *experience.in_general] for own in seen])
    credit = {}
    for name, teachers in shown.items():
        explained = _evidence(choices, map(experience.explanation, teachers))
        credit[name] = held_out_credit(np.concatenate([known, explained], axis=2), participants)
    for name, own in credit.items():
        row = {"method": name, **about} | jackknife_mean("accuracy", own, participants, 1 / CHOICES, limits=(0, 1))
        for column, control in ("gain", NONE), ("gain_over_placebo", PLACEBO):
            row |= jackknife_mean(column, own - credit[control], participants, 0, limits=(-1, 1))
        yield row


def _in_view(study: Study, turn: Turn) -> tuple[np.ndarray, list[Picture]]:
    """The keys of a turn's choices, and what its designer sees anyway: the state, and the agent's last action."""
    objects, area = study.state_objects(turn.coming), study.levels[turn.coming.level].area
    state, before = Surroundings(objects, area), Surroundings(study.state_objects(turn.last), area)
    choices = state.keys([each for question in turn.questions for each in question], turn.coming.start)
    seen = state.keys(objects, turn.coming.start), before.keys(turn.last_action, turn.last.start)
    return choices, list(map(Picture, seen))


def _evidence(choices: Sequence[np.ndarray], pictures: Iterable[Sequence[Picture]]) -> np.ndarray:
    """(questions, choices, features), from each turn's choices and pictures."""
    turns = (np.hstack([each.evidence(keys) for each in own]) for keys, own in zip(choices, pictures, strict=True))
    rows = np.concatenate(list(turns))
    return rows.reshape(-1, CHOICES, rows.shape[1])
