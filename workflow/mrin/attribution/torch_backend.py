"""What backends.py offers for Keras, for plain torch. It imports no Keras, and Keras on torch uses it too."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from mrin.attribution.trees import count, map_leaves, take
from mrin.errors import InputError

Function = Callable[..., Any]
RECOMPILES = False
_vectorising = ContextVar("vectorising", default=False)

# The few functions of keras.ops that the library needs.
ops = SimpleNamespace(
    broadcast_to=torch.broadcast_to,
    cast=lambda tensor, dtype: tensor.to(getattr(torch, dtype) if isinstance(dtype, str) else dtype),
    cholesky=torch.linalg.cholesky,
    concatenate=torch.concatenate,
    cumsum=torch.cumsum,
    einsum=torch.einsum,
    log=torch.log,
    maximum=lambda tensor, least: tensor.clamp(min=least),
    moveaxis=torch.moveaxis,
    one_hot=lambda tensor, size: torch.nn.functional.one_hot(tensor.long(), size).float(),
    pad=lambda tensor, sides: torch.nn.functional.pad(tensor, [each for side in sides[::-1] for each in side]),
    reshape=torch.reshape,
    roll=lambda tensor, shift, axis: torch.roll(tensor, shift, axis),
    segment_sum=lambda rows, places, size: rows.new_zeros(size, *rows.shape[1:]).index_add_(0, places, rows),
    shape=lambda tensor: tensor.shape,
    softplus=torch.nn.functional.softplus,
    solve_triangular=lambda matrix, other, lower: torch.linalg.solve_triangular(matrix, other, upper=not lower),
    split=torch.tensor_split,
    sum=torch.sum,
    take=lambda tensor, places, axis: tensor[(*[slice(None)] * axis, torch.as_tensor(places, device=tensor.device))],
)


def activation(name: str) -> Function:
    return {"linear": lambda tensor: tensor, "sigmoid": torch.sigmoid}.get(name) or partial(
        getattr(torch, name), dim=-1
    )


def gradients(function: Function, arrays: Sequence[Any]) -> tuple[list[Any], Any]:
    if _vectorising.get():
        return torch.func.grad(function, has_aux=True)(list(arrays))
    return own_gradients(function, arrays)  # it takes more kinds of operation than torch.func does


def slopes(function: Function) -> tuple[list[Any], Any]:
    marked: list[Any] = []

    def mark(tensor: Any) -> Any:
        marked.append(tensor if tensor.requires_grad else tensor.detach().requires_grad_())
        return marked[-1].clone()  # the next layer may work in place

    with torch.enable_grad():
        value, others = function(mark)
        return _backward(value, marked), map_leaves(torch.Tensor.detach, others)


def own_gradients(function: Function, arrays: Sequence[Any], variables: Sequence[Any] = ()) -> tuple[list[Any], Any]:
    with torch.enable_grad():
        arrays = [each.detach().requires_grad_() for each in arrays]
        value, others = function(arrays)
        return _backward(value, [*arrays, *variables]), map_leaves(torch.Tensor.detach, others)


def _backward(value: Any, wanted: list[Any]) -> list[Any]:
    if not value.requires_grad:
        return [torch.zeros_like(each) for each in wanted]
    return [each.to_dense() for each in torch.autograd.grad(value, wanted, materialize_grads=True)]


def over_examples(function: Function, batch: Any, *, vectorised: bool) -> Any:
    if not vectorised or count(batch) == 1:
        return map_leaves(lambda *each: torch.stack(each), *(function(take(batch, row)) for row in range(count(batch))))
    with ExitStack() as stack:
        stack.callback(_vectorising.reset, _vectorising.set(True))
        return torch.func.vmap(function)(batch)


def compiled(function: Function, *, batched: bool = False) -> Function:
    return torch.no_grad()(function)


def to_tensors(arrays: Any, device: Any = None) -> Any:
    def convert(array: np.ndarray) -> Any:
        if array.dtype.kind in "OSU":
            raise InputError("torch has no strings; pass the tokens instead")
        return torch.as_tensor(np.require(array, requirements=["C", "W"]), device=device)

    return map_leaves(convert, arrays)


def to_arrays(tensors: Any) -> Any:
    def convert(tensor: Any) -> np.ndarray:
        narrow = tensor.dtype in (torch.float16, torch.bfloat16)
        return (tensor.float() if narrow else tensor).to_dense().numpy(force=True)

    return map_leaves(convert, tensors)


class OnDevice:
    """This module as the backend of a model whose weights are on one `device`."""

    def __init__(self, device: Any) -> None:
        self._device = device

    def __getattr__(self, name: str) -> Any:
        if name not in globals():
            raise AttributeError(name)
        return globals()[name]

    def has_gpu(self) -> bool:
        return self._device.type != "cpu"

    def to_tensors(self, arrays: Any) -> Any:
        return to_tensors(arrays, self._device)


def call_module(module: Any, weights: Mapping[str, Any], arguments: tuple, options: dict[str, Any]) -> Any:
    """A module's result in evaluation mode, with some of its `weights` replaced. The module is left as it was."""
    with _evaluating(module):
        return torch.func.functional_call(module, dict(weights), arguments, options)


@contextmanager
def _evaluating(module: Any) -> Iterator[None]:
    with ExitStack() as stack:
        for each in module.modules():
            stack.callback(setattr, each, "training", each.training)
        # Attention's fast path has no gradients, and gives other outputs at padded positions.
        stack.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
        torch.backends.mha.set_fastpath_enabled(False)
        if next(module.parameters(), torch.empty(0)).is_cuda:  # cuDNN has no recurrent gradients in this mode
            stack.callback(setattr, torch.backends.cudnn, "enabled", torch.backends.cudnn.enabled)
            torch.backends.cudnn.enabled &= not any(isinstance(each, torch.nn.RNNBase) for each in module.modules())
        module.eval()
        yield
