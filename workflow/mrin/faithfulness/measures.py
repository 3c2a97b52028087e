"""From the trials' files to a row per method, for each part.

Columns that end in _low and _high are 95% bootstrap intervals. The LDS resamples halves and test participants in the
same way for every method, so `influence_lead`, which is the LDS of `influence` minus the method's, is paired. The other
tests resample queries, plantings or participants. Those of `planted` and `order` are at least as wide as Wilson's.

`tracin_tuned` is the variant of TracIn with the best LDS on these same halves, which favours it. `ceiling` is a rough
estimate of the LDS of a perfect predictor.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from mrin.attribution.methods import SHOWN
from mrin.attribution.metrics import linear_datamodeling_scores, shapley_values, spearman
from mrin.errors import InputError
from mrin.evaluation.cases import explainability_cases
from mrin.evaluation.pool import Pool
from mrin.evaluation.scoring import score_cases
from mrin.evaluation.statistics import mean_with_interval
from mrin.faithfulness import schedule
from mrin.faithfulness.schedule import REFERENCE, SHAPLEY_REFERENCE, numbered
from mrin.faithfulness.trials import base_trial, half, players, random_for, removal_query
from mrin.finished import FinishedRun
from mrin.hdf5 import open_file
from mrin.tables import Row, write_table

_LDS_RESAMPLES = 300


def write_measures(path: Path, part: str, run: FinishedRun) -> None:
    """The table of one of `schedule.PARTS`."""
    if part not in schedule.PARTS:
        raise InputError(f"the parts are {', '.join(schedule.PARTS)}, not {part}")
    measures = Measures(run)
    training, queries = measures.base.training, measures.base.queries
    about = {"instances": len(training), "simulated": training.simulated or queries.simulated}
    rows = [row | about for row in getattr(measures, part)()]
    write_table(path, list(rows[0]), rows)


class Measures:
    def __init__(self, run: FinishedRun) -> None:
        settings, studies = run.settings, list(run.used_studies.values())
        base = base_trial(run.results, settings)
        self.base, self.studies, self.settings, self.results = base, studies, settings, run.results
        self.sizes = settings.faithfulness
        owners = {(study.name, each.id): each.participant for study in studies for each in study.instances}
        queries = zip(base.queries.studies, base.queries.ids, strict=True)
        self.participants = np.array([f"{study}/{owners[study, instance]}" for study, instance in queries])

    def lds(self) -> Iterator[Row]:
        """Do a half's summed scores predict the total Q of an agent trained on that half?"""
        count, seed = len(self.base.training), self.settings.seed
        subsets = np.array([half(count, number, seed) for number in range(self.sizes.halves)])
        outcomes = self._outcomes(numbered("half", self.sizes.halves))
        scores = self._scores(REFERENCE)
        variants = self._scores(REFERENCE, "tracin")
        best = max(variants, key=lambda name: linear_datamodeling_scores(variants[name], subsets, outcomes).mean())
        scores["tracin_tuned"] = variants[best]  # chosen on these very halves, which can only flatter it

        # Resample halves and participants both, and the same ones for every method, so that differences are paired.
        random, groups = random_for(seed, "lds"), np.unique(self.participants, return_inverse=True)[1]
        draws = [(np.arange(len(subsets)), np.arange(len(groups)))]
        for _ in range(_LDS_RESAMPLES):
            drawn = random.integers(groups.max() + 1, size=groups.max() + 1)
            queries = np.concatenate([np.flatnonzero(groups == group) for group in drawn])
            draws.append((random.integers(len(subsets), size=len(subsets)), queries))
        values = {
            method: np.array([linear_datamodeling_scores(table, subsets[h], outcomes[h])[q].mean() for h, q in draws])
            for method, table in scores.items()
        }
        for method, table in scores.items():
            row = {"method": method, "n": len(table), "distinct": len(set(_top_instances(table)) - {-1})}
            row |= _with_percentiles("lds", values[method])
            row |= _with_percentiles("influence_lead", values["influence"] - values[method])
            yield row | {"variant": best if method == "tracin_tuned" else None}
        if repeats := min(self.sizes.repeats, self.sizes.halves):
            again = self._outcomes(numbered("repeat", repeats))
            yield {"method": "ceiling", "n": len(groups), "lds": noise_ceiling(outcomes, again)}

    def removal(self) -> Iterator[Row]:
        """By what share does a query's total Q fall without a method's top instances?"""
        queries = [removal_query(self.base, number) for number in range(self.sizes.removal_queries)]
        before = self._outcomes([REFERENCE])[0, queries]
        after = {
            method: self._outcomes(numbered(f"without_{method}", len(queries)))[:, queries].diagonal()
            for method in SHOWN
        }
        randoms = self._outcomes(numbered("without_random", schedule.RANDOM_REMOVALS))
        for method, values in (after | {"random": randoms[:, queries].mean(axis=0)}).items():
            yield self._row(method, "fall", (before - values) / np.maximum(np.abs(before), 1e-30), queries)

    def planted(self) -> Iterator[Row]:
        """How often is the top instance of the level in which a pattern was planted, and its object the very one?"""
        levels: dict[str, list[float]] = {}
        objects: dict[str, list[float]] = {}
        names = numbered("planted", self.sizes.plantings)
        learned = float(self._outcomes(names).mean())  # where this is low, there is little to be found
        for name in names:
            with open_file(self.results.trial(name)) as file:
                for method, scores in file["scores"].items():
                    hits = np.isin(_top_instances(scores[:]), np.flatnonzero(file["source"][:]))
                    levels.setdefault(method, []).append(hits.mean())
                    if f"named_object/{method}" in file:
                        objects.setdefault(method, []).append((hits & file["named_object"][method][:]).mean())
        for method, shares in levels.items():
            named = {"named_object": float(np.mean(objects[method])) if method in objects else None}
            yield self._row(method, "named_first", shares, np.arange(len(shares))) | named | {"learned": learned}

    def order(self) -> Iterator[Row]:
        """How far do a method's top instance and its win rate move with the training seed?"""
        runs = [self._scores(name) for name in numbered("seed", self.sizes.seeds)]
        pool = Pool(self.studies, self.settings.evaluation.patch_size)
        for method in (each for each in runs[0] if each != "random"):
            answers = [_top_instances(scores[method]) for scores in runs]
            same = np.mean([(first == second) & (first >= 0) for first, second in combinations(answers, 2)], axis=0)
            rates = [rate for each in answers if (rate := self._win_rate(each, pool)) is not None]
            spread = {"win_rate_min": min(rates, default=None), "win_rate_max": max(rates, default=None)}
            yield self._row(method, "same_answer", same, self.participants) | spread

    def shapley(self) -> Iterator[Row]:
        """Does a method rank whole sessions as their Monte-Carlo Data Shapley values do?"""
        orders = schedule.shapley_orders(self.sizes, self.settings.seed)
        paths = [self._outcomes([f"coalition-{m}" for m in schedule.coalitions(o)]) for o in orders]
        player = players(self.base, self.sizes.shapley_sessions, "shapley")
        members = player[player >= 0] == np.arange(player.max() + 1)[:, None]  # (sessions, instances)
        values = shapley_values(np.array(orders), np.array(paths))[: len(members)].T
        for method, scores in self._scores(SHAPLEY_REFERENCE).items():
            yield self._row(method, "correlation", spearman(scores @ members.T, values), self.participants)

    def _scores(self, trial: str, group: str = "scores") -> dict[str, np.ndarray]:
        with open_file(self.results.trial(trial)) as file:
            return {method: scores[:] for method, scores in file[group].items()}

    def _outcomes(self, trials: Sequence[str]) -> np.ndarray:
        """(trials, queries): each agent's total Q for its reference agent's best suggestions."""
        outcomes = []
        for trial in trials:
            with open_file(self.results.trial(trial)) as file:
                outcomes.append(file["values"][:])
        return np.array(outcomes)

    def _win_rate(self, answers: np.ndarray, pool: Pool) -> float | None:
        """In the paper's explainability evaluation, over the queries."""
        training, queries = self.base.training, self.base.queries
        wins = []
        for study in self.studies:
            levels = {
                instance: [(training.studies[answer], training.levels[answer])] if answer >= 0 else []
                for instance, owner, answer in zip(queries.ids, queries.studies, answers, strict=True)
                if owner == study.name
            }
            cases = (
                case for case in explainability_cases(study, self.settings.evaluation) if case.instance.id in levels
            )
            wins += [
                row["outcome"] == "win" for row in score_cases(study.name, cases, {"": levels}, pool, self.settings)
            ]
        return float(np.mean(wins)) if wins else None

    def _row(self, method: str, name: str, values: Sequence[float] | np.ndarray, groups: Sequence | np.ndarray) -> Row:
        resamples, seed = self.settings.evaluation.resamples, self.settings.seed
        return {"method": method, "n": len(values)} | mean_with_interval(
            name, values, groups, resamples=resamples, seed=seed, share=name in ("named_first", "same_answer")
        )


def noise_ceiling(outcomes: np.ndarray, again: np.ndarray) -> float:
    """The correlation that a perfect predictor of a half would reach: √(1 − variance of the noise / all variance).

    `again` repeats the first rows of `outcomes` in another training order. So few repeats say little of one query's
    noise, so its share is averaged over the queries before the root is taken.
    """
    noise = np.square(outcomes[: len(again)] - again).mean(axis=0) / 2
    return float(np.sqrt(max(1 - np.mean(noise / np.maximum(outcomes.var(axis=0, ddof=1), 1e-60)), 0)))


def _top_instances(scores: np.ndarray) -> np.ndarray:
    """Each query's answer, or −1 where no instance supports it."""
    return np.where(scores.max(axis=1) > 0, scores.argmax(axis=1), -1)


def _with_percentiles(name: str, values: np.ndarray) -> Mapping[str, float]:
    """The first value is the estimate, and the rest are of resamples."""
    low, high = np.percentile(values[1:], [2.5, 97.5]).tolist()
    return {name: float(values[0]), f"{name}_low": low, f"{name}_high": high}
