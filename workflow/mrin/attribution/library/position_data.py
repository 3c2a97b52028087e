"""The training data of a model whose outputs are sequences, images or several heads, for the checks and repairs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from mrin.attribution.library.data import Data
from mrin.attribution.library.retraining import ShortRetraining
from mrin.attribution.library.retraining_tasks import StructuredTask
from mrin.attribution.library.structured import StructuredInfluence
from mrin.attribution.library.suspects import Suspects
from mrin.attribution.library.wrong_positions import suspect_positions
from mrin.errors import InputError


class PositionData:
    def __init__(
        self, influence: StructuredInfluence, data: Callable[[], Data], check_unchanged: Callable[[], None]
    ) -> None:
        self._influence, self.data, self._check_unchanged = influence, data, check_unchanged
        self._adapter, self._form = influence.network.adapter, influence.fitted.form

    def suspects(self, x: Any = None, y: Any = None) -> Suspects:
        """Among some other examples, or else the training examples."""
        self._check_unchanged()
        return suspect_positions(
            self._influence, self.data() if x is None else Data(self._adapter, x, y, form=self._form)
        )

    def effect(self, keep: np.ndarray, x: Any, y: Any, sample_weight: Any) -> float:
        self._check_unchanged()
        if (
            found := self._retraining.effect(keep, Data.pieces(self._adapter, x, y, sample_weight, self._form))
        ) is None:
            raise InputError(
                "effect has to train a copy of this model from scratch. Either the model is too large for that, or the "
                "copy did not match it, as happens with a pretrained model. Use harmful to rank the examples instead"
            )
        return found

    @cached_property
    def _retraining(self) -> ShortRetraining:
        return ShortRetraining(StructuredTask(self._influence), self.data())
