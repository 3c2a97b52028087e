"""A model of Hugging Face's `transformers`, whose batches hold its labels and which computes its own loss."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from transformers.pytorch_utils import Conv1D

from mrin.attribution.adapters.taps import Tap
from mrin.attribution.adapters.torch_adapter import TorchAdapter, TorchLoss
from mrin.errors import InputError


def cross_entropy(logits: Any, labels: Any) -> Any:
    return functional.cross_entropy(logits.flatten(0, -2), labels.flatten().long())


def next_token_cross_entropy(logits: Any, labels: Any) -> Any:
    return cross_entropy(logits[:, :-1], labels[:, 1:])


def binary_cross_entropy(logits: Any, labels: Any) -> Any:
    return functional.binary_cross_entropy_with_logits(logits, labels.reshape(logits.shape).to(logits.dtype))


def squared_error(logits: Any, labels: Any) -> Any:
    return functional.mse_loss(logits, labels.reshape(logits.shape).to(logits.dtype))


def _aligned_cross_entropy(logits: Any, labels: Any) -> Any:
    """For logits that were moved to the places of the tokens that they predict. Nothing predicts the first."""
    return cross_entropy(logits[:, 1:], labels[:, 1:])


_LOSSES = {
    each.__name__: each for each in (next_token_cross_entropy, cross_entropy, binary_cross_entropy, squared_error)
}


class HuggingFaceAdapter(TorchAdapter):
    label_key = "labels"

    def loss(self, given: Any, batch: Any = None, labels: Any = None) -> TorchLoss:
        """The model's own loss cannot be given other logits, so it is the usual one that has the same value."""
        if given is None and batch is not None:
            self.interface.own_loss = self._matching_loss(self.backend.to_tensors(batch), self.label_tensors(labels))
        if self._predicts_next:
            return super().loss(given or _aligned_cross_entropy)
        return super().loss(given or _LOSSES.get(self.interface.own_loss))

    @property
    def _predicts_next(self) -> bool:
        return self.interface.own_loss == next_token_cross_entropy.__name__

    def prepare(self, x: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
        """An encoder-decoder model is fed its labels, one step late."""
        if np.ndim(y) < 2 or not self.model.config.is_encoder_decoder or "decoder_input_ids" in x:
            return x, y, weights
        fed = self.model.prepare_decoder_input_ids_from_labels(labels=torch.tensor(y))
        return x | {"decoder_input_ids": fed.numpy()}, y, weights

    def checkpoint(self, source: Any) -> list[np.ndarray]:
        """A file may also be the `model.safetensors` that `save_pretrained` writes."""
        if isinstance(source, Path) and source.suffix == ".safetensors":
            from safetensors.torch import load_file

            source = load_file(source)
        return super().checkpoint(source)

    def _tap(self, module: Any) -> Tap | None:
        """GPT-2's `Conv1D` is a linear layer whose matrix has a row for each input."""
        if isinstance(module, Conv1D):
            return Tap(module, "product", self._places_in(module), tuple(module.weight.shape))
        return super()._tap(module)

    def _run(self, weights: Sequence[Any] | None, batch: Any) -> Any:
        return super()._run(weights, batch if isinstance(batch, dict) else {self.model.main_input_name: batch})

    def _heads(self, result: Any) -> Any:
        if getattr(result, "logits", None) is None:
            raise InputError(
                f"{self.name} gives no logits; wrap it in a torch.nn.Module that returns what the loss takes"
            )
        return result.logits.roll(1, 1) if self._predicts_next else result.logits

    def _matching_loss(self, batch: Any, labels: Any) -> str:
        batch = batch if isinstance(batch, dict) else {self.model.main_input_name: batch}
        config = dict(vars(self.model.config))
        try:
            with torch.no_grad():
                result = self._run(None, batch | {"labels": labels})
        finally:  # a classifier notes its `problem_type` on first seeing labels
            vars(self.model.config).update(config)
        logits, gaps = self._heads(result).float(), {}
        for name, loss in _LOSSES.items():
            try:
                gaps[name] = abs(float(loss(logits, labels) / result.loss) - 1)
            except (RuntimeError, ValueError, IndexError, TypeError):  # it takes other shapes, or there is no loss
                continue
        close = [name for name, gap in gaps.items() if gap < (0.02 if self.narrow else 1e-4)]
        if not close:
            raise InputError(f"mrin does not know the loss of {self.name}; pass loss=, a function of logits and labels")
        return min(close, key=gaps.__getitem__)
