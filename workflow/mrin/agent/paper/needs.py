"""The memory and disk that training needs, known before it starts."""

import shutil
from math import prod
from pathlib import Path

from mrin.errors import InputError
from mrin.game.definition import current_game
from mrin.memory import memory_ceiling
from mrin.settings import Training

OUTPUTS = 19_200  # for Mario, and as many features
_BASE_BYTES = 1.2e9  # TensorFlow, Numba and the buffers
_TRACKED_BYTES = 4 * (8 * 4 * 4 * 34 + 16 * 3 * 3 * 8 + 32 * 3 * 3 * 16)


def trained_rows(settings: Training, targeted: int, size: int = OUTPUTS) -> int:
    return targeted if (settings.engine, settings.dense_init) == ("fused", "zeros") else size


def training_memory(settings: Training, targeted: int, size: int = OUTPUTS) -> float:
    """Bytes: the weights and two moments, and for Keras also the gradient and Adam's temporaries."""
    arrays = 3 if settings.engine == "fused" else 7
    return _BASE_BYTES + 4 * arrays * size * trained_rows(settings, targeted, size)


def disk_needed(settings: Training, targeted: int, instances: int, size: int = OUTPUTS) -> float:
    """Bytes: the tracker's file and two checkpoints, since the last one stays until the next is whole."""
    checkpoint = 12 * size * trained_rows(settings, targeted, size) + instances * _TRACKED_BYTES
    return 2 * checkpoint + instances * _TRACKED_BYTES * (1 + settings.epochs * settings.keep_steps)


def check_needs(settings: Training, targeted: int, instances: int, folder: Path) -> None:
    """Refuse now what would fail later. What already lies in `folder` will be reused or replaced."""
    size = prod(current_game().action_shape)
    needed, free = training_memory(settings, targeted, size), memory_ceiling()
    if needed > free:
        least = training_memory(Training(), targeted, size)
        advice = f"; the fused engine with dense_init: zeros needs {least / 1e9:.1f} GB" if least < needed else ""
        raise InputError(
            f"too little memory: the {settings.engine} engine needs {needed / 1e9:.1f} GB, "
            f"and {free / 1e9:.1f} GB are free{advice}"
        )
    needed = disk_needed(settings, targeted, instances, size)
    free = shutil.disk_usage(folder).free + sum(path.stat().st_size for path in folder.iterdir())
    if needed > free:
        raise InputError(
            f"the disk is too full: training needs {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free",
            folder,
        )
