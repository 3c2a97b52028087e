"""Every kind of scikit-learn estimator gives scikit-learn's result, or is refused."""

import numpy as np
import pytest
from sklearn import inspection, metrics
from sklearn.base import clone, is_classifier
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, IsolationForest
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from mrin.blackbox import BlackBox, counterfactuals, partial_dependence, permutation_importance
from mrin.errors import InputError

DATA, THREE = make_classification(60, 4, n_informative=3, n_redundant=0, n_classes=3, random_state=0)
NAMES, TWO = np.array(["c", "a", "b"])[THREE], np.where(THREE > 0, "yes", "no")
LOGISTIC = LogisticRegression().fit(DATA, TWO)


def scikit_learn_s(model, truth, scoring=None, data=DATA):
    return inspection.permutation_importance(model, data, truth, scoring=scoring, n_repeats=2, random_state=0)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (LinearSVC(), TWO),
        (FixedThresholdClassifier(LinearSVC(), threshold=0.3), TWO),
        (RidgeClassifier(), NAMES),
        (SVC(), NAMES),
        (SVC(decision_function_shape="ovo"), TWO),
        (GaussianNB(), THREE > 0),
        (GradientBoostingClassifier(n_estimators=3), THREE + 1.0),
        (OneVsOneClassifier(LinearSVC()), NAMES),
        (GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1]}, cv=2), TWO),
        (LinearRegression(), np.c_[THREE, DATA[:, 0] ** 2]),
        (PLSRegression(), THREE),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_estimator_gives_what_scikit_learn_gives(model, target):
    box = BlackBox(model.fit(DATA, target), DATA)
    ours = partial_dependence(box, 1, grid=3)
    theirs = inspection.partial_dependence(model, DATA, [1], custom_values={1: ours.grid}, method="brute")["average"]
    np.testing.assert_allclose(ours.values[:, -len(theirs) :], theirs.T)
    expected = scikit_learn_s(model, target, None if is_classifier(model) else "neg_mean_squared_error")
    np.testing.assert_allclose(
        permutation_importance(box, target, repeats=2).increases, expected.importances, atol=1e-12
    )


@pytest.mark.parametrize(
    ("model", "target", "message"),
    [
        (KMeans(2, n_init=1), None, "a clusterer"),
        (GaussianMixture(2), None, "a density"),
        (IsolationForest(n_estimators=2), None, "an outlier detector"),
        (PCA(), None, "must be a function"),
        (KNeighborsClassifier(), np.c_[THREE, THREE % 2], "several targets"),
        (OneVsRestClassifier(LogisticRegression()), np.eye(3, dtype=int)[THREE], "several labels"),
        (make_pipeline(SVC(decision_function_shape="ovo")), THREE, "pairs of classes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_has_no_such_result_is_refused(model, target, message):
    with pytest.raises(InputError, match=message):
        box = BlackBox(model.fit(DATA, target), DATA)
        partial_dependence(box, 0, grid=2)
        counterfactuals(box, DATA[0], budget=100)


def test_an_unfitted_model_is_refused():
    with pytest.raises(InputError, match="not fitted"):
        BlackBox(LogisticRegression(), DATA)


@pytest.mark.parametrize(
    ("loss", "scoring"),
    [
        ("roc_auc", "roc_auc"),
        ("log_loss", "neg_log_loss"),
        ("neg_brier_score", "neg_brier_score"),
        ("f1_macro", "f1_macro"),
        (metrics.accuracy_score, "accuracy"),
        (metrics.get_scorer("balanced_accuracy"), "balanced_accuracy"),
    ],
)
def test_a_scorer_is_a_loss_for_an_estimator_or_a_function(loss, scoring):
    expected = scikit_learn_s(clone(LOGISTIC).fit(DATA, TWO == "yes"), TWO == "yes", scoring).importances
    for model in LOGISTIC, lambda x: LOGISTIC.predict_proba(x)[:, 1]:
        found = permutation_importance(BlackBox(model, DATA, classes=["no", "yes"]), TWO, loss=loss, repeats=2)
        np.testing.assert_allclose(found.increases, expected, atol=1e-12)


def test_a_class_that_the_model_never_saw_is_an_error():
    model = LogisticRegression().fit(DATA[THREE < 2], NAMES[THREE < 2])
    found = permutation_importance(BlackBox(model, DATA), NAMES, repeats=2)
    np.testing.assert_allclose(found.increases, scikit_learn_s(model, NAMES).importances, atol=1e-12)


def test_a_class_that_the_sample_lacks_is_no_obstacle():
    model, some = LogisticRegression().fit(DATA, NAMES), THREE < 2
    found = permutation_importance(BlackBox(model, DATA[some]), NAMES[some], loss="neg_log_loss", repeats=2)

    def by_hand(model, data, truth):
        return np.log(model.predict_proba(data)[truth[:, None] == model.classes_]).mean()

    np.testing.assert_allclose(found.increases, scikit_learn_s(model, NAMES[some], by_hand, DATA[some]).importances)


def test_the_auc_of_three_classes_is_one_against_the_rest():
    model, some = LogisticRegression().fit(DATA, NAMES), THREE < 2
    found = permutation_importance(BlackBox(model, DATA), NAMES, loss="roc_auc", repeats=2)
    np.testing.assert_allclose(found.increases, scikit_learn_s(model, NAMES, "roc_auc_ovr").importances, atol=1e-12)
    assert permutation_importance(BlackBox(model, DATA[some]), NAMES[some], loss="roc_auc", repeats=1).mean.max() > 0


@pytest.mark.parametrize(
    ("truth", "loss", "message"),
    [
        (THREE, None, "there is no class"),
        ([None, *TWO[1:]], None, "are missing"),
        (TWO, "auc", "no loss 'auc'"),
        (TWO, "neg_mean_squared_error", "does not suit"),
        pytest.param(["yes"] * 60, "roc_auc", "only one class", marks=pytest.mark.filterwarnings("ignore")),
    ],
)
def test_a_truth_or_a_loss_that_does_not_fit_is_named(truth, loss, message):
    with pytest.raises(InputError, match=message):
        permutation_importance(BlackBox(LOGISTIC, DATA), truth, loss=loss, repeats=1)
