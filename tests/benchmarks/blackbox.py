"""Counterfactuals against DiCE and the exact answer, and ALE against effector and PyALE.

Each variant of a case gets the same fitted model and the same rows, on one thread.
"""

import io
import random
import time
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.stats import median_abs_deviation
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from mrin.blackbox import BlackBox, accumulated_local_effects, counterfactuals
from mrin.blackbox.comparison.models import fit_model
from mrin.blackbox.model import BATCH_ROWS

ROWS = 20
DICE_CASES = [
    ("iris", load_iris, "svm"),
    ("wine", load_wine, "forest"),
    ("breast cancer", load_breast_cancer, "network"),
]
ALE_ROWS, ALE_FEATURES, ALE_BINS = 100_000, 8, 20


def run() -> Iterator[dict]:
    with threadpool_limits(1):
        for name, load, model in DICE_CASES:
            yield from against_dice(name, load, model)
        yield from against_exact()
        yield from against_ale_peers()


def timed(work, repeats=1):
    """The least processor time of several runs, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def row(case, variant, seconds, note):
    return {"case": case, "variant": variant, "seconds": seconds, "note": note}


def skipped(case, variant):
    return row(case, variant, float("nan"), "skipped: install the extra `peers`")


def against_dice(name, load, model_name):
    case = f"counterfactuals, {name}, {model_name}, {ROWS} rows"
    data, labels = load(return_X_y=True)
    train, test, train_labels, _ = train_test_split(data, labels, test_size=ROWS, random_state=0)
    model = fit_model(model_name, train, train_labels, classify=True, seed=0)
    wanted = (model.predict(test) + 1) % len(model.classes_)

    def judge(points):
        valid = np.isfinite(points).all(axis=1)
        valid &= model.predict(np.nan_to_num(points)) == wanted
        costs = np.abs(points - test) / median_abs_deviation(train)
        distances = np.where(valid, costs.sum(axis=1), np.nan)
        changed = (costs[valid] > 1e-5).sum(axis=1).mean()  # DiCE rounds every feature to float32
        mean = np.nanmean(distances)
        return distances, f"{valid.sum()}/{ROWS} valid, mean distance {mean:.2f}, {changed:.1f} changed"

    seconds, answers = timed(lambda: counterfactuals(BlackBox(model, train), test, wanted))
    ours, note = judge(np.vstack([a.row if a.found else np.full(data.shape[1], np.nan) for a in answers]))
    yield row(case, "mrin", seconds, note)
    for method in "random", "genetic", "kdtree":
        if not find_spec("dice_ml"):
            yield skipped(case, f"DiCE {method}")
            continue
        peer_seconds, points = dice(method, model, train, train_labels, test, wanted)
        theirs, note = judge(points)
        same_rows = ours[~np.isnan(theirs)].mean()
        note += f"; mrin on the valid rows {same_rows:.2f}, {peer_seconds / seconds:.1f}× as fast"
        yield row(case, f"DiCE {method}", peer_seconds, note)


def dice(method, model, train, labels, test, wanted):
    """One counterfactual for each row, with DiCE's defaults. Its set-up is not timed, though ours is."""
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    names = [f"x{j}" for j in range(train.shape[1])]
    table = pd.DataFrame(train, columns=names).assign(label=labels)
    data = dice_ml.Data(dataframe=table, continuous_features=names, outcome_name="label")
    with warnings.catch_warnings(action="ignore"):  # DiCE adds column names that the model never had
        explainer = dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"), method=method)
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (DiCE draws from the global generators)

    def explain(point, goal):
        query = pd.DataFrame([point], columns=names)
        try:
            found = explainer.generate_counterfactuals(query, total_CFs=1, desired_class=int(goal))
        except UserConfigValidationException:  # how DiCE says "not found"
            return np.full(len(names), np.nan)
        example = found.cf_examples_list[0]
        sparse = example.final_cfs_df_sparse
        return (example.final_cfs_df if sparse is None else sparse)[names].to_numpy(float)[0]

    with (
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        return timed(lambda: np.array([explain(*pair) for pair in zip(test, wanted, strict=True)]))


def exact_distance(model, data, row, wanted):
    """The least distance, within the data's ranges, at which a linear classifier gives a class."""
    weights, biases = model.coef_, model.intercept_
    if len(weights) == 1:
        weights, biases = np.vstack([0 * weights, weights]), np.r_[0, biases]
    leads = weights[wanted] - weights
    margins = leads @ row + biases[wanted] - biases
    room = np.r_[data.max(axis=0) - row, row - data.min(axis=0)]
    prices = np.tile(1 / median_abs_deviation(data), 2)
    return linprog(prices, np.hstack([-leads, leads]), margins, bounds=np.c_[0 * room, room]).fun


def against_exact():
    for name, load in ("wine", load_wine), ("breast cancer", load_breast_cancer):
        data, labels = load(return_X_y=True)
        yield linear_case(name, StandardScaler().fit_transform(data), labels)


def linear_case(name, data, labels):
    model = LogisticRegression().fit(data, labels)
    rows = np.random.default_rng(0).permutation(data)[:100]
    wanted = (model.predict(rows) + 1) % len(model.classes_)
    seconds, answers = timed(lambda: counterfactuals(BlackBox(model, data), rows, wanted))
    exact = [exact_distance(model, data, *pair) for pair in zip(rows, wanted, strict=True)]
    excess = np.array([answer.distance for answer in answers]) / exact - 1
    note = f"over the exact distance by {excess.mean():.3%} on average, and {excess.max():.3%} at most"
    return row(f"counterfactuals, {name}, logistic regression, {len(rows)} rows", "mrin", seconds, note)


def against_ale_peers():
    data, labels = make_classification(ALE_ROWS, ALE_FEATURES, n_informative=5, n_classes=3, random_state=0)
    model = fit_model("network", data[:2000], labels[:2000], classify=True, seed=0)
    # The peers take one output at a time. The second case shows what is left of our lead without that.
    for title, outputs in ("3 classes", [0, 1, 2]), ("1 class of 3", [0]):
        case = f"ALE, network, {title}, {ALE_ROWS:,} rows, {ALE_FEATURES} features"
        ours = least_seconds(our_ale, model, data, outputs)
        yield row(case, "mrin", ours, f"{ALE_BINS} bins")
        alone = least_seconds(model_calls, model, data, outputs)
        yield row(case, "the model alone", alone, "two predictions for each row and feature")
        for peer, compute in ("effector", effector_ale), ("PyALE", pyale):
            if not find_spec(peer):
                yield skipped(case, peer)
                continue
            seconds = least_seconds(compute, model, data, outputs)
            yield row(case, peer, seconds, f"{ALE_BINS} bins; mrin {seconds / ours:.1f}× as fast")


def least_seconds(compute, model, data, outputs):
    compute(model, data[:1000], outputs)  # so that no import is timed
    return timed(lambda: compute(model, data, outputs), repeats=5)[0]


def our_ale(model, data, _outputs):
    box = BlackBox(model, data)
    return [accumulated_local_effects(box, j, bins=ALE_BINS) for j in range(data.shape[1])]


def model_calls(model, data, _outputs):
    for _ in range(2 * data.shape[1]):
        for start in range(0, len(data), BATCH_ROWS):
            model.predict_proba(data[start : start + BATCH_ROWS])


def effector_ale(model, data, outputs):
    import effector

    for output in outputs:
        ale = effector.ALE(data, lambda x, k=output: model.predict_proba(x)[:, k], nof_instances="all")
        ale.fit(binning_method=effector.axis_partitioning.Fixed(nof_bins=ALE_BINS))


def pyale(model, data, outputs):
    from PyALE import ale

    frame = pd.DataFrame(data).rename(columns=str)
    for output in outputs:
        single = SimpleNamespace(predict=lambda x, k=output: model.predict_proba(x.to_numpy())[:, k])
        for name in frame:
            ale(frame, single, [name], "continuous", grid_size=ALE_BINS, include_CI=False, plot=False)


if __name__ == "__main__":
    for result in run():
        print(*result.values(), sep="\t", flush=True)
