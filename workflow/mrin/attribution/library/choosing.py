"""Which training examples to drop or relabel.

First come the labels that the other examples contradict, and then the examples that harm the validation set. A step is
taken if the validation set clearly gains from it. If many labels look wrong, they are corrected unless that does harm.

Choosing by some validation examples always flatters the result on those. So they are split in three. Each third
measures the choices that the other two make, and that is the gain that is reported.
"""

from typing import NamedTuple

import numpy as np

from mrin.attribution.library.labelled_data import LabelledData
from mrin.attribution.library.validation import Outcome, Validator

_DROP, RELABEL = 0.4, 0.8  # the chance that a label is wrong, and that another one is right
_CUTS = (0.03, 0.08, 0.15, 0.3)  # shares of the examples to drop as harmful
_LABELS_HELP, _LABELS_HARM, _CUT_HELPS = 2.0, -1.0, 2.5  # gains in standard errors
_WORTH = 0.1  # dropping a tenth of the data must gain a point of accuracy, or a twentieth of the squared error
_MANY_WRONG = 0.07  # of the labels; more than hard examples explain, so they are corrected unless that does harm
_FOLDS = 3


class Choice(NamedTuple):
    keep: np.ndarray
    targets: np.ndarray
    harmful: np.ndarray  # which of the examples are dropped for that reason

    @classmethod
    def unchanged(cls, labelled: LabelledData) -> "Choice":
        return cls(np.ones(len(labelled.targets), bool), labelled.targets, np.zeros(len(labelled.targets), bool))

    def without(self, harms: np.ndarray, share: float) -> "Choice":
        harmful = (np.argsort(np.argsort(-harms)) < share * len(harms)) & (harms > 0) & self.keep
        return Choice(self.keep & ~harmful, self.targets, harmful)


def corrected_labels(labelled: LabelledData) -> Choice:
    """A label is changed only if the right one is clear. A regression's wrong values are dropped."""
    check, head, choice = labelled.check, labelled.head, Choice.unchanged(labelled)
    better, chances = check.expected.round(), check.chances * (head.kind != "linear")
    if head.kind == "softmax":
        better, chances = labelled.class_targets[check.expected.argmax(axis=1)], chances * check.expected.max(axis=1)
    relabel = chances > RELABEL
    targets = np.where(relabel[:, None], better, labelled.targets).astype(np.float32)
    return choice._replace(keep=relabel | (check.chances <= _DROP), targets=targets)


def chosen(validator: Validator) -> tuple[Choice, Outcome]:
    """The choice by all validation examples, and the change for each of them under the choice of the others."""
    count = len(validator.validation.weights)
    folds = np.random.default_rng(0).permutation(count) % _FOLDS == np.arange(_FOLDS)[:, None]
    choosers = [*~folds, np.ones(count, bool)]
    choice, nothing = corrected_labels(validator.labelled), Choice.unchanged(validator.labelled)
    change = validator.change(choice.keep, choice.targets)
    needed = _LABELS_HARM if validator.labelled.check.chances.mean() > _MANY_WRONG else _LABELS_HELP
    takes = [_z(validator, change.score, among) > needed for among in choosers]
    reported = np.array(change) * (np.array(takes[:-1]) @ folds)
    if not takes[-1]:
        choice, change = nothing, change.minus(change)

    harms = validator.harms(choice.keep, choice.targets, folds) * _may_go(validator, choice.targets)
    gains = {}  # by share: (the fold that ranks, the fields of an outcome, validation examples)
    for share in _CUTS:
        gains[share] = np.array([validator.change(*choice.without(own, share)[:2]).minus(change) for own in harms])
        if _z(validator, _by_others(gains[share][:, -1], folds, choosers[-1]), True) < -_CUT_HELPS:
            break  # a cut that merely does no good may be too small, since the rest of a bad group still does harm

    unit = 5 * validator.mean(validator.unchanged.loss)[0] if validator.labelled.head.kind == "linear" else 1

    def best_cut(among: np.ndarray) -> float:
        scores = {share: _by_others(own[:, -1], folds, among) for share, own in gains.items()}
        worth = {share: validator.mean(own, among)[0] - _WORTH * share * unit for share, own in scores.items()}
        helping = [
            share for share, own in scores.items() if worth[share] > 0 and _z(validator, own, among) > _CUT_HELPS
        ]
        return max(helping, key=worth.__getitem__, default=0)

    for at, fold in enumerate(folds):
        if share := best_cut(~fold):
            reported += fold * np.delete(gains[share], at, axis=0).mean(axis=0)
    return choice.without(harms.sum(axis=0), best_cut(choosers[-1])), Outcome(*reported)


def _by_others(values: np.ndarray, folds: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each validation example, the mean of the `values` of those folds `among` the choosers that it is not in."""
    used = ~folds & (folds & among).any(axis=1)[:, None]
    return (values * used).sum(axis=0) / used.sum(axis=0).clip(1)


def _z(validator: Validator, values: np.ndarray, among: np.ndarray | bool) -> float:
    mean, error = validator.mean(values, among)
    return mean / error if error else 0.0


def _may_go(validator: Validator, targets: np.ndarray) -> np.ndarray:
    """A class that the validation set lacks can only seem to do harm, so its examples stay."""
    head = validator.labelled.head
    if not len(validator.labelled.class_targets):
        return np.ones(len(targets), bool)
    return np.isin(head.labels(targets), head.labels(validator.validation.targets[validator.validation.weights > 0]))
