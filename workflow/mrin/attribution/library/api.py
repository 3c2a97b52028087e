"""`mrin.attribute`, `mrin.track` and `mrin.load`: attribution for a user's own model. See docs/library.md.

What needs Keras is imported only once a Keras model is at hand.
"""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import h5py

from mrin.attribution.adapters.adapter import Adapter, Loss
from mrin.attribution.adapters.frameworks import adapter_of, is_keras, stored_adapter
from mrin.attribution.library.curation import check_count
from mrin.attribution.library.data import Data
from mrin.attribution.library.fitting import FitSettings
from mrin.attribution.library.influence import Influence
from mrin.attribution.library.model_structure import try_out
from mrin.attribution.library.network import Network
from mrin.attribution.library.records import read_record
from mrin.attribution.library.run import LIBRARY_GROUP, Run
from mrin.attribution.library.streams import is_stream
from mrin.attribution.library.structured import StructuredInfluence
from mrin.attribution.library.workspace import Workspace
from mrin.attribution.methods import METHODS
from mrin.errors import InputError
from mrin.hdf5 import open_file, read_texts
from mrin.memory import spare_memory


def attribute(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    checkpoints: Any = None,
    layers: Any = None,
    ids: Iterable[object] | None = None,
    sample_weight: Any = None,
    class_weight: Mapping[int, float] | None = None,
    loss: Any = None,
    quick: bool = False,
    copies: int | None = None,
    damping: float | None = None,
    folder: Path | str | None = None,
    progress: bool = True,
) -> Run:
    """Prepare to explain a trained model by its training data. The model is not changed.

    Args:
        model: A Keras 3 model, a `torch.nn.Module` or a Hugging Face model.
        x: Its training inputs: an array, a DataFrame, a list or dict of those, or a dataset of (x, y) batches.
        y: The labels, unless `x` holds them: classes, values, tokens or pixels, or a dict or list of them by head.
        checkpoints: A `Checkpoints` that was passed to `fit`, or weight files or `state_dict`s from first to last.
        layers: The layers to take gradients of, by name or object. By default, all that are trainable.
        ids: A distinct name for each example, or the column or key of `x` that holds them.
        sample_weight: As it was given to `fit`.
        class_weight: As it was given to `fit`.
        loss: In place of the compiled loss. A torch module needs one, as a function of outputs and labels.
        quick: Use one network in place of an ensemble, which is faster but less accurate.
        copies: The size of the ensemble of noisy networks. By default 10 or 32, or fewer for a large job.
        damping: The ridge penalty. By default it is set from the data.
        folder: A folder to keep the features in. If the call is interrupted, repeating it resumes from there.
        progress: Show bars during long work.
    """
    adapter = adapter_of(model)
    _check_damping(damping)
    if copies is not None:
        check_count("copies", copies)
    data = Data(adapter, x, y, ids=ids, weights=sample_weight)
    settings = FitSettings(copies, quick, damping, Workspace(folder, progress=progress))
    batch = next(data.batches(4))
    trial = try_out(adapter, batch.x)
    kind = next(each for each in METHODS["influence"].library_kinds() if each.takes(batch, trial))
    options = {"layers": layers, "checkpoints": checkpoints, "loss": loss, "class_weight": class_weight}
    return Run(kind.fit(adapter, data, batch, trial, settings, **options), data.ids, data)


def track(
    model: Any,
    x: Any,
    y: Any,
    *,
    layers: Any = None,
    epochs: int = 1,
    ids: Iterable[object] | None = None,
    path: Path | str | None = None,
    overwrite: bool = False,
    seed: int = 0,
    keep_steps: bool = False,
    damping: float | None = None,
    progress: bool = True,
) -> Run:
    """Train a compiled model in place, at batch size 1, and record what each example does to its weights.

    If anything fails, the model is left as it was.

    Args:
        model: A Keras 3 model with one vector of outputs.
        x: The inputs: an array, a DataFrame, or a list or dict of those.
        y: The labels.
        layers: The Conv or Dense layers to record, by name or object. By default, the first.
        epochs: How often each example is trained on.
        ids: As for `attribute`.
        path: Where to store the record and the trained model, for `mrin.load`.
        overwrite: Whether a file there may be replaced.
        seed: Sets the order of the examples.
        keep_steps: Also store every step's changes.
        damping: As for `attribute`.
        progress: Show a bar and each epoch's loss.
    """
    if not is_keras(model):
        raise InputError(f"track needs a Keras 3 model, not a {type(model).__name__}")
    from mrin.attribution.library.training import check_optimizer, tracked_run

    check_optimizer(model)
    check_count("epochs", epochs)
    check_count("seed", seed, least=0)
    _check_damping(damping)
    if is_stream(x):
        raise InputError("track takes one example at a time, so it needs arrays; mrin.attribute takes a dataset")
    settings = FitSettings(damping=damping, workspace=Workspace(progress=progress))
    return tracked_run(
        model, x, y, ids, layers, path, overwrite, settings, epochs=epochs, seed=seed, keep_steps=keep_steps
    )


def load(
    path: Path | str,
    *,
    x: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    model: Any = None,
    loss: Any = None,
    damping: float | None = None,
    **options: Any,
) -> Run:
    """Reopen what `Run.save` or `track` stored.

    Args:
        path: The file.
        x: The training inputs, if plots are to show them.
        y: The training labels, if the outputs are sequences, images or several heads and `x` is given.
        sample_weight: The training weights, in the same case.
        model: The same model, in place of the stored one. A torch model is never stored.
        loss: The loss that `attribute` was given. It is needed for such outputs, and to change the damping.
        damping: A ridge penalty to use in place of the stored one.
        options: Arguments for Keras's `load_model`, such as `custom_objects`.
    """
    _check_damping(damping)
    place = Path(path).expanduser()
    with open_file(place) as store:
        if f"{LIBRARY_GROUP}/model" not in store:
            raise InputError("this file was not written by mrin.track or run.save", path)
        group, ids, tracked = store[LIBRARY_GROUP], read_texts(store["ids"]), None
        needs_loss = damping is not None or StructuredInfluence.record in group
        adapter = stored_adapter(group, model, **{"compile": needs_loss and loss is None} | options)
        influence = _stored_influence(group, adapter, loss, damping)
        if "layers" in store:
            from mrin.attribution.library.tracked import Tracked

            tracked = Tracked.load(store)
    data = None if x is None else Data(adapter, x, y, ids=ids, weights=sample_weight, form=influence.fitted.form)
    if data is not None:
        influence.check_inputs(data)
    run = Run(influence, ids, data, tracked)
    run.path = place.absolute()
    return run


def _stored_influence(
    group: h5py.Group, adapter: Adapter, loss: Any, damping: float | None
) -> Influence | StructuredInfluence:
    if not (kind := next((each for each in METHODS["influence"].library_kinds() if each.record in group), None)):
        from mrin.attribution.library.format_1 import influence_of_last_layer

        return influence_of_last_layer(group, adapter, damping)
    large = Path(group.file.filename).stat().st_size > spare_memory() / 2
    fitted = read_record(group[kind.record], kind.stored, mapped=large)
    if adapter.checksum() != fitted.checksum:
        raise InputError("this model's weights differ from those that the run was made with")
    adapter.interface = fitted.interface

    def same_loss() -> Loss:
        if (found := adapter.loss(loss)).name != fitted.loss:
            raise InputError(f"this run was made with the loss {fitted.loss}, not {found.name}; pass that one as loss=")
        return found

    return kind.reopen(Network(adapter, fitted.structure), fitted, same_loss, damping)


def _check_damping(damping: float | None) -> None:
    if damping is not None and not (isinstance(damping, Real) and 0 < damping < math.inf):
        raise InputError(f"damping must be a number above 0, not {damping!r}")
