"""Studies of format 1, which held a snapshot for each instance and labelling error in place of histories."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from mrin.levels.level import Object
from mrin.logs.final_level import Stay

Record = dict[str, Any]


class StoredStudy(Struct):
    name: str
    simulated: bool
    instances: list[Record]
    levels: dict[str, Record]
    errors: list[Record]
    intake: list[Record]


class _Snapshots:
    """A history that passes through each snapshot in turn, and says nothing true of the time between them."""

    def __init__(self) -> None:
        self.stays: list[Stay] = []
        self._present: dict[Object, int] = {}  # each one's place in `stays`
        self._moment = 0

    def take(self, objects: Sequence[Sequence]) -> int:
        """The moment at which the level is `objects`, in their order."""
        self._moment += 1
        earlier, self._present = self._present, {}
        last = -1
        for placed in map(Object._make, objects):
            if earlier.get(placed, -1) > last:
                last = earlier.pop(placed)
            else:  # new, or placed anew since it now comes later
                last = len(self.stays)
                self.stays.append(Stay(placed, self._moment, None))
            self._present[placed] = last
        for index in earlier.values():
            self.stays[index] = self.stays[index]._replace(went=self._moment)
        return self._moment


def migrate(study: StoredStudy) -> Record:
    """The fields of today's `Study`. The snapshots are taken out of `study`."""
    histories = {name: _Snapshots() for name in study.levels}
    levels = {instance["id"]: instance["level"] for instance in study.instances}
    for instance in study.instances:
        instance["moment"] = histories[instance["level"]].take(instance.pop("state"))
    for error in study.errors:
        error["level"] = levels[error["instance"]]
        error["i_moment"] = histories[error["level"]].take(error["i_state"])
    for error in study.errors:
        i_state, d_state = (dict.fromkeys(map(tuple, error.pop(key))) for key in ("i_state", "d_state"))
        c_state = [each for each in i_state | d_state if (each in i_state) != (each in d_state)]
        error["c_moment"] = histories[error["level"]].take(c_state)
    for name, level in study.levels.items():
        histories[name].take(level["objects"])
        level["stays"] = histories[name].stays
    for log in study.intake:
        log["simulated"] = study.simulated
    return {field: getattr(study, field) for field in study.__struct_fields__}
