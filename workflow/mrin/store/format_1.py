"""A folder of results in format 1, which has no manifest."""

from collections.abc import Iterable
from contextlib import suppress
from glob import escape
from pathlib import Path
from typing import Any

from mrin.errors import InputError
from mrin.files import format_version, read_json
from mrin.layout import PICTURES
from mrin.settings import OF_A_RUN, checked_settings
from mrin.store.jobs import UNKNOWN, Checksum, Job, JobRecord
from mrin.store.signed import is_signed

FORMAT_1 = "format-1"  # the step of such results
KEPT_IN = "from-0.1"  # nobody can tell whether they were changed, so they move here and are never deleted

_OF_A_STUDY = (
    *("studies/{0}.json", "tensors/{0}.h5", "intake/{0}.tsv", "replays/{0}/*.json"),
    *("activations/{0}.h5", "activations/{0}.txt", "explanations/{0}/*_t[0-9]*.json"),
    *("simulated/{0}/{0}_*/{0}_*-[12].txt", "simulated/{0}/.snakemake_timestamp"),
)
_TRAINING = ("checked.json", "training/causes.txt", "training/mrin.h5", "training/agent.h5", "training/influence.h5")
_SETTINGS = "evaluation/settings.json"
_EVALUATION = ("summary", "by_kind", "explainability", "labelling_error", "agent")
_FIGURES = ("explanation", "explainability", "labelling_error", "loss")
_FAITHFULNESS = ("lds", "removal", "planted", "order", "shapley", "summary")
_BLACKBOX = ("iris", "datasets", "measures", "features", "curves")


def format_1_records(folder: Path) -> list[JobRecord]:
    """One record for the run itself, and one for each group of results that can be recomputed from the run."""
    studies = [path.stem for path in folder.glob("studies/*.json") if _is_format_1(path)]
    run = [pattern.format(escape(study)) for study in studies for pattern in _OF_A_STUDY]
    groups: dict[str, Iterable[str]] = {"run": run}
    if studies:
        run += [*_TRAINING, "faithfulness/trials/*-[0-9]*.h5", *(f"faithfulness/{n}.tsv" for n in _FAITHFULNESS)]
        pictures = (path for path in folder.glob(f"{PICTURES}/*.svg") if is_signed(path))
        groups["pictures"] = [f"{PICTURES}/{escape(path.name)}" for path in pictures]
        groups |= {"export": ["training/agent.keras"], "sprites": ["blackbox/sprites.tsv"]}
    if _is_format_1(folder / _SETTINGS):
        run += [_SETTINGS, *(f"evaluation/{name}.tsv" for name in _EVALUATION)]
        groups["report"] = ["report.html", *(f"figures/{name}.svg" for name in _FIGURES)]
    if _is_format_1(folder / "blackbox/findings.json"):
        tables = (f"blackbox/{name}.tsv" for name in _BLACKBOX)
        groups["blackbox"] = ["blackbox/findings.json", "blackbox/index.html", *tables, *_blackbox_figures(folder)]
    settings = {}
    if "report" in groups:
        settings = checked_settings(read_json(folder / _SETTINGS, dict[str, Any])).some(*OF_A_RUN)
    records = (_record(folder, name, patterns, settings if name == "run" else {}) for name, patterns in groups.items())
    return [record for record in records if record.files]


def _record(folder: Path, name: str, patterns: Iterable[str], settings: dict[str, Any]) -> JobRecord:
    found = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
    files = {path.relative_to(folder).as_posix(): Checksum(UNKNOWN, path.stat().st_size) for path in found}
    inputs = [] if name in ("run", "blackbox") else [f"{FORMAT_1}/run"]
    return JobRecord(f"{FORMAT_1}/{name}", Job(FORMAT_1, settings=settings, inputs=inputs), [], files)


def _blackbox_figures(folder: Path) -> list[str]:
    """Their names follow the datasets', so they are known by the page's way of writing SVG."""
    figures = folder.glob("blackbox/figures/*.svg")
    return [
        escape(path.relative_to(folder).as_posix()) for path in figures if b'<g id="figure_1">' in path.read_bytes()
    ]


def _is_format_1(path: Path) -> bool:
    with suppress(OSError, InputError):
        return format_version(path) == 1
    return False
