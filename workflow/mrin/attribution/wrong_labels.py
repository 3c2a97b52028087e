"""Which labels the other examples contradict.

A network can memorise any label, so its own loss says little. A ridge regression on some features is asked instead,
with each example left out in turn, which has a closed form. Copies of an example are left out with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from mrin.attribution.duplicates import copy_groups
from mrin.attribution.input_encoding import EncodedInputs
from mrin.attribution.label_noise import Candidates, LabelNoise, Posterior
from mrin.attribution.refit import LeftOut
from mrin.attribution.solver import Features, WeightedRows
from mrin.attribution.threads import side_by_side
from mrin.attribution.wrong_values import check_values

_DAMPING = 1.0  # in mean squared lengths of the features
_FAR_WORSE = 0.5  # predictions with less than this share of the best ones' skill are not used
_LEAKY = 0.35  # the same beside a network that is not perturbed, whose memory adds to its skill
_HIDDEN = 2.0  # the most by which the perturbed network's memory is taken to lower the count
_CHANCE_COPIES = 0.1  # leaving out a mere neighbour too does no harm, so the search for copies is generous
_SURE = 0.6  # a prediction beyond this counts double
_RARE = 0.4  # of an even share of the examples
_TREES, _TREE_ROWS, _TREE_OUTPUTS = 64, 4000, 32  # of a forest; the most examples for a tree, and outputs
_ENOUGH = 200  # examples to tell how sharp the predictions are
_FEW = 25  # distinct inputs


class Views(NamedTuple):
    """Features of the examples, from those that remember most of their labels to those that remember nothing."""

    network: Sequence[np.ndarray] = ()
    perturbed: Sequence[np.ndarray] = ()  # from the network with much more noise in its weights
    inputs: EncodedInputs | None = None
    is_table: bool = False  # whether a random forest is to be asked about the inputs too


@dataclass(frozen=True)
class LabelCheck:
    suspicion: np.ndarray  # for each example; higher is likelier wrong
    expected: np.ndarray  # (examples, outputs): the targets that the other examples suggest
    wrong: int  # an estimate of how many are
    chances: np.ndarray = field(default_factory=lambda: np.empty(0))  # of each to be wrong

    def __post_init__(self) -> None:
        if not len(self.chances):  # format 2 stores none
            object.__setattr__(self, "chances", 1.0 * (self.ranking.argsort() < self.wrong))

    @classmethod
    def fit(cls, views: Views, targets: np.ndarray, counts: np.ndarray, kind: str, *, first: int = 0) -> "LabelCheck":
        """Only the examples that count are used or suspected. Those before the `first` are used, and not checked."""
        firsts = representatives(views.inputs, targets, counts)
        rows, places = np.unique(firsts[counts], return_inverse=True)
        check = _check_values if kind == "linear" else _check_classifier
        found = check(views, rows, targets[rows], kind, np.isin(rows, firsts[first:]), np.bincount(places) > 1)
        suspicion, chances, expected = np.zeros(len(targets)), np.zeros(len(targets)), targets.copy()
        suspicion[counts], chances[counts], expected[counts] = (each[places] for each in found)
        suspicion[~counts] = suspicion[counts].min() - 1 if kind != "linear" else 0
        return cls(suspicion[first:], expected[first:], round(float(chances[first:].sum())), chances[first:])

    @property
    def ranking(self) -> np.ndarray:
        return np.argsort(-self.suspicion, kind="stable")


def representatives(inputs: EncodedInputs | None, targets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each example, the first of its copies if they all have one label, since they are one piece of evidence.

    In a table with few distinct rows, repeats are separate observations. That shows in labels that often disagree.
    """
    firsts, rows = np.arange(len(targets)), np.flatnonzero(counts)
    if inputs is None:
        return firsts
    exact, near = copy_groups(inputs.digests[rows], inputs.signatures[rows], chance=_CHANCE_COPIES)
    for groups in (exact, near) if np.count_nonzero(np.bincount(exact)) >= _FEW else ():
        mixed = np.bincount(groups, (targets[rows] != targets[rows[groups]]).any(axis=1), len(rows)) > 0
        if mixed.sum() <= 0.5 * (np.bincount(groups) > 1).sum():
            firsts[rows] = np.where(mixed[groups], firsts[rows], rows[groups])
    return firsts


Findings = tuple[np.ndarray, np.ndarray, np.ndarray]  # suspicions, chances of being wrong, and expected targets


def _check_values(views: Views, rows: np.ndarray, targets: np.ndarray, *_: object) -> Findings:
    if views.network:
        return check_values([_rows(each, rows) for each in views.network], targets)
    features = _of_inputs(views, rows)
    for each in _of_a_forest(views, rows, targets):
        features = [np.c_[features[0][:], (each - each.mean(axis=0)) / each.std(axis=0).clip(1e-30)]]
    return check_values(features, targets)


def _check_classifier(
    views: Views, rows: np.ndarray, targets: np.ndarray, kind: str, checked: np.ndarray, repeated: np.ndarray
) -> Findings:
    """The ranking comes from the inputs and the network together, and the count from the inputs alone.

    That is because a network's features remember some of its wrong labels, which lowers the count. They remember a
    `repeated` example best. Predictions that are far worse than the best ones are not used.
    """

    def predictions(features: Sequence[Features]) -> list[np.ndarray]:
        each = list(side_by_side(lambda own: LeftOut(own, _DAMPING).predictions(targets), features)) if features else []
        return [np.mean(each, axis=0)] if each else []

    def useful(sides: list[np.ndarray], share: float = _FAR_WORSE) -> list[np.ndarray]:
        skills = [_skill(each, targets) for each in sides]
        return [each for each, skill in zip(sides, skills, strict=True) if skill >= share * max(skills)] or sides

    of_inputs = useful([*predictions(_of_inputs(views, rows)), *_of_a_forest(views, rows, targets)])
    plain = predictions([_rows(each, rows) for each in views.network[: 1 if views.perturbed else None]])
    perturbed = predictions([_rows(each, rows) for each in views.perturbed])
    network = useful([*plain, *perturbed])[-1:]
    is_perturbed = bool(perturbed) and network[0] is perturbed[0]
    sides = useful(
        [*network, *([np.mean(of_inputs, axis=0)] if of_inputs else [])], _FAR_WORSE if is_perturbed else _LEAKY
    )
    check = _check_classes if kind == "softmax" else _check_labels
    odds, expected = check(np.where(repeated[:, None], sides[-1], np.mean(sides, axis=0)), targets, checked)
    if len(sides) > 1:
        lower, unbiased = (special.expit(each[checked]).sum() for each in (odds, check(sides[-1], targets, checked)[0]))
        if lower < (count := min(unbiased, _HIDDEN * lower if is_perturbed else np.inf)):
            odds += optimize.brentq(lambda shift: special.expit(odds[checked] + shift).sum() - count, 0, 1e3)
    return odds, special.expit(odds), expected


def _rows(features: np.ndarray, rows: np.ndarray) -> Features:
    return features if len(rows) == len(features) else WeightedRows(features, rows, np.ones(len(rows), np.float32))


def _of_inputs(views: Views, rows: np.ndarray) -> list[Features]:
    return [_rows(views.inputs.features, rows)] if views.inputs and views.inputs.features.size else []


def _of_a_forest(views: Views, rows: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Each row's targets, as the trees that did not see it predict them. Trees pass over columns that say nothing."""
    if not (views.inputs and views.is_table and len(rows) >= _FEW and targets.shape[1] <= _TREE_OUTPUTS):
        return []
    from sklearn.ensemble import RandomForestRegressor

    table = views.inputs.signatures[rows]
    forest = RandomForestRegressor(
        _TREES,
        min_samples_leaf=3,
        max_features=int(np.clip(table.shape[1] // 3, 1, 16)),
        max_samples=min(_TREE_ROWS, int(0.7 * len(rows))),
        oob_score=lambda *_: 0,
        random_state=0,
    )
    return [forest.fit(table, targets.squeeze()).oob_prediction_.reshape(targets.shape).astype(np.float32)]


def _skill(predictions: np.ndarray, targets: np.ndarray) -> float:
    """How far their squared error is below that of the mean target."""
    return float(targets.var(axis=0).sum() - np.square(predictions - targets).mean(axis=0).sum())


def _check_classes(predictions: np.ndarray, targets: np.ndarray, checked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log-odds that each label is wrong, and the chances of the classes to take its place."""
    predictions = _levelled(predictions, targets)
    predictions += (predictions - _SURE).clip(0)  # a prediction stops near 1, where a logit would go on rising
    candidates = Candidates.of(predictions, targets.argmax(axis=1))
    guess = (
        LabelNoise.fit(candidates, targets.shape[1]).point[0] if checked.sum() < min(_ENOUGH, len(checked)) else None
    )
    noise = LabelNoise.fit(Candidates(*(each[checked] for each in candidates)), targets.shape[1], guess=guess)
    posterior = noise.posterior(candidates)
    return posterior.log_odds, _expected(posterior, targets)


def _levelled(predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Damping shrinks a rare class's predictions most. This gives it the same gap to other examples as the rest."""
    is_rare = targets.mean(axis=0) < _RARE / targets.shape[1]
    is_rare |= is_rare.any() and len(is_rare) == 2  # each of two predictions mirrors the other
    own, others = ((predictions * each).sum(axis=0) / each.sum(axis=0).clip(1) for each in (targets, 1 - targets))
    gaps = (own - others).clip(0.3 * max((own - others).max(), 1e-3))
    return np.where(is_rare, (predictions - others) * (gaps.max() / gaps), predictions)


def _expected(posterior: Posterior, targets: np.ndarray) -> np.ndarray:
    others = np.zeros_like(targets)
    np.put_along_axis(others, posterior.rivals, posterior.shares, axis=1)
    return np.where((posterior.agrees & (posterior.log_odds < 0))[:, None], targets, others)


def _check_labels(predictions: np.ndarray, targets: np.ndarray, checked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each label as two classes. An example is wrong if any of its labels is."""
    pairs = zip(predictions.T, targets.T, strict=True)
    found = [_check_classes(np.c_[1 - own, own], np.c_[1 - target, target], checked) for own, target in pairs]
    odds, expected = (np.array(each) for each in zip(*found, strict=True))
    wrong = np.logaddexp(0, odds).sum(axis=0).clip(1e-300)  # minus the logarithm of the chance that all are right
    changes = (odds > 0) | (odds == odds.max(axis=0))
    return wrong + np.log(-np.expm1(-wrong)), np.where(changes, expected[..., 1], targets.T).T
