"""The tables in results/evaluation, for those who write them and those who read them. It needs no NumPy.

summary.tsv has a row for each study, evaluation and method. by_kind.tsv has the same columns, for false positives and
false negatives separately. Columns that end in _low and _high are 95% intervals.

    n, participants          the number of scored examples and of their participants; with n = 0 the scores are empty
    skipped                  examples with an empty D-state
    overlap, random_overlap  the mean local overlap ratio of the responsible level, and of the random levels
    win_rate, ties           the share of examples in which the first is higher, and the number in which they are equal
    swap_win_rate            the share of wins in the swap test; empty with one participant
    distinct                 the number of different levels that the method named

explainability.tsv and labelling_error.tsv have a row for each example and method.

agent.tsv scores the agent and its baselines. `relative_error` is the squared error divided by that of predicting zeros.
Two runs have the same `test_digest` if they were tested on the same turns.

prediction.tsv has a row for each study and method, and for the stand-in's three controls.

    n, turns, participants   the number of questions, and of their turns and participants; n is 0 with one participant
    accuracy                 the share of questions that the stand-in answered correctly; guessing gives 0.25
    gain, gain_over_placebo  that accuracy minus the accuracy with no explanation, and minus that with the placebo
"""

EXPLAINABILITY = "explainability"
LABELLING_ERROR = "labelling_error"
PREDICTION = "prediction"

SWAP_WIN_RATE = "swap_win_rate"
SWAP_CHANCE = 0.5
NONE, PLACEBO, PLANTED = "none", "placebo", "planted"  # the stand-in's controls


def with_intervals(*names: str) -> tuple[str, ...]:
    return tuple(name + end for name in names for end in ("", "_low", "_high"))


_EXAMPLES = (
    *("study", "participant", "instance", "action", "kind", "object", "method", "level_study", "level"),
    *("overlap", "random_overlap", "outcome", "simulated"),
)
_SUMMARY = (
    *("study", "evaluation", "method", "n", "overlap", "random_overlap", "win_rate"),
    *(f"{name}_{end}" for name in ("overlap", "random_overlap", "win_rate") for end in ("low", "high")),
    *("ties", "distinct", "participants", "skipped", "simulated", *with_intervals(SWAP_WIN_RATE)),
)
TABLES = {
    "summary": _SUMMARY,
    "by_kind": _SUMMARY,
    EXPLAINABILITY: _EXAMPLES,
    LABELLING_ERROR: _EXAMPLES,
    "agent": (
        *("study", "predictor", "n", "relative_error", "precision_at_10", *with_intervals("detail_precision")),
        *("simulated", "test_digest"),
    ),
    PREDICTION: (
        *("study", "method", "n", "turns", "participants", *with_intervals("accuracy", "gain", "gain_over_placebo")),
        "simulated",
    ),
}
