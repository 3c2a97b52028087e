"""The experiment of Böhnen, Jakubowski, Heil, Mok and Selbach (2018–2019) on Iris."""

from statistics import median

import numpy as np

from mrin.blackbox.ale import accumulated_local_effects
from mrin.blackbox.comparison.datasets import load_builtin
from mrin.blackbox.comparison.evaluation import to_curves
from mrin.blackbox.comparison.models import fit_model
from mrin.blackbox.comparison.records import Curve, FeatureScore, IrisEvaluation, IrisValues
from mrin.blackbox.counterfactual.explain import counterfactuals
from mrin.blackbox.dependence import individual_expectations
from mrin.blackbox.importance import permutation_importance
from mrin.blackbox.model import BlackBox
from mrin.blackbox.results import Effect

LENGTH, WIDTH = 2, 3  # the petal's features
_SHUFFLES = 30
FLOWERS_DRAWN = 15


def run_iris(name: str, *, seed: int) -> IrisEvaluation:
    data = load_builtin("iris", seed=seed)
    train, test = data.split(seed)
    model = fit_model(name, data.inputs(train), data.target[train], classify=True, seed=seed)
    box, held_out, key = data.box(model), data.box(model, test), ("iris", False, name)
    importance = permutation_importance(held_out, data.target[test], repeats=_SHUFFLES, seed=seed)
    points = np.c_[100 * importance.mean, 100 * importance.spread].tolist()
    setosas = box.matrix[data.target == "setosa"]
    turns = _boundary_lengths(box, setosas, seed=seed)
    values = IrisValues(
        name,
        float(model.score(data.inputs(test), data.target[test])),
        box.features.names[importance.mean.argmax()],
        points[LENGTH][0],
        points[LENGTH][1],
        len(setosas),
        len(turns),
        median(turns) if turns else None,
        min(turns, default=None),
        max(turns, default=None),
        _length_on_the_way(box, setosas, box.matrix[data.target == "versicolor"].mean(axis=0)),
    )
    # The source does not say which flower it shows. Ours is the first. Its sepals are fixed, so that the
    # answer lies in the plane of the last figure.
    [answer] = counterfactuals(box, setosas[0], "versicolor", fixed=[0, 1], seed=seed)
    names = box.features.names
    return IrisEvaluation(
        values,
        [FeatureScore(*key, "importance", feature, *pair) for feature, pair in zip(names, points, strict=True)],
        _petal_width_curves(box, key),
        dict(zip(names, setosas[0].tolist(), strict=True)),
        dict(zip(names, answer.row[0].tolist(), strict=True)) if answer.found else None,
        answer.distance if answer.found else None,
        *_regions(box, setosas[0]),
    )


def _boundary_lengths(box: BlackBox, flowers: np.ndarray, *, seed: int) -> list[float]:
    answers = counterfactuals(box, flowers, "versicolor", fixed=[0, 1, WIDTH], seed=seed)
    return [float(answer.row[0, LENGTH]) for answer in answers if answer.found]


def _length_on_the_way(box: BlackBox, flowers: np.ndarray, goal: np.ndarray) -> float:
    paths = np.linspace(flowers, goal, 200, axis=1)  # (flowers, steps, features)
    turned = box.decide(paths.reshape(-1, len(goal))).reshape(len(flowers), -1) == box.class_positions("versicolor")
    return float(np.median(paths[np.arange(len(flowers)), turned.argmax(axis=1), LENGTH]))


def _petal_width_curves(box: BlackBox, key: tuple[str, bool, str]) -> list[Curve]:
    ice = individual_expectations(box, WIDTH, grid=np.linspace(0.1, 2.5, 37))
    drawn = ice.values[:, :: len(box.matrix) // FLOWERS_DRAWN]
    curves = to_curves(key, "partial_dependence", ice.average())
    curves += to_curves(key, "ale", accumulated_local_effects(box, WIDTH))
    for values in drawn.swapaxes(0, 1):
        curves += to_curves(key, "ice", Effect(ice.feature, ice.outputs, ice.grid, values))
    return curves


def _regions(box: BlackBox, flower: np.ndarray) -> tuple[list[float], list[float], list[list[int]]]:
    lengths, widths = np.linspace(0.8, 7, 125), np.linspace(0, 2.6, 79)
    plane = np.tile(flower, (len(widths), len(lengths), 1))
    plane[..., LENGTH], plane[..., WIDTH] = np.meshgrid(lengths, widths)
    regions = box.decide(plane.reshape(-1, len(flower))).reshape(plane.shape[:2])
    return lengths.tolist(), widths.tolist(), regions.tolist()
