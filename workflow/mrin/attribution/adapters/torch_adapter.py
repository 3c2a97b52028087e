"""A plain torch module, and its loss, as the library needs them. Nothing here imports Keras."""

import math
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from torch import nn

from mrin.attribution.adapters.adapter import Adapter, Call, Dense, Interface, Loss
from mrin.attribution.adapters.taps import Tap, Window, scale_tap
from mrin.attribution.torch_backend import OnDevice, call_module, to_arrays
from mrin.attribution.trees import leaves, map_leaves
from mrin.errors import InputError

_CHANNEL_COUNTS = "num_features", "num_channels"  # of torch's normalisations that have the channels first


class TorchAdapter(Adapter):
    """It calls `model(x)`, `model(*x)` for a list of inputs, or `model(**x)` for a dict."""

    integers = "int64"

    def __init__(self, model: nn.Module) -> None:
        self.model, self.name = model, type(model).__name__
        if any(map(nn.parameter.is_lazy, model.parameters())) or not list(model.parameters()):
            raise InputError("the model has no weights yet; train or load it first")
        stored = model.state_dict().keys()
        named = dict(model.named_parameters()) | {name: each for name, each in model.named_buffers() if name in stored}
        self._names, self.variables = list(named), list(named.values())
        self._places = {id(each): place for place, each in enumerate(self.variables)}
        self.trainable = self._trainable_in(model)
        self.backend = OnDevice(self.variables[0].device)
        self.narrow = any(each.dtype in (torch.float16, torch.bfloat16) for each in model.parameters())
        dense = [
            Dense(each, self._places_in(each), each.in_features, each.out_features, each.bias is not None, "linear")
            for each in model.modules()
            if isinstance(each, nn.Linear)
        ]
        self.dense = {each.places[0]: each for each in dense}
        self.taps = [tap for tap in map(self._tap, model.modules()) if tap]
        self.interface = Interface()

    def tensors(self, changed: dict[int, np.ndarray]) -> list[Any]:
        return [
            self.backend.to_tensors(changed[place]).to(each.dtype) if place in changed else each.detach()
            for place, each in enumerate(self.variables)
        ]

    def call(self, weights: Sequence[Any] | None, batch: Any) -> list[Any]:
        outputs = self._heads(self._run(weights, batch))
        if not all(map(torch.is_tensor, leaves(outputs))):
            raise InputError("the model's outputs must be a tensor, or a list, tuple or dict of them")
        self.interface.layout = map_leaves(lambda each: " ".join(map(str, each.shape[1:])), outputs)
        flat = isinstance(outputs, Mapping) and len(outputs) == len(leaves(outputs))
        self.interface.heads = list(map(str, sorted(outputs) if flat else range(len(leaves(outputs)))))
        return leaves(outputs)

    @contextmanager
    def hooked(
        self, layer: Any, recorded: list[tuple[Any, Call]], change: Callable[[Any], Any] | None = None
    ) -> Iterator[None]:
        def note(_: nn.Module, arguments: tuple, options: dict[str, Any], sums: Any) -> Any:
            sums = sums if change is None else change(sums)
            recorded.append((layer, Call(next(iter((*arguments, *options.values())), None), sums, sums)))
            return sums.clone() if torch.is_tensor(sums) else sums  # the next layer may work in place

        with layer.register_forward_hook(note, with_kwargs=True, prepend=True):
            yield

    def as_kernel(self, weight: np.ndarray) -> np.ndarray:
        return weight.T

    def stack(self, layers: list[Dense]) -> "TorchAdapter":
        device = self.variables[0].device
        model = nn.Sequential(*(nn.utils.skip_init(nn.Linear, *each[2:5], device=device) for each in layers))
        for copy, each in zip(model, layers, strict=True):
            copy.load_state_dict(each.layer.state_dict())
        return TorchAdapter(model)

    def choose(self, layers: Any) -> list[int]:
        if layers is None:
            return self.trainable
        usable = {name: each for name, each in self.model.named_modules() if name and self._trainable_in(each)}
        places: set[int] = set()
        for given in layers if isinstance(layers, list | tuple) and layers else [layers]:
            found = [each for name, each in usable.items() if each is given or name == given]
            if not found:
                raise InputError(
                    f"{given!r} is not one of the model's trainable layers; choose from {', '.join(usable)}"
                )
            places.update(self._trainable_in(found[0]))
        return sorted(places)

    def loss(self, given: Any, batch: Any = None, labels: Any = None) -> "TorchLoss":
        if not callable(given) or isinstance(given, type):
            raise InputError("pass the loss that the model was trained with, such as loss=torch.nn.CrossEntropyLoss()")
        return TorchLoss(given, self.interface.layout, self.variables[0].dtype)

    def label_tensors(self, labels: Any) -> Any:
        whole = map_leaves(lambda each: each.astype(np.int64) if each.dtype.kind == "i" else each, labels)
        return self.backend.to_tensors(whole)

    def checkpoint(self, source: Any) -> list[np.ndarray]:
        path = source if isinstance(source, Path) else None
        try:
            state = torch.load(path, "cpu", weights_only=True) if path else source
        except (OSError, RuntimeError, EOFError, KeyError, pickle.UnpicklingError):
            raise InputError("this is not a state_dict that torch.save wrote", path) from None
        if missing := [name for name in self._names if not isinstance(state, Mapping) or name not in state]:
            raise InputError(f"a checkpoint must be a state_dict of this model, but one lacks {missing[0]!r}", path)
        return to_arrays([state[name] for name in self._names])

    def save(self, group: h5py.Group) -> None:
        group["model"] = np.empty(0, np.uint8)  # only a pickle could hold it, and to open one runs its code

    def _run(self, weights: Sequence[Any] | None, batch: Any) -> Any:
        batch = map_leaves(lambda each: each.to(self.variables[0].dtype) if each.is_floating_point() else each, batch)
        arguments = () if isinstance(batch, Mapping) else tuple(batch) if isinstance(batch, list) else (batch,)
        named = {} if weights is None else dict(zip(self._names, weights, strict=True))
        return call_module(self.model, named, arguments, {} if arguments else dict(batch))

    def _heads(self, result: Any) -> Any:
        """The outputs that the loss is taken of."""
        return result

    def _tap(self, module: Any) -> Tap | None:
        places = self._places_in(module)
        shapes = [tuple(self.variables[place].shape) for place in places]
        if any(True for _ in module.children()) or len(places) not in (1, 2):
            return None
        if isinstance(module, nn.Embedding):
            return Tap(module, "lookup", places, (shapes[0][0], shapes[0][-1]), frozen_row=module.padding_idx)
        if isinstance(module, nn.Linear):
            return Tap(module, "product", places, (module.out_features, module.in_features), transposed=True)
        if isinstance(module, nn.Conv1d | nn.Conv2d | nn.Conv3d) and module.groups == 1:
            sides = [0] * len(module.stride) if isinstance(module.padding, str) else module.padding
            padding = None if module.padding == "same" else [(each, each) for each in sides]
            window, shape = Window(module.kernel_size, module.stride, module.dilation, padding), shapes[0]
            return Tap(module, "product", places, (shape[0], math.prod(shape[1:])), True, True, window)
        return scale_tap(module, places, shapes, channels_first=any(hasattr(module, each) for each in _CHANNEL_COUNTS))

    def _places_in(self, module: nn.Module) -> list[int]:
        return [self._places[id(each)] for each in module.parameters()]

    def _trainable_in(self, module: nn.Module) -> list[int]:
        return [place for place in self._places_in(module) if self.variables[place].requires_grad]


class TorchLoss(Loss):
    """A `function` of outputs and labels, in torch's order. It gets both in the shapes that they had in training."""

    weighs = False

    def __init__(self, function: Callable[[Any, Any], Any], layout: Any, dtype: Any) -> None:
        self._function, self._layout = function, layout
        self._dtype = torch.promote_types(dtype, torch.float32)
        self.name = getattr(function, "__name__", type(function).__name__)
        self.ignored = getattr(function, "ignore_index", None)

    def __call__(self, labels: Any, outputs: Any, weights: Any = None) -> Any:
        if isinstance(outputs, list):
            heads = iter(outputs)
            outputs = map_leaves(lambda _: next(heads), self._layout)
        else:
            outputs = map_leaves(lambda shape: outputs.reshape(-1, *map(int, shape.split())), self._layout)
        both = map_leaves(lambda each: each.to(self._dtype) if each.is_floating_point() else each, (outputs, labels))
        return self._function(*both).sum()

    def arrange(self, labels: np.ndarray, given: np.ndarray) -> np.ndarray:
        if labels[0].size != given[0].size:  # class numbers for one-hot rows, or the reverse
            return labels[:, 0].astype(np.int64) if labels.shape[1] == 1 else labels.astype(np.float32)
        return labels.reshape(-1, *given.shape[1:]).astype(np.int64 if given.dtype.kind in "iub" else np.float32)
