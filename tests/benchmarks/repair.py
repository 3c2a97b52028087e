"""Finding and repairing planted label errors, beside cleanlab.

cleanlab gets out-of-sample probabilities from five-fold cross-validation with the same training. Its estimate is
`num_label_issues`, its ranking `get_label_quality_scores`, and its repair is to drop what `find_label_issues` finds, as
`CleanLearning` does.
"""

import sys
from functools import partial
from pathlib import Path

import keras
import numpy as np
from scipy.special import log_softmax, softmax
from scipy.stats import sem
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import mrin
from tests.benchmarks.dirty_data import ERRORS, TASKS, Trainer, missing_data, planted
from tests.benchmarks.measuring import row, timed
from tests.benchmarks.recipes import RECIPES, likelihoods, rows_of

sys.path.append(str(Path(__file__).parents[2] / ".venv/torch-peers"))  # where `make bench` installs cleanlab

SEEDS = (0, 1, 2)
RETRAININGS = 6


def _logits(model, x):
    return keras.ops.convert_to_numpy(model(x)).astype(float)


def _cleanlab(case, train):
    from cleanlab.count import num_label_issues
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    chances = np.empty((len(case.y), case.y.max() + 1))
    for seen, unseen in StratifiedKFold(5, shuffle=True, random_state=0).split(case.x, case.y):
        chances[unseen] = softmax(_logits(train(case.x[seen], case.y[seen]), case.x[unseen]), axis=1)
    keep = ~find_label_issues(case.y, chances, n_jobs=1)
    return num_label_issues(case.y, chances), -get_label_quality_scores(case.y, chances), keep, case.y


def _mrin(case, run):
    found, plan = run.mislabelled(), run.repair(*case.validation)
    return found.estimate, found.to_frame().sort_values("row")["score"], plan.keep, plan.y


def _measured(case, train, seed):
    """By method: the estimate, the ranking's ROC AUC, the rows changed, and the rise in test accuracy in points."""

    def accuracy(keep, y):
        models = (train(case.x[keep], y[keep], seed=100 + 2 * seed + each) for each in range(2))
        return 100 * np.mean([_logits(model, case.test[0]).argmax(axis=1) == case.test[1] for model in models])

    run = mrin.attribute(train(case.x, case.y, seed), case.x, case.y, progress=False)
    methods = {"mrin": _mrin(case, run), "cleanlab": _cleanlab(case, train)}
    methods["the planted rows"] = case.wrong.sum(), case.wrong, ~case.wrong, case.y
    before, found = accuracy(np.ones(len(case.y), bool), case.y), {}
    for name, (estimate, scores, keep, y) in methods.items():
        changed = (~keep | (y != case.y)).sum()
        auc = roc_auc_score(case.wrong, scores) if case.wrong.any() else np.nan
        found[name] = estimate, auc, changed, accuracy(keep, y) - before if changed else 0
    return found


def repairs(name, seeds=SEEDS, errors=ERRORS):
    if missing := missing_data():
        yield row(name, "skipped", None, missing)
        return
    train = Trainer(TASKS[name])
    for error in errors:
        results = [_measured(planted(TASKS[name], error, seed), train, seed) for seed in seeds]
        for method in results[0]:
            estimates, aucs, changed, gains = np.array([each[method] for each in results]).T
            note = (
                f"estimates {estimates.astype(int).tolist()}; AUC {aucs.mean():.3f}; {changed.mean():.0f} rows changed"
            )
            yield row(f"{name}, {error}", method, None, f"{note}; {gains.mean():+.1f} points")


def _effects(case, train, x, y, validation, loss, seed, planted_rows=(), copies=None):
    """`effect` against retraining, and the sum of `harmful`'s scores beside it.

    The truth is a mean of differences between retrainings with the same seed. A set is undecidable if that mean is
    under four of its standard errors, since a factor of 1.5 cannot be told from noise then.
    """
    run = mrin.attribute(train(x, y, seed), x, y, copies=copies, progress=False)
    harms = run.harmful(*validation, None).to_frame().sort_values("row")["score"].to_numpy()
    ranks, random = (-harms).argsort().argsort() / len(x), np.random.default_rng(0).random(len(x))
    sets = {
        "the planted rows": planted_rows,
        "the most harmful 5%": ranks < 0.05,
        "the most harmful quarter": ranks < 0.25,
        "the most helpful tenth": ranks >= 0.9,
        "a random quarter": random < 0.25,
    }
    predicted = {title: timed(partial(run.effect, rows, *validation)) for title, rows in sets.items() if any(rows)}

    def losses(rows):
        return np.array([loss(train(x[~rows], rows_of(y, ~rows), seed + 1 + each)) for each in range(RETRAININGS)])

    before = losses(ranks < 0)
    for title, (effect, seconds) in predicted.items():
        changes = losses(sets[title]) - before
        truth, error = changes.mean(), sem(changes)
        verdict = "undecidable" if abs(truth) < 4 * error else "within" if 1 / 1.5 < effect / truth < 1.5 else "outside"
        note = f"retraining {truth:+.3f} ± {error:.3f}; effect {effect:+.3f}; sum {-harms[sets[title]].sum():+.3f}"
        yield row(case, title, seconds, f"{note}; {verdict}")


def effects(name, errors=("none", "flips", "swaps"), seed=SEEDS[0]):
    if missing_data():
        return
    train = Trainer(TASKS[name])
    for error in errors:
        case = planted(TASKS[name], error, seed)

        def loss(model, x=case.validation[0], y=case.validation[1]):
            return -log_softmax(_logits(model, x), axis=1)[np.arange(len(y)), y].mean()

        yield from _effects(f"{name}, {error}", train, case.x, case.y, case.validation, loss, seed, case.wrong)


def structured_effects(name, seed=SEEDS[0]):
    x, y, *validation = RECIPES[name].split()
    yield from _effects(
        name,
        Trainer(RECIPES[name]),
        x,
        y,
        validation,
        lambda model: -likelihoods(model, *validation).mean(),
        seed,
        copies=4,
    )


def positions(name):
    """A twentieth of the tokens or pixels of one of the library's recipes get a random other label."""
    recipe, random = RECIPES[name], np.random.default_rng(0)
    x, right, *_ = recipe.split()
    for share in 0, 0.05:
        wrong = random.random(right.shape) < share
        y = (right + wrong * random.integers(1, right.max() + 1, right.shape)) % (right.max() + 1)
        found = mrin.attribute(recipe.trained(x, y), x, y, copies=8, progress=False).mislabelled()
        chances = np.array([each.parts for each in sorted(found)])
        note = f"{wrong.sum()} of {y.size} planted; estimate {found.estimate}"
        yield row(
            name,
            f"{share:.0%}",
            None,
            note + (f"; AUC {roc_auc_score(wrong.ravel(), chances.ravel()):.3f}" if share else ""),
        )


def times(name):
    """From a trained model to the ranking and the estimate. Each of cleanlab's folds is an ordinary new `fit`."""
    if missing_data():
        return
    task = TASKS[name]
    case = planted(task, "flips", SEEDS[0])

    def fit(x, y):
        model = task.network()
        model.fit(x, y, batch_size=32, epochs=task.epochs, verbose=0)
        return model

    model = fit(case.x, case.y)
    import cleanlab.filter  # noqa: F401
    import sklearn.ensemble  # noqa: F401

    work = {
        "mrin.attribute": lambda: mrin.attribute(model, case.x, case.y, progress=False).mislabelled(),
        "with quick=True": lambda: mrin.attribute(model, case.x, case.y, quick=True, progress=False).mislabelled(),
        "cleanlab": lambda: _cleanlab(case, fit),
    }
    for variant, function in work.items():
        yield row(f"{name}, time", variant, timed(function)[1], "")
