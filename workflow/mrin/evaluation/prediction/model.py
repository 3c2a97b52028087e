"""The stand-in itself: a conditional logit model, which scores each choice by a weighted sum of its evidence."""

import numpy as np

_FOLDS = 5
_PENALTY = 10.0  # on the squared weights of standardised evidence, so that useless evidence costs little accuracy
_TOLERANCE = 1e-3  # a smaller fall in the summed loss ends the fit


def held_out_credit(evidence: np.ndarray, participants: np.ndarray) -> np.ndarray:
    """For each question, 1 if a model that was fitted on other participants picks the right choice. Ties share it.

    `evidence` is (questions, choices, features), with the right choice first. The model cannot see that order, since
    it scores every choice with the same weights.
    """
    folds = np.unique(participants, return_inverse=True)[1] % _FOLDS
    evidence = evidence - evidence.mean(axis=1, keepdims=True)
    credit = np.zeros(len(evidence))
    for fold in np.unique(folds):
        scores = evidence[folds == fold] @ fit(evidence[folds != fold])
        best = np.isclose(scores, scores.max(axis=1, keepdims=True))
        credit[folds == fold] = best[:, 0] / best.sum(axis=1)
    return credit


def fit(evidence: np.ndarray) -> np.ndarray:
    """The weights that make the first choices most likely, by Newton's method with step halving."""
    questions, choices, features = evidence.shape
    rows = (evidence - evidence[:, :1]).reshape(-1, features)  # relative to the right choice, whose score is then 0
    variances = evidence.var(axis=(0, 1))
    penalty = _PENALTY * np.where(variances > 1e-12, variances, 1)

    def loss_and_chances(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (rows @ weights).reshape(questions, choices)
        totals = np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return totals.sum() + penalty @ weights**2 / 2, np.exp(scores - totals)

    weights = np.zeros(features)
    loss, chances = loss_and_chances(weights)
    while True:
        weighted = rows * chances.reshape(-1, 1)
        expected = weighted.reshape(evidence.shape).sum(axis=1)
        gradient = expected.sum(axis=0) + penalty * weights
        step = np.linalg.solve(weighted.T @ rows - expected.T @ expected + np.diag(penalty), gradient)
        if not gradient @ step > _TOLERANCE:
            return weights
        while (trial := loss_and_chances(weights - step))[0] > loss:
            step /= 2
        weights, (loss, chances) = weights - step, trial
