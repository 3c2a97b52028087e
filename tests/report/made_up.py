"""Made-up rows of results/comparison.tsv, and changed copies of a run's contents."""

from dataclasses import replace
from random import Random
from statistics import fmean, stdev

import msgspec

from mrin.explain.explanation import InstanceExplanation
from mrin.logs.study import Study

MEASURES = "overlap", "win_rate", "swap_win_rate", "relative_error", "precision_at_10"


def with_runs(contents, groups):
    """`groups` maps a name in the config to its variants, each a text and its number of seeds."""
    random, rows = Random(0), []
    for group, variants in ({"main": [("", 1)]} | groups).items():
        swept, done = len(variants) > 1 or variants[0][1] > 1, 0
        for text, seeds in variants:
            about = {"group": group, "variant": text if swept else "", "seed": 0, "seeds": seeds}
            agents = [
                {"relative_error": random.uniform(0.9, 1), "precision_at_10": random.random()} for _ in "x" * seeds
            ]
            runs = [[] for _ in agents]
            for summary in contents.tables["summary"]:
                together = [
                    summary
                    | about
                    | agent
                    | {"run": f"{group}-{done + seed + 1}" if swept else group, "training_seed": seed}
                    | {"changes": ", ".join(filter(None, [text, f"training_seed={seed}" if seed else ""]))}
                    | _scores(random)
                    for seed, agent in enumerate(agents)
                ]
                for run, row in zip(runs, together, strict=True):
                    run.append({key: str(value) for key, value in (row | _spreads(together)).items()})
            rows += [row for run in runs for row in run]
            done += seeds
    return replace(contents, comparison=rows)


def _scores(random):
    values = {"overlap": random.uniform(0.3, 0.5), "win_rate": random.uniform(0.2, 0.8)}
    values["swap_win_rate"] = random.uniform(0.4, 0.6)
    margins = {"": 0, "_low": -0.05, "_high": 0.07}
    return {name + end: value + margin for name, value in values.items() for end, margin in margins.items()}


def _spreads(rows):
    columns = {name: [row[name] for row in rows] for name in MEASURES}
    means = {f"{name}_mean": fmean(values) for name, values in columns.items()}
    return means | {f"{name}_sd": stdev(values) if values[1:] else "" for name, values in columns.items()}


def changed(contents, name="tiny", **fields):
    """With some fields of the study changed, or with a changed copy of it under another name."""
    study = msgspec.structs.replace(contents.studies["tiny"], name=name, **fields)
    return replace(contents, studies=contents.studies | {name: study})


def with_table(contents, name, rows):
    return replace(contents, tables=contents.tables | {name: rows})


def with_explanation(contents, explanation):
    """In place of the one of the same instance."""
    explanations = [explanation if each.instance == explanation.instance else each for each in contents.explanations]
    return replace(contents, explanations=explanations)


def renamed(contents, names):
    def walk(value):
        if isinstance(value, dict):
            return {walk(key): walk(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [walk(each) for each in value]
        return names.get(value, value)

    studies = tuple(msgspec.structs.replace(each, name=walk(each.name)) for each in contents.settings.studies)
    return replace(
        contents,
        settings=msgspec.structs.replace(contents.settings, studies=studies),
        studies=msgspec.convert(walk(msgspec.to_builtins(contents.studies)), dict[str, Study]),
        explanations=msgspec.convert(walk(msgspec.to_builtins(contents.explanations)), list[InstanceExplanation]),
        tables=walk(contents.tables),
        comparison=walk(contents.comparison),
        filters={
            layer: [each._replace(source=each.source and tuple(walk(each.source))) for each in filters]
            for layer, filters in contents.filters.items()
        },
    )


def with_results(contents, swaps=(0.5, 0.5), gains=(0, 0), placebo=0, planted=0.12, n=83):
    """Scores as from many participants. `swaps` and `gains` are mrin's and influence's, at ±0.05 and ±0.02."""

    def estimate(name, value, margin):
        return {name: str(value), f"{name}_low": str(value - margin), f"{name}_high": str(value + margin)}

    rates = dict(zip(["mrin", "influence"], swaps, strict=True))
    summary = [
        row
        | {"n": str(n), "participants": "11"}
        | estimate("swap_win_rate", rates.get(row["method"], 0.5), 0.05)
        | (estimate("win_rate", 0.84, 0.1) if row["method"] == "best_level" else {})
        for row in contents.tables["summary"]
    ]
    gain = dict(zip(rates, gains, strict=True)) | {"none": 0, "placebo": placebo, "planted": planted}
    prediction = [
        row
        | {"n": "500", "turns": "100"}
        | estimate("accuracy", 0.6 + gain[row["method"]], 0.02)
        | estimate("gain", gain[row["method"]], 0.02)
        | estimate("gain_over_placebo", gain[row["method"]] - placebo, 0.02)
        for row in contents.tables["prediction"]
    ]
    return with_table(with_table(contents, "summary", summary), "prediction", prediction)


def as_local(contents, name="local"):
    return replace(contents, name=name, settings=msgspec.structs.replace(contents.settings, agent="local"))
