"""A run's last words."""

import sys
import time

from mrin.evaluation.printout import summary_text
from mrin.layout import Results
from mrin.settings import Settings

_BEGAN = time.time()


def say_results(results: Results, settings: Settings) -> None:
    """The summary if this run made it, and where the results are."""
    summary = results.evaluation / "summary.tsv"
    if summary.exists() and summary.stat().st_mtime >= _BEGAN:
        real = [study.name for study in settings.studies if study.logs]
        print(f"\n{summary_text(results.evaluation, real)}")
    print(f"\nThe results are in {results.root.resolve()}")
    for path in (
        results.report,
        summary,
        results.faithfulness / "summary.tsv",
        results.blackbox / "index.html",
    ):
        if path.exists() and path.stat().st_mtime >= _BEGAN:
            print(f"  {path}")


def say_errors(results: Results) -> None:
    """Repeat the failed jobs' own messages, which Snakemake's account of the failure buries."""
    for log in sorted(results.logs.rglob("*.log")):
        if log.stat().st_mtime >= _BEGAN:
            for line in log.read_text("utf-8", errors="replace").splitlines():
                if line.startswith("Error: "):
                    print(f"\n{line}", file=sys.stderr)
