"""What a run found and what it was tested on, in sentences made from its numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from mrin.attribution.methods import SHOWN
from mrin.evaluation.columns import EXPLAINABILITY, LABELLING_ERROR
from mrin.logs.study import Study
from mrin.report.checks import CHECKS, Checked
from mrin.report.contents import Contents, kind_of
from mrin.report.scores import Scores, run_scores
from mrin.report.wording import WINS, count, listing, method, number

_REALISM = ("simulated", "partly simulated", "supplied", "real")


class Finding(NamedTuple):
    headline: str
    evidence: list[str]


class HeldOutSet(NamedTuple):
    """One test set."""

    name: str
    origin: str
    description: str


def finding(contents: Contents, checks: Sequence[Checked]) -> Finding:
    """The explainability evaluation on the largest test set, a real one before any simulated."""
    scored = [each for each in run_scores(contents, EXPLAINABILITY) if each.n]
    if not scored:
        more_than = count(contents.settings.evaluation.more_than, "object")
        why = f"No test instance has an action of more than {more_than}."
        return Finding("There is nothing to score.", [why if contents.explanations else "No instance was held out."])
    lead = max(scored, key=lambda each: (_REALISM.index(kind_of([contents.studies[each.name]])), each.n))
    of_levels = contents.studies[lead.name].of_levels
    unit, action = ("level", "what was cut away") if of_levels else ("participant", "the AI’s action")
    return Finding(_verdict(lead, unit), [_win_rates(lead, action), *filter(None, map(_retraining, checks))])


def held_out_sets(contents: Contents) -> list[HeldOutSet]:
    """Who is in each test set, and how its instances become the evaluations' examples."""
    errors = {each.name: each for each in run_scores(contents, LABELLING_ERROR)}
    test_sets = []
    for actions in run_scores(contents, EXPLAINABILITY):
        study = contents.studies[actions.name]
        sentences = _who(contents, study), _examples(study, actions, errors[study.name])
        test_sets.append(HeldOutSet(study.name, actions.origin, " ".join(sentences)))
    return test_sets


def _verdict(scores: Scores, unit: str) -> str:
    """A method clearly beats the controls if its interval of wins lies wholly above each of theirs."""
    highs = [each.win_rate.high for each in scores.methods if each.method not in SHOWN]
    if None in highs:
        return f"One {unit} is too few to rank the methods."
    bar = max(filter(None, highs), default=0)
    better = [each.method for each in scores.methods if each.method in SHOWN and (each.win_rate.low or 0) > bar]
    total = len(scores.methods) - len(highs)
    if not better:
        return f"{'Neither' if total == 2 else 'No'} method clearly beats the controls."
    if len(better) == total:
        return f"{'Both' if total == 2 else f'All {total}'} methods clearly beat the controls."
    return f"Only {listing(map(method, better))} clearly beat{'s' * (len(better) == 1)} the controls."


def _win_rates(scores: Scores, action: str) -> str:
    ranked = sorted(scores.methods, key=lambda each: -(each.win_rate.value or 0))
    wins = {each.method: number(each.win_rate.value, WINS) for each in ranked}
    first, *others = (name for name in wins if name in SHOWN)
    control = next(name for name in wins if name not in SHOWN)
    return (
        f"In {scores.name} ({scores.origin}; {count(scores.n, 'example')}), {method(first)} names a level that holds "
        f"more of {action} than random levels do {wins[first]} of the time"
        + "".join(f", {'and ' * (name == others[-1])}{method(name)} {wins[name]}" for name in others)
        + f". The better control, “{method(control)}”, does so {wins[control]} of the time."
    )


def _retraining(checked: Checked) -> str | None:
    values = {row.method: row.estimate.value for row in checked.rows if row.method in SHOWN}
    if checked.check != CHECKS["lds"] or not values:
        return None
    listed = listing(f"{number(value, checked.check.form)} for {method(name)}" for name, value in values.items())
    return f"The rank correlation with what retraining really does (the LDS) is {listed}, where 0 is chance."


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
