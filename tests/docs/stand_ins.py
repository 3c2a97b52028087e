"""What the docs' examples take for granted: a user's files and model. All of it is made up, and tiny."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from mrin.simulation.study import simulate_study
from tests.made_games import random_rows
from tests.made_levels import drawn, write_levels
from tests.serve.scripted import add_records

PARTICIPANTS = ("0215", "0103", "p07")
LEVELS = ("mario-1-1", "mario-1-2", "mario-2-1", "mario-4-2", "mario-8-1")
SAVED_LEVEL = "100,15\n" + "".join(f"Ground,{x},{y},1,1\n" for x in range(40) for y in (0, 1))
FAITHFULNESS = {"instances": 20, "halves": 3, "repeats": 1, "removal_queries": 1, "removal_instances": 2, "seeds": 2}
FAITHFULNESS |= {"plantings": 1, "planting_sessions": 2, "shapley_sessions": 2, "shapley_permutations": 1}


def tiny(settings, participants):
    """The same settings, with every size cut down."""
    studies = [
        replace(each, simulate=replace(each.simulate, participants=1 if each.needs_agent else participants))
        if each.simulate
        else each
        for each in settings.studies
    ]
    blackbox = settings.blackbox
    return replace(
        settings,
        studies=tuple(studies),
        training=replace(settings.training, epochs=2),
        local=replace(settings.local, epochs=1),
        faithfulness=replace(settings.faithfulness, **FAITHFULNESS),
        blackbox=replace(blackbox, builtin=blackbox.builtin[:1], models=blackbox.models[:1], seeds=1, rows=10),
    )


def write_files():
    """Those that commands name, in the current folder."""
    write_logs(Path("Study_Data"))
    write_logs(Path("sessions"))
    add_records(Path("sessions"))
    shutil.copy("Study_Data/0215/0215-1.txt", ".")
    Path("level.csv").write_text(SAVED_LEVEL)
    random = np.random.default_rng(0)
    loans = pd.DataFrame({"age": random.integers(20, 70, 120), "debt ratio": random.random(120).round(2)})
    loans.assign(decision=np.where(loans["debt ratio"] < 0.5, "approved", "declined")).to_csv("loans.csv", index=False)


def write_inputs(settings):
    """Those that a config names, wherever it names them."""
    for study in settings.studies:
        if study.logs and not any(Path(study.logs).rglob("*.txt")):
            write_logs(Path(study.logs), study.test if isinstance(study.test, tuple) else ())
        if study.scores:
            Path(study.scores).write_text("id,First_Reuse\n" + "".join(f"{each},1\n" for each in PARTICIPANTS))
        levels = study.levels or (study.simulate and study.simulate.levels)
        if levels and not Path(levels).exists():
            write_corpus(Path(levels))


def write_logs(folder, more=()):
    simulate_study(folder, logs=[(each, "1") for each in dict.fromkeys(PARTICIPANTS + more)], seed=len(folder.name))


def write_corpus(folder):
    write_levels(folder, {f"{name}.txt": drawn(seed, width=60) for seed, name in enumerate(LEVELS)})


def local_github(folder):
    """The environment in which git takes GitHub's addresses from `folder`, and can reach nothing else."""
    corpus = folder / "TheVGLC/TheVGLC"
    write_corpus(corpus / "Super Mario Bros/Processed")
    write_levels(
        corpus / "Lode Runner/Processed", {f"Level {seed}.txt": random_rows(seed, 14, 10) for seed in range(6)}
    )
    for words in "init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm Levels":
        subprocess.run(["git", *words.split()], cwd=corpus, check=True)
    rewrite = {"GIT_CONFIG_KEY_0": f"url.{folder}/.insteadOf", "GIT_CONFIG_VALUE_0": "https://github.com/"}
    return rewrite | {"GIT_CONFIG_COUNT": "1", "GIT_ALLOW_PROTOCOL": "file"}


def python_names():
    """A trained classifier and its data."""
    import keras
    from sklearn.datasets import load_digits

    keras.utils.set_random_seed(0)
    images, labels = load_digits(return_X_y=True)
    x, y, x_val, y_val = images[:200] / 16, labels[:200], images[200:220] / 16, labels[200:220]
    model = keras.Sequential([keras.Input((64,)), keras.layers.Dense(16, "relu"), keras.layers.Dense(10, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(x, y, epochs=5, verbose=0)
    return {"model": model, "x": x, "y": y, "x_new": x_val[0], "x_val": x_val, "y_val": y_val}
