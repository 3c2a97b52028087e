"""A model's weights from earlier in its training."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mrin.attribution.adapters.adapter import Adapter
from mrin.errors import InputError


def read_checkpoints(adapter: Adapter, given: Any, most: int) -> list[dict[int, np.ndarray]]:
    """For `most` checkpoints or fewer, evenly spread: the weights that differ from the model's, by their places."""
    if given is None:
        return []
    given = given.weights if hasattr(given, "on_epoch_end") else given
    if isinstance(given, str | os.PathLike | Mapping) or not isinstance(given, Iterable):
        raise InputError("checkpoints must be a mrin.Checkpoints, or a list of weight files or of torch's state_dicts")
    if not (sources := list(given)):
        raise InputError("there are no checkpoints; pass the mrin.Checkpoints to fit among its callbacks")
    own, found = adapter.weights(), []
    for at in np.unique(np.linspace(0, len(sources) - 1, most).round().astype(int)):
        source = Path(sources[at]).expanduser() if isinstance(sources[at], str | os.PathLike) else sources[at]
        if isinstance(source, Path) and not source.is_file():
            raise InputError("there is no such file", source)
        weights = adapter.checkpoint(source)
        if [np.shape(each) for each in weights] != [each.shape for each in own]:
            raise InputError(f"checkpoint {at} does not match this model: its weights have other shapes")
        changed = {
            place: np.array(then, own[place].dtype) for place, then in enumerate(weights) if (then != own[place]).any()
        }
        if not all(np.isfinite(each).all() for each in changed.values()):
            raise InputError(f"checkpoint {at} holds NaN or infinity")
        found.append(changed)
    return found
