"""Which adapter a model needs. A framework is imported only by a user of it, so torch needs no Keras."""

import sys
from typing import Any

import h5py

from mrin.attribution.adapters.adapter import Adapter
from mrin.errors import InputError


def adapter_of(model: Any) -> Adapter:
    """Keras is checked first, because on its torch backend a Keras model is a torch module too."""
    if is_keras(model):
        from mrin.attribution.adapters.keras_adapter import KerasAdapter

        return KerasAdapter(model)
    if not _is_a(model, "torch.nn", "Module"):
        raise InputError(f"the model must be a Keras 3 model or a torch.nn.Module, not a {type(model).__name__}")
    # PEFT's wrappers are no PreTrainedModel, but pass their calls and attributes on to one.
    if _is_a(model.get_base_model() if hasattr(model, "get_base_model") else model, "transformers", "PreTrainedModel"):
        from mrin.attribution.adapters.hugging_face import HuggingFaceAdapter

        return HuggingFaceAdapter(model)
    from mrin.attribution.adapters.torch_adapter import TorchAdapter

    return TorchAdapter(model)


def stored_adapter(group: h5py.Group, model: Any, **keras_options: Any) -> Adapter:
    """For the `model`, if one is given, or else for the one that is stored in the `group`."""
    if model is not None:
        return adapter_of(model)
    if not len(group["model"]):
        raise InputError("this file does not hold its model; build it, load its weights and pass it as model=")
    from mrin.attribution.adapters.keras_adapter import stored_model

    return adapter_of(stored_model(group, **keras_options))


def is_keras(model: Any) -> bool:
    return _is_a(model, "keras", "Model")


def _is_a(model: Any, module: str, name: str) -> bool:
    return sys.modules.get(module) is not None and isinstance(model, getattr(sys.modules[module], name))
