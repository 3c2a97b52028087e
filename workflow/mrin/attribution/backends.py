"""All that TensorFlow, JAX and torch do differently under Keras. Only the one that it runs on is ever imported."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

import keras
import numpy as np

from mrin.errors import InputError

Function = Callable[..., Any]
NAME = keras.backend.backend()
RECOMPILES = NAME == "jax"  # for each new batch size
ops, activation = keras.ops, keras.activations.get

if NAME == "tensorflow":
    import tensorflow as tf
elif NAME == "jax":
    import jax
elif NAME == "torch":
    import torch

    from mrin.attribution import torch_backend
else:
    raise InputError(f"Keras runs on {NAME}, which has no gradients; set KERAS_BACKEND to tensorflow, jax or torch")


@cache
def has_gpu() -> bool:
    if NAME == "jax":
        return jax.default_backend() != "cpu"
    return torch.cuda.is_available() if NAME == "torch" else bool(tf.config.get_visible_devices("GPU"))


def gradients(function: Function, arrays: Sequence[Any]) -> tuple[list[Any], Any]:
    """For a `function` of `arrays` that returns a number and other tensors: its gradients, and those others.

    Call it inside a `compiled` function.
    """
    if NAME == "jax":
        return jax.grad(function, has_aux=True)(list(arrays))
    if NAME == "torch":
        return torch_backend.gradients(function, arrays)
    arrays = [tf.identity(each) for each in arrays]
    value, others = function(arrays)
    found = tf.gradients(value, arrays, unconnected_gradients="zero")  # a tape's loops cannot be vectorised
    return [tf.convert_to_tensor(each) for each in found], others  # an embedding's gradient is sparse


def slopes(function: Function) -> tuple[list[Any], Any]:
    """As `gradients`, but at tensors inside a `function`, which passes them through the function that it is given."""
    if NAME == "torch":
        return torch_backend.slopes(function)
    marked: list[Any] = []

    def mark(tensor: Any) -> Any:
        marked.append(tf.identity(tensor) if NAME == "tensorflow" else tensor)
        return marked[-1]

    if NAME == "tensorflow":
        value, others = function(mark)
        return list(map(tf.convert_to_tensor, tf.gradients(value, marked, unconnected_gradients="zero"))), others

    def shifted(shifts: list[Any]) -> Any:
        waiting = iter(shifts)
        return function(lambda tensor: tensor + next(waiting))

    jax.eval_shape(lambda: function(mark))
    return gradients(shifted, [jax.numpy.zeros(each.shape, each.dtype) for each in marked])


def own_gradients(
    function: Function, arrays: Sequence[Any], variables: Sequence[keras.Variable] = ()
) -> tuple[list[Any], Any]:
    """As `gradients`, but taken at once and as training takes them. Those of a model's own `variables` come last."""
    own = [each.value for each in variables]
    if NAME == "jax":

        def of_both(values: list[Any]) -> Any:
            with keras.StatelessScope(list(zip(variables, values[len(arrays) :], strict=True))):
                return function(values[: len(arrays)])

        take = partial(gradients, of_both)
        return (jax.jit(take) if variables else take)([*arrays, *own])  # a whole model is slow op by op
    with keras.StatelessScope():  # the model's seeds and statistics stay as they are
        if NAME == "torch":
            return torch_backend.own_gradients(function, arrays, own)
        with tf.GradientTape() as tape:
            tape.watch(arrays)
            value, others = function(arrays)
    found = tape.gradient(tf.convert_to_tensor(value), [*arrays, *own], unconnected_gradients="zero")
    return [tf.convert_to_tensor(each) for each in found], others


def call_module(module: Any, weights: dict[str, Any], arguments: tuple, options: dict[str, Any]) -> Any:
    """For the torch module in a `TorchModuleWrapper`, which exists only where Keras runs on torch."""
    return torch_backend.call_module(module, weights, arguments, options)


def over_examples(function: Function, batch: Any, *, vectorised: bool) -> Any:
    """The stacked results of a `function` of one example. Every model can be looped over, and most vectorised."""
    if NAME == "jax":
        return jax.vmap(function)(batch) if vectorised else jax.lax.map(function, batch)
    if NAME == "torch":
        return torch_backend.over_examples(function, batch, vectorised=vectorised)
    if vectorised:
        with ExitStack() as stack:  # it logs notes to its own developers, and errors that it also raises
            stack.callback(tf.get_logger().setLevel, tf.get_logger().level)
            tf.get_logger().setLevel("CRITICAL")
            return tf.vectorized_map(function, batch)
    first = function(keras.tree.map_structure(lambda each: each[0], batch))
    return tf.map_fn(function, batch, fn_output_signature=keras.tree.map_structure(lambda each: each.dtype, first))


def compiled(function: Function, *, batched: bool = False) -> Function:
    """A quick form of a `function` of tensors that has no side effects. If `batched`, its last argument is a batch."""
    if NAME == "jax":
        return jax.jit(function)
    if NAME == "torch":
        return torch_backend.compiled(function)
    # As a partial, it is not warned of as one function that is traced for many models.
    traced = tf.function(partial(function), reduce_retracing=True, autograph=False)

    def for_any_size(*arguments: Any) -> Any:
        if not traced.experimental_get_tracing_count():
            batch = keras.tree.map_structure(
                lambda each: tf.TensorSpec((None, *each.shape[1:]), each.dtype), arguments[-1]
            )
            traced.get_concrete_function(*arguments[:-1], batch)
        return traced(*arguments)

    return for_any_size if batched else traced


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
