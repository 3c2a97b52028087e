"""The outcome of a label check, as the answers and the review page show it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mrin.attribution.library.answers import Example, ExampleList
from mrin.attribution.library.labelled_data import LabelledData
from mrin.attribution.library.views import TrainingInputs
from mrin.attribution.wrong_labels import LabelCheck


@dataclass(frozen=True)
class Suspects:
    ids: Sequence[str]
    inputs: TrainingInputs
    scores: np.ndarray
    is_suspect: np.ndarray
    labels: Sequence[Any]
    suggested: Sequence[Any]
    estimate: int | None
    checked: int  # how many labels there are; an example may have one for each position
    confusions: pd.DataFrame | None
    labelled: LabelledData | None = None  # unless the labels are of positions
    marked: Callable[[list[int]], dict[int, Any]] | None = None  # for those: the chance of each to be wrong

    @property
    def ranking(self) -> np.ndarray:
        return np.argsort(-self.scores, kind="stable")

    def listed(self, k: int | None) -> ExampleList:
        counted = "too many labels are plausible to count the wrong ones"
        if self.estimate is not None:
            counted = f"about {self.estimate:,} of {self.checked:,} labels look wrong"
        title = f"Likeliest mislabelled ({counted})"
        examples = [self.example(row, self.scores[row]) for row in self.ranking[:k]]
        return ExampleList(examples, title, self.inputs, self.estimate, self.confusions)

    def example(self, row: int, score: float) -> Example:
        example = Example(int(row), self.ids[row], float(score))
        example.label, example._verdict, example._marked = self.labels[row], self.verdict, self.marked
        return example

    def verdict(self, row: int) -> tuple[bool, Any]:
        return bool(self.is_suspect[row]), self.suggested[row]


def suspects_of(
    labelled: LabelledData, check: LabelCheck, targets: np.ndarray, ids: Sequence[str], inputs: TrainingInputs
) -> Suspects:
    labels, suggested = (labelled.labels(each).tolist() for each in (targets, check.expected))
    table, head = None, labelled.head
    if len(labelled.class_targets):
        given, expected = (np.c_[1 - each, each] if head.binary else each for each in (targets, check.expected))
        rivals = np.where(given == given.max(axis=1, keepdims=True), 0, expected + 1e-9)
        counts = sparse.csr_array(given).T @ (rivals * (check.chances / rivals.sum(axis=1).clip(1e-30))[:, None])
        table = confusion_table(sparse.coo_array(counts), labelled.labels(labelled.class_targets))
    is_suspect = check.ranking.argsort() < check.wrong
    return Suspects(ids, inputs, check.suspicion, is_suspect, labels, suggested, check.wrong, len(ids), table, labelled)


def confusion_table(counts: sparse.coo_array, names: np.ndarray) -> pd.DataFrame:
    """From the expected numbers of wrong labels by label and true class: the pairs that have any, commonest first."""
    counts.sum_duplicates()
    table = pd.DataFrame(
        {"true": names[counts.col], "label": names[counts.row], "count": counts.data.round().astype(int)}
    )
    return table[table["count"] > 0].sort_values("count", ascending=False, kind="stable", ignore_index=True)
