"""`mrin.track` and `mrin.load`: responsibility for a user's own Keras model. See docs/library.md."""

import math
import shutil
from collections import Counter
from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import numpy as np

from mrin.attribution.keras_learner import KerasLearner
from mrin.attribution.library.answers import LIBRARY_GROUP, Run, check_count
from mrin.attribution.library.heads import finite_array
from mrin.attribution.library.keras_checks import (
    LayerChoice,
    check_compiled,
    check_normalisation,
    choose_layers,
    find_head,
)
from mrin.attribution.library.keras_probe import Probe
from mrin.attribution.loop import DivergedError, shuffled_order, tracked_steps
from mrin.attribution.tracking import Tracker, lay_out
from mrin.errors import InputError
from mrin.hdf5 import create_file, open_file

MAX_FEATURE_BYTES = 2**30  # the last layer's inputs, for all examples, are held in memory
_RESERVED = {"ids", "layers", "loss", "step_instances", LIBRARY_GROUP}


def track(
    model: keras.Model,
    x: Any,
    y: Any,
    *,
    layers: LayerChoice = None,
    epochs: int = 1,
    ids: Iterable[object] | None = None,
    path: Path | str | None = None,
    overwrite: bool = False,
    seed: int = 0,
    keep_steps: bool = False,
    damping: float | None = None,
    progress: bool = True,
) -> Run:
    """Train a compiled model in place, at batch size 1, and record what each example does to `layers`.

    With a `path`, the record and the trained model are stored there for `mrin.load`. `seed` sets the order.
    """
    check_compiled(model)
    check_count("epochs", epochs)
    check_count("seed", seed, least=0)
    _check_damping(damping)
    if isinstance(model, keras.Sequential) and not model.built:
        model.build((None, *finite_array(x, "x").shape[1:]))
    probe = Probe(model)
    check_normalisation(model)
    head, tracked = find_head(model, probe), choose_layers(model, layers)
    inputs, labels = probe.examples(x), head.labels(y)
    names = _names(ids, len(inputs), len(labels))
    order, answers = shuffled_order(len(inputs), epochs, seed), head.for_keras(labels)
    with TemporaryDirectory() as scratch:
        place = Path(scratch, "run.h5") if path is None else Path(path).expanduser()
        _check_free(place, overwrite)
        _check_sizes(place, probe, tracked, len(inputs), len(order) if keep_steps else 0)
        if path is not None:
            _archive(model)  # a model that cannot be saved fails now, not after its training
        with create_file(place) as store:
            learner = KerasLearner(model, tracked)
            lay_out(store, names, learner.kernels(), order, keep_steps=keep_steps)
            tracker, losses = Tracker(store, learner.kernels()), np.zeros(len(order))
            for _ in tracked_steps(learner, lambda i: (inputs[i], answers[i]), tracker, losses, progress=progress):
                pass
            if not all(np.isfinite(weight.numpy()).all() for weight in model.trainable_weights):
                raise DivergedError("the weights diverged; lower the learning rate")
            group = store.create_group(LIBRARY_GROUP)
            group.attrs["head"] = head.kind
            group["features"], group["targets"] = probe.features(inputs), head.targets(labels)
            if path is not None:
                group["model"] = _archive(model)
            _check_free(place, overwrite)
            return Run(model, store, damping)


def load(path: Path | str, *, damping: float | None = None, **keras_options: Any) -> Run:
    """Reopen what `track` stored. Further options, such as `custom_objects`, go to Keras's `load_model`."""
    _check_damping(damping)
    with open_file(Path(path).expanduser()) as store, TemporaryDirectory() as scratch:
        if f"{LIBRARY_GROUP}/model" not in store:
            raise InputError("this file was not written by mrin.track", path)
        archive = Path(scratch, "model.keras")
        store[LIBRARY_GROUP]["model"][:].tofile(archive)
        return Run(keras.saving.load_model(archive, **{"compile": False} | keras_options), store, damping)


def _archive(model: keras.Model) -> np.ndarray:
    """The bytes of the model's .keras file."""
    with TemporaryDirectory() as scratch:
        archive = Path(scratch, "model.keras")
        model.save(archive)
        return np.fromfile(archive, np.uint8)


def _names(ids: Iterable[object] | None, examples: int, labels: int) -> list[str]:
    names = [str(each) for each in (range(examples) if ids is None else ids)]
    for name, count in ("y", labels), ("ids", len(names)):
        if count != examples:
            raise InputError(f"x has {examples} examples, but {name} has {count}")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"the id {name!r} is used {count} times")
    return names


def _check_damping(damping: float | None) -> None:
    if damping is not None and not (isinstance(damping, Real) and 0 < damping < math.inf):
        raise InputError(f"damping must be a number above 0, not {damping!r}")


def _check_free(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError("this is a folder; name a file", path)
    if path.exists() and not overwrite:
        raise InputError("the file exists; reopen it with mrin.load, or pass overwrite=True", path)


def _check_sizes(path: Path, probe: Probe, layers: list[keras.Layer], examples: int, steps: int) -> None:
    if taken := _RESERVED & {layer.name for layer in layers}:
        raise InputError(f"the store uses the name {min(taken)!r} itself; rename that layer")
    features = 4 * examples * probe.dense.kernel.shape[0]
    if features > MAX_FEATURE_BYTES:
        raise InputError(
            f"the last layer's inputs take {features / 2**30:.1f} GiB for these examples, over the limit of"
            f" {MAX_FEATURE_BYTES / 2**30:g}; pool them, or put a narrower Dense layer before it"
        )
    needed = features + 4 * (examples + steps) * sum(math.prod(layer.kernel.shape) for layer in layers)
    free = shutil.disk_usage(next(folder for folder in path.absolute().parents if folder.exists())).free
    if needed > free:
        raise InputError(
            f"the store needs {needed / 2**30:.1f} GiB, with {free / 2**30:.1f} free; track smaller layers",
            path,
        )
