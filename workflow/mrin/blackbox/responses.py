"""What a model's outputs mean. This is decided once for the model, so that it cannot differ between batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from mrin.errors import InputError

Call = Callable[[Any, np.ndarray], np.ndarray]  # a method of the model and a matrix, to (rows, outputs)
SAMPLE_ROWS = 5000  # of the data, whose answers show what a single output means
UNSUPERVISED = {"clusterer": "a clusterer", "density_estimator": "a density", "outlier_detector": "an outlier detector"}


class Regression:
    """Numbers, taken as they are. `BlackBox` describes the methods."""

    classes: tuple[Any, ...] | None = None

    def __init__(self, method: Any, call: Call) -> None:
        self._method, self._call = method, call

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return _numbers(self._call(self._method, matrix))

    def decide(self, matrix: np.ndarray) -> np.ndarray:
        outputs = self.predict(matrix)
        if outputs.shape[1] != 1:
            raise InputError(f"the model has {outputs.shape[1]} outputs; pass `classes`, or return only one")
        return outputs[:, 0]

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        return self.predict(matrix)


class ClassFunction:
    """A score for each class, a label, or the probability of the second of two classes."""

    def __init__(self, method: Any, call: Call, classes: tuple[Any, ...], data: np.ndarray) -> None:
        self.classes, self._method, self._call = classes, method, call
        self._sample: np.ndarray | None = data[:: -(-len(data) // SAMPLE_ROWS)]
        # What a single output may mean. An answer that does not fit a meaning rules it out permanently.
        self._meanings = ["label", "probability"] if len(classes) == 2 else ["label"]
        self._sums_to_one = True

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        outputs, count = self._call(self._method, matrix), len(self.classes)
        if outputs.shape[1] == 1:
            return self._from_single(outputs[:, 0])
        if outputs.shape[1] != count:
            raise InputError(f"the model has {outputs.shape[1]} outputs, but there are {count} classes")
        outputs = _numbers(outputs)
        self._sums_to_one &= bool(outputs.min() >= 0 and np.abs(outputs.sum(axis=1) - 1).max() < 0.01)
        return outputs

    def decide(self, matrix: np.ndarray) -> np.ndarray:
        return self.predict(matrix).argmax(axis=1)

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        outputs = self.predict(matrix)
        return _log(outputs) if self._sums_to_one else outputs

    def _from_single(self, outputs: np.ndarray) -> np.ndarray:
        if self._sample is not None and outputs.dtype.kind == "f" and len(self.classes) == 2:
            self._interpret(self._call(self._method, self._sample)[:, 0])
            self._sample = None
        interpretations = self._interpret(outputs)
        if not np.array_equal(interpretations[0], interpretations[-1]):
            raise InputError(
                f"the model gives only {np.unique(outputs).tolist()}, which may be labels of {self.classes} or "
                "probabilities; return labels as integers, or a probability for each class"
            )
        return interpretations[0]

    def _interpret(self, outputs: np.ndarray) -> list[np.ndarray]:
        positions, interpretations = class_positions(self.classes, outputs), {}
        if "label" in self._meanings and (positions >= 0).all():
            interpretations["label"] = np.eye(len(self.classes))[positions]
        may_be = outputs.dtype.kind == "f" or (outputs.dtype.kind == "b" and not interpretations)
        if "probability" in self._meanings and may_be and ((outputs >= 0) & (outputs <= 1)).all():
            second = outputs.astype(float)
            interpretations["probability"] = np.c_[1 - second, second]
        if not interpretations:
            invalid = outputs.tolist()[
                positions.argmin() if "label" in self._meanings else np.abs(outputs - 0.5).argmax()
            ]
            raise InputError(
                f"the model gave {invalid!r}, but a single output must always be one of {self.classes}, or always the "
                "probability of the second of two classes; otherwise return a score for each class"
            )
        self._meanings = list(interpretations)
        return list(interpretations.values())


class Classifier:
    """An estimator with `classes_`, read as scikit-learn's own inspection tools read it."""

    def __init__(self, model: Any, call: Call) -> None:
        if np.ndim(model.classes_[0]):
            raise InputError("the classifier has several targets; pass a function that returns the scores of one")
        self.classes, self._model, self._call = tuple(pd.Index(list(model.classes_)).tolist()), model, call
        shapes = [getattr(part, "decision_function_shape", None) for part in _parts(model)]
        self._pairwise = len(self.classes) > 2 and "ovo" in shapes
        self._has_probabilities = hasattr(model, "predict_proba")
        self._has_margins = hasattr(model, "decision_function") and not self._pairwise
        self._thresholded = next((part for part in _parts(model) if hasattr(part, "response_method")), None)
        # A tuned threshold does not expose its positive class, so that is inferred from the model's decisions.
        named, is_tuned = getattr(self._thresholded, "pos_label", None), hasattr(self._thresholded, "best_threshold_")
        self._positives = list(self.classes[::-1][: 1 + is_tuned]) if named is None else [named]

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        if self._has_probabilities:
            return self._for_each_class(self._model.predict_proba, matrix)
        if self._pairwise:
            raise InputError("the classifier scores pairs of classes; set its decision_function_shape to 'ovr'")
        if self._has_margins:
            return self._for_each_class(self._model.decision_function, matrix)
        return self._votes(matrix)

    def decide(self, matrix: np.ndarray) -> np.ndarray:
        labels = self._call(self._model.predict, matrix)
        if labels.shape[1] != 1:
            raise InputError("the classifier gives a row several labels; pass a function that returns one's score")
        positions = class_positions(self.classes, labels)
        if (positions < 0).any():
            raise InputError(f"the classifier gave {labels[positions.argmin(), 0]!r}, which is not one of its classes")
        return positions

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        if self._thresholded is not None and len(self.classes) == 2:
            return self._past_threshold(self._thresholded, matrix)
        if self._has_margins:
            return self._for_each_class(self._model.decision_function, matrix)
        return _log(self.predict(matrix)) if self._has_probabilities else self._votes(matrix)

    def find_positive_class(self, data: np.ndarray) -> None:
        if len(self._positives) > 1 and len(self.classes) == 2:
            self.scores(data[:: -(-len(data) // SAMPLE_ROWS)])

    def _votes(self, matrix: np.ndarray) -> np.ndarray:
        return np.eye(len(self.classes))[self.decide(matrix)]

    def _past_threshold(self, part: Any, matrix: np.ndarray) -> np.ndarray:
        """Scores that cross where a `FixedThresholdClassifier` or `TunedThresholdClassifierCV` changes its decision."""
        interpretations = [self._with_positive(each, part, matrix) for each in self._positives]
        if len(interpretations) > 1 and (interpretations[0].argmax(axis=1) != interpretations[1].argmax(axis=1)).any():
            decided = self.decide(matrix)
            best = int(np.argmax([np.mean(each.argmax(axis=1) == decided) for each in interpretations]))
            self._positives, interpretations = [self._positives[best]], [interpretations[best]]
        return interpretations[0]

    def _with_positive(self, label: Any, part: Any, matrix: np.ndarray) -> np.ndarray:
        threshold: Any = getattr(part, "best_threshold_", getattr(part, "threshold", "auto"))
        positive = np.array(self.classes) == label
        if self._has_probabilities and part.response_method != "decision_function":
            level = 0.5 if threshold == "auto" else threshold
            return _log(self.predict(matrix)) - _log(np.where(positive, level, 1 - level))
        level = 0 if threshold == "auto" else threshold
        return self._for_each_class(self._model.decision_function, matrix) - np.where(positive, level, -level)

    def _for_each_class(self, method: Any, matrix: np.ndarray) -> np.ndarray:
        outputs, count = _numbers(self._call(method, matrix)), len(self.classes)
        if outputs.shape[1] == 1 and count == 2:  # the second class's
            return np.c_[
                -outputs if method == getattr(self._model, "decision_function", None) else 1 - outputs, outputs
            ]
        if outputs.shape[1] != count:
            raise InputError(f"the model has {outputs.shape[1]} outputs, but there are {count} classes")
        return outputs


def interpret(
    model: Any, classes: Sequence[Any] | None, call: Call, data: np.ndarray
) -> Regression | ClassFunction | Classifier:
    """The way to read a model. `data` is evaluated only if a single float could mean two things."""
    kind = _estimator_type(model)
    if getattr(model, "classes_", None) is not None:
        classifier = Classifier(model, call)
        classifier.find_positive_class(data)
        if classes is not None and tuple(classes) != classifier.classes:
            raise InputError("the classifier has other classes than those given; leave `classes` out")
        return classifier
    if classes is None and kind in UNSUPERVISED:
        raise InputError(f"the model is {UNSUPERVISED[kind]}; pass `classes`, or a function that returns its score")
    # Keras's own `predict` builds a data pipeline for each call, which takes longer than a batch does.
    methods = [getattr(model, name, None) for name in ("predict_proba", "predict_on_batch", "predict")]
    method = next(filter(None, methods), model)
    if not callable(method):
        raise InputError("the model must be a function, a scikit-learn classifier or regressor, or a Keras model")
    if classes is None:
        return Regression(method, call)
    names = tuple(pd.Index(list(classes)).tolist())
    if len(set(names)) < max(len(names), 2):
        raise InputError("`classes` must name at least two classes, each once")
    return ClassFunction(method, call, names, data)


def class_positions(classes: Sequence[Any], labels: Any) -> np.ndarray:
    """Each label's place among the classes, or −1."""
    places = {name: position for position, name in enumerate(classes)}
    codes, distinct = pd.factorize(np.ravel(labels if hasattr(labels, "dtype") else np.array(labels, dtype=object)))
    return np.array([*(places.get(label, -1) for label in distinct.tolist()), -1])[codes]


def _estimator_type(model: Any) -> str | None:
    if not hasattr(model, "__sklearn_tags__") or not hasattr(model, "get_params"):
        return None
    kind = get_tags(model).estimator_type
    if type(model).__module__.startswith("sklearn."):  # others need not mark themselves as fitted
        try:
            check_is_fitted(model)
        except NotFittedError:
            raise InputError("the model is not fitted yet") from None
    return kind


def _parts(model: Any) -> Iterator[Any]:
    """A model, and the models within it whose answers it passes on."""
    while model is not None:
        yield model
        inner = (getattr(model, name, None) for name in ("best_estimator_", "final_estimator_", "estimator_"))
        model = model.steps[-1][1] if hasattr(model, "steps") else next((m for m in inner if m is not None), None)


def _numbers(outputs: np.ndarray) -> np.ndarray:
    if outputs.dtype.kind not in "biuf" and pd.api.types.infer_dtype(outputs.ravel()) not in ("floating", "integer"):
        raise InputError("the model gives labels; pass `classes`")
    outputs = outputs.astype(float, copy=False)
    if not np.isfinite(outputs).all():
        raise InputError("the model gave a value that is not a finite number")
    return outputs


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, 1e-300))
