"""From sessions to participants, who are the unit of every estimate."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import fmean, median

from msgspec import Struct

from mrin.evaluation.conditions.sessions import Outcome, RecordedSession
from mrin.text import fold, safe_name

SHARES = ("kept", "false_positives", "false_negatives", "opened")  # of the additions
MEASURES = (*SHARES, "seconds")
PREDICTED = "predicted"  # a further measure under --predict: the share of questions answered rightly
LEARNING = "+learn"  # after a condition's name, in a study in which only some agents learned
_RANKS = {"both": -1, "random": 1, "nothing": 2}  # a method's is 0: a difference is an explanation's less a control's


class Participant(Struct, dict=True):
    """One person under one condition, with all their sessions under it."""

    name: str
    condition: str
    sessions: list[RecordedSession] = []

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [outcome for session in self.sessions for outcome in session.outcomes]

    @cached_property
    def groups(self) -> list[Outcome]:
        """An addition for each of the things that were theirs to decide."""
        keyed = (((at, o.turn, o.group), o) for at, session in enumerate(self.sessions) for o in session.outcomes)
        return list(dict(keyed).values())

    @cached_property
    def times(self) -> list[float]:
        return [each.seconds for each in self.groups if each.seconds is not None]

    @cached_property
    def predictions(self) -> list[bool]:
        return [each for session in self.sessions for each in session.predictions]

    @cached_property
    def agent(self) -> str:
        """The fingerprints of those whose additions they judged."""
        judged = [session for session in self.sessions if session.outcomes] or self.sessions
        return " ".join(sorted({session.agent for session in judged}))

    @cached_property
    def values(self) -> dict[str, float]:
        """By measure, those that they have. Times have a long tail of pauses, hence the median."""
        shares = {name: fmean(getattr(each, name) for each in self.outcomes) for name in SHARES if self.outcomes}
        shares |= {PREDICTED: fmean(self.predictions)} if self.predictions else {}
        return shares | ({"seconds": median(self.times)} if self.times else {})

    def trials(self, measure: str) -> int | None:
        """The number of separate decisions behind a share. A time has none."""
        return len(self.predictions) if measure == PREDICTED else len(self.groups) if measure in SHARES else None


def gather(sessions: Sequence[RecordedSession]) -> list[Participant]:
    """The participants of a study's sessions that have records, in the order of conditions and then of names."""
    recorded = [session for session in sessions if session.condition]
    mixed = len({session.learning for session in recorded}) > 1
    names: dict[str, str] = {}
    found: dict[tuple[str, str], Participant] = {}
    for session in sorted(recorded, key=lambda each: (each.date, each.log.id)):
        # As for the server, `Ann B` and `ann_b` are one person. Their first spelling stands.
        name = names.setdefault(fold(safe_name(session.log.participant)), session.log.participant)
        condition = f"{session.condition}{LEARNING * (mixed and session.learning)}"
        found.setdefault((name, condition), Participant(name, condition)).sessions.append(session)
    return sorted(found.values(), key=lambda each: (_rank(each.condition), each.condition, fold(each.name)))


def by_condition(participants: Iterable[Participant]) -> dict[str, list[Participant]]:
    conditions = defaultdict(list)
    for participant in participants:
        conditions[participant.condition].append(participant)
    return conditions


def explains(condition: str) -> bool:
    """Whether it has explanations to open."""
    return shown_under(condition) != "nothing"


def shown_under(condition: str) -> str:
    return condition.removesuffix(LEARNING)


def _rank(condition: str) -> int:
    return _RANKS.get(shown_under(condition), 0)
