"""A black box as scikit-learn's inspection tools want it."""

from typing import NoReturn

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from mrin.blackbox.model import BlackBox


class Adapter(RegressorMixin, BaseEstimator):
    """A fitted regressor of the encoded matrix. So no column is refused, and no class is left out."""

    def __init__(self, box: BlackBox) -> None:
        self.box = box

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, *_: object) -> NoReturn:
        raise TypeError("a black box cannot be fitted")  # scikit-learn only checks that the method exists

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.box.predict(matrix)
