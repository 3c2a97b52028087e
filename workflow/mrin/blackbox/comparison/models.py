"""The three kinds of black box: a support vector machine, a random forest and a neural network."""

import warnings
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

TREES = 50


def fit_model(name: str, inputs: Any, target: np.ndarray, *, classify: bool, seed: int) -> Any:
    """`inputs` is an array of numbers, or a DataFrame whose other columns are categories."""
    model = _estimator(name, classify=classify, seed=seed)
    if not isinstance(inputs, np.ndarray):
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        categories = make_column_selector(dtype_exclude="number")
        model = make_pipeline(make_column_transformer((one_hot, categories), remainder=StandardScaler()), model)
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
