"""On digits: how well each method predicts retraining (LDS), and finds flipped labels (ROC AUC).

Run `python -m tests.benchmarks.digits_faithfulness [SEED]`.
"""

import sys
from itertools import combinations_with_replacement

import numpy as np
import tensorflow as tf
from scipy.special import logsumexp
from scipy.stats import sem
from sklearn.metrics import roc_auc_score

import mrin
from mrin.attribution.loop import shuffled_order
from mrin.attribution.metrics import linear_datamodeling_scores, spearman
from tests.benchmarks.digits import LAYERS, digits, network

TRAINING, QUERIES, EPOCHS, HALVES, REPEATS = 500, 100, 5, 40, 3


class Retrainer:
    """Trains as `mrin.track` does, with the loop inside one graph, which is several times faster."""

    def __init__(self):
        self.model = network(0)
        self.model.optimizer.build(self.model.trainable_variables)
        self._fresh = [variable.numpy() for variable in self.model.optimizer.variables]

    def restart(self, seed):
        self.model.set_weights(network(seed).get_weights())
        self.model.optimizer.set_weights(self._fresh)

    @tf.function(reduce_retracing=True)
    def train(self, x, y):
        for step in tf.range(tf.shape(x)[0]):
            self.model.train_step((x[step][None], y[step][None]))

    def log_odds(self, x, y):
        logits, own = self.model(x).numpy(), np.eye(10, dtype=bool)[y]
        return logits[own] - logsumexp(np.where(own, -np.inf, logits), axis=1)

    @tf.function(reduce_retracing=True)
    def gradients(self, x, y):
        """Each example's gradient of its loss, with the last layer's part at the end."""

        def one(example):
            with tf.GradientTape() as tape:
                loss = self.model.loss(example[1][None], self.model(example[0][None]))
            parts = tape.gradient(loss, self.model.trainable_variables)
            return tf.concat([tf.reshape(part, [-1]) for part in parts], 0)

        return tf.map_fn(one, (x, y), fn_output_signature=tf.float32)


def tracin_variants(retrainer, seed, x, y, queries, answers):
    """(scores, self-influence) for each choice of layers, form of product and stretch of epochs."""
    retrainer.restart(seed)
    last = retrainer.model.layers[-1].count_params()
    terms = {}
    for order in shuffled_order(len(x), EPOCHS, seed).reshape(EPOCHS, -1):
        retrainer.train(x[order], y[order])
        own, asked = (retrainer.gradients(*data).numpy().astype(float) for data in ((x, y), (queries, answers)))
        # The outcome is the log-odds, whose gradient is that of the loss over −(1 − p).
        to_odds = 1 + np.exp(retrainer.log_odds(queries, answers).astype(float))[:, None]
        for layers, columns in ("all layers", slice(None)), ("last layer", slice(-last, None)):
            dots, squares = asked[:, columns] @ own[:, columns].T, np.square(own[:, columns]).sum(axis=1)
            norms = np.outer(np.linalg.norm(asked[:, columns], axis=1), np.sqrt(squares)) + 1e-300
            for form, scores in ("loss", dots), ("log-odds", dots * to_odds), ("cosine", dots / norms):
                terms.setdefault(f"{layers}, {form}", []).append((scores, squares))
    return {
        f"{name}, epochs {first + 1}–{end + 1}": [sum(part) for part in zip(*epochs[first : end + 1], strict=True)]
        for name, epochs in terms.items()
        for first, end in combinations_with_replacement(range(EPOCHS), 2)
    }


def retrain_halves(retrainer, random, x, y, queries, answers):
    """Random halves, and (repeats, halves, queries) log-odds. Each retraining has its own start and order."""
    halves = random.permuted(np.tile(np.arange(len(x)) % 2 == 0, (HALVES, 1)), axis=1)
    outcomes = np.empty((REPEATS, HALVES, len(queries)))
    for repeat, half in np.ndindex(REPEATS, HALVES):
        seed = int(random.integers(2**31))
        order = np.flatnonzero(halves[half])[shuffled_order(halves[half].sum(), EPOCHS, seed)]
        retrainer.restart(seed)
        retrainer.train(x[order], y[order])
        outcomes[repeat, half] = retrainer.log_odds(queries, answers)
    return halves, outcomes


def measure(retrainer, seed, flipped_share):
    random = np.random.default_rng(seed)
    images, truth = digits()
    rows, asked = np.split(random.permutation(len(images))[: TRAINING + QUERIES], [TRAINING])
    flipped = random.permutation(TRAINING) < flipped_share * TRAINING
    x, y = images[rows], (truth[rows] + flipped * random.integers(1, 10, TRAINING)) % 10
    data = x, y, images[asked], truth[asked]
    run = mrin.track(network(seed), x, y, layers=LAYERS, epochs=EPOCHS, seed=seed, progress=False)
    tracin = tracin_variants(retrainer, seed, *data)
    halves, outcomes = retrain_halves(retrainer, random, *data)

    def lds(scores):
        return linear_datamodeling_scores(np.array(scores), halves, outcomes.mean(axis=0))

    ours = lds([run.explain(images[row], output=truth[row]).scores for row in asked])
    best = max(tracin, key=lambda name: lds(tracin[name][0]).mean())
    published = f"all layers, loss, epochs 1–{EPOCHS}"
    results = {
        "influence": ours,
        f"TracIn, best of {len(tracin)} on these halves ({best})": lds(tracin[best][0]),
        "TracIn, as published": lds(tracin[published][0]),
        "influence − best TracIn": ours - lds(tracin[best][0]),
    }
    for layer in LAYERS:
        results[f"mrin, {layer}"] = lds([run.explain(images[i], method="mrin", layer=layer).scores for i in asked])
    results["one retraining against another"] = spearman(outcomes[0].T, outcomes[1].T)
    print(f"Seed {seed}, {flipped.sum()} of {TRAINING} labels flipped, damping {run.damping:.3g}")
    for name, values in results.items():
        print(f"  LDS {values.mean():6.3f} ± {1.96 * sem(values):.3f}  {name}", flush=True)
    if flipped.any():
        suspicions = {
            "mislabelled()": [example.score for example in sorted(run.mislabelled())],
            "TracIn's self-influence, as published": tracin[published][1],
            "training loss": run.model.loss.fn(y, run.model(x), from_logits=True),
        }
        for name, scores in suspicions.items():
            print(f"  AUC {roc_auc_score(flipped, scores):6.3f}  {name}", flush=True)


if __name__ == "__main__":
    shared = Retrainer()
    for share in 0.1, 0:
        measure(shared, int(sys.argv[1]) if sys.argv[1:] else 0, share)
