"""Builds a user's network and digests it. fingerprint.py runs this module as a program."""

import hashlib
import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mrin.agent.local.architecture import custom_parts, normalised
from mrin.agent.local.building import bare_code, build_network, probe
from mrin.errors import InputError
from mrin.settings import Local


class _Built(NamedTuple):
    architecture: str
    weights: list[np.ndarray]
    # A few rounded results. They show what the rest cannot, such as a constant that a layer reads from another file.
    figures: str


def network_digest(settings: Local) -> str:
    """Of the architecture, of the weights that do not come from the seed, and of what any custom code does."""
    first, again, other = (_look_at(settings, seed) for seed in (0, 0, 1))
    digest = hashlib.sha256(first.architecture.encode())
    for ours, theirs in zip(first.weights, other.weights, strict=False):
        # Those that are drawn from the seed may differ in their last bits on another machine.
        digest.update(ours.tobytes() if np.array_equal(ours, theirs) else b"drawn")
    if custom_parts(first.architecture) and (path := settings.network_place()[0]):
        digest.update(bare_code(path.read_bytes()).encode())
    if first.figures == again.figures:  # or else it draws numbers that the seed does not govern
        digest.update(first.figures.encode())
    return digest.hexdigest()[:20]


def _look_at(settings: Local, seed: int) -> _Built:
    model = build_network(settings, seed)
    weights, random = model.get_weights(), np.random.RandomState(0)
    for each in model.trainable_weights:  # a layer that starts at zero would hide all that comes before it
        each.assign_add(np.asarray(random.uniform(-0.01, 0.01, each.shape), each.dtype))
    outputs = probe(model, training=True).astype(float)
    figures = outputs.mean(), outputs.std(), float(sum(model.losses))
    return _Built(normalised(model.to_json()), weights, " ".join(f"{each:.4g}" for each in figures))


def main(network: str, answer: Path) -> None:
    """The answer goes to a file, since the user's code may print anything."""
    try:
        found = {"digest": network_digest(Local(network=network))}
    except InputError as error:
        found = {"error": str(error)}
    answer.write_text(json.dumps(found), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
