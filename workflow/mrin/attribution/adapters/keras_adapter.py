"""A Keras model on any backend, and its compiled loss, as the library needs them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import keras
import numpy as np
from keras import ops

from mrin.attribution import backends
from mrin.attribution.adapters.adapter import Adapter, Call, Declared, Dense, Interface, Loss, by_head
from mrin.attribution.adapters.taps import Tap, Window, scale_tap
from mrin.attribution.backends import call_module, to_arrays, to_tensors
from mrin.attribution.layers import all_layers, chosen_layers, is_quantised, restoring, weight_places, wrapped
from mrin.attribution.trees import map_leaves
from mrin.errors import InputError


class KerasAdapter(Adapter):
    backend = backends

    def __init__(self, model: keras.Model) -> None:
        self.model, self.name = model, model.name
        self.variables, self._places = list(model.weights), weight_places(model)
        self.trainable = self._places_of(model.trainable_weights)
        self.narrow = any("16" in str(layer.compute_dtype) for layer in [model, *all_layers(model)])
        # A task of KerasHub runs its preprocessor in `fit` and `predict`, and not when it is called.
        self._preprocesses = hasattr(model, "preprocess_samples") and getattr(model, "preprocessor", True) is not None
        self.declared_inputs, self.interface = None if self._preprocesses else _declared_inputs(model), Interface()
        self._wrappers = [each for each in all_layers(model) if isinstance(each, keras.layers.TorchModuleWrapper)]
        self.taps = [tap for tap in map(self._tap, all_layers(model)) if tap]
        dense = [
            self._describe(each) for each in all_layers(model) if isinstance(each, keras.layers.Dense) and each.weights
        ]
        self.dense = {each.places[0]: each for each in dense}

    def tensors(self, changed: dict[int, np.ndarray]) -> list[Any]:
        return [
            ops.cast(to_tensors(changed[place]), weight.dtype) if place in changed else ops.stop_gradient(weight.value)
            for place, weight in enumerate(self.variables)
        ]

    def call(self, weights: Sequence[Any] | None, batch: Any) -> list[Any]:
        outputs = self.model(batch, training=False) if weights is None else self._call_at(weights, batch)
        if isinstance(outputs, Mapping):
            self.interface.heads, heads = list(map(str, sorted(outputs))), [outputs[key] for key in sorted(outputs)]
        else:
            heads = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
            self.interface.heads = list(getattr(self.model, "output_names", None) or map(str, range(len(heads))))
        if any(map(keras.tree.is_nested, heads)):
            raise InputError("the model's outputs must be one array, or a flat list or dict of them")
        return heads

    def mask(self, outputs: Any) -> Any:
        kept = _MaskOfOutputs(name="mask", reduction=None, dtype="float32")(outputs, outputs)
        kept = ops.expand_dims(kept, -1) if len(kept.shape) < len(outputs.shape) else kept
        return kept * ops.ones_like(outputs, "float32")

    @contextmanager
    def hooked(
        self, layer: Any, recorded: list[tuple[Any, Call]], change: Callable[[Any], Any] | None = None
    ) -> Iterator[None]:
        activates, sums = callable(getattr(layer, "activation", None)), list[Any]()

        def changed(values: Any) -> Any:
            sums.append(values if change is None else change(values))
            return sums[-1]

        def note(real: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
            sums.clear()
            outputs = real(*arguments, **options)
            outputs = outputs if activates else changed(outputs)
            recorded.append(
                (layer, Call((*arguments, *options.values())[0], sums[0] if len(sums) == 1 else None, outputs))
            )
            return outputs

        with ExitStack() as stack:
            stack.enter_context(wrapped(layer, "call", note))
            if activates:
                stack.enter_context(wrapped(layer, "activation", lambda real, values: real(changed(values))))
            yield

    def prepare(self, x: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
        if not self._preprocesses:
            return x, y, weights
        texts = map_leaves(lambda each: each.tolist() if each.dtype == object else each, x)
        found = keras.utils.unpack_x_y_sample_weight(self.model.preprocess_samples(texts, y, weights))
        return map_leaves(lambda each: each if isinstance(each, np.ndarray) else to_arrays(each), found)

    def activate(self, dense: Dense, sums: Any) -> Any:
        return dense.layer.activation(sums)

    def stack(self, layers: list[Dense]) -> "KerasAdapter":
        activations = [*(each.layer.activation for each in layers[:-1]), None]
        copies = [
            keras.layers.Dense(each.units, activation, each.use_bias, "zeros", dtype="float32", name=f"layer_{at}")
            for at, (each, activation) in enumerate(zip(layers, activations, strict=True))
        ]
        model = keras.Sequential(
            [keras.Input((layers[0].inputs,), dtype="float32", name="features"), *copies], name="top"
        )
        model.set_weights(to_arrays([self.variables[place] for each in layers for place in each.places]))
        return KerasAdapter(model)

    def choose(self, layers: Any) -> list[int]:
        usable = [layer for layer in all_layers(self.model) if layer.trainable_weights]
        chosen = [self.model] if layers is None else chosen_layers(layers, usable, "the model's trainable layers")
        for layer in (inner for outer in chosen for inner in [outer, *all_layers(outer)] if inner.trainable):
            if is_quantised(layer) and not all_layers(layer):
                raise InputError(f"the layer {layer.name!r} is quantised; explain the model as it was trained")
            if (factors := _lora_factors(layer)) and not any(each.any() for each in to_arrays(factors)):
                raise InputError(
                    f"both LoRA factors of the layer {layer.name!r} are 0, as Keras leaves them after loading a file, "
                    "so no gradient reaches them; explain the model before it is saved"
                )
        return self._places_of([weight for layer in chosen for weight in layer.trainable_weights])

    def loss(self, given: Any, batch: Any = None, labels: Any = None) -> "KerasLoss":
        model = self.model
        if given is None and (not model.compiled or model.loss is None):
            raise InputError("compile the model first, or pass the loss that it was trained with")
        if given is None and type(model).compute_loss is not keras.Model.compute_loss:
            raise InputError("the model has a compute_loss of its own; pass loss=, a function of labels and outputs")
        # Keras has no public record of `loss_weights` but the compile config, which not every loss can be written to.
        shares = getattr(getattr(model, "_compile_loss", None), "_user_loss_weights", None)
        losses = by_head(model.loss if given is None else given, self.interface.heads, "the loss")
        return KerasLoss(losses, by_head(shares, self.interface.heads, "loss_weights"))

    def label_tensors(self, labels: Any) -> Any:
        if len(self.interface.heads) > 1 and not isinstance(labels, Mapping | list | tuple):
            raise InputError(
                f"y must be a dict or a list with the labels of each head: {', '.join(self.interface.heads)}"
            )
        heads = by_head(labels, self.interface.heads, "y")
        return map_leaves(lambda each: to_tensors(each.astype(np.float32)), heads)

    def checkpoint(self, source: Any) -> list[np.ndarray]:
        if not isinstance(source, Path):
            return source
        lora = [layer for layer in all_layers(self.model) if _lora_factors(layer)]
        factors = [list(map(np.array, to_arrays(_lora_factors(layer)))) for layer in lora]
        with restoring(self.model):
            try:
                self.model.load_weights(source)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"these are not weights of this model ({str(error).splitlines()[0]})", source
                ) from None
            for layer, own in zip(lora, factors, strict=True):
                _unmerge(layer, own)
            return [np.array(each) for each in self.weights()]

    def save(self, group: h5py.Group) -> None:
        try:
            group["model"] = archive(self.model)
        except (NotImplementedError, TypeError):  # a subclassed model that Keras cannot describe
            group["model"] = np.empty(0, np.uint8)
        # Keras stores a LoRA layer merged, and without its factors.
        lora = [weight for layer in all_layers(self.model) if _lora_factors(layer) for weight in layer.weights]
        for place in self._places_of(lora):
            group[f"unmerged/{place}"] = to_arrays(self.variables[place])

    def _call_at(self, weights: Sequence[Any], batch: Any) -> Any:
        pairs = list(zip(self.variables, weights, strict=True))
        with ExitStack() as stack:
            for layer in self._wrappers:  # a torch module reads its own parameters, whatever Keras's scope says
                given = {id(own.value): each for own, each in pairs}
                named = {name: given[id(each)] for name, each in layer.module.named_parameters()}
                stack.enter_context(wrapped(layer, "call", partial(_call_wrapped, layer.module, named)))
            stack.enter_context(keras.StatelessScope(pairs))
            return self.model(batch, training=False)

    def _tap(self, layer: keras.Layer) -> Tap | None:
        weights = layer.trainable_weights
        if len(weights) not in (1, 2) or all_layers(layer) or _lora_factors(layer) or layer in self._wrappers:
            return None
        places, shapes = [self._places[id(each)] for each in weights], [tuple(each.shape) for each in weights]
        size, kinds = math.prod(shapes[0]), keras.layers
        if isinstance(layer, kinds.Embedding) and len(places) == 1:
            return Tap(layer, "lookup", places, (layer.input_dim, layer.output_dim))
        if isinstance(layer, kinds.Dense):
            return Tap(layer, "product", places, (size // layer.units, layer.units))
        if isinstance(layer, kinds.EinsumDense):  # the kernel's axes that are summed over usually come first
            kernel, output = layer.equation.partition(",")[2].split("->")
            units = math.prod(length for axis, length in zip(kernel, shapes[0], strict=True) if axis in output)
            whole_bias = all(math.prod(each) == units for each in shapes[1:])
            return Tap(layer, "product", places, (size // units, units)) if whole_bias else None
        if isinstance(layer, kinds.Conv1D | kinds.Conv2D | kinds.Conv3D) and layer.groups == 1:
            axes = zip(layer.kernel_size, layer.dilation_rate, strict=True)
            padding = [((length - 1) * step * (layer.padding == "causal"), 0) for length, step in axes]
            window = Window(layer.kernel_size, layer.strides, layer.dilation_rate, padding)
            window = window._replace(padding=None) if layer.padding == "same" else window
            shape, first = (size // layer.filters, layer.filters), layer.data_format == "channels_first"
            return Tap(layer, "product", places, shape, channels_first=first, window=window)
        return scale_tap(layer, places, shapes, channels_first=getattr(layer, "axis", -1) == 1)

    def _describe(self, layer: keras.layers.Dense) -> Dense:
        name = getattr(layer.activation, "__name__", "")
        return Dense(
            layer, self._places_of(layer.weights), layer.weights[0].shape[0], layer.units, layer.use_bias, name
        )

    def _places_of(self, weights: list[keras.Variable]) -> list[int]:
        return sorted({self._places[id(each)] for each in weights})


class KerasLoss(Loss):
    """The weighted sum of the heads' losses, each in any of the spellings that `compile` takes."""

    def __init__(self, losses: list[Any], shares: list[float | None]) -> None:
        self._losses = [None if each is None else _as_loss(each) for each in losses]
        self._shares = [1.0 if each is None or len(losses) == 1 else each for each in shares]
        present = [each for each in self._losses if each is not None]
        self.name = ", ".join(getattr(getattr(each, "fn", each), "__name__", type(each).__name__) for each in present)
        self.ignored = (vars(present[0]) | present[0].get_config()).get("ignore_class")

    def __call__(self, labels: Any, outputs: Any, weights: Any = None) -> Any:
        if not isinstance(outputs, list):
            labels, outputs = [labels], [outputs]
        heads = zip(self._losses, self._shares, labels, outputs, strict=True)
        return sum(
            share * ops.sum(loss(own, predicted, sample_weight=weights))
            for loss, share, own, predicted in heads
            if loss is not None and own is not None
        )


class _FunctionLoss(keras.Loss):
    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        super().__init__(name="loss")
        self.fn = function

    def call(self, labels: Any, outputs: Any) -> Any:
        return self.fn(labels, outputs)


class _MaskOfOutputs(keras.Loss):
    """Keras shows a mask to no one but a loss, whose values it multiplies by it."""

    def call(self, labels: Any, outputs: Any) -> Any:
        return ops.ones_like(outputs[..., 0] if len(outputs.shape) > 1 else outputs)


def archive(model: keras.Model) -> np.ndarray:
    """The bytes of the model's .keras file."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "model.keras")
        model.save(path)
        return np.fromfile(path, np.uint8)


def stored_model(group: h5py.Group, **keras_options: Any) -> keras.Model:
    """The model that `KerasAdapter.save` stored."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "model.keras")
        group["model"][:].tofile(path)
        model = keras.saving.load_model(path, **keras_options)
    for place, weight in group.get("unmerged", {}).items():
        model.weights[int(place)].assign(weight[()])
    return model


def _call_wrapped(
    module: Any, weights: dict[str, Any], _: Any, *arguments: Any, training: bool = False, **options: Any
) -> Any:
    return call_module(module, weights, arguments, options)


def _as_loss(given: Any) -> keras.Loss:
    try:
        loss = keras.losses.get(given)
    except (TypeError, ValueError):
        raise InputError(f"Keras knows no loss {given!r}") from None
    return loss if isinstance(loss, keras.Loss) else _FunctionLoss(loss)


def _declared_inputs(model: keras.Model) -> list[Declared] | dict[str, Declared] | None:
    def field(name: str, tensor: Any) -> Declared:
        if keras.tree.is_nested(tensor):
            raise InputError("the model's inputs must be one array, or a flat list or dict of them")
        return Declared(name, tuple(tensor.shape[1:]), "float32" if "float16" in tensor.dtype else tensor.dtype)

    declared = model.input if isinstance(model, keras.Function) else getattr(model, "inputs", None)
    if declared is None or (isinstance(model, keras.Sequential) and len(declared) > 1):
        return None  # a Sequential model lists its inputs flat, also where it takes them as a dict
    if isinstance(declared, Mapping):
        return {name: field(name, each) for name, each in declared.items()}
    return [
        field(getattr(each, "name", ""), each) for each in (declared if keras.tree.is_nested(declared) else [declared])
    ]


def _lora_factors(layer: keras.Layer) -> list[keras.Variable]:
    return [each for each in layer.weights if each.name.startswith("lora_")] if vars(layer).get("lora_enabled") else []


def _unmerge(layer: keras.Layer, factors: list[np.ndarray]) -> None:
    """Loading leaves a LoRA layer's factors at 0, where they have no gradient. Give it others, to the same effect."""
    name = "embeddings" if isinstance(layer, keras.layers.Embedding) else "kernel"
    merged = np.array(to_arrays(getattr(layer, name)))
    for variable, factor in zip(_lora_factors(layer), factors, strict=True):
        variable.assign(factor)
    frozen = next(each for each in layer.weights if each.name == name)
    frozen.assign(2 * merged - to_arrays(getattr(layer, name)))
