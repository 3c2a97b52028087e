"""Logs written by hand, and small random training sets."""

import numpy as np
from scipy import sparse

from mrin.data.examples import Examples

PLAY_TEST = "Starting Run; End Run; Grid Cleared; Load Grid Start; Grid Cleared; Load Grid End"
LOAD = "Load Grid Start; Grid Cleared; Load Grid End"


def write_log(path, script, end=True):
    """Events separated by semicolons, a second apart. `Event@7` is at second 7."""
    events = [
        "Study Start",
        "Grid Cleared",
        *filter(None, map(str.strip, script.split(";"))),
        *["Study End"] * end,
    ]
    lines = []
    for second, event in enumerate(events):
        name, _, time = event.partition("@")
        lines.append(f"{name}:  time = {time or second + 0.5}\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def ai(*additions):
    return "; ".join(["Ended Turn", *(f"Added {each}" for each in additions), "Player Turn"])


def random_examples(count, width=3, seed=0):
    """States that use six sprites, and a few targets of ±0.1 each, on a narrow window."""
    random = np.random.default_rng(seed)
    states = np.zeros((count, width, 15, 34), np.float32)
    states[..., :6] = random.random((count, width, 15, 6)) < 0.06
    targets = np.zeros((count, width * 15 * 32), np.float32)
    popular = random.choice(targets.shape[1], 80, replace=False)
    for row in targets:
        row[random.choice(popular, 6)] = random.choice([0.1, 0.1, -0.1], 6)
    names = [
        np.array([f"p{i // 4}-1_{text}" for i, text in enumerate(texts)], object)
        for texts in ([f"t{i:02d}" for i in range(count)], ["level1"] * count)
    ]
    tables = sparse.csr_array(states.reshape(count, -1)), sparse.csr_array(targets)
    return Examples(names[0], np.full(count, "s", object), names[1], *tables, np.zeros(count, int))
