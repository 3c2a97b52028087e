"""The level on a designer's screen, and those that an undo of Clear can still bring back."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from mrin.game.definition import current_game
from mrin.levels.level import Level, Object, in_window
from mrin.levels.passage import passage
from mrin.logs.events import Event, Kind
from mrin.logs.recording import Recording
from mrin.logs.records import Decided, Deleted, Kept, TurnRecord


@dataclass
class Draft:
    """A level, from the Clear that began it."""

    level: Level = field(default_factory=Level)
    seen: set[Object] = field(default_factory=set)  # all that has stood in it, which the agent never offers again
    turns: dict[int, TurnRecord] = field(default_factory=dict)  # by number
    states: dict[int, list[Object]] = field(default_factory=dict)  # what the agent saw in each of those
    decisions: dict[tuple[int, int], Decided] = field(default_factory=dict)  # the last, by turn and addition

    def is_deleted(self, turn: int, addition: int) -> bool:
        """If the level holds the object all the same, the designer has painted it again, and it is their own."""
        return isinstance(self.decisions.get((turn, addition)), Deleted)

    def window_start(self) -> int:
        """That of the agent's next window, which follows the designer's last object and not its own."""
        agents = {
            each.object
            for number, turn in self.turns.items()
            for index, each in enumerate(turn.additions)
            if not self.is_deleted(number, index)
        }
        return Level([each for each in self.level if each not in agents][-1:]).window_start()

    def withdrawn(self) -> set[Object]:
        """The additions that went only because the designer asked for another suggestion."""
        last = {self.turns[turn].additions[at].object: each for (turn, at), each in sorted(self.decisions.items())}
        return {placed for placed, decision in last.items() if decision.by == "again"}

    def attempts(self) -> int:
        """How often the designer has asked for another suggestion."""
        return len({turn for (turn, _), decision in self.decisions.items() if decision.by == "again"})

    def stuck(self) -> tuple[int, int] | None:
        """The cell beyond which a player cannot get, if the game says how they jump."""
        jump = current_game().jump
        return passage(self.level, jump).stuck if jump else None

    def view(self) -> dict:
        return {
            "objects": list(self.level),
            "turns": [turn_view(turn) for turn in self.turns.values()],
            "kept": sorted(key for key, last in self.decisions.items() if isinstance(last, Kept)),
            "deleted": sorted(key for key in self.decisions if self.is_deleted(*key)),
        }


def turn_view(turn: TurnRecord) -> dict:
    """A turn as the page gets it, which is the same under every condition."""
    additions = [each.object for each in turn.additions]
    return {"number": turn.number, "start": turn.start, "additions": additions, "groups": turn.groups}


def drafts_in(events: Iterable[Event], recording: Recording) -> list[Draft]:
    """From a log that the server wrote: those cleared since the agent's last turn, and then the one on the screen."""
    drafts, number = [Draft()], 0
    for event in events:
        draft = drafts[-1]
        match event.kind:
            case Kind.ADDED if event.object:
                draft.level.add(event.object)
                draft.seen.add(event.object)
            case Kind.REMOVE if event.object and event.object in draft.level:
                draft.level.remove(event.object)
            case Kind.GRID_CLEARED:
                drafts.append(Draft())
            case Kind.ENDED_TURN:
                drafts, number = [draft], number + 1
                if number in recording.turns:  # format 1 saved a turn's record after its lines
                    draft.turns[number] = recording.turns[number]
                    draft.states[number] = in_window(draft.level, draft.turns[number].start)
    decided = (each for each in recording.records if isinstance(each, Decided) and each.turn in drafts[0].turns)
    drafts[0].decisions = {(each.turn, each.addition): each for each in decided}  # no later draft has a turn
    return drafts


def is_earlier_state(objects: Collection[Object], events: Sequence[Event]) -> bool:
    """Whether the level on the screen has at some time held exactly these objects."""
    begin = max((at for at, event in enumerate(events) if event.kind is Kind.GRID_CLEARED), default=0)
    differing = set(objects)
    for event in events[begin:] if objects else []:
        if event.object:  # the server logs only edits that happened, so each one toggles its object
            differing ^= {event.object}
            if not differing:
                return True
    return False
