"""What a run found, in plain sentences made from its numbers. The report and the end of a run both show them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from mrin.attribution.methods import METHODS, SHOWN
from mrin.evaluation.columns import EXPLAINABILITY, NONE, PLANTED, SWAP_CHANCE
from mrin.game.definition import Game
from mrin.report.checks import Checked
from mrin.report.contents import Contents
from mrin.report.held_out import actions_in, leading_set
from mrin.report.scores import Predictions, Scores, run_predictions, run_scores
from mrin.report.wording import WINS, count, listing, method, number, points

T = TypeVar("T")

_METHODS = {
    "mrin": "is the method of the paper Explainability via Responsibility. It names the example that most changed "
    "the most active filter of the agent’s network.",
    "influence": "estimates which example, if it were left out of training, would most weaken the agent’s suggestions.",
}
_AGENTS = {
    "paper": ("the paper’s agent", "a large network that learns which additions were kept"),
    "local": ("the local agent", "a small network that learns from finished levels"),
}


class Finding(NamedTuple):
    agent: str  # its name in a sentence
    about: str  # what that agent is
    headline: str
    evidence: list[str]


def setting(game: Game) -> str:
    """What a reader has to know first."""
    return (
        "A designer and an AI, called the agent, take turns adding objects to a level of the game "
        f"{game.name.rstrip('.')}. An explanation of the agent’s turn shows the training example most "
        "responsible for it, and the level that this example became."
    )


def method_descriptions(methods: Iterable[str]) -> dict[str, str]:
    """For each method, what follows its name in a sentence that introduces it."""
    further = {name: f"is a further method. {listed.about or listed.title + '.'}" for name, listed in METHODS.items()}
    return {name: (further | _METHODS)[name] for name in methods}


def first_of_each_agent(runs: Iterable[tuple[str, T]]) -> list[T]:
    """From pairs of a kind of agent and a run, the runs whose findings are told."""
    first: dict[str, T] = {}
    for agent, run in runs:
        first.setdefault(agent, run)
    return list(first.values())


def finding(contents: Contents, checks: Sequence[Checked]) -> Finding:
    """It describes one test set, and mentions the others where their verdicts differ."""
    agent, retrained = _AGENTS[contents.settings.agent], list(filter(None, map(_retraining, checks)))[:1]
    if not (lead := leading_set(contents)):
        more_than = count(contents.settings.evaluation.more_than, "object")
        why = f"No test instance has an action of more than {more_than}."
        evidence = [why if contents.explanations else "No instance was held out.", *retrained]
        return Finding(*agent, "There is nothing to score.", evidence)

    predictions = {each.name: each for each in run_predictions(contents)}
    verdicts = {each.name: _verdicts(each, predictions.get(each.name)) for each in run_scores(contents, EXPLAINABILITY)}
    told = verdicts.pop(lead.name)
    headline = " ".join(f"{each[0].upper()}{each[1:]}." for each in told) or _no_verdict(contents, lead)
    where = f"In the test set {lead.name} ({lead.origin}; {count(lead.n, 'example')})"
    overlaps = _overlaps(lead, actions_in(contents, lead.name))
    evidence = [
        f"{where}, {overlaps[0]}",
        *(f"In the paper’s own test, {each}" for each in overlaps[1:] if contents.settings.agent == "paper"),
        *_stand_in(predictions.get(lead.name)),
        *retrained,
        *(
            f"In the test set {name}, {listing(news)}."
            for name, own in verdicts.items()
            if (news := _without(own, told))
        ),
    ]
    return Finding(*agent, headline, evidence)


def _verdicts(scores: Scores, predictions: Predictions | None) -> list[str]:
    """A clause for each test that has intervals. A result is clear if its whole interval is above chance."""
    lows = {each.method: each.swap_win_rate.low for each in scores.methods if each.method in SHOWN}
    clauses = []
    if any(low is not None for low in lows.values()):
        fits = {name: (low or 0) > SWAP_CHANCE for name, low in lows.items()}
        clauses.append(_those_that(fits, "find", "levels that resemble what was added"))
    if predictions and predictions.n:
        helps = {name: each.is_clear for name, each in predictions.methods.items() if name in SHOWN}
        if any(helps.values()) or predictions.methods[PLANTED].is_clear:
            clauses.append(_those_that(helps, "help", "to predict the agent"))
    return clauses


def _those_that(passed: Mapping[str, bool], verb: str, rest: str) -> str:
    names = [method(name) for name in passed if passed[name]]
    if not names:
        who = "neither method" if len(passed) == 2 else "no method"
    elif len(names) == len(passed):
        who = "both methods" if len(passed) == 2 else f"all {len(passed)} methods"
    else:
        who = f"only {listing(names)}"
    return f"{who} clearly {verb}{'s' * (len(names) < 2)} {rest}"


def _without(clauses: Sequence[str], told: Sequence[str]) -> list[str]:
    return [each for each in clauses if each not in told]


def _no_verdict(contents: Contents, scores: Scores) -> str:
    if not contents.has_swap_test:
        return "These results are from an earlier release, and `mrin run` will add the tests that judge the methods."
    people = count(scores.participants, "level" if contents.studies[scores.name].of_levels else "participant")
    return f"With {people}, there is too little data to judge the methods."


def _overlaps(scores: Scores, actions: str) -> list[str]:
    """The swap test where it could be made, and then the paper's own test."""
    methods = [each for each in scores.methods if each.method in SHOWN]
    wins = {each.method: number(each.win_rate.value, WINS) for each in scores.methods}
    rates = _by_method({each.method: wins[each.method] for each in methods}, "of the time")
    papers = f"the explaining level beats random levels {rates}, but one fixed level scores {wins['best_level']}."
    if any(each.swap_win_rate.value is None for each in methods):
        return [f"as a match for {actions}, {papers}"]
    swaps = {each.method: number(each.swap_win_rate.value, WINS) for each in methods}
    better = f"{actions} resemble the level that explains them more than one that explains someone else’s turn"
    return [f"{better} {_by_method(swaps, 'of the time')}. Chance is {SWAP_CHANCE:.0%}.", papers]


def _by_method(values: Mapping[str, str], unit: str) -> str:
    """As in `2 points with mrin and 3 with influence`."""
    first = next(iter(values))
    return listing(f"{value}{f' {unit}' * (name == first)} with {method(name)}" for name, value in values.items())


def _stand_in(predictions: Predictions | None) -> Iterator[str]:
    if not (predictions and predictions.n):
        return
    rows = predictions.methods
    gains = _by_method({name: points(each.gain.value) for name, each in rows.items() if name in SHOWN}, "points")
    yield (
        "A model that stands in for the designer picks the agent’s next addition out of four "
        f"{number(rows[NONE].accuracy.value, WINS)} of the time. An explanation of the last turn changes "
        f"that by {gains}. A planted hint gives {points(rows[PLANTED].gain.value)}"
        + ("." if rows[PLANTED].is_clear else ", which is not a clear gain, so this test could miss a useful method.")
    )


def _retraining(checked: Checked) -> str | None:
    values = {row.method: row.estimate.value for row in checked.rows if row.method in (*SHOWN, "random")}
    listed = [f"{number(value, checked.check.form)} for {method(name)}" for name, value in values.items()]
    return f"{checked.check.finding} {listing(listed)}." if listed else None
