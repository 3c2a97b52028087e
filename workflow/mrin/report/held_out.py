"""What a run was tested on, in sentences made from its numbers."""

from typing import NamedTuple

from mrin.evaluation.columns import EXPLAINABILITY, LABELLING_ERROR
from mrin.logs.study import Study
from mrin.report.contents import Contents, kind_of
from mrin.report.scores import Scores, run_scores
from mrin.report.wording import count

_REALISM = ("simulated", "partly simulated", "supplied", "real")


class HeldOutSet(NamedTuple):
    """One test set."""

    name: str
    origin: str
    description: str


def leading_set(contents: Contents) -> Scores | None:
    """The test set that the finding describes: the one with the most scored actions, and real before simulated."""
    scored = (each for each in run_scores(contents, EXPLAINABILITY) if each.n)
    return max(scored, key=lambda each: (_REALISM.index(kind_of([contents.studies[each.name]])), each.n), default=None)


def actions_in(contents: Contents, study: str) -> str:
    """What a test set's actions are. They are the agent's own only if it was the partner."""
    settings = contents.settings.study(study)
    if contents.studies[study].of_levels:
        return "the objects cut from a level"
    partner = "the agent" if settings.needs_agent else "a scripted partner" if settings.simulate else "the logged AI"
    return f"{partner}’s additions"


def held_out_sets(contents: Contents) -> list[HeldOutSet]:
    """Who is in each test set, and how its instances become the evaluations' examples."""
    errors = {each.name: each for each in run_scores(contents, LABELLING_ERROR)}
    test_sets = []
    for actions in run_scores(contents, EXPLAINABILITY):
        study = contents.studies[actions.name]
        sentences = _who(contents, study), _examples(study, actions, errors[study.name])
        test_sets.append(HeldOutSet(study.name, actions.origin, " ".join(sentences)))
    return test_sets


def _who(contents: Contents, study: Study) -> str:
    everyone = {log.participant for log in study.intake}
    tested = {log.participant for log in study.intake if log.split == "test"}
    people = count(len(everyone), "finished level" if study.of_levels else "participant")
    share = f"{len(tested):,} of its {people}" if tested != everyone else f"The whole study of {people}"
    settings = contents.settings.study(study.name)
    if study.of_levels:
        partner = "No AI took part: an action is what was cut away from a window of the level."
    elif settings.simulate and settings.simulate.learn:
        partner = (
            "The AI in their logs is the trained agent as it learned from each of them. The suggestions and "
            "explanations here are of the agent as it was trained, which has learned from none of them."
        )
    elif settings.needs_agent:
        partner = "The AI in their logs is the trained agent itself."
    elif settings.simulate:
        partner = "The AI in their logs is a script, not the trained agent."
    else:
        partner = "The AI in their logs is the partner that they had at the time."
    return f"{share}, held out of training. {partner}"


def _examples(study: Study, actions: Scores, errors: Scores) -> str:
    instances, skipped = sum(each.test for each in study.instances), len(study.errors) - errors.n
    if study.of_levels:
        return f"It has {count(instances, 'instance')}, {actions.n:,} of them large enough."
    return (
        f"It has {count(instances, 'instance')}, {actions.n:,} of them large enough, "
        f"and {count(len(study.errors), 'labelling error')}"
        + f", {skipped:,} of them unscored for an empty D-state" * (skipped > 0)
        + "."
    )
