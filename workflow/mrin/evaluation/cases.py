"""What the paper's two evaluations score: for a test instance, the patches that its explanation should hold."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from mrin.levels.level import Object, window_at
from mrin.levels.overlap import Patches, patches
from mrin.logs.instances import Instance
from mrin.logs.study import Study
from mrin.settings import Evaluation


class Case(NamedTuple):
    instance: Instance  # whose state is explained
    action: Instance | None  # whose additions are scored, or None for a D-state
    patches: Patches
    kind: str = ""  # false_positive or false_negative
    object: Object | None = None  # the mislabelled addition


def explainability_cases(study: Study, settings: Evaluation, *, test: bool = True) -> Iterator[Case]:
    """Instances whose action has more than 10 objects."""
    instances = [each for each in study.instances if each.test == test]
    pairs = with_next_turn(instances) if settings.action == "next_turn" else ((one, one) for one in instances)
    for instance, action in pairs:
        if len(action.additions) > settings.more_than:
            yield Case(
                instance,
                action,
                patches(action.additions, window_at(action.start), size=settings.patch_size),
            )


def labelling_error_cases(study: Study, settings: Evaluation) -> Iterator[Case]:
    """The I-state's instance is explained, and the D-state is scored like an action of any size, even none."""
    instances = {each.id: each for each in study.instances}
    for error in study.errors:
        instance = instances[error.instance]
        d_state = patches(study.d_state(error), study.levels[instance.level].area, size=settings.patch_size)
        yield Case(instance, None, d_state, error.kind, error.object)


def with_next_turn(instances: list[Instance]) -> Iterator[tuple[Instance, Instance]]:
    """Each instance, with the first instance of the next turn on its level that has one."""
    turns = (list(turn) for _, turn in groupby(instances, key=lambda each: (each.level, each.turn)))
    for turn, (following, *_) in pairwise(turns):
        yield from ((each, following) for each in turn if each.level == following.level)
