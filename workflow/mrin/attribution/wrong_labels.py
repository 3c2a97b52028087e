"""Which labels the other examples contradict.

A network can memorise any label, so its own loss says little. A ridge regression on its features is asked instead,
with each example left out in turn, which has a closed form.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from mrin.attribution.refit import inverse_factor, squared_lengths
from mrin.attribution.threads import side_by_side

_DAMPING = 1.0  # in mean squared lengths of the features
_FAR = 3.5  # robust standard deviations, beyond which a value counts as wrong; more with several outputs
_CLOSE = 0.15  # of the targets' standard deviation: the least that is taken as the errors'
_FAR_WORSE = 0.5  # as a share of the skill

Verdicts = tuple[np.ndarray, np.ndarray, np.ndarray]  # suspicions, chances of being wrong, and expected targets


@dataclass(frozen=True)
class LabelCheck:
    suspicion: np.ndarray  # for each example; higher is likelier wrong
    expected: np.ndarray  # (examples, outputs): the targets that the other examples suggest
    wrong: int  # an estimate of how many are

    @classmethod
    def fit(
        cls,
        views: Sequence[np.ndarray],
        blind: Sequence[np.ndarray],
        targets: np.ndarray,
        counts: np.ndarray,
        kind: str,
    ) -> "LabelCheck":
        """`views` are features of the examples, of which only those that count are used or suspected.

        A network's features remember a little of its wrong labels, which hardly harms the ranking but lowers the
        count. So the count is taken from the `blind` views, which remember less, unless they predict far worse.
        """
        judge = {"softmax": _judge_classes, "sigmoid": _judge_labels, "linear": _judge_values}[kind]
        rows = slice(None) if counts.all() else counts  # a slice copies nothing
        sides = [
            np.mean([*side_by_side(lambda each: left_out_predictions(each[rows], targets[rows]), side)], axis=0)
            for side in (views, blind)
            if side
        ]
        if blind and _skill(sides[1], targets[rows]) < _FAR_WORSE * _skill(sides[0], targets[rows]):
            del sides[1]
        suspicion, expected = np.zeros(len(targets)), targets.copy()
        suspicion[rows], chances, expected[rows] = judge(np.mean(sides, axis=0), targets[rows])
        if len(sides) > 1:
            chances = judge(sides[1], targets[rows])[1]
        return cls(suspicion, expected, round(float(chances.sum())))

    @property
    def ranking(self) -> np.ndarray:
        return np.argsort(-self.suspicion, kind="stable")


def left_out_predictions(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each example's targets as predicted by a ridge regression, around their mean, on all the others."""
    factor, centred = inverse_factor(features.T @ features, _DAMPING), targets - targets.mean(axis=0)
    fitted = features @ (factor.T @ (factor @ (features.T @ centred)))
    return targets - (centred - fitted) / np.maximum(1 - squared_lengths(features, factor), 1e-4)[:, None]


def _skill(predictions: np.ndarray, targets: np.ndarray) -> float:
    """How far their squared error is below that of the mean target."""
    return float(targets.var(axis=0).sum() - np.square(predictions - targets).mean(axis=0).sum())


def _judge_classes(predictions: np.ndarray, targets: np.ndarray) -> Verdicts:
    """By the likeliest account of the labels: a softmax of the predictions, with a share drawn from other classes.

    The suspicion is the log loss under that softmax, whose sharpness and biases are fitted along with the share.
    """
    given, classes = (np.arange(len(targets)), targets.argmax(axis=1)), targets.shape[1]

    def account(point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        logs = special.log_softmax(np.exp(point[0]) * predictions + point[2:], axis=1)
        own, share = np.exp(logs[given]), special.expit(point[1])
        return logs, (1 - share) * own, share * (1 - own) / (classes - 1)

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs, right, wrong = account(point)
        share, likelihood, slopes = special.expit(point[1]), right + wrong + 1e-300, np.exp(logs)
        slopes[given] -= 1
        slopes *= (np.exp(logs[given]) * (1 - share - share / (classes - 1)) / likelihood)[:, None]
        first = [np.exp(point[0]) * (slopes * predictions).sum(), (share - wrong / likelihood).sum()]
        # Weak priors settle what few examples leave open: no bias, and no wrong labels.
        prior, pull = point[2:] @ point[2:] / 2 + 5 * share, np.r_[0, 5 * share * (1 - share), point[2:]]
        return prior - np.log(likelihood).sum(), np.r_[first, slopes.sum(axis=0)] + pull

    bounds = [(-2, 5), (-15, 0), *[(None, None)] * classes]
    best = optimize.minimize(cost, np.r_[2, -3, np.zeros(classes)], jac=True, bounds=bounds, options={"maxiter": 50}).x
    logs, right, wrong = account(best)
    return -logs[given], wrong / (right + wrong + 1e-300), np.exp(logs)


def _judge_labels(predictions: np.ndarray, targets: np.ndarray) -> Verdicts:
    """Each label as two classes. An example is wrong if any of its labels is."""
    pairs = zip(predictions.T, targets.T, strict=True)
    verdicts = [_judge_classes(np.c_[1 - own, own], np.c_[1 - target, target]) for own, target in pairs]
    suspicions, chances, expected = (np.array(each) for each in zip(*verdicts, strict=True))
    return suspicions.max(axis=0), 1 - (1 - chances).prod(axis=0), expected[..., 1].T


def _judge_values(predictions: np.ndarray, targets: np.ndarray) -> Verdicts:
    """The suspicion is the largest error among an example's outputs, in robust standard deviations."""
    errors = targets - predictions
    errors -= np.median(errors, axis=0)
    spread = np.maximum(stats.median_abs_deviation(errors, scale="normal"), _CLOSE * targets.std(axis=0))
    sizes = (np.abs(errors) / np.where(spread > 0, spread, np.inf)).max(axis=1)
    return sizes, sizes**2 > _FAR**2 + 2 * np.log(targets.shape[1]), predictions
