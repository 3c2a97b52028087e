"""What a user's model must be like for its training to be tracked and explained."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import keras

from mrin.attribution.library.heads import Head
from mrin.attribution.library.keras_probe import Probe
from mrin.attribution.library.last_layer import MAX_UNITS
from mrin.errors import InputError

TRACKABLE = (keras.layers.Conv1D, keras.layers.Conv2D, keras.layers.Conv3D, keras.layers.Dense)
_KINDS = {
    keras.losses.sparse_categorical_crossentropy: "softmax",
    keras.losses.categorical_crossentropy: "softmax",
    keras.losses.binary_crossentropy: "sigmoid",
    keras.losses.mean_squared_error: "linear",
}

LayerChoice: TypeAlias = str | keras.Layer | Sequence[str | keras.Layer] | None


def check_compiled(model: keras.Model) -> None:
    if keras.backend.backend() != "tensorflow":
        raise InputError(f"Keras runs on {keras.backend.backend()}; set KERAS_BACKEND=tensorflow")
    if not isinstance(model, keras.Model):
        raise InputError(f"the model must be a Keras 3 model, not a {type(model).__name__}")
    if not model.compiled or model.optimizer is None or model.loss is None:
        raise InputError("compile the model first, with an optimizer and a loss")
    optimizer = getattr(model.optimizer, "inner_optimizer", model.optimizer)
    for option in "gradient_accumulation_steps", "use_ema":
        if getattr(optimizer, option):
            raise InputError(f"the optimizer's {option} mixes several examples in one change; turn it off")


def check_normalisation(model: keras.Model) -> None:
    for layer in _nested_layers(model):
        learns = isinstance(layer, keras.layers.BatchNormalization) and layer.trainable
        if learns and layer.input_spec.ndim == 2:
            raise InputError(
                f"at batch size 1, the BatchNormalization {layer.name!r} turns every flat input into the same"
                " output; freeze it or use LayerNormalization"
            )


def find_head(model: keras.Model, probe: Probe) -> Head:
    """The head that the model's loss and last activation make."""
    loss = keras.losses.get(keras.tree.flatten(model.loss)[0])
    function = getattr(loss, "fn", loss)
    options = loss.get_config() if isinstance(loss, keras.Loss) else {}
    name = getattr(function, "__name__", type(loss).__name__)
    if function not in _KINDS:
        known = ", ".join(each.__name__ for each in _KINDS)
        raise InputError(f"the loss {name} is not one of Keras's {known}")
    if options.get("ignore_class") is not None:
        raise InputError("the loss's ignore_class is not supported; leave those examples out instead")
    kind, units = _KINDS[function], probe.dense.units
    needed = "linear" if options.get("from_logits") else kind
    if probe.activation != needed:
        setting = f" with from_logits={options.get('from_logits', False)}" if kind != "linear" else ""
        raise InputError(f"{name}{setting} needs a {needed} output, but the model ends in {probe.activation}")
    least = 2 if kind == "softmax" else 1
    if not least <= units <= MAX_UNITS:
        raise InputError(f"the last layer must have {least} to {MAX_UNITS} units, not {units}")
    if not probe.dense.trainable:
        raise InputError(f"the last layer, {probe.dense.name!r}, is frozen, so no example can influence it")
    sparse = function is keras.losses.sparse_categorical_crossentropy
    return Head(kind, units, sparse, options.get("label_smoothing", 0.0))


def choose_layers(model: keras.Model, choice: LayerChoice) -> list[keras.Layer]:
    """The layers to track. By default it is the first that can be, as the paper explains by its first."""
    usable = {each.name: each for each in model.layers if isinstance(each, TRACKABLE) and each.trainable}
    if choice is None:
        return list(usable.values())[:1]
    chosen = {}
    for each in choice if isinstance(choice, list | tuple) and choice else [choice]:
        name = each.name if isinstance(each, keras.Layer) else str(each)
        if name not in usable or (isinstance(each, keras.Layer) and each is not usable[name]):
            raise InputError(
                f"{name!r} is not one of the model's own unfrozen Conv1D, Conv2D, Conv3D or Dense layers;"
                f" choose from {', '.join(usable)}"
            )
        chosen[name] = usable[name]
    return list(chosen.values())


def _nested_layers(model: keras.Model) -> Iterator[keras.Layer]:
    for layer in model.layers:
        yield from _nested_layers(layer) if isinstance(layer, keras.Model) else [layer]
