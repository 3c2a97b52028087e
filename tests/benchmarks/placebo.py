"""Whether a study gives itself away: the placebo to a classifier, and the real turn of --predict to a rule of thumb.

python -m tests.benchmarks.placebo RESULTS [RUN [METHOD [DESIGNERS]]]
"""

import asyncio
import json
import re
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from mrin.agent.action import as_partner
from mrin.finished import FinishedRun
from mrin.levels.level import Level, Object
from mrin.logs.replay import replay_log
from mrin.serve.live import LiveRun
from mrin.simulation.study import simulate_study


def hand_overs(run, designers):
    """The levels that new simulated designers hand over to the agent, as (designer, turn, level)."""
    with TemporaryDirectory() as folder:
        logs = [(f"new_{number}", "1") for number in range(designers)]
        simulate_study(Path(folder), logs=logs, seed=1, partner=as_partner(run.agent, run.settings.suggestions))
        for who, _ in logs:
            [level] = replay_log(Path(folder, who, f"{who}-1.txt")).levels
            yield from ((who, turn, Level(state)) for turn, state in level.states())


def features(addition, answer):
    """Every field of an answer, by its value or its size, and the sprites of each of its lists."""
    found = {"addition": addition.name, "addition's row": addition.y, "bytes": len(json.dumps(answer))}
    for teacher in answer["teachers"]:
        for name, value in teacher.items():
            if isinstance(value, Object):
                found |= {name: value.name, "row": value.y, "column": value.x, "same sprite": value[0] == addition[0]}
                found |= {"rows apart": value.y - addition.y, "column in its window": value.x - teacher["start"]}
            elif isinstance(value, list):
                counts = Counter(each.name if isinstance(each, Object) else each for each in value)
                found |= {name: len(value), **{f"{name}: {key}": count for key, count in counts.items()}}
                found[f"{name} of the addition's sprite"] = counts[addition.name]
            else:
                found[name] = value or 0
        found["turn"] = int(re.findall(r"\d+", teacher["instance"])[-1])
    return found


def told_apart(real, placebo, designers):
    """The area under the ROC curve of a random forest, on designers that it was not trained on. 0.5 is guessing."""
    x, y = DictVectorizer(sparse=False).fit_transform([*real, *placebo]), np.repeat([1, 0], len(real))
    forest, groups = RandomForestClassifier(100, min_samples_leaf=5, random_state=0), np.tile(designers, 2)
    chances = cross_val_predict(forest, x, y, groups=groups, cv=GroupKFold(4), method="predict_proba")[:, 1]
    rows = [np.flatnonzero(groups == each) for each in np.unique(designers)]
    draws = np.random.default_rng(0).integers(len(rows), size=(200, len(rows)))
    resampled = [roc_auc_score(y[at], chances[at]) for at in (np.concatenate([rows[i] for i in d]) for d in draws)]
    return roc_auc_score(y, chances), *np.percentile(resampled, [2.5, 97.5])


async def explanations(live, states, show, method):
    """For each thing that the agent adds: its designer, and the features of what their page receives."""
    found = []
    for who, at, level in states:
        turn = await live.turn(at.number, level, at.start, never=(), show=show, seed=who, placebo_of=method)
        for first, *_ in turn.groups:
            found.append((who, features(turn.additions[first].object, live.explanation(turn, first, show)[0])))
    return tuple(zip(*found, strict=True))


def uniform_draw(explainer, _others, _method, _action, groups, rng):
    """In the placebo's place, to show what the classifier can find."""
    scores = ([rng.random() for _ in explainer.teachers.ids] for _ in groups)
    return [explainer.teachers.scored(np.array(each), 1).instances for each in scores]


def received(live, states, method):
    """Each addition's designer, and its features under the method, under the placebo and under a uniform draw."""
    who, real = asyncio.run(explanations(live, states, method, method))
    _, placebo = asyncio.run(explanations(live, states, "random", method))
    with mock.patch("mrin.serve.rankings.placebo_teachers", uniform_draw):
        return who, real, placebo, asyncio.run(explanations(live, states, "random", method))[1]


def agreement(real, other, field):
    return fmean(a.get(field) == b.get(field) for a, b in zip(real, other, strict=True))


async def questions(live, states):
    found = []
    for who, at, level in states:
        turn = await live.turn(at.number, level, at.start, never=(), show="nothing", seed=who)
        found.append(await live.question(turn, level, never=(), seed=who))
    return found


RULES = {
    "the largest": lambda turn, _: len(turn),
    "the smallest": lambda turn, _: -len(turn),
    "the one with most sprites": lambda turn, _: len({each.name for each in turn}),
    "the one that shares most with the others": lambda turn, all_: sum(len({*turn} & {*e}) for e in all_) - len(turn),
    "the one that shares least": lambda turn, all_: len(turn) - sum(len({*turn} & {*e}) for e in all_),
}


def accuracy(rule, asked):
    """Ties are shared out."""
    scores = [np.array([rule(turn, each.candidates) for turn in each.candidates]) for each in asked]
    return fmean((own[q.answer] == own.max()) / (own == own.max()).sum() for own, q in zip(scores, asked, strict=True))


def main(results, name="local", method="influence", designers=16):
    run = FinishedRun.open(Path(results), name)
    live, states = LiveRun(run), list(hand_overs(run, int(designers)))
    who, real, placebo, uniform = received(live, states, method)
    print(f"{len(real)} additions in {len(states)} turns of {designers} simulated designers")
    print(f"{method}: the same sprite as the addition {fmean(each.get('same sprite', 0) for each in real):.0%}")
    for title, other in ("placebo", placebo), ("uniform draw", uniform):
        print(
            f"{title}: the same sprite {fmean(each.get('same sprite', 0) for each in other):.0%},",
            f"the same teacher as {method} {agreement(real, other, 'instance'):.0%},",
            "area under the ROC curve {:.2f} ({:.2f} to {:.2f})".format(*told_apart(real, other, who)),
        )
    asked = list(filter(None, asyncio.run(questions(live, states))))
    print(f"{len(asked)} of the turns could have a question. How often the real turn is")
    for title, rule in RULES.items():
        print(f"  {title}: {accuracy(rule, asked):.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
