"""Which of a regression's targets the other examples contradict.

Counts, prices and other skewed targets vary more where they are larger. So each output is predicted on the scale that
suits it best, from its own to a logarithmic one, and a value is wrong only if it is far off on that and on its own.
Some kinds of rows are also noisier than others, so how far is usual for a row is predicted from its features too.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from mrin.attribution.refit import LeftOut
from mrin.attribution.solver import Features
from mrin.attribution.threads import side_by_side

_DAMPINGS = (1.0, 0.1, 0.01)  # in mean squared lengths of the features
_SAMPLE = 1000  # examples by which the damping and the scales are chosen
_ROUNDS = 3
_PLAIN = 1.0  # the log-likelihood by which another scale must beat the targets' own
_GROSS = 0.05  # the share of gross errors that the choice of a scale allows for
_TO_NORMAL = 1.4826  # from a median absolute deviation to a standard deviation
_FAR = 3.5  # robust standard deviations, beyond which a value counts as wrong; more with several outputs
_NOISIEST = 30  # times the common spread; a larger error tells no more of its row's
_CLOSE = 0.15  # of the targets' standard deviation: the least that is taken as the errors'


class _Scale(NamedTuple):
    """Box and Cox's transformation, to either side of an origin. Each field has a value for each output."""

    origin: np.ndarray
    unit: np.ndarray
    power: np.ndarray  # 1 changes no proportions, and 0 is the logarithm

    def of(self, values: np.ndarray) -> np.ndarray:
        offsets = (values - self.origin) / self.unit
        return np.sign(offsets) * special.boxcox1p(np.abs(offsets), self.power)

    def back(self, scaled: np.ndarray) -> np.ndarray:
        return self.origin + self.unit * np.sign(scaled) * special.inv_boxcox1p(np.abs(scaled), self.power)

    def log_slopes(self, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        """Between each value's neighbours. A slope at the value itself would reward stretching a mass of equal ones."""
        rises, runs = self.of(above) - self.of(below), above - below
        return np.log(np.divide(rises, runs, out=np.ones_like(rises), where=rises > 0))


def check_values(views: Sequence[Features], targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each example's largest error in robust standard deviations, whether that is too large, and its expected targets.

    `views` are features of the examples.
    """
    sample = np.random.default_rng(0).permutation(len(targets))[:_SAMPLE]
    damping, scale = _likeliest(views[0][sample], targets[sample])
    regressions = list(side_by_side(lambda features: LeftOut(features, damping), views))
    smooth = regressions[0] if damping == _DAMPINGS[0] else LeftOut(views[0], _DAMPINGS[0])
    far = np.sqrt(_FAR**2 + 2 * np.log(targets.shape[1]))
    scaled, wrong = scale.of(targets), np.zeros(targets.shape, bool)
    least, most = scaled.min(axis=0) - np.ptp(scaled, axis=0), scaled.max(axis=0) + np.ptp(scaled, axis=0)
    predictions = scaled
    for _ in range(_ROUNDS):  # each without the last one's wrong values, which pull at predictions and hide others
        trusted = np.where(wrong, predictions, scaled)
        predictions = np.mean([each.predictions(trusted) for each in regressions], axis=0)
        expected = scale.back(predictions.clip(least, most))  # or undoing a logarithm might overflow
        sizes = np.minimum(_sizes(scaled, predictions, wrong, smooth), _sizes(targets, expected, wrong, None))
        if np.array_equal(wrong, wrong := sizes > far):
            break
    return sizes.max(axis=1), sizes.max(axis=1) > far, expected


def _likeliest(features: np.ndarray, targets: np.ndarray) -> tuple[float, _Scale]:
    """The damping, and each output's scale, under which the left-out errors are likeliest.

    Most are taken to be normal, and a few to be gross. Those cost the same on every scale, and do not pull at the
    predictions. Otherwise the scale that shrinks them most would win, and hide them.
    """
    low, middle, high = np.quantile(targets, [0.02, 0.5, 0.98], axis=0)
    usual = np.where(targets.std(axis=0) > 0, targets.std(axis=0), 1)
    scales = [_Scale(middle, usual, np.ones_like(usual))]
    for end, share, power in product([low, high], [1, 0.25], [0.5, 0]):
        unit = share * np.where(end == middle, usual, np.abs(end - middle))
        scales.append(_Scale(end, unit, np.full_like(usual, power)))

    below, above = np.stack([_neighbours(each) for each in targets.T.astype(float)], axis=-1)
    gross = np.log(_GROSS / np.ptp(targets, axis=0).astype(float).clip(1e-30))

    def likelihoods(regression: LeftOut, scale: _Scale) -> np.ndarray:
        scaled = trusted = scale.of(targets)
        for _ in range(_ROUNDS):
            errors = _distances(scaled, predictions := regression.predictions(trusted))
            spread = _TO_NORMAL * np.median(errors, axis=0).clip(min=1e-6)
            trusted = np.where(errors > _FAR * spread, predictions, scaled)
        usual = stats.norm.logpdf(errors, scale=spread) + scale.log_slopes(below, above)
        return np.logaddexp(usual, gross).sum(axis=0)

    regressions = (LeftOut(features, damping) for damping in _DAMPINGS)
    table = np.array([[likelihoods(each, scale) for scale in scales] for each in regressions])
    table[:, 0] += _PLAIN
    best = table.max(axis=1).sum(axis=1).argmax()
    fields = np.array(scales, targets.dtype)[table[best].argmax(axis=0), :, np.arange(targets.shape[1])]
    return _DAMPINGS[best], _Scale(*fields.T)


def _neighbours(values: np.ndarray) -> np.ndarray:
    """(2, n): the next lower and the next higher of the distinct values, or the value itself at an end."""
    distinct, places = np.unique(values, return_inverse=True)
    return distinct[np.clip([places - 1, places + 1], 0, len(distinct) - 1)]


def _sizes(values: np.ndarray, predictions: np.ndarray, wrong: np.ndarray, regression: LeftOut | None) -> np.ndarray:
    """The errors in robust standard deviations. Those are not taken from a mass of equal values, such as zeros."""
    errors, tied = _distances(values, predictions), values == np.median(values, axis=0)
    spread = _TO_NORMAL * np.nanmedian(np.where(tied & ~tied.all(axis=0), np.nan, errors), axis=0)
    floor = _CLOSE * values.std(axis=0, where=~wrong)
    spreads = np.maximum(spread * (_relative_spreads(errors, spread, regression) if regression else 1), floor)
    return errors / np.where(spreads > 0, spreads, np.inf)


def _relative_spreads(errors: np.ndarray, spread: np.ndarray, regression: LeftOut) -> np.ndarray:
    """How many times the common `spread` is usual for each row, going by the other rows' errors.

    It works on the logarithms of the errors, so that a few gross ones hardly raise it.
    """
    logs = np.log(errors / np.where(spread > 0, spread, np.inf) + 0.3).clip(max=np.log(_NOISIEST)).astype(np.float32)
    predicted = regression.predictions(logs)
    logs, predicted = logs - logs.mean(axis=0), predicted - predicted.mean(axis=0)
    correlations = (logs * predicted).mean(axis=0) / (logs.std(axis=0) * predicted.std(axis=0)).clip(1e-12)
    slopes = correlations * logs.std(axis=0) / predicted.std(axis=0).clip(1e-12)
    # The 0.3 above flattens the rise of the logarithms, and the last factor makes up for that.
    factors = np.exp(1.3 * predicted * slopes * (correlations * np.sqrt(len(logs)) > _FAR))
    usual = np.median(errors / factors, axis=0) / np.median(errors, axis=0).clip(1e-30)
    return np.maximum(factors * usual, 1)


def _distances(values: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Of the errors from their median."""
    errors = values - predictions
    return np.abs(errors - np.median(errors, axis=0))
