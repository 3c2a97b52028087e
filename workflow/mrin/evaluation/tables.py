"""The evaluations of every test set, as the tables in results/evaluation."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from mrin.attribution.methods import FITTED
from mrin.evaluation.cases import explainability_cases, labelling_error_cases
from mrin.evaluation.columns import EXPLAINABILITY, LABELLING_ERROR, PREDICTION, TABLES
from mrin.evaluation.pool import LevelKey, Pool, nearest_levels
from mrin.evaluation.prediction.experience import Experience
from mrin.evaluation.prediction.gains import Responsible, prediction_rows
from mrin.evaluation.prediction.questions import turns_to_predict
from mrin.evaluation.scoring import Answers, score_cases, summarise
from mrin.evaluation.statistics import mean_with_interval
from mrin.explain.explanation import InstanceExplanation, read_explanation
from mrin.files import write_json
from mrin.finished import FinishedRun
from mrin.hdf5 import open_file
from mrin.layout import Results
from mrin.logs.labelling import FALSE_NEGATIVE, FALSE_POSITIVE
from mrin.logs.study import Study
from mrin.settings import OF_A_RUN, Settings
from mrin.tables import Row, write_table


def write_evaluation(run: FinishedRun, made: Results) -> None:
    """The tables, and the settings that they were made with."""
    write_tables(made, evaluate(run))
    write_json(made.settings(), run.settings.some(*OF_A_RUN), indent=2)


def evaluate(run: FinishedRun) -> dict[str, list[Row]]:
    """The rows of each table."""
    settings, results, studies = run.settings, run.results, list(run.used_studies.values())
    trained_on = list(filter(Study.is_trained_on, studies))
    pool = Pool(trained_on, settings.evaluation.patch_size)
    actions = (c.patches for each in trained_on for c in explainability_cases(each, settings.evaluation, test=False))
    best = pool.best(actions, settings.evaluation.responsible_levels)
    experience = Experience(trained_on)

    tables: dict[str, list[Row]] = {name: [] for name in TABLES}
    for study in filter(Study.is_test_set, studies):
        ids = [each.id for each in study.instances if each.test]
        explanations = {each: read_explanation(results.explanation(study.name, each)) for each in ids}
        answers = _answers(run, study, explanations, best)
        actions_of = {name: [one.object for one in each.suggestions] for name, each in explanations.items()}
        turns = turns_to_predict(study, actions_of, settings.seed)
        predicted = prediction_rows(study, turns, _responsible(explanations), experience, settings.seed)
        simulated = run.training.simulated or any(log.simulated for log in study.intake if log.split == "test")
        for table, row in *_rows(results, study, answers, pool, settings), *((PREDICTION, row) for row in predicted):
            tables[table].append(row | {"study": study.name, "simulated": simulated})
    return tables


def write_tables(made: Results, tables: dict[str, list[Row]]) -> None:
    for name, columns in TABLES.items():
        write_table(made.evaluation(name), columns, tables[name])


def _methods(explanations: Mapping[str, InstanceExplanation]) -> list[str]:
    """Those that had been listed when the explanations were made."""
    return next((list(each.answers) for each in explanations.values()), ["mrin", *FITTED])


def _responsible(explanations: Mapping[str, InstanceExplanation]) -> Responsible:
    """The training instance that each method names first for each test instance."""
    return {
        method: {
            name: next(((source.study, source.instance) for source in each.answers[method].instances), None)
            for name, each in explanations.items()
        }
        for method in _methods(explanations)
    }


def _answers(
    run: FinishedRun, study: Study, explanations: Mapping[str, InstanceExplanation], best: list[LevelKey]
) -> Answers:
    """The levels that each method and both controls name for each test instance."""
    test = run.examples([run.results.tensors(study.name)], test=True)
    answers = {
        method: {
            name: [(source.study, source.level) for source in each.answers[method].levels]
            for name, each in explanations.items()
        }
        for method in _methods(explanations)
    }
    answers["nearest_state"] = nearest_levels(test, run.training, run.settings.evaluation.responsible_levels)
    answers["best_level"] = dict.fromkeys(test.ids, best)
    return answers


def _rows(
    results: Results, study: Study, answers: Answers, pool: Pool, settings: Settings
) -> Iterator[tuple[str, Row]]:
    def summaries(evaluation: str, rows: Sequence[Row]) -> Iterator[Row]:
        for method in answers:
            own = [row for row in rows if row["method"] == method]
            yield {"evaluation": evaluation, "method": method} | summarise(own, settings)

    for evaluation, cases in (EXPLAINABILITY, explainability_cases), (LABELLING_ERROR, labelling_error_cases):
        rows = list(score_cases(study.name, cases(study, settings.evaluation), answers, pool, settings))
        yield from ((evaluation, row) for row in rows)
        yield from (("summary", row) for row in summaries(evaluation, rows))
        for kind in (FALSE_POSITIVE, FALSE_NEGATIVE) if evaluation == LABELLING_ERROR else ():
            yield from (("by_kind", row) for row in summaries(kind, [r for r in rows if r["kind"] == kind]))
    yield from (("agent", row) for row in _agent_rows(results.activations(study.name), study, settings))


def _agent_rows(activations: Path, study: Study, settings: Settings) -> Iterator[Row]:
    """The agent's held-out scores beside the baselines'. Predicting zeros has an error of 1."""
    participants = [each.participant for each in study.instances if each.test]
    digest = _test_digest(study)
    with open_file(activations) as file:
        count = len(file["ids"])
        for predictor in "agent", "baseline", "repeat":
            row: Row = {"predictor": predictor, "n": count, "test_digest": digest}
            if f"precision/{predictor}" not in file:  # there is no instance, or format 1 lacks the predictor
                yield row
                continue
            if "detail_precision" in file:
                row |= mean_with_interval(
                    "detail_precision",
                    file["detail_precision"][predictor][:],
                    participants,
                    resamples=settings.evaluation.resamples,
                    seed=settings.seed,
                )
            if zeros := file["squared_error/zeros"][:].sum():
                row["precision_at_10"] = float(file["precision"][predictor][:].mean())
                if predictor in file["squared_error"]:
                    row["relative_error"] = float(file["squared_error"][predictor][:].sum() / zeros)
            yield row


def _test_digest(study: Study) -> str:
    """Runs have the same digest if they were tested on the same turns and levels, whatever their targets are."""
    tests = [each for each in study.instances if each.test]
    levels = [study.levels[name].objects for name in dict.fromkeys(each.level for each in tests)]
    encoded = msgspec.json.encode([[(each.id, each.start, each.additions) for each in tests], levels])
    return f"t{hashlib.sha256(encoded).hexdigest()[:11]}"  # the letter keeps spreadsheets from reading a number
