"""What the page says of one dataset: how good the models are, what matters, how, and what would change a row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mrin.blackbox.comparison.records import MISSING, Aim, Column, Curve, DatasetSummary, Findings, RowAnswer
from mrin.report.blackbox_effects import PRESENT, Chart, chart, extremes, shown
from mrin.report.blackbox_format import exact_decimals, show, show_apart, where

MATTERS = 0.1  # of the first column's importance: one with less is not named in the lead
MIN_SCALE = 0.15  # of the largest effect, for the scale of the others


class Bar(NamedTuple):
    score: float
    spread: float
    width: float  # percent, like the ends of the spread
    low: float
    high: float
    label: str


class FeatureSection(NamedTuple):
    name: str
    column: Column
    matters: bool
    bars: dict[str, Bar]  # by model
    curves: list[Curve]
    chart: Chart
    summary: str  # of the class that changes most
    class_summaries: list[str]  # by output
    missing: int  # rows that lack the number


class FormattedAnswer(NamedTuple):
    answer: RowAnswer
    actual: str
    predicted: str
    outcome: str
    changes: list[tuple[str, str, str]]  # column, old, new


class DatasetSection:
    """Features are in the order of their importance to the best model."""

    def __init__(self, findings: Findings, data: DatasetSummary) -> None:
        self.data, self.classify = data, data.task == "classification"
        self.aim = findings.aims.get(data.dataset, Aim())
        self._columns = findings.columns.get(data.dataset, {})
        self.target = self._column(data.target)
        self.quality: dict[str, dict[str, float | None]] = {}
        for measure in where(findings.measures, dataset=data.dataset, method="model"):
            self.quality.setdefault(measure.model, {})[measure.measure] = measure.value
        self.models = list(self.quality)
        self.best = max(self.models, key=self._ranking_key)
        curves = where(findings.curves, dataset=data.dataset)
        self.outputs = list(dict.fromkeys(curve.output for curve in curves))
        # The class that is shown first is the wanted one, or else the rarer of two, which mirror each other.
        rarer = min(reversed(self.outputs), key=lambda output: self.target.counts.get(output, 0))
        self.focus = self.aim.wanted if self.aim.wanted in self.outputs else rarer if len(self.outputs) == 2 else None
        self.features = list(self._features(findings, curves))
        answers = where(findings.answers, dataset=data.dataset)
        self.rows = {model: [self._row(each) for each in where(answers, model=model)] for model in self.models}

    def learned(self, model: str) -> bool:
        return self.quality[model].get("learned") != 0

    def show_target(self, value: float | str) -> str:
        return show(self.target, value)

    def amount(self, change: float) -> str:
        """A change of the prediction, to two digits. A probability's is in points."""
        size = float(f"{100 * change if self.classify else change:.2g}")
        return show(Column() if self.classify else self.target, size, exact_decimals([size]))

    def _column(self, name: str) -> Column:
        return self._columns.get(name, Column())

    def _ranking_key(self, model: str) -> tuple[bool, float]:
        quality = self.quality[model]
        return self.learned(model), quality.get("gain") or quality.get("accuracy") or quality.get("r2") or 0

    def _features(self, findings: Findings, curves: list[Curve]) -> Iterator[FeatureSection]:
        scores = where(findings.scores, dataset=self.data.dataset, method="importance")
        unit, longest = self.quality[self.best].get("guess_error"), max(s.score + s.spread for s in scores)
        by_name: dict[str, list[Curve]] = {}
        for curve in curves:
            by_name.setdefault(curve.feature, []).append(curve)
        by_name = {name: shown(found, self._column(name)) for name, found in by_name.items()}
        largest = max(np.abs(curve.values).max() for found in by_name.values() for curve in found)

        def percent(score: float) -> float:
            return round(100 * max(score, 0) / longest, 1) if longest > 0 else 0

        ranked = sorted(where(scores, model=self.best), key=lambda score: -score.score)
        for own in ranked:
            name, column = own.feature, self._column(own.feature)
            bars = {
                s.model: Bar(
                    s.score,
                    s.spread,
                    percent(s.score),
                    percent(s.score - s.spread),
                    percent(s.score + s.spread),
                    (f"{s.score / unit:z.0%}" if unit else f"{s.score:z.2g}").replace("-", "−"),
                )
                for s in where(scores, feature=name)
            }
            matters = own.score > max(own.spread, MATTERS * ranked[0].score)
            drawn = chart(by_name[name], column, self.outputs, self.amount, min_scale=MIN_SCALE * largest)
            missing = 0 if drawn.categories else column.counts.get(MISSING, 0)
            best = where(by_name[name], model=self.best)
            by_class = [self._summary(where(best, output=output), column) for output in self.outputs if self.classify]
            summary = self._summary(best, column)
            yield FeatureSection(name, column, matters, bars, by_name[name], drawn, summary, by_class, missing)

    def _summary(self, curves: list[Curve], column: Column) -> str:
        found, one_class = extremes(curves, column), self.classify and curves[0].output == curves[-1].output
        if found.rise <= (1e-3 if self.classify else 1e-3 * 10**-self.target.decimals):
            return f"In most rows, {curves[0].feature} makes no difference" + f" to “{found.output}”" * one_class + "."
        low, high = show_apart(column, found.low, found.high, exact=False)
        if isinstance(found.high, str):
            high, low = ({MISSING: "missing", PRESENT: "present"}.get(text, f"“{text}”") for text in (high, low))
        ends = f"where {curves[0].feature} is {high} than where it is {low}"
        if self.classify:  # ALE adds up the steps of different rows, which can come to more than certainty
            return f"The chance of “{found.output}” is {self.amount(min(found.rise, 1))} points higher {ends}."
        return f"The predicted {self.data.target} is {self.amount(found.rise)} higher {ends}."

    def _row(self, answer: RowAnswer) -> FormattedAnswer:
        changes = [(c.feature, *show_apart(self._column(c.feature), c.old, c.new, exact=True)) for c in answer.changes]
        after = answer.predicted if answer.outcome is None else answer.outcome
        outcomes = show_apart(self.target, answer.predicted, after, exact=False)
        return FormattedAnswer(answer, self.show_target(answer.actual), *outcomes, changes)
