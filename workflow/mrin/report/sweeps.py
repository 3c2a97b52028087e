"""Which settings of a sweep win, and whether their lead is larger than what a change of seed does."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mrin.evaluation.columns import EXPLAINABILITY, SWAP_WIN_RATE
from mrin.report.comparison import Compared, Spread, Variant
from mrin.report.wording import method, number


class Measure(NamedTuple):
    title: str
    spreads: list[Spread]  # of each variant
    form: str
    sign: int = 1  # −1 if lower is better


class Outcome(NamedTuple):
    """Of one sweep on one test set."""

    group: str
    winner: Variant | None  # by the first measure on which its variants differ
    sentences: list[str]  # for each such measure


def sweep_outcomes(compared: Compared) -> list[Outcome]:
    groups = dict.fromkeys(each.group for each in compared.variants)
    sweeps = (compared._replace(variants=[each for each in compared.variants if each.group == name]) for name in groups)
    return [_outcome(sweep) for sweep in sweeps if sweep.variants[1:]]


def _outcome(sweep: Compared) -> Outcome:
    group = sweep.variants[0].group
    if len(sweep.alike()) > 1:
        return Outcome(group, None, ["Its runs met different examples, so they cannot be ranked on this test set."])
    judged = list(filter(None, (_judged(each, sweep.variants) for each in _measures(sweep))))
    sentences = [text for _, text in judged] or ["Its settings make no difference to the agent or to the swap wins."]
    return Outcome(group, judged[0][0] if judged else None, sentences)


def _measures(sweep: Compared) -> Iterator[Measure]:
    """In order of importance. The paper's agent learns to lower the squared error, and places few details."""
    variants = sweep.variants
    if sweep.agents == {"paper"} and sweep.has_same_targets:
        yield Measure("the agent’s squared error", [each.agent("relative_error") for each in variants], ".4f", -1)
    yield Measure("the agent’s detail precision", [each.agent("detail_precision") for each in variants], ".3f")
    for name in sweep.methods:
        spreads = [each.score(EXPLAINABILITY, name, SWAP_WIN_RATE) for each in variants]
        yield Measure(f"the swap wins of {method(name)}", spreads, ".1%")


def _judged(measure: Measure, variants: Sequence[Variant]) -> tuple[Variant | None, str] | None:
    """The winner, unless two tie, and a sentence. It is None where all have the same value."""
    pairs = zip(measure.spreads, variants, strict=True)
    known = [(each.mean, each.sd, variant) for each, variant in pairs if each.mean is not None]
    ranked = sorted(known, key=lambda each: -measure.sign * each[0])
    if len({mean for mean, _, _ in ranked}) < 2:
        return None
    (best, best_sd, winner), (next_best, next_sd, runner_up), *_ = ranked
    value = number(best, measure.form)
    if best == next_best:
        return None, f"By {measure.title}, {winner.swept} and {runner_up.swept} tie for first place at {value}."
    sentence = (
        f"By {measure.title}, {winner.swept} wins with {value}, "
        f"against {number(next_best, measure.form)} for {runner_up.swept}."
    )
    if best_sd is None or next_sd is None:
        return winner, f"{sentence} With one seed each, there is no telling whether that lead is chance."
    spread = max(best_sd, next_sd)
    verdict = "exceeds" if abs(best - next_best) > spread else "does not exceed"
    return winner, f"{sentence} That lead {verdict} the seeds’ spread of ±{number(spread, measure.form)}."
