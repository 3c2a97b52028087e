"""All that TensorFlow, JAX and torch do differently. Only the one that Keras runs on is ever imported."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from mrin.errors import InputError

Function = Callable[..., Any]
NAME = keras.backend.backend()
RECOMPILES = NAME == "jax"  # for each new batch size

if NAME == "tensorflow":
    import tensorflow as tf

    # A note to its own developers, which it prints for every convolution.
    tf.get_logger().addFilter(lambda record: "uses a while_loop. Fix that!" not in record.getMessage())
elif NAME == "jax":
    import jax
elif NAME == "torch":
    import torch
else:
    raise InputError(f"Keras runs on {NAME}, which has no gradients; set KERAS_BACKEND to tensorflow, jax or torch")


def gradients(function: Function, arrays: Sequence[Any]) -> tuple[list[Any], Any]:
    """For a `function` of `arrays` that returns a number and other tensors: its gradients, and those others."""
    if NAME == "jax":
        return jax.grad(function, has_aux=True)(list(arrays))
    if NAME == "torch":
        return torch.func.grad(function, has_aux=True)(list(arrays))
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(arrays)
        value, others = function(list(arrays))
    found = tape.gradient(value, list(arrays), unconnected_gradients="zero")
    return [tf.convert_to_tensor(each) for each in found], others  # an embedding's gradient is sparse


def over_examples(function: Function, batch: Any, *, vectorised: bool) -> Any:
    """The stacked results of a `function` of one example. Every model can be looped over, and most vectorised."""
    if NAME == "jax":
        return jax.vmap(function)(batch) if vectorised else jax.lax.map(function, batch)
    if NAME == "torch" and vectorised:
        return torch.func.vmap(function)(batch)
    if NAME == "torch":
        rows = range(len(keras.tree.flatten(batch)[0]))
        results = [function(keras.tree.map_structure(lambda each, row=row: each[row], batch)) for row in rows]
        return keras.tree.map_structure(lambda *each: torch.stack(each), *results)
    if vectorised:
        return tf.vectorized_map(function, batch, warn=False)
    first = function(keras.tree.map_structure(lambda each: each[0], batch))
    return tf.map_fn(function, batch, fn_output_signature=keras.tree.map_structure(lambda each: each.dtype, first))


def compiled(function: Function) -> Function:
    """A quick form of a `function` of tensors that has no side effects."""
    if NAME == "jax":
        return jax.jit(function)
    if NAME == "torch":
        return torch.no_grad()(function)  # torch.func's own gradients are not affected
    return tf.function(function, reduce_retracing=True, autograph=False)


def stateful(function: Function) -> Function:
    """A quick form of a `function` that changes variables, where the backend has one."""
    return tf.function(function) if NAME == "tensorflow" else function


def training_step(model: keras.Model, read: Callable[[], list[Any]]) -> Function:
    """A function that trains `model` on one batch, and returns the loss and the variables of `read` afterwards."""
    if NAME != "tensorflow":
        return lambda batch: (model.train_on_batch(*batch, return_dict=True)["loss"], read())

    def step(batch: Any) -> tuple[Any, list[Any]]:
        model.reset_metrics()  # Keras reports the running mean
        return model.train_step(batch)["loss"], [tf.identity(each) for each in read()]

    return tf.function(step, jit_compile=bool(model.jit_compile))


def to_tensors(arrays: Any) -> Any:
    """A structure of arrays, on the GPU where there is one."""

    def convert(array: np.ndarray) -> Any:
        return keras.ops.convert_to_tensor(np.array(array) if NAME == "torch" else array, dtype=_type(array))

    return keras.tree.map_structure(convert, arrays)


def to_arrays(tensors: Any) -> Any:
    """A structure of tensors in NumPy, with no floats narrower than 32 bits."""

    def convert(tensor: Any) -> np.ndarray:
        array = keras.ops.convert_to_numpy(tensor)
        return array.astype(np.float32) if array.dtype.name in ("float16", "bfloat16") else array

    return keras.tree.map_structure(convert, tensors)


def _type(array: np.ndarray) -> str:
    if array.dtype.kind in "OSU" and NAME != "tensorflow":
        raise InputError(f"{NAME} has no strings; pass the tokens instead")
    return "string" if array.dtype.kind in "OSU" else array.dtype.name
