"""The one interface of all five methods: a model that can only be asked, and the rows to ask it about."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mrin.blackbox.features import Features, Key
from mrin.errors import InputError

BATCH_ROWS = 8192


class BlackBox:
    """A prediction function, scikit-learn estimator or Keras model, with an array or DataFrame of its inputs.

    The model is always called with tables of the same kind as `data`. A scikit-learn classifier brings its
    classes. Any other model is a regression, unless `classes` names its outputs; it may then give a score
    per class, a label, or the probability of the second of two classes.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        *,
        classes: Sequence[Any] | None = None,
        names: Sequence[str] | None = None,
        categorical: Collection[Key] = (),
        integer: Collection[Key] = (),
    ) -> None:
        self.features = Features(data, names=names, categorical=categorical, integer=integer)
        self.matrix = self.features.encode(data)
        self.evaluations = 0  # rows that the model has been asked about
        own_classes = getattr(model, "classes_", None)
        if own_classes is not None and classes is not None and list(classes) != list(own_classes):
            raise InputError("the classifier has other classes than those given; leave `classes` out")
        classes = own_classes if classes is None else classes
        self.classes = None if classes is None else tuple(pd.Index(list(classes)).tolist())
        # Keras's own `predict` builds a data pipeline for each call, which takes longer than a batch does.
        methods = [getattr(model, name, None) for name in ("predict_proba", "predict_on_batch", "predict")]
        self._respond = next(filter(None, methods), model)
        # A classifier's decision need not be its likeliest class: it may have a threshold of its own.
        self._decide = self._respond if own_classes is None else model.predict
        if not callable(self._respond):
            raise InputError("the model must be a function, a scikit-learn estimator or a Keras model")

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """(rows, outputs): a regression's values, or a score for each class."""
        return self._ask(self._respond, matrix)

    def decide(self, matrix: np.ndarray) -> np.ndarray:
        """(rows,): a regression's value, or the position of the chosen class."""
        outputs = self._ask(self._decide, matrix)
        if self.classes is not None:
            return outputs.argmax(axis=1)
        if outputs.shape[1] != 1:
            raise InputError(f"the model has {outputs.shape[1]} outputs; pass `classes`, or return only one")
        return outputs[:, 0]

    def class_positions(self, labels: Any) -> np.ndarray:
        labels = np.ravel(np.asarray(labels, dtype=object))
        positions = pd.Index(np.array(self.classes, dtype=object)).get_indexer(pd.Index(labels))
        if (positions < 0).any():
            raise InputError(f"there is no class {labels[positions.argmin()]!r} among {self.classes}")
        return positions

    def output_names(self, count: int) -> tuple[Any, ...]:
        return self.classes or (("prediction",) if count == 1 else tuple(range(count)))

    def _ask(self, method: Any, matrix: np.ndarray) -> np.ndarray:
        self.evaluations += len(matrix)
        batches = [matrix[start : start + BATCH_ROWS] for start in range(0, len(matrix), BATCH_ROWS)]
        answers = [np.asarray(method(self.features.decode(batch))) for batch in batches]
        if any(answer.shape[:1] != (len(batch),) for answer, batch in zip(answers, batches, strict=True)):
            raise InputError("the model must give one answer for each row")
        outputs = np.concatenate(answers).reshape(len(matrix), -1)
        if self.classes is not None:
            outputs = self._class_scores(outputs, len(self.classes))
        elif outputs.dtype.kind not in "biuf":
            raise InputError("the model gives labels; pass `classes`")
        if not np.isfinite(outputs).all():
            raise InputError("the model gave a value that is not a finite number")
        return outputs.astype(float, copy=False)

    def _class_scores(self, outputs: np.ndarray, count: int) -> np.ndarray:
        if outputs.shape[1] == count:
            return outputs
        if outputs.shape[1] != 1:
            raise InputError(f"the model has {outputs.shape[1]} outputs, but there are {count} classes")
        is_probability = outputs.dtype.kind == "f" and ((outputs >= 0) & (outputs <= 1)).all()
        if count == 2 and is_probability and not np.isin(outputs, self.classes or ()).all():
            return np.hstack([1 - outputs, outputs])
        return np.eye(count)[self.class_positions(outputs)]
