"""`mrin.attribute` with its default settings: how well it predicts retraining, how fast, and beside its peers.

Trained weights and ground truth take minutes to make, so they are kept in results/bench/kept.
"""

import sys
from itertools import product
from pathlib import Path

import keras
import numpy as np

import mrin
from tests.benchmarks.measuring import peak_mb, row, timed
from tests.benchmarks.recipes import FASHION, RECIPES, RETRAINING, fashion, margins, truth

# The Makefile installs torch and the peers apart from the rest.
sys.path += [str(Path(__file__).parents[2] / ".venv" / name) for name in ("backends", "torch-peers")]

KEPT = Path("results/bench/kept")
KRONFLUENCE_DAMPINGS = (1e-8, None, 1e-4, 1e-3, 1e-2, 1e-1)  # its default, and then its own rule of thumb
LONG = RECIPES["fashion-cnn"]._replace(epochs=5)  # for all 60,000 images
TRAK_SETTINGS = ((512, 0.0), *product([2048], [0.1, 10.0]))  # widths and dampings, its default first


def trained(recipe, name, x, y, **options):
    """A model, and the files of the checkpoints that `mrin.Checkpoints` kept of it."""
    folder = KEPT / name
    if not (folder / "model.keras").exists():
        kept, scratch = mrin.Checkpoints(), recipe.network()
        model = recipe.trained(x, y, callbacks=[kept], **options)
        folder.mkdir(parents=True, exist_ok=True)
        for epoch, weights in zip(kept.epochs, kept.weights, strict=True):
            scratch.set_weights(weights)
            scratch.save_weights(folder / f"{epoch:03}.weights.h5")
        model.save(folder / "model.keras")
    return keras.saving.load_model(folder / "model.keras"), sorted(folder.glob("*.weights.h5"))


def our_scores(model, x, y, queries, answers, **options):
    run = mrin.attribute(model, x, y, progress=False, **options)
    return run.scores(queries, None if answers.dtype.kind == "f" else answers)


def faithfulness(name):
    """Every time is from the trained model to all queries' scores, with tracing but without imports."""
    from tests.benchmarks.torch_peers import kronfluence

    recipe = RECIPES[name]
    data = recipe.split()
    model, files = trained(recipe, name, *data[:2])
    lds, first = truth(recipe, KEPT).lds, None
    if name != "digits-lstm":  # kronfluence has no recurrent layers
        scores = kronfluence(model, *data, KRONFLUENCE_DAMPINGS)
        default, first = timed(next, scores)
        yield row(name, "kronfluence", first, f"LDS {lds(default):.3f}")
    for variant, options in ("quick", {"quick": True}), ("default", {}), ("checkpoints", {"checkpoints": files}):
        ours, seconds = timed(our_scores, model, *data, **options)
        ratio = f"; {seconds / first:.2f}× kronfluence's time" if first else ""
        yield row(name, f"mrin, {variant}", seconds, f"LDS {lds(ours):.3f}{ratio}")
    if first:
        yield row(name, "kronfluence, best damping", None, f"LDS {max(map(lds, [default, *scores])):.3f}")


def against_peers(name):
    if not (RETRAINING.is_dir() or (name == "fashion-cnn" and FASHION.is_dir())):
        yield row(name, "skipped", None, "its images are absent")
        return
    yield from faithfulness(name)
    yield from against_trak(name)


def against_trak(name):
    """On the final weights at three settings, and then at the best of those over every second checkpoint too."""
    from tests.benchmarks.torch_peers import trak

    recipe = RECIPES[name]
    data, lds = recipe.split(), truth(recipe, KEPT).lds
    model, files = trained(recipe, name, *data[:2])
    found = [timed(trak, [model], *data, *settings) for settings in TRAK_SETTINGS]
    yield row(name, "dattri's TRAK", found[0][1], f"LDS {lds(found[0][0]):.3f}")
    best = int(np.argmax([lds(scores) for scores, _ in found]))
    yield row(name, "dattri's TRAK, best setting", None, f"LDS {lds(found[best][0]):.3f} at {TRAK_SETTINGS[best]}")
    earlier = [keras.models.clone_model(model) for _ in files[1::2]]
    for each, file in zip(earlier, files[1::2], strict=True):
        each.load_weights(file)
    note = f"LDS {lds(trak([*earlier, model], *data, *TRAK_SETTINGS[best])):.3f} over {len(earlier) + 1}"
    yield row(name, "dattri's TRAK, best setting, with checkpoints", None, note)


def structured(name, seed=0):
    """For outputs that are sequences, images or several heads. A language model has a word lookup beside it."""
    from tests.benchmarks.torch_peers import kronfluence_of_heads

    recipe, is_text = RECIPES[name], name.startswith("plays")
    if not (RETRAINING.is_dir() or name.startswith("digits")):
        yield row(name, "skipped", None, "its data is absent")
        return
    x, y, queries, answers = data = recipe.split()
    KEPT.mkdir(parents=True, exist_ok=True)
    model, lds = recipe.trained(x, y, seed), truth(recipe, KEPT).lds
    for variant, quick in ("quick", True), ("default", False):
        run, seconds = timed(mrin.attribute, model, x, y, quick=quick, progress=False)
        scores, more = timed(run.scores, queries, answers)
        yield row(name, f"mrin, {variant}", seconds + more, f"LDS {lds(scores):.3f}")
    if is_text:
        yield row(name, "word lookup", None, f"LDS {lds(shared_pairs(*data)):.3f}")
        yield row(name, "lookup of words and pairs", None, f"LDS {lds(shared_counts(*data)):.3f}")
    if name != "plays-convolutions":  # kronfluence has no Conv1D
        found = list(map(lds, kronfluence_of_heads(model, *data, (*KRONFLUENCE_DAMPINGS, 1.0))))
        yield row(name, "kronfluence", None, f"LDS {found[0]:.3f}; {max(found):.3f} at its best damping")


def shared_pairs(x, y, queries, answers):
    """No model at all: the pairs of words that a query shares with an example, each divided by how many have it."""
    pairs = [a.astype(np.int64) << 32 | b for a, b in ((x, y), (queries, answers))]
    own, asked = ((each[..., None] == np.unique(pairs[1])).any(axis=1) for each in pairs)
    return asked / np.maximum(own.sum(axis=0), 1) @ own.T


def shared_counts(x, y, queries, answers):
    """A stronger lookup: single words count too, each as often as it occurs, and the rarities are smoothed."""

    def shared(own, asked):
        own, asked = ((each[..., None] == np.unique(asked)).sum(axis=1) for each in (own, asked))
        return asked / (own.sum(axis=0) + 1) @ own.T

    return shared(*(a.astype(np.int64) << 32 | b for a, b in ((x, y), (queries, answers)))) + shared(y, answers)


def tracked():
    """The paper's vote beside influence, on one model that `mrin.track` trained."""
    recipe = RECIPES["fashion-cnn"]
    x, y, queries, answers = recipe.split()
    keras.utils.set_random_seed(0)
    run, lds = mrin.track(recipe.network(), x, y, epochs=3, progress=False), truth(recipe, KEPT).lds
    votes = [run.explain(query, method="mrin").scores for query in queries]
    for variant, scores in ("influence", run.scores(queries, answers)), ("mrin", votes):
        yield row("fashion-cnn, tracked for 3 epochs", variant, None, f"LDS {lds(scores):.3f}")


def _all_of_fashion(examples):
    """The CNN after 5 epochs on them, and the first 20 test images that it gets right."""
    (x, y), (queries, answers) = (each[:examples] for each in fashion("train")), fashion("t10k")
    model = trained(LONG, f"all-{examples}", x, y)[0]
    asked = np.flatnonzero(margins(model, queries[:100], answers[:100]) > 0)[:20]
    return model, x, y, queries[asked], answers[asked]


def at_size(examples):
    case = f"Fashion-MNIST, {examples:,} images"
    if not FASHION.is_dir():
        yield row(case, "skipped", None, "install Debian's dataset-fashion-mnist")
        return
    model, x, y, queries, _ = _all_of_fashion(examples)
    run, seconds = timed(mrin.attribute, model, x, y, progress=False)
    times = [timed(run.explain, query, k=100)[1] for query in queries]
    yield row(case, "set-up", seconds, "") | {"peak_mb": peak_mb()}
    yield row(case, "one query", np.median(times), f"the median of 20; the slowest took {max(times):.2f} s")


def removal(seeds=3):
    """Retraining without the top 100 supporters of each of 20 queries, or without random ones of their classes.

    A removed example gets the weight 0, so that the trainings of one seed have the same start and the same batches.
    """
    if not FASHION.is_dir():
        return
    model, x, y, queries, answers = _all_of_fashion(60_000)
    top = np.unique(np.argsort(-our_scores(model, x, y, queries, answers), axis=1)[:, :100])
    for seed in range(seeds):
        random, counts = np.random.default_rng(seed), enumerate(np.bincount(y[top]))
        others = np.concatenate([random.choice(np.flatnonzero(y == label), n, replace=False) for label, n in counts])
        weights = (np.isin(np.arange(len(x)), rows, invert=True).astype("f4") for rows in ([], top, others))
        whole, *without = (
            margins(LONG.trained(x, y, seed, sample_weight=each), queries, answers).mean() for each in weights
        )
        note = f"log-odds of {whole:.2f} fall by {whole - without[0]:.2f}, and by {whole - without[1]:.2f} at random"
        yield row(f"Fashion-MNIST without {len(top):,} supporters", f"seed {seed}", None, note)
