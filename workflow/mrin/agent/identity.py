"""The fingerprint that tells one trained agent from another, by which a live session knows its own."""

import hashlib
from pathlib import Path

import numpy as np

from mrin.hdf5 import open_file


def fingerprint_of(weights: np.ndarray) -> str:
    """Of the paper's agent's last biases, or of all of a local agent's trainable weights."""
    return hashlib.sha256(weights.tobytes()).hexdigest()[:16]


def stored_fingerprint(path: Path) -> str | None:
    """That of the agent in a file of any format, without loading it. None if only loading it would tell."""
    with open_file(path) as file:
        if "fingerprint" in file.attrs:
            return str(file.attrs["fingerprint"])
        if "dense" in file:
            return fingerprint_of(file["dense/biases"][:])
        # A local agent of format 2 does not say which of its weights are trainable, but only how many.
        weights = np.concatenate([np.ravel(file[f"weights/{place}"]) for place in range(len(file["weights"]))])
        return fingerprint_of(weights) if weights.shape == file["mean_weights"].shape else None
