"""What the faithfulness target's jobs and tables depend on."""

import hashlib
from collections.abc import Collection
from pathlib import Path

from mrin.faithfulness.schedule import EXPLAINED, PARTS, PLAIN
from mrin.tables import read_table
from mrin.wiring.fingerprints import code_digest
from mrin.wiring.plan import Plan


def trial_settings(plan: Plan, name: str) -> str:
    """The JSON of the settings that one retraining depends on."""
    keys = (EXPLAINED | PLAIN)[name.partition("-")[0]]
    sizes = {key: getattr(plan.settings.faithfulness, key) for key in keys}
    return plan.settings.json("seed", "targets", "training", faithfulness=sizes)


def basis(plan: Plan) -> str:
    """A digest of all that the tables rest on, but for their own sizes."""
    parts = [plan.settings.json("seed", "targets", "training", "evaluation")]
    parts.append(code_digest("simulate", "replay", "tensors", "retrain", "attribute", "faithfulness"))
    for name in plan.before_training:
        roster = plan.rosters[name]
        parts += [plan.simulation(name), plan.scores_text(name), plan.levels[name], *sorted(roster.test)]
        parts += [log + plan.log_digest(name, log) for log in roster.logs]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:20]


def tables_to_report(plan: Plan, targets: Collection[str]) -> list[Path]:
    """Those that this run was asked for, and those of an earlier run that still hold.

    The latter's paths are absolute, so that no rule sets out to remake them.
    """
    tables = []
    for part in PARTS:
        path = plan.results.faithfulness_table(part)
        if part in targets or "faithfulness" in targets:
            tables.append(path)
        elif path.exists() and {row["basis"] for row in read_table(path)} == {basis(plan)}:
            tables.append(path.resolve())
    return tables
