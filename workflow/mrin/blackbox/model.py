"""The interface that all five methods use: a model's predictions, and a table of its inputs."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mrin.blackbox.responses import class_positions, interpret
from mrin.blackbox.table.features import Features, Groups, Key
from mrin.errors import InputError

BATCH_ROWS, BATCH_CELLS = 2**14, 2**23


class BlackBox:
    """A model, with a table of its inputs.

    Args:
        model: A function, a scikit-learn classifier or regressor, or a Keras model. It is always called with
            tables of the same kind as `data`.
        data: An array, a sparse matrix or a DataFrame. Values may be missing, if the model accepts that.
        classes: The names of the outputs. A scikit-learn classifier brings its own, and any other model is a
            regression without them. With them it may give a score for each class, a label, or the probability
            of the second of two classes.
        names: The columns' names, if they are not a DataFrame's labels.
        categorical: Columns of numbers that are codes.
        integer: Columns of floats that hold only whole numbers.
        one_hot: The groups of columns that each stand for one category, as `{name: columns}`. By default they
            are found in the data. With False, each column is a feature of its own.

    Attributes:
        features: The columns and one-hot groups, with their `names`.
        matrix: The data as floats, (rows, features).
        evaluations: How many rows the model has evaluated.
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
        one_hot: Groups = True,
    ) -> None:
        self.model = model
        self.features = Features(data, names=names, categorical=categorical, integer=integer, one_hot=one_hot)
        self.matrix = self.features.encode(data)
        self.evaluations = 0
        self.batch_rows = max(min(BATCH_ROWS, BATCH_CELLS // np.shape(data)[1]), 1)
        self._response = interpret(model, classes, self._call, self.matrix)
        self.classes = self._response.classes

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """(rows, outputs): a regression's values, or each class's probability or, failing that, its score.

        Args:
            matrix: Rows as `features.encode` gives them.
        """
        return self._response.predict(matrix)

    def decide(self, matrix: np.ndarray) -> np.ndarray:
        """(rows,): a regression's value, or the position of the chosen class.

        Args:
            matrix: Rows as `features.encode` gives them.
        """
        return self._response.decide(matrix)

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """(rows, outputs) on the scale on which a linear model is linear. The chosen class has the highest.

        Args:
            matrix: Rows as `features.encode` gives them.
        """
        return self._response.scores(matrix)

    def class_positions(self, labels: Any) -> np.ndarray:
        """Each label's place among the `classes`.

        Args:
            labels: One class, or several.
        """
        positions = class_positions(self.classes or (), labels)
        if (positions < 0).any():
            label = np.ravel(np.asarray(labels, dtype=object))[positions.argmin()]
            raise InputError(f"there is no class {label!r} among {self.classes}")
        return positions

    def output_names(self, count: int) -> tuple[Any, ...]:
        """The classes, or what to call a regression's outputs.

        Args:
            count: How many outputs the model gives.
        """
        return self.classes or (("prediction",) if count == 1 else tuple(range(count)))

    def _call(self, method: Any, matrix: np.ndarray) -> np.ndarray:
        self.evaluations += len(matrix)
        starts = range(0, len(matrix), self.batch_rows)
        return np.concatenate([self._call_once(method, matrix[start : start + self.batch_rows]) for start in starts])

    def _call_once(self, method: Any, batch: np.ndarray) -> np.ndarray:
        table = self.features.decode(batch)
        try:
            answer = method(table)
        except ValueError as error:
            if "NaN" in str(error):
                self._reject_missing(batch, str(error).partition("\n")[0])
            raise
        if isinstance(answer, list) and len(answer) > 1 and np.ndim(answer[0]) == 2 and len(answer[0]) == len(batch):
            raise InputError("the model gives a list of tables; pass a function that returns one of them")
        answer = answer.toarray() if sparse.issparse(answer) else np.asarray(answer)
        if answer.shape[:1] != (len(batch),):
            raise InputError("the model must give one answer for each row")
        answer = answer.reshape(len(batch), -1)
        if answer.dtype.kind == "f" and np.isnan(answer).any():
            self._reject_missing(batch[np.isnan(answer).any(axis=1)], "it gave NaN")
        return answer

    def _reject_missing(self, batch: np.ndarray, reason: str) -> None:
        missing = (np.isnan(batch) | (self.features.categorical & (batch < 0))).any(axis=0)
        if missing.any():
            name = self.features.names[missing.argmax()]
            raise InputError(f"feature {name!r} has missing values, which the model does not accept ({reason})")
