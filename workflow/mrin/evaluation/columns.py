"""The tables in results/evaluation, for those who write them and those who read them. It needs no NumPy."""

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
