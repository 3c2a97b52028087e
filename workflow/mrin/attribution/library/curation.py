"""From training data to better training data: finding its faults, and deciding what to do about them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mrin.attribution.duplicates import copy_groups
from mrin.attribution.input_encoding import EncodedInputs
from mrin.attribution.library.answers import Example, ExampleList
from mrin.attribution.library.choosing import chosen, corrected_labels
from mrin.attribution.library.labelled_data import LabelledData
from mrin.attribution.library.plan import Plan
from mrin.attribution.library.position_data import PositionData
from mrin.attribution.library.position_labels import PositionLabels
from mrin.attribution.library.suspects import Suspects, suspects_of
from mrin.attribution.library.validation import Validator
from mrin.attribution.library.views import TrainingInputs
from mrin.errors import InputError

_CHANCE_COPIES = 0.0003  # unrelated near copies that an example may be expected to get
_FEWEST = 12  # validation examples


class Curation(ABC):
    """Training data, and the questions about its quality.

    Attributes:
        ids: Each training example's name, in their order.
    """

    ids: list[str]
    _inputs: TrainingInputs
    _positions: PositionData | None = None  # in place of `_labelled`, for sequences, images or several heads

    def mislabelled(self, k: int | None = None, *, x: Any = None, y: Any = None) -> ExampleList:
        """The likeliest mislabelled examples. The list's `estimate` is how many labels are wrong.

        Args:
            k: How many to list, or None for all.
            x: The inputs of other examples to check, such as a test set. By default, the training examples.
            y: Their labels, unless `x` holds them.
        """
        if k is not None:
            check_count("k", k)
        if x is None and y is not None:
            raise InputError("y was given without x; to check other examples, pass both their inputs and their labels")
        return (self._suspects if x is None else self._other_suspects(x, y)).listed(k)

    def duplicates(self, x_val: Any = None) -> pd.DataFrame:
        """The groups of copies and near copies among the training examples, and between them and some others.

        It has a row for each member of a group: its `group`, its `data` (training or validation), its `row` and `id`,
        whether it has an `exact` copy, and a training example's `label`. Groups that span both come first.

        Args:
            x_val: The inputs of a validation or test set, in any form that the training inputs may have.
        """
        parts = self._encoded(x_val)
        digests, signatures, _ = map(np.concatenate, zip(*(each for each, _ in parts), strict=True))
        ids, trained = np.array([name for _, own in parts for name in own], object), len(self.ids)
        exact, groups = copy_groups(digests, signatures, chance=_CHANCE_COPIES)
        members = np.flatnonzero((np.bincount(groups)[groups] > 1) & (groups < trained))
        spans = np.bincount(groups, np.arange(len(ids)) >= trained) > 0
        members = members[np.lexsort((groups[members], ~spans[groups[members]]))]
        labels = [] if self._positions else self._labelled().labels(self._labelled().targets).tolist()
        return pd.DataFrame(
            {
                "group": pd.factorize(groups[members])[0],
                "data": np.where(members < trained, "training", "validation"),
                "row": np.where(members < trained, members, members - trained),
                "id": ids[members],
                "exact": np.bincount(exact)[exact[members]] > 1,
                "label": pd.Series([labels[row] if row < len(labels) else None for row in members], dtype=object),
            }
        )

    def effect(self, rows: Any, x_val: Any, y_val: Any = None, *, sample_weight: Any = None) -> float:
        """The predicted change in a validation set's mean log loss, or squared error, if some examples are all dropped.

        For sequences, images or several heads, an example's loss is summed over its labels, as in `harmful`.

        Args:
            rows: Their row numbers or ids, a mask, or a list of examples such as `harmful` gives.
            x_val: The validation set's inputs, or a dataset of (x, y) or (x, y, weights) batches.
            y_val: Its labels, unless `x_val` holds them.
            sample_weight: Its examples' weights in that mean, unless `x_val` holds them.
        """
        keep, positions = ~_mask(rows, self.ids, self._inputs), self._positions
        if not (keep if positions else self._labelled().weights[keep]).any():
            raise InputError("these rows are all of the training data, so nothing would be left to train on")
        if positions:
            return positions.effect(keep, x_val, y_val, sample_weight)
        validation = (labelled := self._labelled()).held_out(x_val, y_val, sample_weight)
        if (found := labelled.retrained_effect(keep, validation)) is not None:
            return found
        validator = Validator(labelled, validation)
        return validator.mean(validator.change(keep, labelled.targets).loss)[0]

    def repair(
        self,
        x_val: Any = None,
        y_val: Any = None,
        *,
        sample_weight: Any = None,
        train: Callable[[np.ndarray, np.ndarray], Any] | None = None,
    ) -> Plan:
        """Decide which training examples to keep, drop or relabel. Nothing is changed until you train on the plan.

        Args:
            x_val: As for `effect`. Without a validation set, it only corrects clearly wrong labels.
            y_val: As for `effect`.
            sample_weight: As for `effect`.
            train: To check the plan by retraining nine times, a function `train(keep, y)` that returns a new model,
                trained on `x[keep]` and `y[keep]`.
        """
        if self._positions:
            if any(each is not None for each in (x_val, y_val, train)):
                raise InputError(
                    "repair cannot use a validation set or train for a model whose outputs are sequences, images or "
                    "several heads; call it without arguments"
                )
            labels = PositionLabels(self._suspects, self._positions.data().y)
            return Plan(labels, self.ids, labels.corrected())
        labelled = self._labelled()
        if x_val is None:
            if train is not None or y_val is not None:
                raise InputError("the validation set's inputs are missing; pass them as x_val")
            return Plan(labelled, self.ids, corrected_labels(labelled))
        validator = Validator(labelled, labelled.held_out(x_val, y_val, sample_weight))
        if (count := np.count_nonzero(validator.validation.weights)) < _FEWEST:
            raise InputError(f"repair needs at least {_FEWEST} validation examples, but there are {count}")
        choice, change = chosen(validator)
        plan = Plan(labelled, self.ids, choice, (validator, change))
        if train is not None:
            plan._retrain(lambda *data: labelled.logits_of(labelled.predictions(train(*data), validator.validation)))
        return plan

    def review(
        self,
        path: Path | str,
        k: int | None = None,
        *,
        class_names: Sequence[str] | Mapping[Any, str] | None = None,
        show: Any = None,
        overwrite: bool = False,
    ) -> Path:
        """Write a page on which a person decides about each suspect. It is one file, and works offline.

        Args:
            path: The HTML file. An earlier review page there is replaced.
            k: How many suspects to include. By default, half as many again as the estimate, from 50 to 5,000.
            class_names: A name for each class, in their order or in a dict.
            show: An image, text, list of tokens or row for each training example, to show in place of its input.
            overwrite: Whether a file there that is not a review page may be replaced.
        """
        from mrin.attribution.library.review import write_review

        if k is not None:
            check_count("k", k)
        return write_review(Path(path).expanduser(), self._suspects, k, class_names, show, overwrite=overwrite)

    @abstractmethod
    def _labelled(self) -> LabelledData: ...

    @abstractmethod
    def _encoded(self, others: Any) -> list[tuple[EncodedInputs, list[str]]]:
        """The training examples with their ids, and then any `others`."""

    @cached_property
    def _suspects(self) -> Suspects:
        if self._positions:
            return self._positions.suspects()
        labelled = self._labelled()
        return suspects_of(labelled, labelled.check, labelled.targets, self.ids, self._inputs)

    def _other_suspects(self, x: Any, y: Any) -> Suspects:
        if self._positions:
            return self._positions.suspects(x, y)
        others = (labelled := self._labelled()).listed(x, y)
        return suspects_of(labelled, labelled.check_others(others), others.targets, others.ids, others.inputs)


def check_count(name: str, value: object, *, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")


def _mask(rows: Any, ids: list[str], inputs: TrainingInputs) -> np.ndarray:
    if isinstance(rows, ExampleList) and rows._inputs is not inputs:
        raise InputError("rows is a list of other examples than this run's training examples")
    if isinstance(rows, pd.Index) and set(map(str, rows)) <= set(ids):  # a DataFrame's index gives the ids
        rows = list(map(str, rows))
    if isinstance(rows, pd.DataFrame):
        if "row" not in rows:
            raise InputError("rows is a DataFrame without a column named 'row'; to_frame() gives one that has it")
        rows = (rows[rows["data"] == "training"] if "data" in rows else rows)["row"]
    is_one = isinstance(rows, Example | str) or not isinstance(rows, Iterable)
    given = np.array([each.row if isinstance(each, Example) else each for each in ([rows] if is_one else rows)])
    if given.shape == (len(ids),) and given.dtype.kind in "iuf" and np.isin(given, (0, 1)).all() and len(ids) > 2:
        given = given.astype(bool)
    if given.dtype == bool:
        if given.shape != (len(ids),):
            raise InputError(f"there are {len(ids)} training examples, but the mask has the shape {given.shape}")
        return given
    if given.dtype.kind == "U":
        if unknown := sorted(set(given.ravel().tolist()) - set(ids)):
            raise InputError(f"no training example has the id {unknown[0]!r}")
        return np.isin(ids, given)
    if given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= len(ids)):
        raise InputError(f"rows must be ids, a mask, or whole numbers from 0 to {len(ids) - 1}")
    return np.isin(np.arange(len(ids)), given)
