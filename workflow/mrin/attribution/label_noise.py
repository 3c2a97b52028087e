"""Which class is mistaken for which, given predictions that were made without each example's own label.

An example's true class is taken to follow a softmax of its predictions. Its label is that class, or with some chance
another: any other at one common rate, and a particular other at a rate of that pair's own. All of this is fitted by
maximum likelihood.

That tells errors from hard examples. Where two classes merely overlap, the wrong one's labels die out as the
predictions get surer. Where one is mistaken for the other, they level off.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from mrin.attribution.threads import blas_threads

_RIVALS = 16  # the most classes that are considered for one example, beside its label
_EVIDENCE = 4.0  # the log-likelihood that a rate must add at the least, to be kept
_WEAK = 0.25  # the share of the labels that the predictions miss
_LEAST = 1e-5  # odds of an error
_ROOM = 0.4  # errors that are always allowed for, so that a single blatant one stands out
SAMPLE = 50_000  # examples that the rates are fitted to


class Candidates(NamedTuple):
    """Each example's label, and after it the other classes that are predicted most.

    If there are more classes than candidates, the last one stands for all that are left.
    """

    classes: np.ndarray  # (examples, candidates)
    predictions: np.ndarray

    @classmethod
    def of(cls, predictions: np.ndarray, labels: np.ndarray) -> "Candidates":
        order = -predictions
        order[np.arange(len(labels)), labels] = -np.inf
        count = min(_RIVALS + 1, predictions.shape[1])
        classes = np.argpartition(order, (0, count - 1), axis=1)[:, :count].copy()
        own = np.take_along_axis(predictions, classes, axis=1)
        if count < predictions.shape[1]:
            np.put_along_axis(order, classes[:, :-1], np.inf, axis=1)
            own[:, -1] = special.logsumexp(-order, axis=1) - np.log(predictions.shape[1] - count + 1)
        return cls(classes, own)


class Posterior(NamedTuple):
    """Each field has a row for each example."""

    log_odds: np.ndarray  # that its label is wrong
    rivals: np.ndarray  # the other candidates
    shares: np.ndarray  # the chance of each of those to be the true class, if the label is wrong
    agrees: np.ndarray  # whether the label is the likeliest class even before it is seen


@dataclass(frozen=True)
class LabelNoise:
    classes: int
    sharpness: float
    pairs: np.ndarray
    point: np.ndarray  # as in `_Model`

    @classmethod
    def fit(
        cls, candidates: Candidates, classes: int, *, sharpness: float = 6.0, guess: float | None = None
    ) -> "LabelNoise":
        """`sharpness` is the usual factor from such predictions to logits. The default suits chances.

        For a few examples, `guess` is the first parameter of a fit to many that are like them.
        """
        rows = np.random.default_rng(0).permutation(len(candidates.classes))[:SAMPLE]
        sample = Candidates(candidates.classes[rows], sharpness * candidates.predictions[rows])
        best, labels = sample.classes[np.arange(len(rows)), sample.predictions.argmax(axis=1)], sample.classes[:, 0]
        pairs, counts = np.unique((best * classes + labels)[best != labels], return_counts=True)
        model = _Model(sample, classes, pairs[counts > 1], _guess(sample.predictions) if guess is None else guess)
        point = model.fit(np.r_[model.guess, 0.1, np.zeros(classes), np.full(len(model.pairs), 0.1)])
        # The more pairs there are, the more evidence one of them gets by chance.
        least = max(_EVIDENCE, _EVIDENCE / 2 + np.log(classes * (classes - 1)))
        while not (kept := model.evidence(point) > least).all():
            model = _Model(sample, classes, model.pairs[kept], model.guess)
            point = model.fit(point[np.r_[np.ones(2 + classes, bool), kept]])
        # The simpler accounts get a fit of their own: without any pair, and for weak predictions without any error.
        plain, is_weak = (
            _Model(sample, classes, pairs[:0], model.guess),
            guess is None and np.mean(best != labels) > _WEAK,
        )
        for most, needed in (1.0, least * len(model.pairs) + _EVIDENCE * is_weak), (_LEAST, _EVIDENCE / 2 * is_weak):
            simpler = plain.fit(np.r_[plain.guess, min(0.1, most), np.zeros(classes)], most) if needed else None
            if simpler is not None and plain.cost(simpler)[0] - model.cost(point)[0] < needed:
                model, point = plain, simpler
        point[1] = max(point[1], _ROOM / max(len(rows), 50))
        return cls(classes, sharpness, model.pairs, point)

    def posterior(self, candidates: Candidates) -> Posterior:
        scaled = candidates._replace(predictions=self.sharpness * candidates.predictions)
        priors, rates = _Model(scaled, self.classes, self.pairs).terms(self.point)
        joint = priors + np.log(rates)
        odds = special.logsumexp(joint[:, 1:], axis=1) - joint[:, 0]
        named = slice(1, None if joint.shape[1] == self.classes else -1)
        shares = np.exp(joint[:, named] - (odds + joint[:, 0])[:, None])
        return Posterior(odds, candidates.classes[:, named], shares, priors[:, 0] >= priors[:, named].max(axis=1))


def _guess(logits: np.ndarray) -> float:
    """The logarithm of a factor that sharpens them, if the examples lie in clusters with a clear gap between them.

    Labels alone cannot tell a few errors in such a cluster from a soft boundary. The factor is a linear discriminant's.
    """
    second, best = np.sort(logits, axis=1)[:, -2:].T
    mean, variance = float(np.mean(best - second)), float(np.var(best - second))
    return float(np.log(np.clip(2 * mean / max(variance, 1e-9) - 8 / max(mean, 1e-9), 1, 30)))


class _Model:
    """Its parameters are the sharpness's logarithm, the common odds of an error, each class's bias, each pair's odds.

    A pair is coded as true class × classes + label. The odds are against a right label.
    """

    def __init__(self, candidates: Candidates, classes: int, pairs: np.ndarray, guess: float = 0.0) -> None:
        self.candidates, self.classes, self.pairs, self.guess = candidates, classes, pairs, guess
        codes = candidates.classes * classes + candidates.classes[:, :1]
        self._pair = np.where(np.isin(codes, pairs), np.searchsorted(pairs, codes), len(pairs))
        self._many = np.log(np.r_[np.ones(codes.shape[1] - 1), classes - codes.shape[1] + 1])  # classes in a candidate
        self._pair[:, self._many > 0] = len(pairs)

    def terms(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each candidate: the logarithm of its chance to be the true class, and its chance to get this label."""
        classes = self.candidates.classes
        return special.log_softmax(self._logits(point) + self._many, axis=1), self._odds(point) / self._totals(point)[
            classes
        ]

    def fit(self, start: np.ndarray, most: float = 1.0) -> np.ndarray:
        """The common odds can be at `most` so high."""
        # A label is always a candidate. So where some classes are not, a bias would reward a class for being a label.
        bias = (0, 0) if self._many.any() else (None, None)
        bounds = [(-5, 4), (_LEAST, most), *[bias] * self.classes, *[(0, 1)] * len(self.pairs)]
        options = {"maxiter": 100, "ftol": 1e-7}
        with blas_threads(1):
            return optimize.minimize(self.cost, start, jac=True, bounds=bounds, options=options).x

    def evidence(self, point: np.ndarray) -> np.ndarray:
        """How far the log-likelihood would fall without each pair."""
        chances, own, totals = self._chances(point)[1], self._own(point), self._totals(point)
        lost = np.log1p(-(chances * own[self._pair] / self._odds(point)).clip(max=1 - 1e-12))
        members, true = self._by_class(chances), self.pairs // self.classes
        return members[true] * np.log1p(-own[:-1] / totals[true]) - self._by_pair(lost)

    def cost(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        priors, chances, likelihoods = self._chances(point)
        biases, slopes = point[2 : 2 + self.classes], priors - chances
        pulls, pushes = chances / self._odds(point), self._by_class(chances) / self._totals(point)
        # Weak priors settle what few examples leave open: the guessed sharpness, no bias, and no wrong labels.
        firmness = 1 if self.guess else 0.1
        gradient = np.r_[
            np.vdot(slopes, self._logits(point) - biases[self.candidates.classes] / 2)
            + firmness * (point[0] - self.guess),
            pushes.sum() - pulls[:, 1:].sum() / (self.classes - 1) + 5,
            (np.exp(point[0]) + 1) / 2 * self._by_class(slopes) + biases,
            pushes[self.pairs // self.classes] - self._by_pair(pulls) + 2,
        ]
        prior = (
            (firmness * (point[0] - self.guess) ** 2 + biases @ biases) / 2 + 5 * point[1] + 2 * self._own(point).sum()
        )
        return prior - np.log(likelihoods).sum(), gradient

    def _chances(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of each candidate before and after the label is seen, and of the label."""
        logs, rates = self.terms(point)
        priors = np.exp(logs)
        likelihoods = np.einsum("ij,ij->i", priors, rates)
        return priors, priors * rates / likelihoods[:, None], likelihoods

    def _logits(self, point: np.ndarray) -> np.ndarray:
        biases = point[2:][self.candidates.classes]
        return np.exp(point[0]) * (self.candidates.predictions + biases / 2) + biases / 2

    def _own(self, point: np.ndarray) -> np.ndarray:
        return np.r_[point[2 + self.classes :], 0]

    def _odds(self, point: np.ndarray) -> np.ndarray:
        odds = point[1] / (self.classes - 1) + self._own(point)[self._pair]
        odds[:, 0] = 1
        return odds

    def _totals(self, point: np.ndarray) -> np.ndarray:
        return 1 + point[1] + np.bincount(self.pairs // self.classes, self._own(point)[:-1], self.classes)

    def _by_class(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.candidates.classes.ravel(), values.ravel(), self.classes)

    def _by_pair(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._pair.ravel(), values.ravel(), len(self.pairs) + 1)[:-1]
