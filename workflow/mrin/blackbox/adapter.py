"""A black box with the interface that scikit-learn's permutation importance and scorers need."""

from typing import NoReturn

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from mrin.blackbox.model import BlackBox


class Adapter(BaseEstimator):
    """A fitted estimator of the encoded matrix. So no column is refused, and a one-hot group is one column."""

    def __init__(self, box: BlackBox) -> None:
        self.box = box

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, *_: object) -> NoReturn:
        raise TypeError("a black box cannot be fitted")  # scikit-learn only checks that the method exists


class AsRegressor(RegressorMixin, Adapter):
    def predict(self, matrix: np.ndarray) -> np.ndarray:
        outputs = self.box.predict(matrix)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs


class AsClassifier(ClassifierMixin, Adapter):
    """Its classes are positions, so that "the second class" is the positive one whatever its name."""

    @property
    def classes_(self) -> np.ndarray:
        return np.arange(len(self.box.classes or ()))

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.box.decide(matrix)

    def predict_proba(self, matrix: np.ndarray) -> np.ndarray:
        return self.box.predict(matrix)
