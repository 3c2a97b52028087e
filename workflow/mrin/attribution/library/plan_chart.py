"""The picture of a plan."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure


def draw_gains(
    title: str, expected: Mapping[str, tuple[float, float, float]], found: Mapping[str, np.ndarray]
) -> Figure:
    """By the name of the training data: the `expected` gain with its interval, and those `found` by retraining."""
    names = list(dict.fromkeys([*found, *expected]))
    figure, axes = plt.subplots(figsize=(6.5, 1.4 + 0.55 * len(names)), layout="constrained")
    apart = 0.13 * bool(found)
    means, lows, highs = np.array(list(expected.values())).T
    places = [names.index(name) - apart for name in expected]
    axes.errorbar(
        means, places, xerr=[means - lows, highs - means], fmt="s", color="#0072b2", label="expected, with 95% interval"
    )
    if found:
        places = [names.index(name) + apart for name, own in found.items() for _ in own]
        axes.plot(
            np.concatenate(list(found.values())), places, "o", color="#d55e00", alpha=0.7, label="each retraining"
        )
    axes.axvline(0, color="grey", linewidth=0.8, zorder=0)
    axes.set(xlabel=f"{title} on the validation set", ylim=(len(names) - 0.5, -0.5))
    axes.set_yticks(range(len(names)), [name.capitalize() for name in names])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
