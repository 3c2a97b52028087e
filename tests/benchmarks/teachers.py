"""How often an addition's teaching object is the same tile, by how well the addition is supported.

python -m tests.benchmarks.teachers RESULTS [RUN [STATES]]
"""

import sys
from pathlib import Path
from random import Random

import pandas as pd

from mrin.explain.explainer import Explainer
from mrin.explain.support import support
from mrin.finished import FinishedRun
from mrin.game.definition import using_game


def additions(run, states):
    """Every addition of the agent's turns in some test states."""
    explainer = Explainer(run)
    held_out = [(study, each) for study in run.studies.values() for each in study.instances if each.test]
    for study, instance in Random(0).sample(held_out, min(states, len(held_out))):
        action = explainer.act(study.state(instance), instance.start)
        groups = [[each.object] for each in action.suggestions]
        answers = explainer.answers("influence", action, groups, named=1) if groups else []
        for each, answer in zip(action.suggestions, answers, strict=True):
            taught = answer.instances[0].object if answer.instances else None
            same = bool(taught) and taught.name == each.object.name
            yield {"support": support([each.q]), "tile": each.object.name, "same": same, "none": not taught}


def main(results, name="local", states="60"):
    run = FinishedRun.open(Path(results), name)
    with using_game(run.settings.game):
        table = pd.DataFrame(additions(run, int(states)))
    table["commonest tile"] = table["tile"] == table["tile"].mode()[0]
    for keys in ["support"], ["support", "commonest tile"]:
        print(table.groupby(keys).agg(additions=("same", "size"), same=("same", "mean"), no_object=("none", "mean")))


if __name__ == "__main__":
    main(*sys.argv[1:])
