"""The three kinds of black box: a support vector machine, a random forest and a neural network."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

TREES = 50


class Encoder(TransformerMixin, BaseEstimator):
    """Categories one-hot, and numbers standardised, with the median and an indicator for a missing one.

    scikit-learn's transformers do the same column by column, which on a wide table takes longer than the model.
    """

    def __init__(self, categorical: Any) -> None:
        self.categorical = categorical

    def fit(self, inputs: np.ndarray, _target: Any = None) -> Self:
        categorical, codes = self.categorical, np.nan_to_num(inputs, nan=-1)
        pairs = [(j, code) for j in np.flatnonzero(categorical) for code in np.unique(codes[:, j])]
        self.columns_, self.codes_ = np.array(pairs, dtype=int).reshape(-1, 2).T
        self.numbers_ = np.flatnonzero(~categorical & ~np.isnan(inputs).all(axis=0))
        numbers = inputs[:, self.numbers_]
        self.medians_, self.marked_ = np.nanmedian(numbers, axis=0), np.isnan(numbers).any(axis=0)
        self.scales_ = np.where(np.nanmax(numbers, axis=0) > np.nanmin(numbers, axis=0), np.nanstd(numbers, axis=0), 1)
        return self

    def transform(self, inputs: np.ndarray) -> np.ndarray:
        numbers = (inputs[:, self.numbers_] - self.medians_) / self.scales_
        one_hot = np.nan_to_num(inputs, nan=-1)[:, self.columns_] == self.codes_
        return np.hstack([np.nan_to_num(numbers), np.isnan(numbers[:, self.marked_]), one_hot])


def fit_model(
    name: str, inputs: np.ndarray, target: np.ndarray, *, classify: bool, seed: int, categorical: Any = None
) -> Any:
    """`inputs` holds floats. With a mask `categorical`, those columns are codes, and any value may be missing."""
    model = _estimator(name, classify=classify, seed=seed)
    if categorical is not None:
        model = make_pipeline(Encoder(categorical), model)
    elif name != "forest":
        model = make_pipeline(StandardScaler(), model)
    if not classify and name != "forest":
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the number of steps is capped on purpose
        return model.fit(inputs, target)


def _estimator(name: str, *, classify: bool, seed: int) -> Any:
    if name == "svm":
        return CalibratedClassifierCV(SVC(), cv=3, ensemble=False) if classify else SVR()
    if name == "forest":
        return (RandomForestClassifier if classify else RandomForestRegressor)(TREES, random_state=seed)
    network = MLPClassifier if classify else MLPRegressor
    return network(hidden_layer_sizes=(24,), solver="lbfgs", alpha=3, max_iter=150, random_state=seed)
