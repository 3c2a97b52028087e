"""The result of `repair`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mrin.attribution.library.choosing import Choice
from mrin.attribution.library.decisions import DROP, read_decisions
from mrin.attribution.library.labelled_data import LabelledData
from mrin.attribution.library.position_labels import PositionLabels
from mrin.attribution.library.validation import Interval, Outcome, Validator
from mrin.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REPEATS = 3  # trainings of each kind
_NOTHING, _RANDOM, _PLAN = "all rows", "as many dropped at random", "the plan"


class Plan:
    """Which training examples to keep, and the labels to train them on: use `x[plan.keep]` and `plan.y[plan.keep]`.

    Attributes:
        keep: A mask with a value for each training example.
        y: The labels in the form in which they were given, with a row for each training example, also a dropped one.
        gain: The expected fall in the validation set's mean log loss or squared error, or None without such a set.
        accuracy_gain: For a classifier, the expected rise in its accuracy, as a share.
        retrained: If `repair` was given a function that trains, each training's loss and accuracy on that set.
    """

    def __init__(
        self,
        labels: LabelledData | PositionLabels,
        ids: list[str],
        choice: Choice,
        validated: tuple[Validator, Outcome] | None = None,
        decided: np.ndarray | None = None,
    ) -> None:
        self._labels, self._ids, self._choice, self._validated = labels, ids, choice, validated
        self._labelled = labels if isinstance(labels, LabelledData) else None
        self._decided = np.zeros(len(ids), bool) if decided is None else decided
        self._relabelled = (choice.targets != labels.targets).any(axis=1) & choice.keep
        self.keep, self.y = choice.keep.copy(), labels.relabelled(self._relabelled, choice.targets)
        self.gain: Interval | None = validated[0].interval(0 - validated[1].loss) if validated else None
        self._classifies = self._labelled is None or self._labelled.head.kind != "linear"
        self.accuracy_gain = validated[0].interval(validated[1].accuracy) if validated and self._classifies else None
        self.retrained: pd.DataFrame | None = None

    def __repr__(self) -> str:
        dropped, relabelled, count = (~self.keep).sum(), self._relabelled.sum(), len(self.keep)
        if not self._labels.targets.size:
            advice = "Labels can be corrected only if y is one array of class numbers. Use review to drop suspects."
            return f"Of {count:,} rows, drop {dropped:,}. {advice}"
        if not dropped and not relabelled:
            why = "No change clearly helps the validation set" if self._validated else "No label is clearly wrong"
            return f"Keep all {count:,} rows as they are. {why}."
        lines = [f"Of {count:,} rows, drop {dropped:,} and relabel {relabelled:,}."]
        if self.gain is None:
            lines.append("There is no validation set, so the gain has not been estimated.")
        else:
            lines.append(
                "Expected fall in the {}: {:.3g} (95% interval {:.3g} to {:.3g}).".format(self._loss, *self.gain)
            )
        if self.accuracy_gain:
            points = (100 * each for each in self.accuracy_gain)
            lines.append("Expected rise in accuracy: {:.1f} points ({:.1f} to {:.1f}).".format(*points))
        if self.retrained is not None:
            measure, form = ("accuracy", ".1%") if self.accuracy_gain else ("loss", ".3g")
            means = self.retrained.groupby("data", sort=False)[measure].mean().items()
            lines.append(
                f"The {measure} after retraining: {', '.join(f'{own:{form}} with {name}' for name, own in means)}."
            )
        return "\n".join(lines)

    def to_frame(self) -> pd.DataFrame:
        """A row for each example that is dropped or relabelled, with the reason."""
        labelled, choice, rows = self._labelled, self._choice, np.flatnonzero(~self.keep | self._relabelled)
        table = pd.DataFrame({"row": rows, "id": [self._ids[row] for row in rows]})
        table["decision"] = np.where(self.keep[rows], "relabel", "drop")
        if labelled:
            table["label"], new = (labelled.labels(each[rows]).tolist() for each in (labelled.targets, choice.targets))
            table["new_label"] = pd.Series(new, dtype=object).where(self.keep[rows], None)
        reasons = np.where(choice.harmful, "harms the validation set", "looks wrong")
        return table.assign(reason=np.where(self._decided, "your decision", reasons)[rows])

    def with_decisions(self, path: Path | str) -> "Plan":
        """A new plan, in which a person's decisions take the place of this one's for the rows that they cover.

        Args:
            path: A CSV file as the review page saves it, with the columns `row` or `id`, `decision` and `new_label`.
        """
        keep, harmful, decided = map(np.copy, (self._choice.keep, self._choice.harmful, self._decided))
        targets = self._choice.targets.astype(float)
        for row, own in read_decisions(Path(path).expanduser(), self._ids, self._labelled).items():
            keep[row], targets[row] = (own != DROP, self._labels.targets[row]) if isinstance(own, str) else (True, own)
            decided[row], harmful[row] = True, False
        validated = self._validated
        if validated is not None:
            validator, change = validated
            validated = (
                validator,
                change.minus(validator.change(*self._choice[:2]).minus(validator.change(keep, targets))),
            )
        return Plan(self._labels, self._ids, Choice(keep, targets, harmful), validated, decided)

    def plot(self) -> "Figure":
        """Draw the plan's gain beside that of dropping as many rows at random: as expected, and as retrained."""
        from mrin.attribution.library.plan_chart import draw_gains

        return draw_gains(*self._gains())

    def _gains(self) -> tuple[str, dict[str, Interval], dict[str, np.ndarray]]:
        if self._validated is None:
            raise InputError("there is no gain to plot, because repair was not given a validation set")
        validator, change = self._validated
        measure, unit = ("accuracy", 100) if self.accuracy_gain else ("loss", -1)
        at_random = validator.change(self._at_random(0), self._labels.targets)
        expected = {
            name: validator.interval(unit * getattr(own, measure))
            for name, own in ((_RANDOM, at_random), (_PLAN, change))
        }
        found = {}
        if self.retrained is not None:
            values = {
                str(name): unit * own.to_numpy() for name, own in self.retrained.groupby("data", sort=False)[measure]
            }
            found = {name: own - values[_NOTHING].mean() for name, own in values.items()}
        return "Rise in accuracy (points)" if self.accuracy_gain else f"Fall in the {self._loss}", expected, found

    def _retrain(self, outputs_after: Callable[[np.ndarray, Any], np.ndarray]) -> None:
        """`outputs_after` trains on a mask of the examples with some labels, and gives the validation set's logits."""
        assert self._validated is not None
        validator, given, rows = self._validated[0], self._labels.given, []
        for repeat in range(_REPEATS):
            trials = {_NOTHING: (np.ones(len(given), bool), given)}
            if (~self.keep | self._relabelled).any():
                trials |= {_RANDOM: (self._at_random(repeat), given), _PLAN: (self.keep, self.y)}
            for name, (keep, y) in trials.items():
                outcome = validator.outcome_of(outputs_after(keep.copy(), y.copy())[None])
                rows.append((name, keep.sum(), validator.mean(outcome.loss)[0], validator.mean(outcome.accuracy)[0]))
        table = pd.DataFrame(rows, columns=["data", "rows", "loss", "accuracy"])
        self.retrained = table if self.accuracy_gain else table.drop(columns="accuracy")

    def _at_random(self, seed: int) -> np.ndarray:
        """A mask that drops as many examples as the plan changes."""
        return np.random.default_rng(seed).permutation(self.keep & ~self._relabelled)

    @property
    def _loss(self) -> str:
        return "log loss" if self._classifies else "squared error"
